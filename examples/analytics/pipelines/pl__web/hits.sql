MODEL (
  description "One row for each page or screen that was opened",
  order_by [site, day, "cityHash64(visitor)", at],
  -- Only this much of the sorting key is held in memory.
  primary_key [site, day, "cityHash64(visitor)"],
  -- SELECT ... SAMPLE 0.1 then reads all hits of a tenth of the visitors.
  sample_by "cityHash64(visitor)",
  partition_by "toYYYYMM(day)",
  ttl "day + INTERVAL 90 DAY",
  indexes (by_url "url TYPE bloom_filter(0.01) GRANULARITY 4"),
  projections (by_visitor "SELECT visitor, at, url ORDER BY visitor, at"),
  columns (
    at (codec "Delta, ZSTD(1)"),
    url (codec "ZSTD(3)", description "The whole address, with its query string"),
    -- These two are not in the query: the table works them out.
    day (type Date, materialized "toDate(at)"),
    page (type String, alias "path(url)"),
  ),
  on_row_error quarantine,
);

SELECT
  JSONExtractString(kafka_value, 'at')::DateTime('UTC') AS at,
  JSONExtractString(kafka_value, 'site')::LowCardinality(String) AS site,
  JSONExtractString(kafka_value, 'visitor')::String AS visitor,
  JSONExtractString(kafka_value, 'url')::String AS url,
  dictGetOrDefault(__ref("regions"), 'region', JSONExtractString(kafka_value, 'country'), 'Elsewhere')
    ::LowCardinality(String) AS region
FROM __source("web_hits")
