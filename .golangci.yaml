version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        kubernetes:
          files:
            - "!${base-path}/pkg/kube/**"
            - "!${base-path}/cmd/kubectl-hstage/**"
            - "!${base-path}/test/**"
          deny:
            - pkg: k8s.io
              desc: the two Ansible binaries must stay small and start at once
            - pkg: sigs.k8s.io
              desc: the two Ansible binaries must stay small and start at once
            - pkg: github.com/hstage/hstage/pkg/kube
              desc: it imports Kubernetes
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|os\.Exit|os\.Stdout|os\.Stderr|log\.Fatal.*)$
          msg: packages return data and errors; only main owns the process
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path: ^(cmd|tools|test)/|_test\.go$
      - linters: [revive]
        text: "^exported: exported (const|method|var) " # names explain themselves; types and functions keep the rule

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/hstage/hstage

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
