sources:
  - name: feed
    kind: stream_table
    table_name: rides
    replay_boundary:
      mode: offsets
      columns: {_replay_partition: part, _replay_offset: pos, _replay_timestamp: at}
