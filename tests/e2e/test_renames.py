"""`renamed_from`, and a new name for a model's relation."""

import pytest
from rig.disturb import disturb_step, some_steps
from rig.readers import SteadyReader
from rig.site import PARSED, RIDES_TABLE
from rig.virtual import EVENTS, TOTALS
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers, asynchronous, busy, slow


def rename_model(site, old, new, declared=True):
    """Moves the file, and has every ref follow."""
    (path,) = site.root.glob(f"pipelines/*/{old}.sql")
    text = path.read_text()
    path.unlink()
    key = f"renamed_from {old}, " if declared else ""
    header, rest = text.split("MODEL (", 1)[1].split(");", 1)
    kept = header.split(", ", 1)[1] if header.startswith("renamed_from") else header
    path.with_stem(new).write_text(f"MODEL ({key}{kept});{rest}")
    follow(site, old, new)


def follow(site, old, new):
    for path in site.root.glob("pipelines/*/*.sql"):
        path.write_text(
            path.read_text()
            .replace(f'("{old}"', f'("{new}"')
            .replace(f"into {old})", f"into {new})")
        )


def rename_source(site, topic, declared=True):
    (site.root / "sources/feed.yml").unlink()
    site.kafka_source("stream", topic, **({"renamed_from": "feed"} if declared else {}))
    follow(site, "feed", "stream")


def add_readers(site):
    """One of each kind that reads `events`."""
    site.model("latest", 'SELECT count()::UInt64 AS n FROM __ref("events")', "kind view")
    site.model(
        "keys",
        'SELECT k::UInt8 AS k, max(v)::Int64 AS top FROM __ref("events") GROUP BY k',
        "kind dictionary, primary_key [k], lifetime 1",
    )
    site.model(
        "ranks", 'SELECT n::UInt64 AS id FROM __ref("latest")', 'refresh "1 SECOND", order_by [id]'
    )


def uuids(db):
    return {
        name: uuid
        for name, uuid in db.user_tables().items()
        if name.startswith(("tbl", "raw")) and name != "tbl__ranks"
    }


def surplus(db, events, source="rides", totals="tbl__totals"):
    return db.rows(f"""WITH (SELECT count() FROM {source}) AS sent SELECT
        (SELECT count() FROM {events}) - sent, (SELECT uniqExact(id) FROM {events}) - sent,
        (SELECT sum(n) FROM {totals}) - sent, (SELECT count() FROM tbl__sibling) - sent""")[0]


def expect_nothing_left(site):
    plan = site.json("plan", "--changed")
    assert [plan[key] for key in ("entries", "renames", "leftover_relation_names", "warnings")] == [
        []
    ] * 4
    assert site.db.is_tidy()


def test_a_model_is_renamed_under_writers_and_readers(site):
    db = site.db
    site.adopted_project()
    add_readers(site)
    site.build()
    before = uuids(db)
    rename_model(site, "events", "trips")
    rename_model(site, "keys", "tops")
    said = site.run("plan", "--changed").stdout
    assert "events -> trips" in said
    assert "Plan: 2 to rename." in said
    site.run("build", "--changed", stdin="n\n", code=1)
    assert uuids(db) == before

    figures = ("sum(n) FROM tbl__totals", "n FROM view__latest", "count() FROM tbl__ranks")
    with Writers(db, [busy, busy, asynchronous, slow]), SteadyReader(db, *figures):
        result = site.build("--changed")
    assert (result["replays"], len(result["renames"])) == ([], 2)
    assert surplus(db, "tbl__trips") == [0] * 4
    before["tbl__trips"] = before.pop("tbl__events")
    assert uuids(db) == before
    assert db.count("dict__tops") == 5
    eventually_equal(lambda: db.value("SELECT id FROM tbl__ranks"), db.count("rides"))
    expect_nothing_left(site)

    rename_model(site, "trips", "events")
    site.build("--changed")
    assert db.user_tables()["tbl__events"] == before["tbl__trips"]
    expect_nothing_left(site)


def test_a_source_keeps_its_rows_offsets_group_and_dead_letters(site, topic):
    db = site.db
    site.kafka_project(topic)
    site.build()
    topic.send_bytes(b"ping")
    topic.start()
    site.wait_for_new_rows()
    wait_until(lambda: db.count("_streambuild_dead_letters"), "the message is set aside")
    before = uuids(db)
    rename_source(site, topic)
    with SteadyReader(db, "count() FROM tbl__events"):
        said = site.run("build", "--changed", "--auto-approve").stdout
    assert "consumer_group: streambuild_test_dev_feed'" in said
    site.wait_for_new_rows("raw__stream")
    topic.stop()
    site.expect_each_once(topic.sent)
    before["raw__stream"] = before.pop("raw__feed")
    assert uuids(db) == before
    assert not [name for name in db.tables() if name.endswith("feed")]
    assert site.group("feed") in db.value("SHOW CREATE kafka__stream")
    topic.send_bytes(b"pong")
    letters = "SELECT model_name FROM _streambuild_dead_letters"
    eventually_equal(lambda: db.rows(letters), [["stream"], ["stream"]])
    expect_nothing_left(site)


@pytest.mark.slow
def test_a_new_relation_name_renames_unless_somebody_reads_the_old_one(site):
    db = site.db
    site.adopted_project()
    site.build()
    table = db.user_tables()["tbl__events"]
    site.edit(EVENTS, "MODEL (", "MODEL (relation_name trips, ")
    assert site.build("--changed")["replays"] == []
    assert db.user_tables()["trips"] == table
    expect_nothing_left(site)

    db.run("CREATE VIEW report AS SELECT * FROM tbl__totals")
    rename_model(site, "totals", "sums")
    assert "the name 'tbl__totals' cannot go" in site.refused("--changed")
    rename_model(site, "sums", "totals", declared=False)
    site.edit(TOTALS, "MODEL (", "MODEL (relation_name sums, ")
    said = site.run("build", "--changed", "--auto-approve").stderr
    assert "is built anew, and the old one is left" in said
    assert db.value("SELECT sum(n) FROM sums") == db.value("SELECT sum(n) FROM report") == 10


@pytest.mark.slow
def test_an_edit_is_built_or_stays_waiting(site):
    db = site.db
    site.adopted_project()
    site.build()
    rename_model(site, "events", "trips")
    rename_model(site, "sibling", "cousin")
    site.edit(TOTALS, "sum(u.v)", "sum(u.v * 2)")
    site.edit("pipelines/pl__other/cousin.sql", "v::Int64", "throwIf(v = 3)::Int64")
    site.refused("--changed")

    site.edit("pipelines/pl__other/cousin.sql", "throwIf(v = 3)", "(-v)")
    site.build("--select", "totals")
    site.add_rides(10, 1)
    assert db.rows("SELECT (SELECT sum(v) FROM tbl__totals), sum(v) FROM tbl__cousin") == [
        [110, 55]
    ]
    assert site.scope("--changed") == {"cousin": "changed"}


@pytest.mark.slow
def test_streams_and_dead_letters_follow(site):
    db = site.db
    site.adopted_project()
    columns = "id::UInt64 AS id, if(id = 3, 'x', '1')::UInt8 AS k"
    site.model(
        "log", f'SELECT {columns} FROM __source("feed")', "order_by [id], on_row_error quarantine"
    )
    site.model("more", 'SELECT id::UInt64 AS id, k::UInt8 AS k FROM __ref("events")', "into log")
    site.build()
    for old, new in (("log", "diary"), ("more", "extra"), ("events", "trips")):
        rename_model(site, old, new)
    with Writers(db, [busy, busy]):
        site.build("--changed")
    site.add_rides(3, 1)
    assert db.count("tbl__diary") == 2 * db.count("rides") - 2
    assert db.rows("SELECT model_name FROM _streambuild_dead_letters") == [["diary"]] * 2
    expect_nothing_left(site)


@pytest.mark.slow
def test_every_deployment_follows_and_can_be_rolled_back_to(virtual):
    site, db = virtual, virtual.db
    site.adopted_project()
    first = site.release()
    site.edit(EVENTS, "v::Int64", "(v * 2)::Int64")
    second = site.release()
    site.scale_totals(10)
    rename_model(site, "events", "trips")
    with Writers(db, [busy, busy]), SteadyReader(db, "sum(n) FROM tbl__totals"):
        third = site.stage()
    assert site.states() == {first: "active", second: "active", third: "staged"}
    assert not [name for name in db.tables() if "events" in name and "_run_" not in name]
    site.promote(third)
    assert site.staged_models() == set()
    total = db.value("SELECT sum(v) FROM rides")
    assert db.value("SELECT sum(v) FROM tbl__totals") == 20 * total
    site.roll_back(first)
    assert surplus(db, "tbl__trips") == [0] * 4
    assert db.value("SELECT sum(v) FROM tbl__trips") == total
    assert site.sweep() == {second, third}


@pytest.mark.slow
def test_a_rename_reaches_every_shard(sharded):
    nodes = sharded.db.nodes
    sharded.adopted_source("feed", "rides")
    sharded.db.create()
    sharded.db.everywhere(RIDES_TABLE.format(engine="MergeTree"))
    for name in ("events", "sibling"):
        sharded.model(
            name, 'SELECT id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v FROM __source("feed")'
        )
    sharded.totals_model("totals", "events")
    add_readers(sharded)
    sharded.build()
    rename_model(sharded, "events", "trips")
    with (
        Writers(nodes[0], [busy]),
        Writers(nodes[1], [busy]),
        SteadyReader(nodes[1], "n FROM view__latest"),
    ):
        sharded.build("--changed")
    assert [surplus(node, "tbl__trips") for node in nodes] == [[0] * 4] * 2
    assert sharded.db.count("tbl__trips_all") == nodes[1].value("SELECT n FROM view__latest")
    expect_nothing_left(sharded)


@pytest.mark.parametrize("kind", ["site", "virtual"])
def test_a_plan_suggests_the_key(request, kind, topic):
    site = request.getfixturevalue(kind)
    site.kafka_project(topic)
    site.release() if kind == "virtual" else site.build()
    rename_source(site, topic, declared=False)
    rename_model(site, "events", "trips", declared=False)
    rename_model(site, "totals", "sums", declared=False)
    site.model("fresh", f'SELECT {PARSED} FROM __source("stream") WHERE id > 0')
    said = site.run("plan", code=None)
    hints = ("renamed_from: feed", 'renamed_from "events"', 'renamed_from "totals"')
    assert all(hint in said.stdout for hint in hints), said
    assert said.stdout.count("renamed_from") == 3


@pytest.mark.slow
def test_a_rename_that_is_killed_at_any_step_is_completed(site, proxy):
    db = site.db
    site.adopted_project()
    add_readers(site)
    site.build()
    table, names = db.user_tables()["tbl__events"], ["events", "trips"]
    command = ("build", "--changed", "--auto-approve")
    for victim in some_steps():
        rename_model(site, *names)
        with Writers(db, [busy], least_rest=0.05), SteadyReader(db, "n FROM view__latest"):
            was_hit = disturb_step(site, proxy, "killed", command, victim)
            assert site.build("--changed")["replays"] == [], victim
        names.reverse()
        assert surplus(db, f"tbl__{names[0]}") == [0] * 4, victim
        assert db.user_tables()[f"tbl__{names[0]}"] == table
        expect_nothing_left(site)
        if not was_hit:
            return


@pytest.mark.slow
def test_a_source_whose_rename_is_killed_at_any_step_flows_on(site, proxy, topic):
    site.kafka_project(topic)
    site.build()
    names = ["feed", "stream"]
    topic.start()
    for victim in some_steps():
        site.wait_for_new_rows(f"raw__{names[0]}")
        (site.root / f"sources/{names[0]}.yml").unlink()
        site.kafka_source(
            names[1], topic, renamed_from=names[0], consumer_group="streambuild_test_dev_feed"
        )
        follow(site, *names)
        was_hit = disturb_step(
            site, proxy, "killed", ("build", "--changed", "--auto-approve"), victim
        )
        assert site.build("--changed")["replays"] == [], victim
        names.reverse()
        if not was_hit:
            break
    topic.stop()
    site.expect_each_once(topic.sent)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("renamed_from events", "'events' is renamed from its own name"),
        ("renamed_from totals", "the project still has a model of that name"),
        ("renamed_from feed", "the project still has a source of that name"),
    ],
)
def test_a_name_in_use_is_refused(site, header, message):
    site.adopted_project()
    site.edit(EVENTS, "MODEL (", f"MODEL ({header}, ")
    said = site.run("compile", code=1).stderr
    assert f"{EVENTS}:1:21: error" in said
    assert message in said


@pytest.mark.oldest_lacks("the masking of a password in url()")
def test_a_reader_is_not_made_again_without_the_password_in_its_url(site):
    site.adopted_project()
    server = site.db.server
    url = f"http://{server.username}:{server.password}@127.0.0.1:{server.port}/ping"
    lines = f"SELECT line FROM url('{url}', 'LineAsString', 'line String')"
    sql = f'SELECT id::UInt64 AS id FROM __ref("events") WHERE toString(k) NOT IN ({lines})'
    site.model("unlisted", sql, "kind view")
    site.build()
    before = site.db.user_tables()
    rename_model(site, "events", "trips")
    said = site.run("build", "--changed", "--auto-approve", code=1).stderr
    assert "has a secret that the project does not give" in said
    assert site.db.user_tables() == before


def test_a_ref_to_the_old_name_is_told_the_new_one(site):
    site.adopted_project()
    rename_model(site, "events", "trips")
    follow(site, "trips", "events")
    assert "it has been renamed to 'trips'" in site.run("compile", code=1).stderr
