"""What `stb dev` reports of models, sources and brokers, and its message browser."""

import json

import pytest
from rig.waiting import wait_until

EVENTS = "pipelines/pl__main/events.sql"


def test_drift_is_named_for_each_model(site, serve):
    site.adopted_project()
    site.build()
    site.edit(EVENTS, "v::Int64", "(v + 1)::Int32")
    site.edit("pipelines/pl__other/sibling.sql", "order_by [id]", "order_by [k]")
    site.totals_model("new", "events")
    dev = serve(site)
    models = dev.snapshot()["models"]
    drift = {name: state["drift"] for name, state in models.items()}
    assert drift == {"events": ["query"], "totals": [], "sibling": ["storage"], "new": ["missing"]}
    assert models["events"]["activity"]["state"] == "moving"
    assert "rows" not in models["new"]
    sample = dev.get("models/totals/rows")
    assert [column["name"] for column in sample["columns"]] == ["k", "n", "v"]
    assert sorted(sample["rows"])[0] == ["0", "2", "5"]
    dev.get("models/new/rows", 404)


@pytest.mark.parametrize(
    ("minutes", "freshness", "bucket"),
    [(0, "fresh", 60), (90, "lagging", 1800), (3000, "stalled", 10800)],
)
def test_freshness_and_the_window_follow_the_newest_row(site, serve, minutes, freshness, bucket):
    site.configure('[defaults.freshness]\nwarn_after = "1h"\nerror_after = "1d"')
    site.adopted_project(rows=0)
    site.db.run(f"""INSERT INTO rides (id, at) SELECT number, now64(3) - toIntervalMinute(
                    if(number < 3, {minutes}, 100000)) FROM numbers(5)""")
    site.build("--select", "sibling")
    snapshot = serve(site).snapshot()
    feed = snapshot["sources"]["feed"]
    assert feed["freshness"] == snapshot["models"]["sibling"]["freshness"] == freshness
    assert feed["throughput"]["bucket_seconds"] == bucket
    assert sum(feed["throughput"]["counts"]) == 3
    assert round((snapshot["now"] - feed["oldest"]) / 6e6) == 1000


def test_lag_is_the_groups_and_looking_moves_no_offset(site, topic, serve):
    site.kafka_project(topic)
    topic.send(30)
    dev = serve(site)
    group = dev.get("project")["sources"][0]["group"]
    assert dev.document("brokers")["sources"]["feed"]["lag"] is None  # nothing is committed
    topic.commit(group, offset=4)
    dev.post("refresh")
    brokers = dev.document("brokers", lambda found: found["sources"]["feed"]["lag"] is not None)
    partitions = brokers["sources"]["feed"]["partitions"]
    assert brokers["sources"]["feed"]["lag"] == 30 - 4 * len(partitions)
    assert topic.name in [item["name"] for item in brokers["clusters"][topic.broker.address]]
    assert topic.committed(group) == 4 * len(partitions)


@pytest.mark.slow
def test_a_consumer_that_fails_again_and_again_is_stuck_and_its_model_stalled(site, topic, serve):
    site.kafka_project(topic)
    site.edit(EVENTS, "JSONExtractInt(kafka_value, 'v')", "JSONExtractString(kafka_value, 'v')")
    site.build()
    topic.send_raw({"id": 1, "k": 0, "v": "none"})
    dev = serve(site)
    snapshot = dev.snapshot(lambda new: new["sources"]["feed"]["consumer"]["state"] == "stuck")
    assert "none" in snapshot["sources"]["feed"]["consumer"]["error"]
    assert snapshot["models"]["events"]["activity"]["state"] == "stalled"
    assert snapshot["health"]["status"] in ("warning", "critical")


def test_the_scheduler_runs_a_due_audit_once_and_checks_run_on_request(site, serve):
    site.configure("[audit_scheduler]\nenabled = true")
    site.adopted_project()
    site.build()
    site.write(
        "audits/small.sql",
        'AUDIT (name "small", every "1h");\nSELECT id FROM __ref("events") WHERE v > 7',
    )
    dev = serve(site)
    dev.document(
        "scheduler", lambda state: state["audits"] and state["audits"][0]["state"] == "scheduled"
    )
    (audit,) = dev.snapshot()["checks"]["audits"]
    assert (audit["last"]["status"], audit["last"]["trigger"]) == ("failed", "scheduled")
    assert [run["mode"] for run in dev.get("runs")["runs"].values()].count("scheduled") == 1

    assert sorted(dev.post("check/run", kind="audit", name="small")["sample_rows"]) == [[8], [9]]
    dev.post("check/run", 404, kind="test", name="small")
    dev.stop()
    site.configure()
    site.edit("audits/small.sql", "> 7", "> 70")
    dev = serve(site)
    assert "definition" in dev.snapshot()["checks"]["audits"][0]["drift"]
    assert dev.document("scheduler")["state"] == "disabled"


ODD = "'); DROP TABLE raw__feed; -- \\ {x:Int} %"


def land(site, dead_topic):
    """Messages 0 to 119, in two partitions, ten at a time; then one that is no JSON."""
    site.kafka_project(dead_topic)
    site.build()
    site.db.run("""INSERT INTO raw__feed (kafka_key, kafka_value, _replay_partition, _replay_offset,
        _replay_landed_at, _replay_timestamp, kafka_header_keys, kafka_header_values)
        SELECT concat('k', toString(number)), concat('{"n":', toString(number), ',"a":[{"b":"',
          toString(number % 3), '"}]', if(number < 5, ',"rare":null}', '}')), number % 2,
          intDiv(number, 2), toDateTime64(1000 + intDiv(number, 10), 3), toDateTime64(number, 3),
          ['h'], [if(number = 7, 'seven', '')] FROM numbers(120)""")
    site.db.run(
        """INSERT INTO raw__feed (kafka_key, kafka_value, _replay_partition, _replay_offset)
           SELECT {odd:String}, concat({odd:String}, '\\0\\xff', repeat('é', 1000)), 5, 0""",
        param_odd=ODD.replace("\\", "\\\\"),
    )


def test_the_message_browser_filters_and_pages(site, dead_topic, serve):
    land(site, dead_topic)
    dev = serve(site)

    def keys(**body):
        found = dev.post("sources/feed/messages", limit=500, **body)["messages"]
        return {message["key"] for message in found}

    def filtered(*filters):
        return keys(filters=[dict(zip(("field", "test", "text", "path"), f)) for f in filters])

    assert filtered(("key", "starts_with", "k11")) == {"k11", *(f"k11{n}" for n in range(10))}
    assert filtered(("json", "greater", "117", "n")) == {"k118", "k119"}
    assert filtered(("json", "less", "5", "$.n"), ("json", "equals", "1", "a[0].b")) == {"k1", "k4"}
    assert len(filtered(("json", "exists", "", "rare"))) == 5
    assert len(filtered(("json", "differs", "0", "a[0].b"))) == 81
    assert filtered(("header_name", "equals", "h"), ("header_value", "contains", "eve")) == {"k7"}
    assert filtered(("key", "equals", ODD)) == filtered(("value", "contains", ODD)) == {ODD}
    assert filtered(("json", "equals", ODD, ODD)) == set()
    assert keys(partitions=[1], first_offset=3, last_offset=4) == {"k7", "k9"}
    assert keys(clock="sent_at", to=1000, **{"from": 0}) == {"k0", "k1"}
    assert len(keys(clock="landed_at", **{"from": 1011000})) == 10

    pages = [dev.post("sources/feed/messages", columns=["n", "none"])]
    assert pages[0]["messages"][0]["cells"] == ["119", None]
    site.db.run("""INSERT INTO raw__feed (kafka_key, _replay_offset, _replay_landed_at)
                   VALUES ('late', 1000, now())""")
    while pages[-1]["cursor"]:
        pages.append(dev.post("sources/feed/messages", cursor=pages[-1]["cursor"]))
    assert [len(page["messages"]) for page in pages] == [50, 50, 21]
    assert len({message["key"] for page in pages for message in page["messages"]}) == 121
    assert len(pages[-1]["messages"][-1]["preview"]) < 512

    whole = dev.post("sources/feed/message", partition=5, offset=0)
    assert whole["value"] == ODD + "\0\ufffd" + "é" * 1000
    values = dev.post("sources/feed/values", path="a[0].b")
    assert values == {"values": [{"value": v, "count": 40} for v in "012"], "null_count": 2}
    assert (
        len(dev.post("sources/feed/values", path="n", partitions=[0, 1], last_offset=99)["values"])
        == 20
    )

    for body in (
        {"limit": 501},
        {"columns": list("abcde")},
        {"columns": [".".join("a" * 9)]},
        {"partitions": ["1 OR 1"]},
        {"cursor": ["1", 2, 3]},
        {"filters": [{"field": "json", "path": "n", "test": "less", "text": "1 OR 1"}]},
        {"filters": [{"field": "kafka_topic", "test": "equals"}]},
    ):
        dev.post("sources/feed/messages", 400, **body)


def test_dead_letters_are_counted_and_listed(site, dead_topic, serve):
    site.kafka_project(dead_topic)
    site.edit(EVENTS, "JSONExtractInt(kafka_value, 'v')", "JSONExtractString(kafka_value, 'v')")
    site.edit(EVENTS, "order_by [id]", "order_by [id], on_row_error quarantine")
    site.build()
    site.db.run("""INSERT INTO raw__feed (kafka_value, _replay_offset, _replay_timestamp)
                   VALUES ('{"v": "none"}', 3, now())""")
    wait_until(lambda: site.db.count("_streambuild_dead_letters"), "the row is set aside")
    dev = serve(site)
    assert [model["rows"] for model in dev.snapshot()["dead_letters"]["models"]] == [1]
    (letter,) = dev.get("models/events/dead-letters")["letters"]
    assert (letter["failed_columns"], json.loads(letter["payload"])["v"]) == (["v"], "none")


def test_the_message_browser_shows_every_row_of_a_position(site, dead_topic, serve):
    site.kafka_project(dead_topic)
    site.build()
    site.db.run("""INSERT INTO raw__feed (kafka_topic, kafka_value, _replay_timestamp)
        SELECT ['a', 'b'][number % 2 + 1], toString(number % 4), now() FROM numbers(7)""")
    dev = serve(site)
    pages = [dev.post("sources/feed/messages", limit=2)]
    while pages[-1]["cursor"]:
        pages.append(dev.post("sources/feed/messages", limit=2, cursor=pages[-1]["cursor"]))
    rows = [message for page in pages for message in page["messages"]]
    assert sorted(row["preview"] for row in rows) == list("0011223")
    for row in rows:
        whole = dev.post("sources/feed/message", partition=0, offset=0, record=row["record"])
        assert (whole["value"], whole["topic"]) == (row["preview"], row["topic"])
    assert dev.post("sources/feed/messages", cursor=[0, 0, 0])["messages"] == []
