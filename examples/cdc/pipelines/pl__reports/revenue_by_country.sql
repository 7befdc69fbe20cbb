-- A view, since a table that summed the changes would count an order again at each update, and
-- would never hear that its customer has moved.
MODEL (
  kind view,
);

SELECT
  c.country::String AS country,
  count()::UInt64 AS orders,
  sum(o.total)::Decimal(18, 2) AS revenue
FROM __ref("orders") AS o FINAL
INNER JOIN __ref("customers") AS c FINAL ON c.customer_id = o.customer_id
WHERE o.status = 'paid'
GROUP BY country
ORDER BY revenue DESC
