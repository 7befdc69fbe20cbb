-- Every change, typed and kept: the history that PostgreSQL itself does not have.
MODEL (
  order_by [order_id, lsn],
  -- A message that fails one of the casts below is set aside in _streambuild_dead_letters.
  on_row_error quarantine,
);

WITH
  JSONExtractString(kafka_value, 'op') AS op,
  JSONExtractRaw(kafka_value, if(op = 'd', 'before', 'after')) AS fields
SELECT
  JSONExtractRaw(fields, 'id')::UInt64 AS order_id,
  JSONExtractUInt(fields, 'customer_id')::UInt64 AS customer_id,
  JSONExtractString(fields, 'status')::LowCardinality(String) AS status,
  -- From text, so that no float comes between.
  if(op = 'd', '0', JSONExtractString(fields, 'total'))::Decimal(12, 2) AS total,
  JSONExtractRaw(kafka_value, 'source', 'lsn')::UInt64 AS lsn,
  fromUnixTimestamp64Milli(JSONExtractInt(kafka_value, 'source', 'ts_ms'))::DateTime64(3, 'UTC')
    AS changed_at,
  (op = 'd')::UInt8 AS is_deleted,
  -- With these two, the models below can be rebuilt from this table alone.
  _replay_partition::Int32 AS _replay_partition,
  _replay_offset::Int64 AS _replay_offset
FROM __source("order_events")
-- Debezium also announces a TRUNCATE, which is about no row.
WHERE op IN ('r', 'c', 'u', 'd')
