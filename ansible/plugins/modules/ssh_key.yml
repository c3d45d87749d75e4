# Generated from `hcloud-server --module=ssh_key --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.ssh_key), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: ssh_key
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
    fingerprint:
      description: The MD5 fingerprint, which finds it unless C(id) is given.
      type: str
    force:
      default: false
      description: If it is another key than C(public_key), delete it and make it
        anew. Servers keep the old one.
      type: bool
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
    name:
      description: Its name, which finds it unless C(id) is given. Null or empty matches
        nothing.
      type: str
    public_key:
      description: Needed to create. One key, in OpenSSH's format.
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
  short_description: Manage an SSH key
EXAMPLES: |
  - name: Add a key
    hstage.hcloud.ssh_key:
      name: ops
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ops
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
  hcloud_ssh_key:
    contains:
      fingerprint:
        description: The MD5 fingerprint.
        type: str
      id:
        description: The id.
        type: int
      labels:
        description: The labels.
        type: dict
      name:
        description: The name.
        type: str
      public_key:
        description: The key.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
