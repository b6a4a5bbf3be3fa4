# Runs one Pulumi command on one stack, with the secrets of a GitHub environment.
name: Agents, one stack
on:
  workflow_call:
    inputs:
      stack: {type: string, required: true}
      environment: {type: string, required: true}
      arguments: {type: string, required: true}

permissions:
  contents: read

jobs:
  pulumi:
    runs-on: ubuntu-latest
    environment: ${{ inputs.environment }}
    concurrency: agents-${{ inputs.environment }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v6 # With no command, this only installs the CLI.
      - run: python -m venv .venv && .venv/bin/pip install -r requirements.txt
      - run: pulumi ${{ inputs.arguments }} --stack "$STACK" --parallel 64 --diff --non-interactive
        env:
          STACK: ${{ inputs.stack }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          SNOWFLAKE_ACCOUNT: ${{ vars.SNOWFLAKE_ACCOUNT }}
          SNOWFLAKE_USER: ${{ vars.SNOWFLAKE_USER }}
          SNOWFLAKE_PRIVATE_KEY: ${{ secrets.SNOWFLAKE_PRIVATE_KEY }}
