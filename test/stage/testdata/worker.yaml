#cloud-config
packages: [nfs-common]
