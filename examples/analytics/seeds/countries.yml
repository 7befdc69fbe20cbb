# Optional. Without it, every column of countries.csv is a String.
description: The countries that we report on
schema: {region: LowCardinality(String)}
order_by: [code]
columns:
  code: {audits: [not_null, unique]}
