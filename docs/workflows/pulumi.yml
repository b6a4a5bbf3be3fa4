# Does one task on one stack, with the secrets of a GitHub environment. The other workflows call it.
name: Agents, one stack
on:
  workflow_call:
    inputs:
      stack: {type: string, required: true}
      environment: {type: string, required: true}
      task: {type: string, required: true, description: "deploy, watch or rollback"}
      commit: {type: string, default: ""}
      agent: {type: string, default: ""}
      version: {type: string, default: ""}

jobs:
  task:
    runs-on: ubuntu-latest
    environment: ${{ inputs.environment }}
    # A deploy that waits for approval holds its group, so a rollback has another.
    concurrency: agents-${{ inputs.stack }}-${{ inputs.task }}
    permissions:
      contents: read
      id-token: write # For the AWS role.
    env:
      STACK: ${{ vars.PULUMI_ORG && format('{0}/{1}', vars.PULUMI_ORG, inputs.stack) || inputs.stack }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v6 # With no command, this only installs the CLI.
        with:
          pulumi-version: 3.272.0
      - name: Install
        run: |
          python -m venv .venv
          .venv/bin/pip install -r requirements.txt
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - if: vars.AWS_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - if: inputs.task == 'watch'
        uses: actions/cache/restore@v4
        with:
          path: last-green.json
          key: agents-${{ inputs.stack }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: agents-${{ inputs.stack }}/
      - name: Run
        env:
          TASK: ${{ inputs.task }}
          COMMIT: ${{ inputs.commit }}
          AGENT: ${{ inputs.agent }}
          VERSION: ${{ inputs.version }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          SNOWFLAKE_ACCOUNT: ${{ vars.SNOWFLAKE_ACCOUNT }}
          SNOWFLAKE_USER: ${{ vars.SNOWFLAKE_USER }}
          SNOWFLAKE_PRIVATE_KEY: ${{ secrets.SNOWFLAKE_PRIVATE_KEY }}
        run: |
          case "$TASK" in
            deploy)
              pulumi up --stack "$STACK" --yes --parallel 64 --diff --show-full-output --non-interactive
              cortex-agents status --stack "$STACK" --check
              ;;
            watch)
              result=0
              cortex-agents status --stack "$STACK" --check || result=1
              baseline=()
              if [ -f last-green.json ]; then baseline=(--baseline last-green.json); fi
              if cortex-agents eval --stack "$STACK" --deployed "${baseline[@]}" --json report.json; then
                mv report.json last-green.json
              else
                result=1
              fi
              exit "$result"
              ;;
            rollback)
              cortex-agents rollback --stack "$STACK" --yes \
                ${COMMIT:+--commit "$COMMIT"} ${VERSION:+--to "$VERSION"} ${AGENT:+-- "$AGENT"}
              ;;
            *)
              echo "error: the task must be deploy, watch or rollback" >&2
              exit 2
              ;;
          esac
      - if: always() && inputs.task == 'watch' && hashFiles('last-green.json') != ''
        uses: actions/cache/save@v4
        with:
          path: last-green.json
          key: agents-${{ inputs.stack }}/${{ github.run_id }}-${{ github.run_attempt }}
