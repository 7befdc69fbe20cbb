-- A test has no engines, so it sees every version of a row.
TEST (name "a delete takes its key from before, and a truncate is no row");

WITH
  __source__order_events AS (
    SELECT 0 AS _replay_partition, 0 AS _replay_offset, arrayJoin([
      '{"op": "c", "after": {"id": 7, "status": "open", "total": "0.10"}, "source": {"lsn": 1}}',
      '{"op": "d", "before": {"id": 7}, "after": null, "source": {"lsn": 2}}',
      '{"op": "t", "source": {"lsn": 3}}'
    ]) AS kafka_value
  ),
  __expected__orders AS (
    SELECT 7 AS order_id, '0.10' AS total, 1 AS lsn, 0 AS is_deleted
    UNION ALL SELECT 7, '0', 2, 1
  )
SELECT 1
