"""`stb import`. test_random_imports.py shows that the models give the right rows, and
test_meaning.py which models pass for a live view."""

import json
import signal

import pytest
from rig.importing import Imported, lines_of
from rig.project import Project
from rig.proxy import Proxy
from rig.registry import PASSWORD as REGISTRY_PASSWORD
from rig.site import PARSED, QUICK, RIDES_TABLE
from rig.waiting import wait_until
from rig.warehouse import Database, Server
from test_dependants import elsewhere  # noqa: F401
from test_grants import admit, as_user, users
from test_postgres import SIGNED_IN, postgres, pull_drivers  # noqa: F401

SHOP = """
CREATE TABLE orders (id UInt64, country String, cents UInt32, status String, placed_at DateTime,
  part UInt64, off UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE orders_queue (id UInt64, k UInt8) ENGINE = Kafka
  SETTINGS kafka_broker_list = '{broker}',
  kafka_topic_list = '{topic}', kafka_group_name = '{db}', kafka_format = 'JSONEachRow',
  kafka_poll_timeout_ms = 50, kafka_flush_interval_ms = 100;
CREATE MATERIALIZED VIEW orders_consumer TO orders
  AS SELECT id, _partition AS part, _offset AS off FROM orders_queue;
CREATE TABLE countries (code String, name String) ENGINE = MergeTree ORDER BY code;
CREATE DICTIONARY country_names (code String, name String) PRIMARY KEY code
  SOURCE(CLICKHOUSE(TABLE countries USER '{user}' PASSWORD '{password}'))
  LAYOUT(COMPLEX_KEY_HASHED()) LIFETIME(60);
CREATE TABLE daily_sales (day Date, country LowCardinality(String), orders UInt64,
  cents UInt64 COMMENT 'Before tax' CODEC(ZSTD(3)), euros Float64 ALIAS cents / 100)
  ENGINE = SummingMergeTree PARTITION BY toYYYYMM(day) ORDER BY (day, country)
  TTL day + INTERVAL 3 YEAR SETTINGS index_granularity = 1024 COMMENT 'What was "sold"';
CREATE MATERIALIZED VIEW daily_sales_mv TO daily_sales AS
  SELECT toDate(placed_at) AS day, dictGet('country_names', 'name', country) AS country,
    count() AS orders, sum(cents) AS cents
  FROM orders WHERE status = 'paid' AND id > 0 GROUP BY day, country;
CREATE MATERIALIZED VIEW mv_big_orders ENGINE = MergeTree ORDER BY id
  AS SELECT id, cents FROM orders JOIN {other}.limits AS l ON status = l.kind WHERE cents > l.top;
CREATE MATERIALIZED VIEW ranking REFRESH EVERY 1 HOUR 30 MINUTE ENGINE = MergeTree ORDER BY ()
  AS SELECT country, sum(cents) AS cents FROM daily_sales GROUP BY country;
CREATE VIEW best AS SELECT * FROM mv_big_orders ORDER BY cents DESC LIMIT 10
"""

DAILY_SALES = """MODEL (
  relation_name daily_sales,
  description "What was \\"sold\\"",
  engine SummingMergeTree,
  order_by [day, country],
  partition_by "toYYYYMM(day)",
  ttl "day + toIntervalYear(3)",
  settings (index_granularity 1024),
  columns (
    cents (codec "ZSTD(3)", description "Before tax"),
    euros (type Float64, alias "cents / 100"),
  ),
);
SELECT
  toDate(placed_at)::Date AS day,
  dictGet(__ref("country_names"), 'name', country)::LowCardinality(String) AS country,
  count()::UInt64 AS orders,
  sum(cents)::UInt64 AS cents
FROM __source("orders")
WHERE status = 'paid' AND id > 0
GROUP BY day, country
"""


@pytest.fixture
def imported(tmp_path, db):
    return Imported(tmp_path / "imported", db)


def make(db, script, **values):
    values |= {"db": db.name, "user": db.server.username, "password": db.server.password}
    for sql in script.split(";\n"):
        getattr(db, "everywhere", db.run)(sql.format(**values))


def files_of(project):
    files = (path for path in project.root.rglob("*") if path.is_file())
    return {str(path.relative_to(project.root)): path.read_text() for path in files}


def outcomes(lines):
    return {name: line["outcome"] for name, line in lines.items()}


def test_a_shop_becomes_a_project_that_reads_well(imported, elsewhere, topic):  # noqa: F811
    db = imported.db
    db.create()
    elsewhere.run("CREATE TABLE limits (kind String, top UInt32) ENGINE = MergeTree ORDER BY kind")
    make(db, SHOP, broker=topic.broker.address, topic=topic.name, other=elsewhere.name)
    db.run("SYSTEM WAIT VIEW ranking")
    before = db.tables()

    said = imported.run("import", *imported.connection(), "--database", db.name).stdout
    assert db.tables() == before
    assert said.endswith("  stb check\n  stb adopt\n")
    assert all(f"  {name} " in said for name in before if not name.startswith(".inner"))
    assert "orders is a source, and no model: the view 'orders_consumer' fills it" in said
    assert "it consumes the Kafka table 'orders_queue'" in said
    files = files_of(imported)
    assert sorted(files) == [
        ".gitignore",
        "pipelines/pl__countries/country_names.sql",
        *(
            f"pipelines/pl__orders/{x}.sql"
            for x in ("best", "big_orders", "daily_sales", "ranking")
        ),
        *(f"sources/{name}.yml" for name in ("countries", "limits", "orders")),
        "streambuild_project.toml",
    ]
    assert files["pipelines/pl__orders/daily_sales.sql"] == DAILY_SALES
    assert 'refresh "90 MINUTE"' in files["pipelines/pl__orders/ranking.sql"]
    assert "mode: offsets" in files["sources/orders.yml"]
    assert f"database: {elsewhere.name}" in files["sources/limits.yml"]
    assert 'history_loss = "refuse"' in files["streambuild_project.toml"]
    assert not any(db.server.password in text for text in [said, *files.values()])
    assert imported.json("check")["skipped"] == []

    imported.json("adopt", "--auto-approve")
    imported.expect_nothing_to_build()
    assert db.tables()["orders_consumer"] == before["orders_consumer"]
    db.run("CREATE VIEW worst AS SELECT id FROM mv_big_orders ORDER BY cents LIMIT 1")
    assert imported.json("import")["files"] == ["pipelines/pl__orders/worst.sql"]
    assert files_of(imported).items() >= files.items()
    assert "nothing to add" in imported.run("import").stdout


ODD = """
CREATE TABLE log (id UInt64, sign UInt8 DEFAULT 1, CONSTRAINT small CHECK id < 1e9)
  ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW log_mv TO log DEFINER = CURRENT_USER SQL SECURITY DEFINER
  AS SELECT id, 1 AS sign FROM rides UNION ALL SELECT 0, 0;
CREATE TABLE memo (id UInt64) ENGINE = Memory;
CREATE MATERIALIZED VIEW memo_mv TO memo AS SELECT id FROM rides;
CREATE VIEW over_memo AS SELECT id FROM memo;
CREATE TABLE buffered AS log;
CREATE TABLE inlet AS log ENGINE = Buffer(currentDatabase(), buffered, 1, 1, 1, 1, 1, 1, 1);
CREATE MATERIALIZED VIEW buffered_mv TO buffered AS SELECT id FROM rides;
CREATE TABLE firsts (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW firsts_mv TO firsts AS SELECT id FROM rides WHERE id NOT IN firsts;
CREATE MATERIALIZED VIEW head ENGINE = MergeTree ORDER BY id AS SELECT id FROM rides;
CREATE MATERIALIZED VIEW idle ENGINE = MergeTree ORDER BY id AS SELECT id FROM head;
CREATE TABLE hashed (raw String EPHEMERAL, h UInt64 DEFAULT cityHash64(raw))
  ENGINE = MergeTree ORDER BY h;
CREATE MATERIALIZED VIEW hashed_mv TO hashed AS SELECT id AS h FROM rides;
CREATE TABLE {other}.copy (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW exporter TO {other}.copy AS SELECT id FROM rides;
CREATE TABLE `a.b` (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE VIEW over_dot AS SELECT id FROM `a.b`;
CREATE VIEW by_key AS SELECT id FROM rides WHERE k = {{key:UInt8}};
CREATE MATERIALIZED VIEW after REFRESH AFTER 1 DAY ENGINE = MergeTree ORDER BY id EMPTY
  AS SELECT id FROM rides;
CREATE DICTIONARY cached (id UInt64, v Int64) PRIMARY KEY id LAYOUT(DIRECT())
  SOURCE(CLICKHOUSE(TABLE rides USER '{user}' PASSWORD '{password}'));
CREATE DICTIONARY filled (id UInt64, v Int64 DEFAULT 7) PRIMARY KEY id LIFETIME(9) LAYOUT(FLAT())
  SOURCE(CLICKHOUSE(TABLE rides USER '{user}' PASSWORD '{password}'));
CREATE MATERIALIZED VIEW looked_up ENGINE = MergeTree ORDER BY id
  AS SELECT id, dictGet('filled', 'v', id) AS v FROM rides;
CREATE TABLE gone (id UInt64) ENGINE = Memory;
CREATE VIEW orphan AS SELECT id FROM gone;
DROP TABLE gone
"""


def test_whatever_is_left_has_a_reason_and_what_reads_it_is_still_imported(imported, elsewhere):  # noqa: F811
    db = imported.db
    db.create()
    make(db, f"{RIDES_TABLE.format(engine='MergeTree')};\n{ODD}", other=elsewhere.name)
    lines = imported.take()
    assert set(lines) == {name for name in db.tables() if not name.startswith(".inner")}
    reasons = {
        "memo": ("source", "cannot have the engine Memory"),
        "buffered": ("source", "the Buffer table 'inlet' also fills it"),
        "firsts_mv": ("left", "reads itself"),
        "idle": ("source", "never gets a row"),
        "head": ("source", "'idle' is no model, and needs it to keep its name"),
        "hashed": ("source", "EPHEMERAL"),
        "exporter": ("left", "in another database"),
        "over_dot": ("left", "its name has a dot"),
        "by_key": ("left", "takes parameters"),
        "after": ("source", "refreshes AFTER 1 DAY"),
        "cached": ("left", "the layout 'DIRECT'"),
        "filled": ("left", "has DEFAULT"),
        "orphan": ("left", "cannot run its query"),
    }
    for name, (outcome, reason) in reasons.items():
        assert lines[name]["outcome"] == outcome and reason in lines[name]["reason"], lines[name]
    assert all(line["reason"] for line in lines.values() if line["outcome"] == "left")
    models = {name for name, outcome in outcomes(lines).items() if outcome == "model"}
    assert models == {"log", "over_memo", "looked_up"}
    notes = json.dumps([lines[name]["notes"] for name in ("log", "log_mv", "looked_up")])
    for word in ("constraint 'small'", "DEFAULT", "SQL SECURITY", "UNION", f"{db.name}.filled"):
        assert word in notes
    assert "no system.query_log" in imported.report["notes"][0]
    imported.run("check")
    imported.json("adopt", "--auto-approve")
    imported.expect_nothing_to_build()


LOGGED = """
CREATE TABLE mixed (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mixed_mv TO mixed AS SELECT id FROM rides;
CREATE TABLE filled_in AS mixed;
CREATE MATERIALIZED VIEW filled_in_mv TO filled_in AS SELECT id FROM mixed;
CREATE TABLE plain AS mixed;
CREATE MATERIALIZED VIEW plain_mv TO plain AS SELECT id FROM rides;
INSERT INTO rides (id) VALUES (1);
SELECT count() FROM plain_mv;
insert into table `{db}`.mixed VALUES (2);
INSERT INTO filled_in SELECT id FROM mixed;
SYSTEM FLUSH LOGS
"""


def test_the_query_log_shows_other_writers_on_a_projects_own_engine(tmp_path):
    project = Project(tmp_path / "own")
    log = "<clickhouse><query_log><table>query_log</table></query_log></clickhouse>"
    project.write(".streambuild/engine/server.d/log.xml", log)
    admit(project, {"reader": users()["reader"]})
    server = Server(project.root)
    try:
        project.write(
            "streambuild_project.toml",
            """name = "own"
            default_target = "dev"
            defaults = { pipeline_mode = "virtual", model_ttl = "now() + INTERVAL 1 DAY" }
            targets.dev = { database = "analytics", connection = { embedded = true } }""",
        )
        db = Database(server, "analytics")
        db.create()
        make(db, f"{RIDES_TABLE.format(engine='MergeTree')};\n{LOGGED}")
        address = ("--host", "127.0.0.1", "--port", server.port, "--database", db.name)
        unseeing = project.json("import", "../reader", *address, *as_user("reader"))
        assert lines_of(unseeing)["mixed"]["outcome"] == "model"
        assert "system.query_log" in unseeing["notes"][0]
        beside = lines_of(project.json("import", "../beside"))
        lines = lines_of(project.json("import"))
        assert outcomes(lines) == outcomes(beside)
        assert "the user 'stb' also inserts into it" in lines["mixed"]["reason"]
        assert [lines[name]["outcome"] for name in ("filled_in", "plain")] == ["model", "model"]
        assert "INSERT ... SELECT" in lines["filled_in"]["notes"][0]
        assert lines["plain"]["notes"] == lines["filled_in_mv"]["notes"] == []
        assert "must select from 'plain'" in lines["plain_mv"]["notes"][0]
        project.json("adopt", "--auto-approve")
        assert "No changes." in project.run("plan", "--changed").stdout
    finally:
        server.stop()


def write_every_kind(site, topic):
    secret = QUICK | {"kafka_sasl_password": "hush-hush"}
    site.kafka_project(topic, settings=secret, retention={"duration": "9d"})
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    site.adopted_source("own", "rides", "cursor")
    site.write("seeds/zones.csv", 'code,name\n1,"North, upper"\n2,\n')
    site.write("seeds/zones.yml", "schema: {code: UInt8}\norder_by: [code]\n")
    zones = 'SELECT code::UInt64 AS code, name::String AS name FROM __ref("zones")'
    site.model("names", zones, "kind dictionary, primary_key [code], lifetime 77")
    named = """SELECT id::UInt64 AS id, -- as it came
      dictGet(__ref("names"), 'name', k)::String AS name FROM __ref("events")"""
    header = """order_by [id], on_row_error quarantine, description "With names",
      indexes (by_name "name TYPE set(9)"), columns (odd (type UInt8, materialized "id % 2"))"""
    site.model("named", named, header)
    more = "SELECT _replay_cursor::UInt64 AS id, ''::String AS name FROM __source(\"own\")"
    site.model("more", more, "into named", "own")
    latest = 'SELECT max(r.id)::UInt64 AS id FROM __ref("named") JOIN __source("own") r USING id'
    site.model("latest", latest, "kind view, relation_name newest")
    ranked = 'SELECT k::UInt8 AS k FROM __ref("totals")'
    site.model("ranked", ranked, 'refresh "2 DAY", order_by [k]')


@pytest.mark.sweep
@pytest.mark.parametrize("mode", ["site", "virtual"])
def test_what_stb_has_built_comes_back_with_nothing_to_build(request, mode, imported, topic):
    site = request.getfixturevalue(mode)
    write_every_kind(site, topic)
    site.release() if mode == "virtual" else site.build()
    lines = imported.take()
    assert "left" not in outcomes(lines).values(), lines
    assert (imported.report["project"], imported.report["to_adopt"]) == ("test", 0)
    files = files_of(imported)
    assert "-- as it came" in files["pipelines/pl__main/named.sql"]
    assert "hush-hush" not in json.dumps([files, imported.report])
    assert "FEED_KAFKA_SASL_PASSWORD" in imported.report["variables"]
    secret = {"FEED_KAFKA_SASL_PASSWORD": "hush-hush"}
    if mode == "virtual":
        assert imported.json("plan", env=secret)["rebuild_subtrees"] == []
    else:
        imported.run("check", env=secret)
        assert "Warnings" not in imported.expect_nothing_to_build(env=secret)


PROTO = """syntax = "proto3";
enum Kind {{ A = 0; B = 1; }}
{before} message Reading {{ optional uint32 battery = 2; Kind kind = 4; bytes blob = 7; }}
{after}"""
PLACES = {
    "Reading": ("", ""),
    "Box.Reading": ("message Early {} message Box {", "}"),
}


@pytest.mark.slow
@pytest.mark.oldest_lacks("kafka_schema_registry_skip_bytes")
def test_sources_of_other_formats_come_back_too(site, imported, topic, registry):
    schema = {"raw": "BLOB", "rider.id": "Nullable(Int64)"}
    avro = {"format": "AvroConfluent", "schema_registry": registry.access, "schema": schema}
    sources = {"avro": avro}
    for n, (message, (before, after)) in enumerate(PLACES.items()):
        site.write(f"protos/{n}.proto", PROTO.format(before=before, after=after))
        sources[f"proto{n}"] = {
            "format": "ProtobufSingle",
            "schema_file": f"protos/{n}.proto",
            "message": message,
            "confluent_framing": True,
            "schema": {"battery": "Nullable(UInt32)", "kind": "String", "blob": "BLOB"},
        }
    for name, keys in sources.items():
        site.kafka_source(name, topic, **keys)
        site.model(f"{name}_rows", f'SELECT {PARSED} FROM __source("{name}")', pipeline=name)
    site.build()
    imported.take()
    assert REGISTRY_PASSWORD not in json.dumps(files_of(imported), ensure_ascii=False)
    imported.expect_nothing_to_build(env={"AVRO_REGISTRY_PASSWORD": REGISTRY_PASSWORD})


@pytest.mark.slow
def test_a_pull_from_postgres_comes_back_without_its_password(site, imported, postgres):  # noqa: F811
    pull_drivers(site, postgres, "90 MINUTE", append=False)
    site.build(**SIGNED_IN)
    assert imported.take()[f"postgres.{site.db.name}"]["outcome"] == "source"
    secret = dict.fromkeys(imported.report["variables"][:1], SIGNED_IN["env"]["PG_PASSWORD"])
    imported.expect_nothing_to_build(env=secret)


SHARDED = """
CREATE TABLE copy (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW copy_mv TO copy AS SELECT id FROM rides;
CREATE TABLE copy_everywhere AS copy ENGINE = Distributed(events, currentDatabase(), copy, id);
CREATE VIEW whole AS SELECT count() AS n FROM copy_everywhere;
CREATE VIEW partial AS SELECT count() AS n FROM copy
"""


@pytest.mark.slow
def test_on_shards_a_distributed_table_becomes_a_ref(sharded):
    db = sharded.db
    db.create()
    make(db, f"{RIDES_TABLE.format(engine='MergeTree')};\n{SHARDED}")
    for node in db.nodes:
        node.run("INSERT INTO rides (id) VALUES (1)", async_insert=0)
    lines = lines_of(sharded.json("import", "../beside"))
    assert "on one node" in lines["partial"]["reason"]
    beside = Imported(sharded.root.parent / "beside", db)
    assert '__ref("copy")' in beside.read("pipelines/pl__rides/whole.sql")
    beside.json("adopt", "--auto-approve")
    beside.expect_nothing_to_build()
    assert db.value("SELECT n FROM whole") == 2


def test_an_import_that_is_cut_short_completes_on_a_rerun(imported):
    db = imported.db
    db.create()
    make(db, f"{RIDES_TABLE.format(engine='MergeTree')};\nCREATE VIEW ids AS SELECT id FROM rides")
    proxy = Proxy(db.server)
    try:
        imported.configure(port=proxy.port)

        def kill_at_the_trial(exchange):
            if "::UInt64" in exchange.sql:
                wait_until(lambda: started, "the process is known")
                started[0].kill()

        started, proxy.rule = [], kill_at_the_trial
        arguments = ("import", *imported.connection(), "--database", db.name)
        started.append(imported.start(*arguments, "--password", db.server.password))
        started[0].communicate()
        assert (started[0].returncode, files_of(imported)) == (-signal.SIGKILL, {})
        proxy.rule = lambda _: None
        imported.take()
        whole = files_of(imported)
        for last in ("streambuild_project.toml", "sources/rides.yml"):
            (imported.root / last).unlink()
        imported.take()
        assert files_of(imported) == whole
    finally:
        proxy.stop()


def test_a_mistake_writes_nothing(imported, closed_port):
    db = imported.db

    def refusal(*arguments):
        before = sorted(imported.root.rglob("*"))
        said = imported.run("import", *arguments, code=1).stderr
        assert sorted(imported.root.rglob("*")) == before
        return said

    whole = (*imported.connection(), "--database", db.name)
    assert "needs a server" in refusal("--database", db.name)
    assert "needs the name of a database" in refusal(*imported.connection())
    assert str(closed_port) in refusal("new", *whole, "--port", closed_port)
    assert f"no database '{db.name}'" in refusal("new", *whole)
    db.create()
    assert "has no tables" in refusal("new", *whole)
    db.run(RIDES_TABLE.format(engine="MergeTree"))
    imported.write("file", "")
    assert "could not write" in refusal("file/new", *whole)
    imported.write("sources/mine.yml", "")
    assert "sources/mine.yml already exists" in refusal(*whole)
    assert not imported.json("import", *whole, code=1)["ok"]
