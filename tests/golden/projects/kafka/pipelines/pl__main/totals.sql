MODEL (engine "SummingMergeTree()", order_by [k]);
SELECT k::UInt8 AS k, sum(e.v)::Int64 AS total FROM __ref("events") AS e GROUP BY k
