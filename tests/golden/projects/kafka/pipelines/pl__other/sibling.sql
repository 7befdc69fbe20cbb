MODEL (order_by [id]);
SELECT JSONExtractUInt(kafka_value, 'id')::UInt64 AS id FROM __source("feed")
