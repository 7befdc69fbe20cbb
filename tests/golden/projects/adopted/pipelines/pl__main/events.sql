MODEL (order_by [id]);
SELECT
  id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v,
  _replay_partition::Int32 AS _replay_partition, _replay_offset::Int64 AS _replay_offset,
  _replay_timestamp::DateTime64(3) AS _replay_timestamp
FROM __source("feed")
