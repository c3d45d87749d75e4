# Generated from `hcloud-server --module=load_balancer_type_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.load_balancer_type_info), and returns
      its results.
  module: load_balancer_type_info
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
    name:
      description: Only the one with this name. Each option counts only if none before
        it is given.
      type: str
    timeout:
      default: 3600
      description: Seconds for the task.
      type: int
  short_description: List Hetzner Cloud load balancer types
EXAMPLES: |
  - name: List all load balancer types
    hstage.hcloud.load_balancer_type_info:
RETURN:
  hcloud_load_balancer_type_info:
    contains:
      description:
        description: The description.
        type: str
      id:
        description: The id.
        type: int
      max_assigned_certificates:
        description: The most certificates.
        type: int
      max_connections:
        description: The most connections at once.
        type: int
      max_services:
        description: The most services.
        type: int
      max_targets:
        description: The most targets.
        type: int
      name:
        description: The name; a snapshot or a backup has none.
        type: str
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
