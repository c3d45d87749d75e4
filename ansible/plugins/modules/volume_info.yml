# Generated from `hcloud-server --module=volume_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.volume_info), and returns its results.
  module: volume_info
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
  short_description: List Hetzner Cloud volumes
EXAMPLES: |
  - name: List all volumes
    hstage.hcloud.volume_info:
RETURN:
  hcloud_volume_info:
    contains:
      delete_protection:
        description: Whether it is protected against deletion.
        type: bool
      id:
        description: The id.
        type: int
      labels:
        description: The labels.
        type: dict
      linux_device:
        description: Its device on that server.
        type: str
      location:
        description: The location's name.
        type: str
      name:
        description: The name.
        type: str
      server:
        description: The name of its server, or null.
        type: str
      size:
        description: In GB.
        type: int
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
