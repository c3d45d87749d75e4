# Generated from `hcloud-server --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Creates, changes and deletes one server or many, and takes the options of C(hetzner.hcloud.server).
      Every reference is a name or an id.
    - All that can be known beforehand is checked before the first write. A server
      that is shut down for a change is started again even if the change fails. Its
      power is cut only after C(shutdown_timeout).
    - Supports check mode and diff. An interrupted run is finished by running it again.
  module: server
  options:
    allow_data_loss:
      default: false
      description: 'Allow C(backups: false) to delete the server''s backups.'
      type: bool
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
    backups:
      description: Whether Hetzner makes daily backups. Turning them off deletes those
        that exist, so it then needs C(allow_data_loss).
      type: bool
    datacenter:
      description: Stands for its location, as C(hel1-dc2) does for C(hel1). Deprecated.
        Hetzner has removed datacenters; use location.
      type: str
    delete_protection:
      description: Protect against deletion. Give it with C(rebuild_protection), and
        with the same value.
      type: bool
    enable_ipv4:
      default: true
      description: Whether the server has a public IPv4. An existing server is changed
        only if this is given, and that needs a stop. Where the stop is not allowed,
        C(false) fails and C(true) only warns.
      type: bool
    enable_ipv6:
      default: true
      description: The same for IPv6.
      type: bool
    fallback_locations:
      description: Tried in order when C(location) has no capacity or does not sell
        the type. Those that the server's networks, volumes or IPs rule out are skipped.
      elements: str
      type: list
    firewalls:
      description: Exactly these firewalls, besides any that a label selector applies.
        Omitted, they are left alone.
      elements: str
      type: list
    force:
      aliases:
        - force_upgrade
      default: false
      description: 'Allow stopping a running server for a change that needs it; it
        is started again. C(state: stopped) allows the stop too.'
      type: bool
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    id:
      description: The server's id. An unknown one fails, unless C(state) is C(absent).
      type: int
    image:
      description: Needed to create or rebuild. An id, a name, or a label selector
        or description, which picks the newest available snapshot for the server type's
        architecture.
      type: str
    image_allow_deprecated:
      aliases:
        - allow_deprecated_image
      default: false
      description: Use a deprecated image with a warning, instead of failing.
      type: bool
    ipv4:
      description: The primary IPv4 to have, or C("") for none. A change needs a stop.
        The old IP is kept, never deleted.
      type: str
    ipv6:
      description: The same for IPv6.
      type: str
    labels:
      description: Exactly these labels, beside any that begin with C(hstage/). Omitted,
        they are left alone.
      type: dict
    location:
      description: Where to create the server. By default wherever its networks, volumes
        and IPs allow.
      type: str
    name:
      description: The server's name; with C(id), its new name, or for a deletion
        the name that it must have. One of the two is required. Null or empty matches
        nothing.
      type: str
    placement_group:
      description: The group to be in; joining needs a stop. C("") leaves the group.
        Omitted or null, it is left alone.
      type: str
    private_networks:
      description: Exactly these networks, each a name, an id or C({name, ip, ip_range,
        alias_ips}), attached before the first boot. Omitted, they are left alone.
      elements: raw
      suboptions:
        alias_ips:
          description: Exactly these further addresses. Omitted, they are left alone.
          elements: str
          type: list
        ip:
          description: The server's address there. Changing it detaches and attaches
            the server.
          type: str
        ip_range:
          description: The subnet to take an address from.
          type: str
        name:
          description: The network's name or id.
          required: true
          type: str
      type: list
    ready:
      description: A check that a server works. An existing one is waited for after
        its start, and none of C(servers) is restarted while another fails it.
      suboptions:
        http:
          description: 'In place of C(tcp): a URL with C(${address}) that answers
            with a status below 400.'
          type: str
        private:
          description: Ask at the private address. By default that is the last choice,
            after IPv4 and IPv6.
          type: bool
        tcp:
          description: A port that accepts connections.
          type: int
        timeout:
          description: Seconds that a server has after its start; by default 600.
          type: int
      type: dict
    rebuild_protection:
      description: Protect against a rebuild.
      type: bool
    rescue_mode:
      description: C(linux64) makes the next boot enter the rescue system. Omitted,
        an enabled rescue system is disabled.
      type: str
    serial:
      default: 1
      description: How many of C(servers) are stopped, rebuilt or taken off a private
        address at a time. The first failure among them halts the rest.
      type: int
    server_type:
      description: Needed to create. A different type resizes the server, which needs
        a stop.
      type: str
    servers:
      description: Many servers in one task, in place of C(id) and C(name). Each entry
        is a name, or options for one server; those at the top level are their defaults.
      elements: raw
      suboptions:
        allow_data_loss:
          default: false
          description: 'Allow C(backups: false) to delete the server''s backups.'
          type: bool
        backups:
          description: Whether Hetzner makes daily backups. Turning them off deletes
            those that exist, so it then needs C(allow_data_loss).
          type: bool
        datacenter:
          description: Stands for its location, as C(hel1-dc2) does for C(hel1). Deprecated.
            Hetzner has removed datacenters; use location.
          type: str
        delete_protection:
          description: Protect against deletion. Give it with C(rebuild_protection),
            and with the same value.
          type: bool
        enable_ipv4:
          default: true
          description: Whether the server has a public IPv4. An existing server is
            changed only if this is given, and that needs a stop. Where the stop is
            not allowed, C(false) fails and C(true) only warns.
          type: bool
        enable_ipv6:
          default: true
          description: The same for IPv6.
          type: bool
        fallback_locations:
          description: Tried in order when C(location) has no capacity or does not
            sell the type. Those that the server's networks, volumes or IPs rule out
            are skipped.
          elements: str
          type: list
        firewalls:
          description: Exactly these firewalls, besides any that a label selector
            applies. Omitted, they are left alone.
          elements: str
          type: list
        force:
          aliases:
            - force_upgrade
          default: false
          description: 'Allow stopping a running server for a change that needs it;
            it is started again. C(state: stopped) allows the stop too.'
          type: bool
        id:
          description: The server's id. An unknown one fails, unless C(state) is C(absent).
          type: int
        image:
          description: Needed to create or rebuild. An id, a name, or a label selector
            or description, which picks the newest available snapshot for the server
            type's architecture.
          type: str
        image_allow_deprecated:
          aliases:
            - allow_deprecated_image
          default: false
          description: Use a deprecated image with a warning, instead of failing.
          type: bool
        ipv4:
          description: The primary IPv4 to have, or C("") for none. A change needs
            a stop. The old IP is kept, never deleted.
          type: str
        ipv6:
          description: The same for IPv6.
          type: str
        labels:
          description: Exactly these labels, beside any that begin with C(hstage/).
            Omitted, they are left alone.
          type: dict
        location:
          description: Where to create the server. By default wherever its networks,
            volumes and IPs allow.
          type: str
        name:
          description: The server's name; with C(id), its new name, or for a deletion
            the name that it must have. One of the two is required. Null or empty
            matches nothing.
          type: str
        placement_group:
          description: The group to be in; joining needs a stop. C("") leaves the
            group. Omitted or null, it is left alone.
          type: str
        private_networks:
          description: Exactly these networks, each a name, an id or C({name, ip,
            ip_range, alias_ips}), attached before the first boot. Omitted, they are
            left alone.
          elements: raw
          suboptions:
            alias_ips:
              description: Exactly these further addresses. Omitted, they are left
                alone.
              elements: str
              type: list
            ip:
              description: The server's address there. Changing it detaches and attaches
                the server.
              type: str
            ip_range:
              description: The subnet to take an address from.
              type: str
            name:
              description: The network's name or id.
              required: true
              type: str
          type: list
        rebuild_protection:
          description: Protect against a rebuild.
          type: bool
        rescue_mode:
          description: C(linux64) makes the next boot enter the rescue system. Omitted,
            an enabled rescue system is disabled.
          type: str
        server_type:
          description: Needed to create. A different type resizes the server, which
            needs a stop.
          type: str
        shutdown_timeout:
          description: Cut the power of a server that has not shut down after this
            many seconds; 0 cuts it at once. Omitted, the power is never cut, and
            the task fails after five minutes.
          type: int
        ssh_keys:
          description: Keys for root, on creation and in the rescue system.
          elements: str
          type: list
        state:
          choices:
            - absent
            - present
            - created
            - restarted
            - started
            - stopped
            - rebuild
          default: present
          description: C(present) and C(created) leave the power as it is; a new server
            starts under the first and stays off under the second. C(started), C(stopped)
            and C(restarted) also set the power. C(rebuild) wipes the disk, on every
            run. C(absent) deletes. A server just created is not also restarted or
            rebuilt.
          type: str
        upgrade_disk:
          default: false
          description: Grow the disk in a resize. The server can then never go back
            to a smaller type.
          type: bool
        user_data:
          description: Text for cloud-init, on creation and rebuild; at most 32 KiB.
            An object or a list is sent as JSON.
          type: raw
        volumes:
          description: Volumes to attach. Any others that the server has stay.
          elements: str
          type: list
      type: list
    shutdown_timeout:
      description: Cut the power of a server that has not shut down after this many
        seconds; 0 cuts it at once. Omitted, the power is never cut, and the task
        fails after five minutes.
      type: int
    ssh_keys:
      description: Keys for root, on creation and in the rescue system.
      elements: str
      type: list
    state:
      choices:
        - absent
        - present
        - created
        - restarted
        - started
        - stopped
        - rebuild
      default: present
      description: C(present) and C(created) leave the power as it is; a new server
        starts under the first and stays off under the second. C(started), C(stopped)
        and C(restarted) also set the power. C(rebuild) wipes the disk, on every run.
        C(absent) deletes. A server just created is not also restarted or rebuilt.
      type: str
    timeout:
      default: 3600
      description: Seconds for the task, not counting a server's wait for its turn
        under C(serial).
      type: int
    upgrade_disk:
      default: false
      description: Grow the disk in a resize. The server can then never go back to
        a smaller type.
      type: bool
    user_data:
      description: Text for cloud-init, on creation and rebuild; at most 32 KiB. An
        object or a list is sent as JSON.
      type: raw
    volumes:
      description: Volumes to attach. Any others that the server has stay.
      elements: str
      type: list
  short_description: Bring Hetzner Cloud servers to a stated condition
EXAMPLES: |
  - name: Create a server, or leave it as it is
    hstage.hcloud.server:
      name: web-1
      server_type: cx23
      image: debian-13
      location: fsn1
      fallback_locations: [nbg1, hel1]
      ssh_keys: [ops]
      labels: {stage: dev, service: web}
      private_networks:
        - {name: backend, ip: 10.0.0.10}

  - name: Resize it, with one gentle stop
    hstage.hcloud.server:
      name: web-1
      server_type: cx33
      force: true

  - name: Create many at once
    hstage.hcloud.server:
      server_type: cx23
      image: debian-13
      private_networks: [backend]
      servers:
        - worker-1
        - worker-2
        - {name: db-1, server_type: cx43, backups: true}

  - name: Restart the workers, one after the other
    hstage.hcloud.server:
      servers: [worker-1, worker-2]
      state: restarted

  - name: Delete a server
    hstage.hcloud.server:
      name: worker-2
      state: absent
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
  failures:
    description: The C(name), C(msg) and C(failure) of each.
    elements: dict
    returned: if any of servers failed
    type: list
  halted:
    description: The servers that were waiting for one that failed, and were left
      alone.
    elements: str
    returned: if any of servers failed
    type: list
  hcloud_server:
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
    description: The server, or null if there is none. In check mode, as it is now;
      a preview returns a new one too.
    returned: without servers
    type: dict
  hcloud_servers:
    description: An C(hcloud_server) for each entry of C(servers), in the same order.
    elements: dict
    returned: with servers
    type: list
  root_password:
    description: Null if the server was created with SSH keys.
    returned: after a creation, and after a rebuild or rescue that gives one
    type: str
  root_passwords:
    description: A C(root_password) for each server that has one, by name.
    returned: with servers
    type: dict
