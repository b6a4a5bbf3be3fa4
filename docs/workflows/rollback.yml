# Serves an earlier release again. Start it from the Actions tab, and then revert the files.
name: Agents, roll back
on:
  workflow_dispatch:
    inputs:
      stack: {type: choice, options: [prod, staging, dev], description: The stack}
      commit: {type: string, description: The hash of a bad commit. Every agent that serves its release goes back}
      agent: {type: string, description: "Or one agent, such as sales_assistant"}
      version: {type: string, description: "That agent's version to serve. Leave it empty for its last good release"}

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
      commit: ${{ inputs.commit }}
      agent: ${{ inputs.agent }}
      version: ${{ inputs.version }}
    secrets: inherit
