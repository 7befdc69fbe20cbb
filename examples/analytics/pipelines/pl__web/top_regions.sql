-- A ranking needs all rows at once, which a streaming model never sees. This one is worked out anew
-- every ten minutes.
MODEL (
  refresh "10 MINUTE",
  order_by [place],
);

WITH totals AS (
  SELECT region, sum(hits) AS hits, uniqMerge(visitors) AS visitors
  FROM __ref("daily_regions")
  GROUP BY region
)
SELECT
  (row_number() OVER (ORDER BY t.hits DESC, t.region))::UInt8 AS place,
  t.region::String AS region,
  t.hits::UInt64 AS hits,
  t.visitors::UInt64 AS visitors
FROM totals AS t
