# Generated from `hcloud-server --module=stage --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Runs the cloud part of a stage file, as C(hstage up) and C(hstage down) do.
      All that can be known beforehand is checked before the first write.
    - It cannot drain a Node, so for a file with a C(kubernetes) key it refuses to
      stop or delete a server.
    - Supports check mode and diff, from an empty project too. An interrupted run
      is finished by running it again.
  module: stage
  options:
    adopt:
      default: false
      description: Take over what has a wanted name and belongs to no stage file.
      type: bool
    allow_data_loss:
      default: false
      description: Also delete volumes, declared IPs and backups, which are otherwise
        skipped.
      type: bool
    allow_delete:
      default: false
      description: Allow deleting what the file no longer has.
      type: bool
    allow_stop:
      default: false
      description: Allow stopping servers, and taking them off networks and volumes.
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
    definition:
      description: 'In place of C(file): its keys, or its text. Paths in it start
        at the playbook''s folder.'
      type: raw
    file:
      description: The stage file. It is looked for where C(copy) looks.
      type: path
    hcloud_context:
      description: A context of the hcloud CLI to take the token from. Its active
        context is never used unasked.
      type: str
    stage:
      description: 'The stage''s name; by default the file''s own. With C(state: absent)
        it is enough by itself.'
      type: str
    state:
      choices:
        - present
        - absent
      default: present
      description: C(absent) deletes the stage.
      type: str
    timeout:
      default: 3600
      description: Seconds for the work on one resource.
      type: int
    vars:
      description: Values for the file's variables.
      type: dict
  short_description: Make a Hetzner Cloud project match a stage file
EXAMPLES: |
  - name: Bring the stage up, and resize servers if the file asks for it
    hstage.hcloud.stage:
      file: stage.yaml
      stage: dev
      allow_stop: true
    register: dev

  - name: Describe a stage in place
    hstage.hcloud.stage:
      definition:
        stage: demo
        location: fsn1
        servers:
          web: {count: 2, server_type: cx23, image: debian-13, ssh_keys: [ops], firewalls: []}

  - name: Take it down, with its volumes
    hstage.hcloud.stage:
      stage: demo
      state: absent
      allow_data_loss: true
RETURN:
  cost:
    description: 'The C(currency), and what the stage costs a month C(before) and
      C(after), without VAT: text with two decimals, or C(unknown).'
    returned: once the file is read
    type: dict
  objects:
    description: 'Always empty: the module leaves the cluster alone.'
    elements: dict
    returned: once the file is read
    type: list
  plan:
    description: The plan's id; empty if it has problems.
    returned: once the file is read
    type: str
  resources:
    contains:
      action:
        description: C(created), C(updated), C(deleted), C(unchanged), C(skipped)
          or C(failed).
        type: str
      changes:
        description: What was done, in order. In check mode, what would be.
        elements: str
        type: list
      id:
        description: The id, if it exists. The keys below are there only where they
          apply.
        type: int
      ipv4_address:
        description: The public IPv4 address.
        type: str
      ipv6:
        description: The public /64 network, or a load balancer's address.
        type: str
      kind:
        description: Such as C(server) or C(load_balancer).
        type: str
      linux_device:
        description: A volume's device.
        type: str
      message:
        description: Why it was skipped, or failed.
        type: str
      name:
        description: The name.
        type: str
      private_ips:
        description: The address in each private network.
        elements: str
        type: list
    description: One for each resource.
    elements: dict
    returned: once the file is read
    type: list
  stage:
    description: The stage's name.
    returned: once the file is read
    type: str
