sources:
  - name: web_hits
    kind: kafka
    broker_list: ${brokers}
    topic: analytics.web
    replay_boundary: {mode: offsets}
    retention: {duration: 7d}
    sample_messages:
      - '{"at": "2031-03-09 09:00:04", "site": "shop", "visitor": "ann", "url": "https://example.org/", "country": "DE", "load_ms": 120}'
      - '{"at": "2031-03-09 09:00:31", "site": "shop", "visitor": "ann", "url": "https://example.org/pricing?plan=team", "country": "DE", "load_ms": 340}'
      - '{"at": "2031-03-09 11:12:10", "site": "shop", "visitor": "bo", "url": "https://example.org/", "country": "JP", "load_ms": 95}'
      - '{"at": "2031-03-09 17:40:02", "site": "shop", "visitor": "cy", "url": "https://example.org/docs", "country": "BR", "load_ms": 210}'
      - '{"at": "2031-03-10 08:05:17", "site": "shop", "visitor": "ann", "url": "https://example.org/docs", "country": "DE", "load_ms": 180}'
      - '{"at": "2031-03-10 10:06:55", "site": "shop", "visitor": "di", "url": "https://example.org/", "country": "NA", "load_ms": 410}'
      - '{"at": "2031-03-10 10:09:41", "site": "shop", "visitor": "ed", "url": "https://example.org/", "country": "ZZ", "load_ms": 130}'

  # The mobile app reports in a shape of its own, on another topic.
  - name: app_screens
    kind: kafka
    broker_list: ${brokers}
    topic: analytics.app
    replay_boundary: {mode: offsets}
    retention: {duration: 7d}
    sample_messages:
      - '{"ts": 1930815000, "device": "fay", "screen": "home", "locale": "fr_FR"}'
      - '{"ts": 1930901400, "device": "fay", "screen": "basket", "locale": "fr_FR"}'
