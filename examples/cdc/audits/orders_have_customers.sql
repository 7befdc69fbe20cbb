-- The two topics are read apart, so an order may be here a moment before its customer.
AUDIT (severity warning);

SELECT order_id, customer_id
FROM __ref("orders") FINAL
WHERE customer_id NOT IN (SELECT customer_id FROM __ref("customers") FINAL)
