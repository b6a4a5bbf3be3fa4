-- What the sales assistant knows about revenue. `pulumi up` tests a change here with that agent's cases.
CREATE OR REPLACE SEMANTIC VIEW ${var.database}.SALES.REVENUE
  TABLES (
    daily AS ${var.database}.SALES.DAILY COMMENT = 'One row for each day, region and product line'
  )
  DIMENSIONS (
    daily.day AS day,
    daily.region AS region,
    daily.product_line AS product_line
  )
  METRICS (
    daily.revenue AS SUM(net_revenue) COMMENT = 'In USD, after refunds',
    daily.order_count AS SUM(orders),
    daily.margin_rate AS SUM(margin) / SUM(net_revenue)
  )
  COMMENT = 'Revenue, orders and margin';

GRANT SELECT ON SEMANTIC VIEW ${var.database}.SALES.REVENUE TO ROLE analyst;
