# For .github/workflows. It brings up a stage for each pull request, and takes it down when that closes or expires.
# The stage file has a pattern pr-* with a ttl, as in the manual's guide. Give HCLOUD_TOKEN too if a preview has servers.
name: Preview

on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  schedule:
    - cron: "43 3 * * *"

permissions:
  contents: read

# One run at a time for each pull request.
concurrency: preview-${{ github.event.number }}

env:
  STAGE: pr-${{ github.event.number }}
  KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}

jobs:
  up:
    if: github.event_name == 'pull_request' && github.event.action != 'closed' && !github.event.pull_request.head.repo.fork
    runs-on: self-hosted # one that has hstage, and reaches the cluster
    steps:
      - uses: actions/checkout@v7
      - env:
          TAG: ${{ github.event.pull_request.head.sha }}
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printenv KUBECONFIG_TEXT >"$KUBECONFIG")
          hstage up --stage "$STAGE" --var "tag=$TAG" --yes --allow-stop --allow-delete -o markdown >>"$GITHUB_STEP_SUMMARY"

  down:
    if: github.event.action == 'closed' && !github.event.pull_request.head.repo.fork
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v7
      - run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printenv KUBECONFIG_TEXT >"$KUBECONFIG")
          hstage down --stage "$STAGE" --yes --allow-data-loss

  expired:
    if: github.event_name == 'schedule'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v7
      - run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printenv KUBECONFIG_TEXT >"$KUBECONFIG")
          hstage down --expired --yes --allow-data-loss
