# Generated from `hcloud-server --module=primary_ip --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.primary_ip), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: primary_ip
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
    auto_delete:
      description: Delete it with its server. Off for a new one; omitted, that is
        left alone.
      type: bool
    datacenter:
      description: Stands for its location. Deprecated. Hetzner has removed datacenters;
        use location.
      type: str
    delete_protection:
      description: Protect it against deletion. Omitted, that is left alone.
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
    location:
      description: Where to create it. This or C(server) is needed for that.
      type: str
    name:
      description: Its name, which finds it unless C(id) is given. Null or empty matches
        nothing.
      type: str
    server:
      description: A stopped server to create it on. The C(server) module assigns
        one that exists.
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
        - ipv4
        - ipv6
      description: Needed to create.
      type: str
  short_description: Manage a primary IP
EXAMPLES: |
  - name: Keep an address that outlives its server
    hstage.hcloud.primary_ip: {name: gate, type: ipv4, location: fsn1, delete_protection: true}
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
  hcloud_primary_ip:
    contains:
      assignee_id:
        description: The id of what has it, or null.
        type: int
      assignee_type:
        description: The kind of that.
        type: str
      auto_delete:
        description: Whether it is deleted with its server.
        type: bool
      datacenter:
        description: Always null.
        type: str
      delete_protection:
        description: Whether it is protected against deletion.
        type: bool
      id:
        description: The id.
        type: int
      ip:
        description: The address, or the /64 network.
        type: str
      labels:
        description: The labels.
        type: dict
      location:
        description: The location's name.
        type: str
      name:
        description: The name.
        type: str
      type:
        description: ipv4 or ipv6.
        type: str
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
