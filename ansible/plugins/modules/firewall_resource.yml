# Generated from `hcloud-server --module=firewall_resource --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.firewall_resource), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: firewall_resource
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
    firewall:
      description: Its name or id.
      required: true
      type: str
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    label_selectors:
      description: Selectors. Others are left alone.
      elements: str
      type: list
    servers:
      description: Names or ids. Others are left alone.
      elements: str
      type: list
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
  short_description: Apply a firewall to servers and label selectors
EXAMPLES: |
  - name: Apply a firewall
    hstage.hcloud.firewall_resource: {firewall: admin, servers: [gate], label_selectors: [role=web]}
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
  hcloud_firewall_resource:
    contains:
      firewall:
        description: The firewall's name.
        type: str
      label_selectors:
        description: All its selectors.
        elements: str
        type: list
      servers:
        description: The names of all servers that it is applied to directly.
        elements: str
        type: list
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
