-- Each order as it is now, when read with FINAL. The sorting key must be one that no update changes.
MODEL (
  engine "ReplacingMergeTree(lsn, is_deleted)",
  order_by [order_id],
);

SELECT
  order_id::UInt64 AS order_id,
  customer_id::UInt64 AS customer_id,
  status::LowCardinality(String) AS status,
  total::Decimal(12, 2) AS total,
  lsn::UInt64 AS lsn,
  is_deleted::UInt8 AS is_deleted
FROM __ref("order_changes")
