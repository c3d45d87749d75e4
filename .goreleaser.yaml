# Run through tools/dist, which adds the Ansible collection's tarballs. `make dist` narrows each
# `targets:` line to this platform, so keep each on one line.
version: 2
project_name: hstage

builds:
  - &build
    id: hcloud-server
    binary: hcloud-server
    main: ./cmd/hcloud-server
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/hstage/hstage/pkg/version.stamped=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: ansible-hcloud-inventory
    binary: ansible-hcloud-inventory
    main: ./cmd/ansible-hcloud-inventory
  - <<: *build
    id: kubectl-hstage
    binary: kubectl-hstage
    main: ./cmd/kubectl-hstage
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  # Krew takes an archive with exactly one binary.
  - id: plugin
    ids: [kubectl-hstage]
    name_template: kubectl-hstage_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files: [LICENSE]
    format_overrides:
      - {goos: windows, formats: [zip]}
  - id: all
    name_template: hstage_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files: [LICENSE]
    allow_different_binary_count: true
    format_overrides:
      - {goos: windows, formats: [none]}

nfpms:
  - formats: [deb, rpm]
    description: Servers, inventories and Kubernetes manifests on Hetzner Cloud, for Ansible and kubectl
    homepage: https://github.com/hstage/hstage
    maintainer: The hstage contributors
    license: Apache-2.0
    section: admin
    contents:
      - {type: symlink, src: kubectl-hstage, dst: /usr/bin/kubectl_complete-hstage, file_info: {mode: 0777}}
      - {type: symlink, src: kubectl-hstage, dst: /usr/bin/hstage, file_info: {mode: 0777}}
      - {src: LICENSE, dst: /usr/share/doc/hstage/copyright, file_info: {mode: 0644}}

krews:
  - name: hstage
    ids: [plugin]
    skip_upload: true
    homepage: https://github.com/hstage/hstage
    short_description: Apply manifests by per-kind strategy
    description: |
      Brings a cluster to a folder of manifests, each object by the strategy
      that suits its kind: apply, replace, recreate or leave. It checks before
      it writes, and reports a change only where there was one. It can also
      diff, wait, prune and delete, and sets up the cluster autoscaler for k3s
      on Hetzner Cloud.
    # Not into Krew's own bin: once its last plugin is uninstalled, Krew refuses to run with a stray link there.
    caveats: |
      For shell completion, link the plugin into a folder on your PATH:
        mkdir -p ~/.local/bin
        ln -sf "${KREW_ROOT:-$HOME/.krew}/bin/kubectl-hstage" ~/.local/bin/kubectl_complete-hstage

checksum:
  name_template: checksums.txt

snapshot:
  version_template: '{{ trimprefix (envOrDefault "VERSION" "v0.0.0-dev") "v" }}'

changelog:
  disable: true # the workflow has GitHub write the notes

# Named here, so that a clone with no remote, or a local one, writes the same URLs.
release:
  github: {owner: hstage, name: hstage}
