-- A second stream into the table of `hits`. It has no table of its own.
MODEL (
  into "hits",
);

SELECT
  toDateTime(JSONExtractUInt(kafka_value, 'ts'), 'UTC')::DateTime('UTC') AS at,
  'app'::LowCardinality(String) AS site,
  JSONExtractString(kafka_value, 'device')::String AS visitor,
  concat('app://shop/', JSONExtractString(kafka_value, 'screen'))::String AS url,
  dictGetOrDefault(__ref("regions"), 'region', right(JSONExtractString(kafka_value, 'locale'), 2), 'Elsewhere')
    ::LowCardinality(String) AS region
FROM __source("app_screens")
