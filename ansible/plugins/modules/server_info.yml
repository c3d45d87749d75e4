# Generated from `hcloud-server --module=server_info --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Takes the options of C(hetzner.hcloud.server_info), and returns its results.
  module: server_info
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
  short_description: List Hetzner Cloud servers
EXAMPLES: |
  - name: List a team's servers
    hstage.hcloud.server_info: {label_selector: team=shop}
RETURN:
  hcloud_server_info:
    contains:
      backup_window:
        description: The hours of the daily backup in UTC, such as 22-02; null without
          backups.
        type: str
      created:
        description: When it was created, in ISO 8601.
        type: str
      datacenter:
        description: Always null.
        type: str
      delete_protection:
        description: Whether it is protected against deletion.
        type: bool
      id:
        description: The id.
        type: int
      image:
        description: The image's name; null for a snapshot or a deleted image.
        type: str
      ipv4_address:
        description: The public address, or null.
        type: str
      ipv6:
        description: The public /64 network, or null.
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
      placement_group:
        description: The group's name, or null.
        type: str
      private_networks:
        description: The networks' names.
        elements: str
        type: list
      private_networks_info:
        contains:
          ip:
            description: The server's address there.
            type: str
          name:
            description: The network's name.
            type: str
        description: Where it is in each.
        elements: dict
        type: list
      rebuild_protection:
        description: Whether it is protected against a rebuild.
        type: bool
      rescue_enabled:
        description: Whether the next boot enters the rescue system.
        type: bool
      server_type:
        description: The type's name.
        type: str
      status:
        description: Such as running or off.
        type: str
    description: Those that match, in order of id.
    elements: dict
    returned: success
    type: list
