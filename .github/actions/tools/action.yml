name: Tools
description: Installs the toolchains and programs that the tests and the release need, and caches Cargo's work
inputs:
  cache-key:
    description: Tells apart the jobs of a matrix that build different things
    default: ""
runs:
  using: composite
  steps:
    # The last version is the default, and the other is for Trino.
    - uses: actions/setup-java@v4
      with:
        distribution: temurin
        java-version: |
          25
          17
        cache: maven
    - uses: actions/setup-python@v5
      with:
        python-version: "3.11"
    - uses: mamba-org/setup-micromamba@v2
    - shell: bash
      run: |
        echo "ORCSIEVE_JDK25=$JAVA_HOME_25_X64" >>"$GITHUB_ENV"
        # A newer clippy brings new lints, which would fail a change that did nothing wrong.
        rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt
        rustup default 1.95.0
        sudo apt-get update
        sudo apt-get install --yes --no-install-recommends valgrind
    # After the toolchain is chosen, whose version is a part of the key.
    - uses: Swatinem/rust-cache@v2
      with:
        key: ${{ inputs.cache-key }}
        save-if: ${{ github.ref == 'refs/heads/main' }}
