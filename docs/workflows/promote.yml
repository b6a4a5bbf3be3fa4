# Takes each commit on main through dev and staging to prod. The `prod` environment's reviewers approve the last step.
# There is no --refresh, so an edit made in Snowsight stops the release until somebody has looked at it.
# Deploys queue up stack by stack, so later commits reach dev and staging while prod waits for its approval.
name: Agents, promote
on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

jobs:
  dev:
    uses: ./.github/workflows/pulumi.yml
    with: {stack: dev, environment: dev, task: deploy}
    secrets: inherit
  staging:
    needs: dev
    uses: ./.github/workflows/pulumi.yml
    with: {stack: staging, environment: staging, task: deploy}
    secrets: inherit
  prod:
    needs: staging
    uses: ./.github/workflows/pulumi.yml
    with: {stack: prod, environment: prod, task: deploy}
    secrets: inherit
