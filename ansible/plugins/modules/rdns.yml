# Generated from `hcloud-server --module=rdns --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.rdns), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: rdns
  options:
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
    dns_ptr:
      description: The host name. Without it the record is reset.
      type: str
    floating_ip:
      description: The name or id of what has the address. Give one of these four.
      type: str
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    ip_address:
      description: One of its public addresses.
      required: true
      type: str
    load_balancer:
      description: The name or id of what has the address. Give one of these four.
      type: str
    primary_ip:
      description: The name or id of what has the address. Give one of these four.
      type: str
    server:
      description: The name or id of what has the address. Give one of these four.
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
  short_description: Manage the PTR record of an address
EXAMPLES: |
  - name: Name a server's address
    hstage.hcloud.rdns:
      server: gate
      ip_address: "{{ gate.hcloud_server.ipv4_address }}"
      dns_ptr: gate.example.com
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
  hcloud_rdns:
    contains:
      dns_ptr:
        description: Its record.
        type: str
      floating_ip:
        description: The floating IP's name, or null.
        type: str
      ip_address:
        description: The address.
        type: str
      load_balancer:
        description: The load balancer's name, or null.
        type: str
      primary_ip:
        description: The primary IP's name, if the task names one.
        type: str
      server:
        description: The server's name, or null.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
