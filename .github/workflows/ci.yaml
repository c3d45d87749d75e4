name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/hstage/tools
          key: tools-${{ runner.os }}-${{ hashFiles('tools/with-tools', 'tools/get-cloud-init') }}
      - run: make lint
      - run: make tidy-check
      - run: make test HSTAGE_TEST_FAULTS=all
      - run: make demo
