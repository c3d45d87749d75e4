"""The inventory plugin hstage.hcloud.inventory."""

from __future__ import annotations

from ..plugin_utils.inventory import BinaryInventory

DOCUMENTATION = r"""
name: inventory
short_description: Hosts from Hetzner Cloud and from OpenStack Heat stacks
description:
  - Reads any C(.yml) or C(.yaml) file that names this plugin, and runs C(ansible-hcloud-inventory) on it.
  - A source's options may be vaulted, or be templates over lookups and extra variables.
  - With O(cache=true) and no O(cache_plugin), the binary keeps the cache in the user's cache folder.
notes:
  - If the inventory fails, the run does, whatever C(any_unparsed_is_failed) says.
author: The hstage contributors
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
  hostname:
    description: A template over a host's variables that gives its name in the inventory.
    type: str
  sources:
    description: Several sources, each with the options below. Options beside this one are their defaults.
    type: list
    elements: dict
  source:
    description: The kind of cloud. Setting E(HEAT_INVENTORY_CONFIG) makes V(heat) the default.
    type: str
    choices: [hcloud, heat]
  name:
    description: What to call one of O(sources) in messages.
    type: str
  network:
    description: The network to take addresses from, by name (or id, on Hetzner). Servers outside it are left out.
    type: str
  allow_empty:
    description: Accepts a source without hosts in a project that has servers, for a playbook that creates its stage.
    type: bool
  include_secrets:
    description: Shows the secrets in Heat's metadata and in Hetzner's labels, and turns the cache off.
    type: bool
  timeout:
    description: Seconds for which one request is retried; by default 10 for Hetzner and 30 for Heat.
    type: int

  api_token:
    description: Hetzner. The project's token; by default from E(HCLOUD_TOKEN) or the hcloud CLI.
    type: str
    aliases: [token]
  api_token_env:
    description: Hetzner. The name of the environment variable that holds the token.
    type: str
  api_token_file:
    description: Hetzner. A file that holds the token.
    type: str
  hcloud_context:
    description: Hetzner. The context of the hcloud CLI that holds the token.
    type: str
  api_endpoint:
    description: Hetzner. The API's URL; by default E(HCLOUD_ENDPOINT), or else the public one.
    type: str
  stage:
    description: Hetzner. The value of the label C(stage); by default E(HETZNER_STAGE).
    type: str
  stage_file:
    description: Hetzner. A stage file, which gives the stage, the project and a group for each server group.
    type: str
  stage_kube:
    description: Hetzner. The prefix of the load balancers' names; by default E(HETZNER_STAGE_KUBE), or else O(stage).
    type: str
  label_selector:
    description: Hetzner. Chooses the servers; by default C(stage=<stage>), narrowed by E(HETZNER_LABEL_SELECTOR).
    type: str
  locations:
    description: Hetzner. Only servers in these locations.
    type: list
    elements: str
  types:
    description: Hetzner. Only servers of these types.
    type: list
    elements: str
  images:
    description: Hetzner. Only servers with these images, by name (V(debian-12)) or by flavor (V(debian)).
    type: list
    elements: str
  status:
    description: Hetzner. Only servers in these states.
    type: list
    elements: str
    choices: [initializing, starting, running, stopping, "off", deleting, migrating, rebuilding, unknown]
  group:
    description: Hetzner. The group that holds every host.
    type: str
    default: hcloud
  service_groups:
    description: Hetzner. Groups, each with the values of the label C(service) that belong in it.
    type: dict
    default: {etcd: [kube_control_plane], k8s_cluster: [kube_control_plane, kube_node]}
  group_by:
    description: Hetzner. Groups by V(location), V(server_type), V(architecture), V(status), V(image) or V(label:KEY).
    type: list
    elements: str
  connect_with:
    description: Hetzner. C(ansible_host) is the first of these addresses that a server has.
    type: list
    elements: str
    choices: [public_ipv4, private_ipv4, public_ipv6, hostname, ipv4_dns_ptr]
    default: [public_ipv4, private_ipv4, public_ipv6]
  bastion:
    description: Hetzner. The jump host for private addresses, as C([USER@]HOST[:PORT]); C(HOST) may name a server.
    type: str
  ansible_ssh_host:
    description: Hetzner. Whether to set this old variable too, as a template that follows C(ansible_host).
    type: bool
    default: true
  hostvars_prefix:
    description: Hetzner. Goes before the name of each variable that describes the server.
    type: str
    default: hcloud_
  hostvars_suffix:
    description: Hetzner. Goes after the name of each variable that describes the server.
    type: str

  stacks:
    description: Heat. Names or ids; by default every stack of the project.
    type: list
    elements: str
  group_regex:
    description: Heat. The part of a resource's name that it matches becomes a group.
    type: str
  cloud:
    description: Heat. An entry of C(clouds.yaml); by default E(OS_CLOUD).
    type: str
  region:
    description: Heat. The region; by default the account's, or else the first that has Heat and Nova.
    type: str
  interface:
    description: Heat. Which of the catalog's endpoints to use; by default the account's, or else V(public).
    type: str
    choices: [public, internal, admin]
  ca_file:
    description: Heat. The certificates to trust; by default the account's, or else the system's.
    type: str
  auth_url:
    description: Heat. Keystone's URL; by default E(OS_AUTH_URL).
    type: str
  username:
    description: Heat. The user; by default E(OS_USERNAME).
    type: str
  password:
    description: Heat. The user's password; by default E(OS_PASSWORD).
    type: str
  project_id:
    description: Heat. The project's id or name; by default E(OS_PROJECT_ID).
    type: str
  project_name:
    description: Heat. The project's name; by default E(OS_PROJECT_NAME).
    type: str
  hostnames:
    description: Heat. Whether hosts go by their address or by the server's name.
    type: str
    choices: [address, name]
    default: address
  private:
    description: Heat. Prefers the fixed address, for use from inside the cloud.
    type: bool
  server_groups:
    description: Heat. Whether each server has a group of its id and one of its name.
    type: bool
    default: true
  allow_incomplete:
    description: Heat. Takes the servers of a stack that has failed or is in progress.
    type: bool
"""

EXAMPLES = r"""
# The servers labelled stage=dev, with the token in HCLOUD_TOKEN
plugin: hstage.hcloud.inventory
stage: dev
cache: true
connect_with: [private_ipv4, public_ipv4]
group_by: [location, "label:role"]
compose:
  ansible_user: hcloud_labels.user | default('root')
"""


class InventoryModule(BinaryInventory):
    NAME = "hstage.hcloud.inventory"
