# Debezium's topics for two tables of a PostgreSQL database, as its JSON converter writes them with
# schemas.enable=false and decimal.handling.mode=string.
#
# 'op' is r for a row of the first snapshot, c for an insert, u for an update and d for a delete.
# A delete has no 'after', and its 'before' may hold nothing but the key. The tombstone that follows
# it never lands.
sources:
  - name: customer_events
    kind: kafka
    broker_list: ${brokers}
    topic: shop.public.customers
    replay_boundary: {mode: offsets}

    # Only the embedded engine gets these, once, when it creates the landing table.
    sample_messages:
      - '{"op": "r", "before": null, "after": {"id": 1, "name": "Ada", "country": "DE"}, "source": {"lsn": 1000, "ts_ms": 1930813200000}}'
      - '{"op": "r", "before": null, "after": {"id": 2, "name": "Bo", "country": "SE"}, "source": {"lsn": 1000, "ts_ms": 1930813200000}}'
      - '{"op": "c", "before": null, "after": {"id": 3, "name": "Chloé", "country": "FR"}, "source": {"lsn": 1040, "ts_ms": 1930813260000}}'
      - '{"op": "u", "before": null, "after": {"id": 2, "name": "Bo", "country": "DE"}, "source": {"lsn": 1320, "ts_ms": 1930816800000}}'
      - '{"op": "c", "before": null, "after": {"id": 4, "name": "Dev", "country": "IN"}, "source": {"lsn": 1400, "ts_ms": 1930817400000}}'
      - '{"op": "d", "before": {"id": 4}, "after": null, "source": {"lsn": 1480, "ts_ms": 1930818000000}}'

  - name: order_events
    kind: kafka
    broker_list: ${brokers}
    topic: shop.public.orders
    replay_boundary: {mode: offsets}

    sample_messages:
      - '{"op": "r", "before": null, "after": {"id": 101, "customer_id": 1, "status": "paid", "total": "19.90"}, "source": {"lsn": 1000, "ts_ms": 1930813200000}}'
      - '{"op": "c", "before": null, "after": {"id": 102, "customer_id": 2, "status": "open", "total": "5.00"}, "source": {"lsn": 1080, "ts_ms": 1930813500000}}'
      - '{"op": "c", "before": null, "after": {"id": 103, "customer_id": 3, "status": "paid", "total": "42.00"}, "source": {"lsn": 1120, "ts_ms": 1930814100000}}'
      - '{"op": "u", "before": null, "after": {"id": 102, "customer_id": 2, "status": "paid", "total": "7.50"}, "source": {"lsn": 1160, "ts_ms": 1930814400000}}'
      - '{"op": "c", "before": null, "after": {"id": 104, "customer_id": 3, "status": "paid", "total": "99.00"}, "source": {"lsn": 1200, "ts_ms": 1930815000000}}'
      - '{"op": "d", "before": {"id": 104}, "after": null, "source": {"lsn": 1240, "ts_ms": 1930815600000}}'
      # After a restart, Debezium sends some changes again. This one must not bring 104 back.
      - '{"op": "c", "before": null, "after": {"id": 104, "customer_id": 3, "status": "paid", "total": "99.00"}, "source": {"lsn": 1200, "ts_ms": 1930815000000}}'
      - '{"op": "c", "before": null, "after": {"id": 105, "customer_id": 1, "status": "open", "total": "3.20"}, "source": {"lsn": 1280, "ts_ms": 1930816200000}}'
