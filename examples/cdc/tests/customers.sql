TEST (name "an update gives the new values, not the old ones");

WITH
  __source__customer_events AS (
    SELECT '{"op": "u", "before": {"id": 2, "country": "SE"}, "after": {"id": 2, "country": "DE"},
             "source": {"lsn": 5}}' AS kafka_value
  ),
  __expected__customers AS (SELECT 2 AS customer_id, 'DE' AS country, 0 AS is_deleted)
SELECT 1
