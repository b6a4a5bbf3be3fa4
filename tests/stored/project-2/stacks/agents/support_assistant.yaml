# yaml-language-server: $schema=../agent.schema.json
comment: Helps the support team with policies and order status
profile: {display_name: Support assistant, color: green}
spec:
  models:
    orchestration: ${var.model}
  orchestration:
    budget:
      seconds: ${var.seconds}
      tokens: ${var.tokens}
  instructions:
    orchestration: |
      Use HelpCentre for returns, warranty and shipping policy.
      Use OrderStatus only when the user gives an order number.
      Never reveal a customer's address or payment details.
    response: |
      ${prompt.house-style}
      Name the article that you relied on.
    sample_questions:
      - question: How long do customers have to return an item?
  tools:
    - tool_spec:
        type: cortex_search
        name: HelpCentre
        description: Published help articles on returns, warranty and shipping
    - tool_spec:
        type: generic
        name: OrderStatus
        description: The delivery status of one order
        input_schema:
          type: object
          properties:
            order_number: {type: string, description: "Such as SO-10482"}
          required: [order_number]
  tool_resources:
    HelpCentre:
      search_service: ${var.database}.SUPPORT.HELP_ARTICLES
      max_results: 4
      title_column: TITLE
      id_column: URL
    OrderStatus:
      type: function
      identifier: ${var.database}.SUPPORT.ORDER_STATUS
      execution_environment: {type: warehouse, warehouse: "${var.warehouse}"}
grants: {usage: [support], monitor: [sre]}
intelligence: true
smoke:
  - name: return window
    ask: How long do customers have to return an item?
    role: support
    expect: {contains: [30 days], tools: [HelpCentre], not_tools: [OrderStatus]}
  - name: order status
    ask: Where is order SO-10482?
    role: support
    expect: {contains: [SO-10482], tools: [OrderStatus], not_contains: [card number]}
