MODEL (order_by [id]);
SELECT id::UInt64 AS id, v::Int64 AS v FROM __source("staff")
