# Generated from `hcloud-server --module=firewall --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.firewall), and returns its results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: firewall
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
    force:
      default: false
      description: Delete it even if it is applied.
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
    rules:
      description: Exactly these rules, in any order. Omitted, they are left alone.
      elements: dict
      suboptions:
        description:
          description: A note.
          type: str
        destination_ips:
          description: Those of an C(out) rule.
          elements: str
          type: list
        direction:
          choices:
            - in
            - out
          description: The first C(out) rule blocks all outgoing traffic that no rule
            allows.
          type: str
        port:
          description: 'For C(tcp) and C(udp): a port, a range such as C(1024-5000),
            or C(any).'
          type: str
        protocol:
          choices:
            - icmp
            - udp
            - tcp
            - esp
            - gre
          description: The protocol.
          type: str
        source_ips:
          description: The addresses or blocks of an C(in) rule.
          elements: str
          type: list
      type: list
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
  short_description: Manage a firewall and its rules
EXAMPLES: |
  - name: Allow SSH and ping
    hstage.hcloud.firewall:
      name: admin
      rules:
        - {direction: in, protocol: tcp, port: "22", source_ips: [203.0.113.0/24], description: office}
        - {direction: in, protocol: icmp, source_ips: [0.0.0.0/0, "::/0"]}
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
  hcloud_firewall:
    contains:
      applied_to:
        contains:
          applied_to_resources:
            contains:
              server:
                description: The server's id, or null.
                type: int
              type:
                description: server or label_selector.
                type: str
            description: The servers that a selector matches, if any.
            elements: dict
            type: list
          label_selector:
            description: The selector, or null.
            type: str
          server:
            description: The server's id, or null.
            type: int
          type:
            description: server or label_selector.
            type: str
        description: What it applies to.
        elements: dict
        type: list
      id:
        description: The id.
        type: int
      labels:
        description: The labels.
        type: dict
      name:
        description: The name.
        type: str
      rules:
        contains:
          description:
            description: The description, or null.
            type: str
          destination_ips:
            description: The blocks of an out rule.
            elements: str
            type: list
          direction:
            description: in or out.
            type: str
          port:
            description: The ports, or null.
            type: str
          protocol:
            description: The protocol.
            type: str
          source_ips:
            description: The blocks of an in rule.
            elements: str
            type: list
        description: The rules.
        elements: dict
        type: list
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
