# Generated from `hcloud-server --module=server_network --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.server_network), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: server_network
  options:
    alias_ips:
      description: Exactly these further addresses. Omitted, they are left alone.
      elements: str
      type: list
    api_endpoint:
      aliases:
        - endpoint
      description: The API's URL. By default C(HCLOUD_ENDPOINT), else Hetzner's.
      type: str
    api_endpoint_hetzner:
      description: Accepted and not used, so that defaults shared with C(hetzner.hcloud)
        modules work.
      type: str
    api_token:
      description: The project's token. By default from C(hcloud_context), C(HCLOUD_TOKEN),
        C(HCLOUD_TOKEN_FILE), C(HETZNER_CLOUD_TOKEN) or C(HCLOUD_CONTEXT), in that
        order.
      type: str
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    ip:
      description: The address to attach it with. One that is attached keeps its address,
        with a warning.
      type: str
    ip_range:
      description: The subnet to take an address from. One that is attached outside
        it is detached and attached.
      type: str
    network:
      description: Its name or id.
      required: true
      type: str
    server:
      description: Its name or id.
      required: true
      type: str
    state:
      choices:
        - absent
        - present
      default: present
      description: Whether it is to exist.
      type: str
    timeout:
      default: 3600
      description: Seconds for the task.
      type: int
  short_description: Attach a server to a private network
EXAMPLES: |
  - name: Attach a server
    hstage.hcloud.server_network: {server: gate, network: lan, ip: 10.0.1.10, alias_ips: [10.0.1.11]}
RETURN:
  changes:
    description: What was done, in order, after a failure too. In check mode, what
      would be.
    elements: str
    returned: always
    type: list
  failure:
    description: Hetzner's C(code), C(message) and C(details).
    returned: if Hetzner refused something, or would have
    type: dict
  hcloud_server_network:
    contains:
      alias_ips:
        description: Its further addresses there.
        elements: str
        type: list
      ip:
        description: The address there.
        type: str
      network:
        description: The network's name.
        type: str
      server:
        description: The server's name.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
