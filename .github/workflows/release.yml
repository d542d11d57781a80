# Builds and tests the packages of a tag, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  packages:
    runs-on: ubuntu-latest
    # The bundled LLVM is linked from Debian's static libraries.
    container: rust:1.95-bookworm
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the tools
        run: |
          git config --global --add safe.directory "$PWD"
          apt-get update
          apt-get install -y clinfo gh lintian ocl-icd-libopencl1 python3-venv
      - run: packaging/package.py
      - run: packaging/test --source
      - run: tools/check-aarch64 --short
      - run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md target/packages/*
        env:
          GH_TOKEN: ${{ github.token }}
