# Generated from `hcloud-server --module=primary_ip_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.primary_ip_info), and returns its results.
  module: primary_ip_info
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
  short_description: List Hetzner Cloud primary IPs
EXAMPLES: |
  - name: Look up a primary IP
    hstage.hcloud.primary_ip_info: {name: gate}
RETURN:
  hcloud_primary_ip_info:
    contains:
      assignee_id:
        description: The id of what has it, or null.
        type: int
      assignee_type:
        description: The kind of that.
        type: str
      auto_delete:
        description: Whether it is deleted with its server.
        type: bool
      delete_protection:
        description: Whether it is protected against deletion.
        type: bool
      dns_ptr:
        description: The PTR record of its first address that has one, or null.
        type: str
      home_location:
        description: Always null.
        type: str
      id:
        description: The id.
        type: int
      ip:
        description: The address, or the /64 network.
        type: str
      labels:
        description: The labels.
        type: dict
      location:
        description: The location's name.
        type: str
      name:
        description: The name.
        type: str
      type:
        description: ipv4 or ipv6.
        type: str
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
