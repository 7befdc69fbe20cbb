"""An action of the pages does what its preview showed, or nothing."""

import pytest
from rig.virtual import EVENTS, NO_LIMITS
from rig.waiting import wait_until
from rig.writers import Writers, busy

LIMITS = {"retention_days": 0, "rollback_deployments": 0}


def expect_refusal(site, dev, route, **body):
    before = site.db.user_tables()
    child = dev.finish(dev.post(route, **body))
    assert (child["exit_code"], child["is_outdated"]) == (1, True), child["errors"]
    assert site.db.user_tables() == before
    assert site.db.is_tidy()


def expect_success(dev, route, **body):
    child = dev.finish(dev.post(route, **body))
    assert child["exit_code"] == 0, child["errors"]


@pytest.mark.slow
def test_a_builds_digest_follows_its_work_and_not_the_rows(site, serve):
    site.adopted_project()
    site.write("seeds/keys.csv", "k\n1\n")
    site.build()
    dev = serve(site)

    def digest(**request):
        return dev.post("plan", **request)["digest"]

    with Writers(site.db, [busy], least_rest=0.1) as writers:
        first = digest()
        writers.wait_for_inserts()
        assert digest() == first
        expect_success(dev, "build", approved=first)

    seen = [digest(), digest(select=["sibling"]), digest(rebuild="drop")]
    for edit in (("seeds/keys.csv", "1", "2"), (EVENTS, "v::Int64", "(v + 1)::Int64")):
        site.edit(*edit)
        seen.append(wait_until(lambda: {digest()} - set(seen), "the digest is new").pop())
    site.db.run("DELETE FROM rides WHERE id < 9")
    expect_refusal(site, dev, "build", approved=seen[-1])
    seen.append(digest())
    assert len(set(seen)) == len(seen)

    # A plan without steps takes no lock.
    approved = digest(changed=True)
    site.build("--changed")
    expect_refusal(site, dev, "build", changed=True, approved=approved)
    assert "exclude each other" in site.refused("--prune", "--approved", approved)
    dev.post("build", 400, approved=7)


def test_both_phases_of_a_mixed_build_are_held_to_its_digest(site, topic, serve):
    site.kafka_project(topic)
    site.write("pipelines/pl__main/pipeline.toml", 'mode = "virtual"')
    topic.send(10)
    dev = serve(site)
    approved = dev.post("plan")["digest"]
    assert dev.post("plan", deployment_id="20310309T140500Z_a")["digest"] != approved

    sibling = "pipelines/pl__other/sibling.sql"
    site.edit(sibling, "'v'", "'w'")
    child = dev.finish(dev.post("build", approved=approved))
    assert (child["is_outdated"], len(site.db.user_tables())) == (True, 0)
    site.edit(sibling, "'w'", "'v'")
    expect_success(dev, "build", approved=approved)
    assert "tbl__sibling" in site.db.user_tables()


def test_the_digest_is_compared_under_the_lock(virtual, proxy, serve):
    virtual.adopted_project()
    virtual.release()
    staged = virtual.stage("--select", "sibling", "--full-refresh")
    dev = serve(virtual)
    route = f"deployments/{staged}/discard"
    approved = dev.post(route)["digest"]
    arrived, released = proxy.hold("(alive_at DateTime) ENGINE = Memory")
    started = dev.post(route, apply=True, approved=approved)
    assert arrived.wait(60)
    virtual.db.run(f"CREATE VIEW theirs AS SELECT * FROM {virtual.db.name}.tbl__sibling__{staged}")
    released.set()
    assert "STB-RUNTIME-330" in dev.finish(started)["errors"]
    assert virtual.db.count("theirs") == 10


def test_deployments_are_held_to_their_previews(virtual, serve):
    virtual.adopted_project()
    first = virtual.release()
    dev = serve(virtual)
    restage = {"select": ["events"], "full_refresh": True}
    expect_success(dev, "build", approved=dev.post("plan", **restage)["digest"], **restage)
    (second,) = set(virtual.states()) - {first}
    third = virtual.stage("--select", "events", "--full-refresh")

    def promotion(deployment):
        return dev.get(f"deployments/{deployment}")["promotion"]["digest"]

    approved = promotion(third)
    expect_refusal(virtual, dev, f"deployments/{second}/promote", approved=approved)
    expect_success(dev, f"deployments/{second}/promote", approved=promotion(second))
    expect_refusal(virtual, dev, f"deployments/{third}/promote", approved=approved)
    assert virtual.bindings()["tbl__events"] == second

    assert "needs --apply" in virtual.refuses("janitor", "--approved", approved, *NO_LIMITS)
    expect_success(
        dev, "janitor", apply=True, approved=dev.post("janitor", **LIMITS)["digest"], **LIMITS
    )
    assert not [name for name in virtual.db.user_tables() if name.endswith(third)]
    assert [child["exit_code"] for child in dev.get("child")["earlier"]] == [0, 1, 0, 1]


@pytest.mark.slow
def test_a_digest_holds_on_shards_while_messages_arrive(sharded, topic, serve):
    sharded.kafka_project(topic)
    topic.send(100)
    topic.start()
    dev = serve(sharded)
    expect_success(dev, "build", approved=dev.post("plan")["digest"])
    sharded.wait_for_rows_on_every_shard()
    approved = dev.post("plan", select=["events"])["digest"]
    sharded.wait_for_new_rows()
    expect_success(dev, "build", select=["events"], approved=approved)
    assert [run["status"] for run in dev.post("history")["runs"]] == ["succeeded"] * 2
