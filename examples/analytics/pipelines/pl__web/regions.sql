-- A dictionary keeps the seed in memory, so a model looks a country up without a join.
MODEL (
  kind dictionary,
  primary_key [code],
  lifetime 600,
);

SELECT
  code::String AS code,
  country::String AS country,
  region::String AS region
FROM __ref("countries")
