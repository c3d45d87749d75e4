collections: [hetzner.hcloud]
