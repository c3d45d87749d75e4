# Generated from `hcloud-server --module=certificate_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.certificate_info), and returns its results.
  module: certificate_info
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
  short_description: List Hetzner Cloud certificates
EXAMPLES: |
  - name: Look up a certificate
    hstage.hcloud.certificate_info: {name: shop}
RETURN:
  hcloud_certificate_info:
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
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
