# Takes each commit on main through dev and staging to prod. The `prod` environment's reviewers approve the last step.
# There is no --refresh, so an edit made in Snowsight stops the release until somebody has looked at it.
name: Agents, promote
on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: agents-promote

jobs:
  dev:
    uses: ./.github/workflows/pulumi.yml
    with: {stack: dev, environment: dev, arguments: up --yes}
    secrets: inherit
  staging:
    needs: dev
    uses: ./.github/workflows/pulumi.yml
    with: {stack: staging, environment: staging, arguments: up --yes}
    secrets: inherit
  prod:
    needs: staging
    uses: ./.github/workflows/pulumi.yml
    with: {stack: prod, environment: prod, arguments: up --yes}
    secrets: inherit
