namespace: hstage
name: hcloud
version: 0.0.0-dev
description: Servers, Kubernetes objects and inventories on Hetzner Cloud, run by the hstage binaries
readme: README.md
authors:
  - The hstage contributors
license:
  - Apache-2.0
tags:
  - cloud
  - hetzner
  - inventory
  - kubernetes
  - openstack
repository: https://github.com/hstage/hstage
build_ignore:
  - "*.tar.gz"
  - "*__pycache__*"
