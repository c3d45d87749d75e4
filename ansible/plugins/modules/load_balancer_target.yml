# Generated from `hcloud-server --module=load_balancer_target --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.load_balancer_target), and returns its
      results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: load_balancer_target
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
    ip:
      description: The address of a dedicated server.
      type: str
    label_selector:
      description: A selector of servers.
      type: str
    load_balancer:
      description: Its name or id.
      required: true
      type: str
    server:
      description: A server's name or id.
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
        - label_selector
        - ip
      description: Which of the next three options names the target.
      required: true
      type: str
    use_private_ip:
      default: false
      description: Reach servers in the private network. A target that exists stays
        as it is, with a warning.
      type: bool
  short_description: Manage a target of a load balancer
EXAMPLES: |
  - name: Send the traffic to a server
    hstage.hcloud.load_balancer_target: {load_balancer: front, type: server, server: gate, use_private_ip: true}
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
  hcloud_load_balancer_target:
    contains:
      ip:
        description: The address.
        type: str
      label_selector:
        description: The selector.
        type: str
      load_balancer:
        description: The load balancer's name.
        type: str
      server:
        description: The server's name.
        type: str
      type:
        description: server, label_selector or ip. Of the keys with these names it
          has that one.
        type: str
      use_private_ip:
        description: Whether it is reached in the private network; null for an ip.
        type: bool
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
