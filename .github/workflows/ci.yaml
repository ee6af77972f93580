name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  go:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [test, soak, compat, demo, simulate, accidents, namings, canaries, liveness, mutate, fuzz]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # compat builds the released commits
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make ${{ matrix.target }}

  tools:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the chart tests upgrade from the released commits
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/edr53
          key: tools-${{ runner.os }}-${{ hashFiles('hack/install-tools.sh') }}
      - run: sudo apt-get update && sudo apt-get install --yes spin # the runner has chromium
      - run: make tools
      - run: make --keep-going lint model e2e

  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the version comes from git describe
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: make release-tools
      - run: make check-dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
      - run: make image
      # check-release needs root, which borrows this user's Go, tools and caches.
      - run: sudo env "PATH=$PATH" "GOCACHE=$(go env GOCACHE)" "GOMODCACHE=$(go env GOMODCACHE)" make check-release "TOOLS=$HOME/.cache/edr53"
