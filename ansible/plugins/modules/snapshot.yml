# Generated from `hcloud-server --module=snapshot --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Makes a snapshot of a server's disk, and waits until it is available. It changes
      and deletes only snapshots that it made. C(hetzner.hcloud) has no such module.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: snapshot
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
    description:
      description: Names the snapshot. If this module has made one of the server with
        this description, it makes no other.
      required: true
      type: str
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    keep:
      description: How many stay, this one included. Older ones that this module made
        of the server are deleted once this one is available. Protected ones stay,
        and do not count. Omitted, all stay.
      type: int
    labels:
      description: Exactly these labels, beside hstage's own. Omitted, they are left
        alone.
      type: dict
    server:
      description: 'Its name or id. With C(state: absent) it may be gone.'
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
  short_description: Keep a snapshot of a server
EXAMPLES: |
  - name: Take a snapshot before an upgrade, and keep the last three
    hstage.hcloud.snapshot:
      server: gate
      description: gate before 2.0
      labels: {role: gate}
      keep: 3

  - name: Delete it
    hstage.hcloud.snapshot: {server: gate, description: gate before 2.0, state: absent}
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
  hcloud_snapshot:
    contains:
      architecture:
        description: x86 or arm.
        type: str
      created:
        description: When it was made, in RFC 3339.
        type: str
      delete_protection:
        description: Whether it is protected against deletion.
        type: bool
      description:
        description: The description.
        type: str
      disk_size:
        description: The disk that a server needs for it, in GB.
        type: float
      id:
        description: The image's id.
        type: int
      labels:
        description: The labels.
        type: dict
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
