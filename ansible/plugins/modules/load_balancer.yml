# Generated from `hcloud-server --module=load_balancer --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.load_balancer), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: load_balancer
  options:
    algorithm:
      choices:
        - round_robin
        - least_connections
      description: C(round_robin) for a new one. Omitted, it is left alone.
      type: str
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
    delete_protection:
      description: Protect it against deletion. Omitted, that is left alone.
      type: bool
    disable_public_interface:
      description: It needs a network, so it cannot hold for a new one. Omitted, that
        is left alone.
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
    load_balancer_type:
      description: Needed to create.
      type: str
    location:
      description: Where to create it. This or C(network_zone) is needed for that.
      type: str
    name:
      description: Its name, which finds it unless C(id) is given. Null or empty matches
        nothing.
      type: str
    network_zone:
      description: A zone, in which Hetzner chooses the location.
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
  short_description: Manage a load balancer
EXAMPLES: |
  - name: Make a load balancer
    hstage.hcloud.load_balancer: {name: front, load_balancer_type: lb11, location: fsn1, algorithm: least_connections}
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
  hcloud_load_balancer:
    contains:
      algorithm:
        description: How it chooses a target.
        type: str
      delete_protection:
        description: Whether it is protected against deletion.
        type: bool
      disable_public_interface:
        description: Whether its public interface is off.
        type: bool
      id:
        description: The id.
        type: int
      ipv4_address:
        description: The public address.
        type: str
      ipv6_address:
        description: The public address.
        type: str
      labels:
        description: The labels.
        type: dict
      load_balancer_type:
        description: The type's name.
        type: str
      location:
        description: The location's name.
        type: str
      name:
        description: The name.
        type: str
      private_ipv4_address:
        description: The address in its network, or null.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
