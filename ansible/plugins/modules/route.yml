# Generated from `hcloud-server --module=route --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.route), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: route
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
    destination:
      description: The range that it is for.
      required: true
      type: str
    gateway:
      description: The address in the network that gets that traffic.
      required: true
      type: str
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    network:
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
  short_description: Manage a route of a private network
EXAMPLES: |
  - name: Send all other traffic through one server
    hstage.hcloud.route: {network: lan, destination: 0.0.0.0/0, gateway: 10.0.1.10}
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
  hcloud_route:
    contains:
      destination:
        description: The range that it is for.
        type: str
      gateway:
        description: Where that traffic goes.
        type: str
      network:
        description: The network's name.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
