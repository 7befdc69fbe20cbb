MODEL (order_by [id]);
SELECT
  JSONExtractUInt(kafka_value, 'id')::UInt64 AS id,
  JSONExtractUInt(kafka_value, 'k')::UInt8 AS k,
  JSONExtractInt(kafka_value, 'v')::Int64 AS v,
  _replay_partition::Int32 AS _replay_partition, _replay_offset::Int64 AS _replay_offset,
  _replay_landed_at::DateTime64(3) AS _replay_landed_at
FROM __source("feed")
