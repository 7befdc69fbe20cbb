TEST (name "only paid orders are revenue");

WITH
  __ref__customers AS (SELECT 1 AS customer_id, 'DE' AS country),
  __ref__orders AS (
    SELECT 1 AS customer_id, 'paid' AS status, toDecimal64('19.90', 2) AS total
    UNION ALL SELECT 1, 'open', toDecimal64('5.00', 2)
  ),
  __expected__revenue_by_country AS (SELECT 'DE' AS country, 1 AS orders, '19.90' AS revenue)
SELECT 1
