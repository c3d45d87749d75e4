# Generated from `hcloud-server --module=location_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.location_info), and returns its results.
  module: location_info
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
  short_description: List Hetzner Cloud locations
EXAMPLES: |
  - name: List all locations
    hstage.hcloud.location_info:
RETURN:
  hcloud_location_info:
    contains:
      city:
        description: The city.
        type: str
      country:
        description: The country's code.
        type: str
      description:
        description: The description.
        type: str
      id:
        description: The id.
        type: int
      name:
        description: The name; a snapshot or a backup has none.
        type: str
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
