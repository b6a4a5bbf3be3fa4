# yaml-language-server: $schema=../agent.schema.json
comment: Answers questions about revenue and orders
profile: {display_name: Sales assistant, color: blue}
spec:
  models:
    orchestration: ${var.model}
  orchestration:
    budget:
      seconds: ${var.seconds}
      tokens: ${var.tokens}
  instructions:
    orchestration: |
      Use Revenue for any question about revenue, orders or margin.
      The fiscal year starts on 1 February.
      Revenue means net revenue, after refunds, unless the user asks for gross.
      When no period is given, use the last complete quarter.
      Draw a chart when a result has more than five rows.
    response: ${prompt.house-style}
    sample_questions:
      - question: What was revenue last quarter?
      - question: Which region grew fastest this year?
  tools:
    - tool_spec:
        type: cortex_analyst_text_to_sql
        name: Revenue
        description: Revenue, orders and margin by day, region and product line
    - tool_spec:
        type: data_to_chart
        name: data_to_chart
  tool_resources:
    Revenue:
      semantic_view: ${var.database}.SALES.REVENUE
      execution_environment: {type: warehouse, warehouse: "${var.warehouse}"}
grants: {usage: [analyst], monitor: [sre]}
intelligence: true
alias: production
smoke:
  - name: quarterly revenue
    ask: What was revenue last quarter?
    expect: {contains: [revenue], matches: ['USD\s*\d'], tools: [Revenue], sql_contains: [revenue]}
  - name: follow-up keeps the period
    turns:
      - What was revenue last quarter?
      - And by region?
    expect: {contains: [EMEA], tools: [Revenue]}
evals:
  file: sales.csv
