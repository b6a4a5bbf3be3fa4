# The same model and budget as prod, on staging data.
config:
  cortex-agents:database: ANALYTICS_STAGING
  cortex-agents:schema: AGENTS
  cortex-agents:references: error
  cortex-agents:vars:
    model: claude-sonnet-5
    seconds: 60
    tokens: 32000
    warehouse: AGENTS_STAGING_WH
  pulumi-python:snowflake:
    role: AGENT_DEPLOYER_STAGING
    warehouse: AGENTS_STAGING_WH
