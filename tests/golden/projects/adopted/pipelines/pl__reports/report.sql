MODEL (kind view);
SELECT max(total)::Int64 AS top FROM __ref("totals")
