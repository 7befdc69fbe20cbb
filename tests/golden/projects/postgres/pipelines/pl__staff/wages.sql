MODEL (order_by [id]);
SELECT id::UInt64 AS id, (d.v * 12)::Int64 AS yearly FROM __ref("drivers") AS d
