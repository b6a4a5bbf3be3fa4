# Disposable: agents are replaced, nothing is protected, and sales may search the web.
config:
  cortex-agents:database: ANALYTICS_DEV
  cortex-agents:schema: AGENTS
  cortex-agents:updateStrategy: replace
  cortex-agents:protect: false
  cortex-agents:vars:
    model: auto
    seconds: 120
    tokens: 64000
    warehouse: AGENTS_DEV_WH
  cortex-agents:overrides:
    sales_assistant:
      spec:
        tools:
          - tool_spec: {type: web_search, name: Web, description: Public news about customers and competitors}
  pulumi-python:snowflake:
    role: AGENT_DEPLOYER_DEV
    warehouse: AGENTS_DEV_WH
