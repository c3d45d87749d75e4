# What goreleaser writes, with blanks for the version and the checksums. Each release has the filled-in
# one, and `make krew-install` fills it in for the local build. Edit .goreleaser.yaml along with it.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: hstage
spec:
  version: v0.0.0
  shortDescription: Apply manifests by per-kind strategy
  homepage: https://github.com/hstage/hstage
  caveats: |
    For shell completion, link the plugin into a folder on your PATH:
      mkdir -p ~/.local/bin
      ln -sf "${KREW_ROOT:-$HOME/.krew}/bin/kubectl-hstage" ~/.local/bin/kubectl_complete-hstage
  description: |
    Brings a cluster to a folder of manifests, each object by the strategy
    that suits its kind: apply, replace, recreate or leave. It checks before
    it writes, and reports a change only where there was one. It can also
    diff, wait, prune and delete, and sets up the cluster autoscaler for k3s
    on Hetzner Cloud.
  platforms:
    - bin: kubectl-hstage
      uri: https://github.com/hstage/hstage/releases/download/v0.0.0/kubectl-hstage_0.0.0_darwin_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      selector:
        matchLabels:
          os: darwin
          arch: amd64
    - bin: kubectl-hstage
      uri: https://github.com/hstage/hstage/releases/download/v0.0.0/kubectl-hstage_0.0.0_darwin_arm64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      selector:
        matchLabels:
          os: darwin
          arch: arm64
    - bin: kubectl-hstage
      uri: https://github.com/hstage/hstage/releases/download/v0.0.0/kubectl-hstage_0.0.0_linux_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      selector:
        matchLabels:
          os: linux
          arch: amd64
    - bin: kubectl-hstage
      uri: https://github.com/hstage/hstage/releases/download/v0.0.0/kubectl-hstage_0.0.0_linux_arm64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      selector:
        matchLabels:
          os: linux
          arch: arm64
    - bin: kubectl-hstage.exe
      uri: https://github.com/hstage/hstage/releases/download/v0.0.0/kubectl-hstage_0.0.0_windows_amd64.zip
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      selector:
        matchLabels:
          os: windows
          arch: amd64
    - bin: kubectl-hstage.exe
      uri: https://github.com/hstage/hstage/releases/download/v0.0.0/kubectl-hstage_0.0.0_windows_arm64.zip
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      selector:
        matchLabels:
          os: windows
          arch: arm64
