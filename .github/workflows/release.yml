# A tag such as v0.1.0 publishes the packages of that commit, once all of CI has passed on it.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-latest
    # Debian 12, with the newer Python that the takeover test needs. The tests' bare root needs the
    # right to mount.
    container:
      image: python:3.12-bookworm
      options: --init --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests build earlier releases from the history
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # The wheel bundles these libraries, and Debian keeps the source of current versions only.
      - run: apt-get update -qq && apt-get upgrade -qq --yes
      - run: make
      - name: Check that the tag is the version
        run: test "$(build/stb --version)" = "stb ${GITHUB_REF_NAME#v}"
      - run: STB_QUARTER= .ci/run
      - run: make test-oldest
      - run: make library-sources && mv build/stb-library-sources.tar build/packages/
      - run: make engine-wheel && mv build/engine-wheel/*.whl build/packages/
      - run: cd build/packages && sha256sum st* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages/
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
