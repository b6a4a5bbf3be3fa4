# Protected, held to a policy, and tested as the people who use it.
config:
  cortex-agents:database: ANALYTICS
  cortex-agents:schema: AGENTS
  cortex-agents:references: error
  cortex-agents:smokeRole: ANALYST
  cortex-agents:vars:
    model: claude-sonnet-5
    seconds: 60
    tokens: 32000
    warehouse: AGENTS_WH
  cortex-agents:policy:
    models: [claude-sonnet-5, claude-opus-5]
    toolTypes: [cortex_analyst_text_to_sql, cortex_search, generic, data_to_chart]
    maxBudget: {seconds: 120, tokens: 50000}
    databases: [ANALYTICS]
    forbiddenRoles: [PUBLIC]
    requireSmoke: true
  pulumi-python:snowflake:
    role: AGENT_DEPLOYER_PROD
    warehouse: AGENTS_WH
