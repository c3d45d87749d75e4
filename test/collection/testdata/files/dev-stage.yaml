stage: dev
location: fsn1
servers:
  web: {count: 2, server_type: cx23, image: debian-13, ssh_keys: [ops], firewalls: [], private_networks: [backend]}
