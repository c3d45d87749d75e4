# Generated from `hcloud-server --module=load_balancer_service --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.load_balancer_service), and returns its
      results.
    - All that can be known beforehand is checked before the first write. Supports
      check mode and diff.
  module: load_balancer_service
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
    destination_port:
      description: The targets' port. By default 80, but C(tcp) needs one.
      type: int
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    health_check:
      description: How a target is found to be healthy.
      suboptions:
        http:
          description: The request of an C(http) check.
          suboptions:
            domain:
              description: The Host header.
              type: str
            path:
              description: By default C(/).
              type: str
            response:
              description: Text that the reply must hold.
              type: str
            status_codes:
              description: Patterns with C(?) and C(*).
              elements: str
              type: list
            tls:
              description: Check over HTTPS.
              type: bool
          type: dict
        interval:
          description: 3 to 60 seconds.
          type: int
        port:
          description: For a new service, by default the destination port.
          type: int
        protocol:
          choices:
            - http
            - https
            - tcp
          description: C(https) is C(http) with C(tls).
          type: str
        retries:
          description: 1 to 5.
          type: int
        timeout:
          description: 1 to 60 seconds.
          type: int
      type: dict
    http:
      description: For C(http) and C(https).
      suboptions:
        certificates:
          description: Names or ids. For C(https).
          elements: str
          type: list
        cookie_lifetime:
          description: 30 to 86400 seconds.
          type: int
        cookie_name:
          description: By default C(HCLBSTICKY).
          type: str
        redirect_http:
          description: Redirect port 80 to this service. For C(https).
          type: bool
        sticky_sessions:
          description: Keep a client on one target, with a cookie.
          type: bool
      type: dict
    listen_port:
      description: The clients' port, which identifies the service. Any other option
        that is omitted is left alone.
      required: true
      type: int
    load_balancer:
      description: Its name or id.
      required: true
      type: str
    protocol:
      choices:
        - http
        - https
        - tcp
      description: Needed to create.
      type: str
    proxyprotocol:
      description: Send the PROXY protocol's header to the targets.
      type: bool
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
  short_description: Manage a service of a load balancer
EXAMPLES: |
  - name: Serve HTTPS
    hstage.hcloud.load_balancer_service:
      load_balancer: front
      protocol: https
      listen_port: 443
      destination_port: 8080
      http: {certificates: [shop], redirect_http: true}
      health_check:
        {protocol: http, port: 8080, interval: 5, timeout: 3, retries: 2, http: {path: /health, status_codes: ["2??"]}}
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
  hcloud_load_balancer_service:
    contains:
      destination_port:
        description: The targets' port.
        type: int
      health_check:
        contains:
          http:
            contains:
              certificates:
                description: In load_balancer_info the status codes have this key,
                  as in the official module.
                elements: str
                type: list
              domain:
                description: The Host header; it may be empty.
                type: str
              path:
                description: The path.
                type: str
              response:
                description: Text that the reply must hold; it may be empty.
                type: str
              status_codes:
                description: The patterns of a healthy reply.
                elements: str
                type: list
              tls:
                description: Whether it checks over HTTPS.
                type: bool
            description: The request of an http check.
            type: dict
          interval:
            description: In seconds.
            type: int
          port:
            description: The port.
            type: int
          protocol:
            description: tcp or http.
            type: str
          retries:
            description: The failures that make a target unhealthy.
            type: int
          timeout:
            description: In seconds.
            type: int
        description: The health check.
        type: dict
      http:
        contains:
          certificates:
            description: Their names.
            elements: str
            type: list
          cookie_lifetime:
            description: In seconds.
            type: int
          cookie_name:
            description: The cookie for sticky sessions.
            type: str
          redirect_http:
            description: Whether port 80 is redirected here.
            type: bool
          sticky_sessions:
            description: Whether a client stays on one target.
            type: bool
        description: Null for tcp.
        type: dict
      listen_port:
        description: The clients' port.
        type: int
      load_balancer:
        description: The load balancer's name.
        type: str
      protocol:
        description: tcp, http or https.
        type: str
      proxyprotocol:
        description: Whether it sends the PROXY header.
        type: bool
    description: As it is after the task, or null if there is none. In check mode,
      as it is now; a preview returns a new one too.
    returned: success
    type: dict
