# Generated from `hcloud-server --module=firewall_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.firewall_info), and returns its results.
  module: firewall_info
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
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    id:
      description: Only the one with this id. An unknown one fails.
      type: int
    label_selector:
      description: Only those whose labels match.
      type: str
    name:
      description: Only the one with this name. Each option counts only if none before
        it is given.
      type: str
    timeout:
      default: 3600
      description: Seconds for the task.
      type: int
  short_description: List Hetzner Cloud firewalls
EXAMPLES: |
  - name: List all firewalls
    hstage.hcloud.firewall_info:
RETURN:
  hcloud_firewall_info:
    contains:
      applied_to:
        contains:
          applied_to_resources:
            contains:
              server:
                description: The server's id, or null.
                type: int
              type:
                description: server or label_selector.
                type: str
            description: The servers that a selector matches, if any.
            elements: dict
            type: list
          label_selector:
            description: The selector, or null.
            type: str
          server:
            description: The server's id, or null.
            type: int
          type:
            description: server or label_selector.
            type: str
        description: What it applies to.
        elements: dict
        type: list
      id:
        description: The id.
        type: int
      labels:
        description: The labels.
        type: dict
      name:
        description: The name.
        type: str
      rules:
        contains:
          description:
            description: The description, or null.
            type: str
          destination_ips:
            description: The blocks of an out rule.
            elements: str
            type: list
          direction:
            description: in or out.
            type: str
          port:
            description: The ports, or null.
            type: str
          protocol:
            description: The protocol.
            type: str
          source_ips:
            description: The blocks of an in rule.
            elements: str
            type: list
        description: The rules.
        elements: dict
        type: list
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
