# yaml-language-server: $schema=../agent.schema.json
comment: Finds products that are about to run out
profile: {display_name: Stock planner, color: orange}
spec:
  models:
    orchestration: ${var.model}
  orchestration:
    budget:
      seconds: ${var.seconds}
      tokens: ${var.tokens}
  instructions:
    orchestration: |
      Use Inventory for stock levels and sales velocity.
      A product is at risk when its days of cover are below its supplier's lead time.
    response: ${prompt.house-style}
  tools:
    - tool_spec:
        type: cortex_analyst_text_to_sql
        name: Inventory
        description: Stock on hand, days of cover and lead time by product and warehouse
  tool_resources:
    Inventory:
      semantic_view: ${var.database}.SUPPLY.INVENTORY
      execution_environment: {type: warehouse, warehouse: "${var.warehouse}"}
grants: {usage: [analyst]}
smoke:
  - name: products at risk
    ask: Which products will run out before we can restock them?
    expect: {contains: [days of cover], tools: [Inventory]}
