# Generated from `hcloud-server --module=volume_attachment --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.volume_attachment), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: volume_attachment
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
      description: Mount it when it is attached.
      type: bool
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    server:
      description: 'Its name or id; needed to attach. The volume is detached from
        any other. C(state: absent) detaches it from any.'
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
    volume:
      description: Its name or id.
      required: true
      type: str
  short_description: Attach a volume to a server
EXAMPLES: |
  - name: Attach a volume
    hstage.hcloud.volume_attachment: {volume: data, server: gate}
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
  hcloud_volume_attachment:
    contains:
      server:
        description: The name of its server, or null.
        type: str
      volume:
        description: The volume's name.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it would be.
    returned: success
    type: dict
