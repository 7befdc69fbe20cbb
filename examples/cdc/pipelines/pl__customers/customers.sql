-- The newest version of each row wins, by its place in PostgreSQL's log. A delete is one more
-- version, and reading the table with FINAL leaves that row out.
MODEL (
  engine "ReplacingMergeTree(lsn, is_deleted)",
  order_by [customer_id],
  on_row_error quarantine,
);

WITH
  JSONExtractString(kafka_value, 'op') AS op,
  JSONExtractRaw(kafka_value, if(op = 'd', 'before', 'after')) AS fields
SELECT
  JSONExtractRaw(fields, 'id')::UInt64 AS customer_id,
  JSONExtractString(fields, 'name')::String AS name,
  JSONExtractString(fields, 'country')::LowCardinality(String) AS country,
  JSONExtractRaw(kafka_value, 'source', 'lsn')::UInt64 AS lsn,
  (op = 'd')::UInt8 AS is_deleted
FROM __source("customer_events")
WHERE op IN ('r', 'c', 'u', 'd')
