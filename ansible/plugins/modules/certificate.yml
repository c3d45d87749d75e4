# Generated from `hcloud-server --module=certificate --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.certificate), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: certificate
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
    certificate:
      description: 'Needed to upload one: the chain in PEM. One that exists is not
        replaced.'
      type: str
    domain_names:
      description: Needed to create a managed one.
      elements: str
      type: list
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
    private_key:
      description: 'Needed to upload one: its key in PEM.'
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
    type:
      choices:
        - uploaded
        - managed
      default: uploaded
      description: Hetzner issues and renews a C(managed) one. The task waits for
        it.
      type: str
  short_description: Manage a TLS certificate for load balancers
EXAMPLES: |
  - name: Have Hetzner issue a certificate
    hstage.hcloud.certificate: {name: shop, type: managed, domain_names: [shop.example.com]}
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
  hcloud_certificate:
    contains:
      certificate:
        description: The chain, in PEM.
        type: str
      domain_names:
        description: The names that it covers.
        elements: str
        type: list
      fingerprint:
        description: The SHA-256 fingerprint. This and the next three are null until
          it is issued.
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
      not_valid_after:
        description: In ISO 8601.
        type: str
      not_valid_before:
        description: In ISO 8601.
        type: str
      type:
        description: uploaded or managed.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
