# Generated from `hcloud-server --module=subnetwork --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.subnetwork), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: subnetwork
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
    ip_range:
      description: The range, which identifies the subnet.
      required: true
      type: str
    network:
      description: Its name or id.
      required: true
      type: str
    network_zone:
      description: Such as C(eu-central). It cannot be changed.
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
    type:
      choices:
        - server
        - cloud
        - vswitch
      description: C(server) is an older word for C(cloud).
      required: true
      type: str
    vswitch_id:
      description: Needed for the type C(vswitch).
      type: int
  short_description: Manage a subnet of a private network
EXAMPLES: |
  - name: Give it a subnet, by its id
    hstage.hcloud.subnetwork:
      network: "{{ lan.hcloud_network.id }}"
      ip_range: 10.0.1.0/24
      network_zone: eu-central
      type: cloud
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
  hcloud_subnetwork:
    contains:
      gateway:
        description: The gateway's address.
        type: str
      ip_range:
        description: The range.
        type: str
      network:
        description: The network's name.
        type: str
      network_zone:
        description: The zone.
        type: str
      type:
        description: The type.
        type: str
      vswitch_id:
        description: The vSwitch, or null.
        type: int
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
