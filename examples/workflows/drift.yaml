# For .github/workflows. It shows the plan in each pull request, and fails each morning if the stage has drifted.
# Both secrets may only read: a read-only Hetzner token, and a kubeconfig with the rights of ../rights/reader.yaml.
name: Stage

on:
  pull_request:
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: read
  pull-requests: write

jobs:
  plan:
    runs-on: self-hosted # one that has hstage and gh, and reaches the cluster
    env:
      STAGE: dev
    steps:
      - uses: actions/checkout@v7
      - name: Plan
        id: plan
        env:
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_READ_TOKEN }}
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG_READER }}
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printenv KUBECONFIG_TEXT >"$KUBECONFIG")
          status=0
          hstage plan --stage "$STAGE" --detailed-exitcode -o markdown >"$RUNNER_TEMP/plan.md" || status=$?
          cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
          echo "status=$status" >>"$GITHUB_OUTPUT"
      - name: Comment
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/plan.md"
      - name: Fail on an error, and on drift outside a pull request
        env:
          STATUS: ${{ steps.plan.outputs.status }}
        run: '[[ $STATUS == 0 || $STATUS == 2 && $GITHUB_EVENT_NAME == pull_request ]]'
