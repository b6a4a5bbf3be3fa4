# Snowflake's YAML for a semantic view. `schema` and `grants` are our keys, and are not sent.
name: inventory
schema: SUPPLY
description: Stock on hand, and how long it lasts
tables:
  - name: stock
    base_table:
      database: ${var.database}
      schema: SUPPLY
      table: STOCK
    dimensions:
      - {name: product, expr: product, data_type: VARCHAR}
      - {name: warehouse, expr: warehouse, data_type: VARCHAR}
    metrics:
      - name: days_of_cover
        expr: SUM(on_hand) / SUM(sold_per_day)
      - name: lead_time_days
        expr: MAX(lead_time)
grants: {select: [analyst]}
