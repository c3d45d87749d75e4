# Generated from `hcloud-server --module=image_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.image_info), and returns its results.
  module: image_info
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
    architecture:
      choices:
        - x86
        - arm
      description: Only this one. It goes with C(name) too, where it is C(x86) by
        default.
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
    type:
      choices:
        - system
        - snapshot
        - backup
      default: system
      description: Only this type. It goes with C(label_selector).
      type: str
  short_description: List Hetzner Cloud images
EXAMPLES: |
  - name: Look up an image
    hstage.hcloud.image_info: {name: debian-13, architecture: arm}
RETURN:
  hcloud_image_info:
    contains:
      architecture:
        description: x86 or arm.
        type: str
      description:
        description: The description.
        type: str
      id:
        description: The id.
        type: int
      labels:
        description: The labels.
        type: dict
      name:
        description: The name; a snapshot or a backup has none.
        type: str
      os_flavor:
        description: Such as debian.
        type: str
      os_version:
        description: The system's version, or null.
        type: str
      status:
        description: Such as available.
        type: str
      type:
        description: system, app, snapshot or backup.
        type: str
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
