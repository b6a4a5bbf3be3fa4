# Serves an earlier version of one agent again. Start it from the Actions tab, and then revert the agent's file.
name: Agents, roll back
on:
  workflow_dispatch:
    inputs:
      stack: {type: choice, options: [prod, staging, dev], description: The stack}
      agent: {type: string, required: true, description: "The agent, such as sales_assistant"}
      version: {type: string, description: The number of the version to serve. Leave it empty for the one before}

permissions:
  contents: read
  id-token: write

jobs:
  rollback:
    uses: ./.github/workflows/pulumi.yml
    with:
      stack: ${{ inputs.stack }}
      environment: ${{ inputs.stack }}
      task: rollback
      agent: ${{ inputs.agent }}
      version: ${{ inputs.version }}
    secrets: inherit
