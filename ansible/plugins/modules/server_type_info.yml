# Generated from `hcloud-server --module=server_type_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.server_type_info), and returns its results.
  module: server_type_info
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
  short_description: List Hetzner Cloud server types
EXAMPLES: |
  - name: Look up a server type
    hstage.hcloud.server_type_info: {name: cx23}
RETURN:
  hcloud_server_type_info:
    contains:
      architecture:
        description: x86 or arm.
        type: str
      category:
        description: The category.
        type: str
      cores:
        description: The number of vCPUs.
        type: int
      cpu_type:
        description: shared or dedicated.
        type: str
      deprecation:
        contains:
          announced:
            description: In ISO 8601.
            type: str
          unavailable_after:
            description: In ISO 8601.
            type: str
        description: Null unless it is deprecated everywhere.
        type: dict
      description:
        description: The description.
        type: str
      disk:
        description: In GB.
        type: int
      id:
        description: The id.
        type: int
      included_traffic:
        description: Always null.
        type: int
      locations:
        contains:
          deprecation:
            contains:
              announced:
                description: In ISO 8601.
                type: str
              unavailable_after:
                description: In ISO 8601.
                type: str
            description: Null unless the type is deprecated there.
            type: dict
          id:
            description: The location's id.
            type: int
          name:
            description: The location's name.
            type: str
        description: Where it is sold.
        elements: dict
        type: list
      memory:
        description: In GB.
        type: float
      name:
        description: The name; a snapshot or a backup has none.
        type: str
      storage_type:
        description: local or network.
        type: str
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
