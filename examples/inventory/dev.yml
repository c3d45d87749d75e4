# The plugin adds Ansible's own ways to make variables and groups.
plugin: hstage.hcloud.inventory
stage: dev
cache: true
cache_timeout: 300

strict: true
compose:
  ansible_user: hcloud_labels.user | default('root')
groups:
  private_only: hcloud_ipv4 is not defined
keyed_groups:
  - key: hcloud_image_os_flavor | default('unknown')
    prefix: os
