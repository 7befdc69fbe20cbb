"""The pages, `stb status` and the metrics, while sources break and mend."""

import types

import pytest
from playwright.sync_api import expect
from rig.brokers import ApacheKafka, kafka_process
from rig.monitors import by_name, expect_agreement, problem, problems, status_of
from rig.project import REPOSITORY
from rig.site import UNHURRIED
from rig.waiting import wait_until

UNREACHABLE = "The brokers of source 'feed' cannot be reached"


@pytest.fixture
def kafka(site, tmp_path):
    """An Apache Kafka of the test's own. The site's consumers go before it does."""
    with kafka_process(REPOSITORY / "build" / "kafka", tmp_path) as process:
        yield process
        site.db.drop()


def states_are(**states):
    return lambda status: by_name(status, "sources", "state") == states


def values(status, key):
    return set(by_name(status, "sources", key).values())


def expect_overview(page, verdict, **states):
    expect(page.locator(".verdict")).to_have_text(verdict)
    for name, state in states.items():
        expect(page.get_by_role("row").filter(has_text=name).first).to_contain_text(state)


def test_all_views_tell_the_truth_while_kafka_is_killed_and_comes_back(
    site, kafka, serve, page, tmp_path
):
    broker = ApacheKafka(tmp_path)
    busy, quiet = broker.topic(), broker.topic()
    site.kafka_project(busy, settings=UNHURRIED)
    site.kafka_source("quiet", quiet, settings=UNHURRIED)
    site.model("calm", 'SELECT kafka_value::String AS id FROM __source("quiet")', pipeline="calm")
    site.build()
    quiet.send(4)
    busy.start()
    dev = serve(site)
    page.goto(dev.url)
    try:
        status = expect_agreement(site, dev, states_are(feed="moving", quiet="moving"))
        assert problems(status) == set()
        expect_overview(page, "healthy", feed="moving", quiet="moving")

        kafka.kill()
        # Nothing asks for a new reading here, so this is how soon an open page tells.
        expect(page.get_by_role("alert").filter(has_text=UNREACHABLE)).to_be_visible(timeout=60_000)
        status = expect_agreement(site, dev, states_are(feed="unreachable", quiet="unreachable"))
        assert problems(status) == {("broker_unreachable", "error", s) for s in ("feed", "quiet")}
        assert set(by_name(status, "models", "fed").values()) == {False}
        assert values(status, "lag") == {None}
        expect_overview(page, "2 problems", feed="unreachable", quiet="unreachable")
        kafka.start()
        wait_until(broker.answers, "Kafka is back")
        assert values(status_of(site), "blocked") == {False}
        site.wait_for_new_rows()
    finally:
        if kafka.process.poll() is not None:
            kafka.start()
        busy.stop()

    status = expect_agreement(
        site, dev, lambda new: (values(new, "lag"), values(new, "partitions_held")) == ({0}, {4})
    )
    assert values(status, "flowing") == {True}
    assert {source["consumer"]["state"] for source in dev.snapshot()["sources"].values()} == {
        "consuming"
    }
    expect(page.get_by_text("cannot be reached")).to_have_count(0)
    # A batch whose commit the broker took with it comes twice, and that must not be hidden.
    rows, distinct = site.db.rows(
        "SELECT count(), uniqExact(_replay_partition, _replay_offset) FROM tbl__events"
    )[0]
    assert {kind for kind, _, _ in problems(status)} == (
        {"repeated_rows"} if rows > distinct else set()
    )
    expect_overview(page, "1 problem" if rows > distinct else "healthy", feed="moving")

    site.kafka_source("quiet", types.SimpleNamespace(name=quiet.name[:-1], broker=broker))
    status = expect_agreement(site, dev, states_are(feed="moving", quiet="no_topic"))
    assert f"if you meant '{quiet.name}'" in problem(status, "topic_missing")["hint"]
    page.goto(f"{dev.url}/topics")
    expect(page.get_by_role("row").filter(has_text="quiet")).to_contain_text("missing")


def test_every_page_that_shows_a_source_says_that_its_broker_is_away(site, dead_topic, serve, page):
    site.kafka_project(dead_topic)
    site.build()
    dev = serve(site)
    for path in (
        "/",
        "/sources",
        "/sources/feed",
        "/sources/feed/messages",
        "/topics",
        "/plan",
        "/pipelines",
        "/pipelines/pl__main",
        "/catalog/totals",
        "/lineage?node=feed",
    ):
        page.goto(dev.url + path)
        expect(page.get_by_role("alert").filter(has_text=UNREACHABLE)).to_be_visible()
    expect(page.locator(".verdict")).to_have_text("1 problem")
    expect(page.locator(".node", has_text="feed").locator(".tag")).to_have_text("unreachable")


def test_a_blocked_source_leads_to_the_model_and_the_message(site, topic, serve, page):
    other = topic.broker.topic()
    both = types.SimpleNamespace(name=f"{topic.name},{other.name}", broker=topic.broker)
    site.kafka_project(both, settings=UNHURRIED)
    site.model(
        "shares", 'SELECT id::UInt64 AS id, intDiv(100, v + 1)::Int64 AS share FROM __ref("events")'
    )
    site.build()
    topic.send(12)
    other.send(8)
    wait_until(
        lambda: topic.committed(site.group()) + other.committed(site.group()) == 20,
        "all has landed",
    )
    dev = serve(site)
    page.goto(f"{dev.url}/topics")
    for name, rows in ((topic.name, "12"), (other.name, "8")):
        expect(
            page.get_by_role("row").filter(has_text=name).get_by_role("cell").nth(7)
        ).to_have_text(rows)

    for _ in range(3):
        other.broker.producer.produce(other.name, '{"id": 19}', partition=1)
    other.send_raw([{"id": 20}, {"id": 4711, "v": -1}, {"id": 21}], partition=1)
    dev.snapshot(lambda new: new["sources"]["feed"]["consumer"].get("blockage", {}).get("message"))
    page.goto(dev.url)
    banner = page.get_by_role("alert").filter(has_text="is blocked by model 'shares'")
    expect(banner).to_contain_text("Division by zero")
    expect(banner).to_contain_text('"id": 4711')
    expect(banner.get_by_role("link", name="shares")).to_have_attribute("href", "/catalog/shares")
    banner.get_by_role("link", name="Open the message").click()
    expect(page.locator(".card").filter(has_text="Message 1:5 of")).to_contain_text("4711")
    page.goto(f"{dev.url}/plan")
    expect(page.get_by_text("Nothing to build")).to_be_visible()
    expect(page.locator("main")).to_contain_text("is stuck on model 'shares'")
