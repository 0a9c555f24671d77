# Set the repository variable GATEWRIGHT_GIT to the Git URL that you install Gatewright from, and
# GATEWRIGHT_REV to the commit or tag that you build with.
name: Policies

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  policies:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: open-policy-agent/setup-opa@v2
        with:
          version: 1.17.0
      - name: Install Gatewright
        env:
          SOURCE: ${{ vars.GATEWRIGHT_GIT }}
          REV: ${{ vars.GATEWRIGHT_REV }}
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --git "${SOURCE:?set the variable GATEWRIGHT_GIT}" ${REV:+--rev "$REV"} gatewright
      - name: Check the specs
        run: gatewright check --format github
      - name: Run their examples
        run: gatewright test
      - name: Prove the assertions
        run: gatewright prove --format github
      - name: Check that generated/ is up to date
        run: gatewright build --check
      - name: Compare the Rego with the native evaluator
        run: gatewright verify
      - name: Show what the change does
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          if [ -d "$RUNNER_TEMP/base/specs" ]; then
            # Status 1 means that decisions change or may change, which is for the reviewer to judge.
            gatewright diff "$RUNNER_TEMP/base/specs" specs --format markdown >>"$GITHUB_STEP_SUMMARY" || [ $? -eq 1 ]
          fi
