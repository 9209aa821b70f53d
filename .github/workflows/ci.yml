name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/tools
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets -- --deny warnings
      - run: tests/tools/lint.sh

  test:
    strategy:
      fail-fast: false
      matrix:
        part: [native, python, spark, pig, trino]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/tools
        with:
          cache-key: ${{ matrix.part }}
      # Without CI, the tests that need the reference files skip.
      - run: env -u CI scripts/test ${{ matrix.part }}

  full:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    env:
      ORCSIEVE_FULL: 1
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/tools
      - run: .ci/run --without-shared

  release:
    if: github.event_name != 'pull_request'
    needs: [lint, test]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/tools
      - run: sudo apt-get install --yes --no-install-recommends qemu-user libc6-arm64-cross
      - run: scripts/release
      - run: tests/install.sh
      - uses: actions/upload-artifact@v4
        with:
          name: orcsieve-linux
          path: dist/
          if-no-files-found: error
