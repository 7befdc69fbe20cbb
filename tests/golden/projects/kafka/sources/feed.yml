sources:
  - name: feed
    kind: kafka
    broker_list: kafka.example:9092
    topic: rides
    replay_boundary: {mode: offsets}
