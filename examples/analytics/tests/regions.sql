TEST (name "both streams are counted by region, and an unknown country is elsewhere");

WITH
  __source__web_hits AS (
    SELECT concat('{"at": "2031-03-09 09:00:00", "site": "shop", "visitor": "ann", "country": "',
                  arrayJoin(['DE', 'DE', 'ZZ']), '"}') AS kafka_value
  ),
  __source__app_screens AS (
    SELECT '{"ts": 1930815000, "device": "fay", "screen": "home", "locale": "fr_FR"}' AS kafka_value
  ),
  -- The seed and the dictionary are not mocked, so they have their real rows.
  __expected__top_regions AS (
    SELECT 1 AS place, 'Europe' AS region, 3 AS hits, 2 AS visitors
    UNION ALL SELECT 2, 'Elsewhere', 1, 1
  )
SELECT 1
