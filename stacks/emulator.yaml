# What the emulator's account holds and what its agents say. The figures are made up.
objects:
  - ANALYTICS_LOCAL.SALES.REVENUE
  - ANALYTICS_LOCAL.SUPPLY.INVENTORY
  - ANALYTICS_LOCAL.SUPPORT.HELP_ARTICLES
  - ANALYTICS_LOCAL.SUPPORT.ORDER_STATUS
replies:
  - agent: SALES_ASSISTANT
    question: (?s)revenue last quarter.*by region
    text: Americas USD 2.1M, EMEA USD 1.5M and APAC USD 0.6M, last quarter.
    tools: [Revenue]
    sql: SELECT region, SUM(net_revenue) FROM revenue GROUP BY region
  - agent: SALES_ASSISTANT
    question: revenue last quarter
    text: Net revenue was USD 4.2M last quarter.
    tools: [Revenue]
    sql: SELECT SUM(net_revenue) FROM revenue
  - agent: SUPPORT_ASSISTANT
    question: return an item
    text: Customers have 30 days from delivery (Returns policy).
    tools: [HelpCentre]
  - agent: SUPPORT_ASSISTANT
    question: SO-10482
    text: Order SO-10482 has shipped and is due in two days.
    tools: [OrderStatus]
  - agent: STOCK_PLANNER
    question: run out
    text: Trail pack 30L has 6 days of cover against a lead time of 14.
    tools: [Inventory]
