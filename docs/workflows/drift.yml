# Fails when an agent differs from its file, or no longer passes its smoke cases and golden set: views, data and models
# change when files do not. It changes nothing.
name: Agents, nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  drift:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {stack: staging, environment: staging}
          - {stack: prod, environment: prod-drift} # As `prod`, with no reviewers to wait for.
    uses: ./.github/workflows/pulumi.yml
    with:
      stack: ${{ matrix.stack }}
      environment: ${{ matrix.environment }}
      task: watch
    secrets: inherit
