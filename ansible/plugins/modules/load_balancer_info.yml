# Generated from `hcloud-server --module=load_balancer_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.load_balancer_info), and returns its results.
  module: load_balancer_info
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
  short_description: List Hetzner Cloud load balancers
EXAMPLES: |
  - name: Look up a load balancer, with the health of its targets
    hstage.hcloud.load_balancer_info: {name: front}
RETURN:
  hcloud_load_balancer_info:
    contains:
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
      services:
        contains:
          destination_port:
            description: The targets' port.
            type: int
          health_check:
            contains:
              http:
                contains:
                  certificates:
                    description: In load_balancer_info the status codes have this
                      key, as in the official module.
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
          protocol:
            description: tcp, http or https.
            type: str
          proxyprotocol:
            description: Whether it sends the PROXY header.
            type: bool
        description: The services.
        elements: dict
        type: list
      targets:
        contains:
          health_status:
            contains:
              listen_port:
                description: The service.
                type: int
              status:
                description: healthy, unhealthy or unknown.
                type: str
            description: For each service; a selector has none.
            elements: dict
            type: list
          ip:
            description: The address.
            type: str
          label_selector:
            description: The selector.
            type: str
          server:
            description: The server's name.
            type: str
          type:
            description: server, label_selector or ip. Of the keys with these names
              it has that one.
            type: str
          use_private_ip:
            description: Whether it is reached in the private network; null for an
              ip.
            type: bool
        description: The targets.
        elements: dict
        type: list
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
