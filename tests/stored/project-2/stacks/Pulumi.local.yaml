# Runs on the emulator, with no Snowflake account.
config:
  cortex-agents:database: ANALYTICS_LOCAL
  cortex-agents:schema: AGENTS
  cortex-agents:protect: false
  cortex-agents:revealAnswers: true
  cortex-agents:vars:
    model: auto
    seconds: 60
    tokens: 16000
    warehouse: AGENTS_LOCAL_WH
  pulumi-python:snowflake:
    emulator: .cortex-agents/emulator.db
    emulator_script: stacks/emulator.yaml
