# A tag vX.Y.Z builds every platform's archive and, if the tests pass, publishes them. Run by hand, it publishes nothing.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # nodejs.org's build, which goes into each archive.
  NODE_VERSION: "24"

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ env.NODE_VERSION }}
          package-manager-cache: false
      - name: Check that the tag is the package's version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - run: npm ci --ignore-scripts
      - run: npm run release
      - name: Install it with install.sh
        if: runner.os != 'Windows'
        run: |
          A3S_RELEASE_URL="$PWD/release" sh release/install.sh --install-dir "$RUNNER_TEMP/bin"
          "$RUNNER_TEMP/bin/a3s" update --check
      - name: Install it with install.ps1
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          $env:A3S_RELEASE_URL = "$PWD\release"
          .\release\install.ps1 -InstallDir "$env:RUNNER_TEMP\bin"
          & "$env:RUNNER_TEMP\bin\a3s.cmd" update --check
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: release/a3s-v*
          if-no-files-found: error
          compression-level: 0

  publish:
    if: github.event_name == 'push'
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ env.NODE_VERSION }}
          package-manager-cache: false
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - run: npm run release -- --index-only --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/latest/download"
      - run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
