# Fails when Snowflake differs from what was released. It saves no state, so the next deploy still stops at the edit.
name: Agents, drift
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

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
      arguments: refresh --preview-only --expect-no-changes
    secrets: inherit
