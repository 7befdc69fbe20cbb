-- The topics are kept for a week and this rollup for good, so a rebuild copies the days that it
-- can no longer work out.
MODEL (
  engine "AggregatingMergeTree()",
  order_by [day, site, region],
  keep_history (time_column day),
);

SELECT
  h.day::Date AS day,
  h.site::LowCardinality(String) AS site,
  h.region::LowCardinality(String) AS region,
  count()::SimpleAggregateFunction(sum, UInt64) AS hits,
  uniqState(h.visitor)::AggregateFunction(uniq, String) AS visitors
FROM __ref("hits") AS h
GROUP BY day, site, region
