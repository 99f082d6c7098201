name: Packages

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Linux runs every step, and so also builds the packages that fit any system.
          - os: ubuntu-latest
            steps: ""
          - os: macos-latest
            steps: wheels
          - os: windows-latest
            steps: wheels
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - run: .ci/release dist ${{ matrix.steps }}
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.os }}
          path: dist
