"""What the message browser makes of wide numbers, awkward keys, and places with several rows."""

import json

WIDE = [
    "-170141183460469231731687303715884105728",
    "0.1234567890123456789",
    "0.1234567890123456790",
    "1234567890123456788",
    "1234567890123456789",
    "1234567890123456789.000000001",
    "18446744073709551615",
    "340282366920938463463374607431768211454",
    "340282366920938463463374607431768211455",
    "1e60",
]


def land(site, values, topic="t", offset="rowNumberInAllBlocks()"):
    spelt = [value.encode().hex() for value in values]
    site.db.run(
        f"""INSERT INTO raw__feed (kafka_topic, kafka_value, _replay_offset, _replay_timestamp)
            SELECT '{topic}', unhex(arrayJoin({spelt})), {offset}, now()"""
    )


def test_numbers_keys_and_places(site, dead_topic, serve):
    site.kafka_project(dead_topic)
    site.build()
    note = 'a "1" \\ 2, é: 12345678901234567890123'
    land(site, [f'{{"n": {n}, "all": [{n}, "7", true], "note": {json.dumps(note)}}}' for n in WIDE])
    dev = serve(site)

    def cells(*paths, **body):
        found = dev.post("sources/feed/messages", columns=paths, **body)["messages"]
        return sorted(message["cells"] for message in found)

    def where(path, test, text=""):
        return cells(path, filters=[{"field": "json", "path": path, "test": test, "text": text}])

    exact = WIDE[:-1]
    assert all([n, f'[{n},"7",true]', note] in cells("n", "all", "note") for n in exact)
    commonest = dev.post("sources/feed/values", path="all[0]")["values"]
    assert {value["value"] for value in commonest} > set(exact)
    for position, n in enumerate(exact):
        assert where("n", "equals", n) == [[n]]
        assert where("n", "less", n) == sorted([less] for less in WIDE[:position])
        assert len(where("n", "greater", n)) == len(WIDE) - position - 1
    assert where("note", "less", "1") == []

    keys = {"a.b": 1, "c": {"d.e": 2, 'f"]': 3}, "$id": 4, "g.h": 5, "g": {"h": 6}}
    land(site, [json.dumps(keys)])
    paths = {"a.b": 1, '"a.b"': 1, "$['a.b']": 1, 'c["d.e"]': 2, "c.'d.e'": 2, r'c."f\"]"': 3}
    for path, value in (paths | {"$id": 4, '["g.h"]': 5, "g.h": 6}).items():
        assert where(path, "exists") == [[str(value)]], path
    assert "not a JSON path" in dev.refusal("sources/feed/values", 400, path='c["d.e"')

    far = 2**63 - 1
    for topic, values in (("a", "123"), ("a", "123"), ("b", "4")):
        land(site, values, topic, far)
    place = {"partition": 0, "offset": str(far)}
    records = dev.post("sources/feed/records", **place)["records"]
    assert sorted((row["topic"], row["preview"]) for row in records) == list(zip("aaab", "1234"))
    assert dev.post("sources/feed/message", topic="b", **place)["value"] == "4"
    dev.post("sources/feed/message", 404, topic="b", record=records[0]["record"], **place)
    assert len(cells(topic="a", first_offset=str(far))) == 6
    assert len(cells(topic="a", last_offset=str(far - 1))) == 0
    dev.post("sources/feed/records", 400, partition=0)
