# Generated from `hcloud-server --module=volume --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.volume), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: volume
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
    automount:
      default: false
      description: Mount it when it is attached.
      type: bool
    delete_protection:
      description: Protect it against deletion. Omitted, that is left alone.
      type: bool
    format:
      choices:
        - xfs
        - ext4
      description: The file system of a new volume.
      type: str
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    id:
      description: Its id. An unknown one fails, unless C(state) is C(absent).
      type: int
    labels:
      description: Exactly these labels, beside hstage's own. Omitted, they are left
        alone.
      type: dict
    location:
      description: Where to create it. This or C(server) is needed for that.
      type: str
    name:
      description: Its name, which finds it unless C(id) is given. Null or empty matches
        nothing.
      type: str
    server:
      description: A server to attach it to. Omitted, that is left alone. To move
        it, use C(volume_attachment).
      type: str
    size:
      description: In GB; needed to create. A volume grows, and never shrinks.
      type: int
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
  short_description: Manage a volume
EXAMPLES: |
  - name: Make a volume
    hstage.hcloud.volume: {name: data, size: 20, location: fsn1, format: ext4}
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
  hcloud_volume:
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
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
