name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1" # The long run, each Monday.
  workflow_dispatch: # The long run too.

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all-checks:
    runs-on: ubuntu-latest
    timeout-minutes: ${{ (github.event_name == 'push' || github.event_name == 'pull_request') && 60 || 240 }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # pip cannot install from the git URL of a shallow clone.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Let the tests mount a folder in a namespace of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: github.event_name == 'push' || github.event_name == 'pull_request'
        run: .ci/run --this-platform # The job below has the others as real machines.
      - if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: .ci/run --this-platform --long
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: site

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.13"]
        include:
          - { os: ubuntu-latest, python: "3.14" }
          - { os: ubuntu-latest, python: "3.15" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: The README's test command
        # As on a user's machine: no NVRTC, PyTorch or Playwright, so their tests may skip.
        run: CI='' python start.py test --numprocesses auto
      - name: The main job from a wheel and from a git URL
        run: |
          python -m pip install build
          python .ci/check_install.py git "$RUNNER_TEMP"
          python .ci/check_install.py wheel "$RUNNER_TEMP"
