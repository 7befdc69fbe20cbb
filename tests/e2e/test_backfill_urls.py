"""`stb backfill` from URLs. Each leads to the rig's server, or never reaches ClickHouse."""

import gzip

import pytest
from rig.backfills import command, lines, numbered_parquet, refusal, states, timed
from rig.object_store import KEY_ID, SECRET_KEY, TOKEN, ObjectStore
from rig.turns import in_turn

pytestmark = pytest.mark.xdist_group("object_store")

SIGNATURE = "0123456789abcdef"


@pytest.fixture(scope="module")
def store():
    store = ObjectStore()
    yield store
    store.stop()


def expect_no_secrets(site, *outputs):
    tables = "invocations", "run_events", "run_statements", "backfills"
    history = [site.db.run(f"SELECT * FROM _streambuild_{table}") for table in tables]
    files = [path.read_text() for path in site.root.glob("target/**/*") if path.is_file()]
    assert "s3(" in history[2] or "url(" in history[2]
    for text in *outputs, *history, *files:
        assert not [secret for secret in (KEY_ID, SECRET_KEY, TOKEN, SIGNATURE) if secret in text]


def test_a_glob_on_s3_loads_each_file_once_and_in_order(site, dead_topic, store):
    site.kafka_project(dead_topic)
    site.build()
    first = numbered_parquet(site.db, 0, 3000, output_format_parquet_row_group_size=100)
    table = "id,k,v,at\n" + "".join(f"{n},{n % 5},{n % 100},2020-01-01\n" for n in (3000, 3001))
    store.put("rides/old/day=1/a b+%.parquet", first)
    store.put("rides/old/b{1}?.csv.gz", gzip.compress(table.encode()))
    store.put("rides/old/_SUCCESS", b"")
    store.put("rides/old/c.jsonl", lines(range(3002, 3010))[:-5])
    load = timed("s3://rides/old/**")

    unsigned = refusal(site, *load, env=store.unsigned)
    assert "the request was not signed" in unsigned
    denied = refusal(site, *load, env=store.environment(KEY_ID, SECRET_KEY))
    cut = refusal(site, *load, env=store.signed)
    assert "could not load 's3://rides/old/c.jsonl' as jsonl" in cut
    store.put("rides/old/c.jsonl", lines(range(3002, 3010)))
    done = site.run(*load, "--events", env=store.signed)
    site.expect_each_once(3010, timeout=0)
    offsets = "SELECT uniqExact(_replay_offset - id) FROM tbl__events WHERE id < 3000"
    assert site.db.value(offsets) == 1
    expect_no_secrets(site, unsigned, denied, cut, done.stdout, done.stderr)

    store.put("public/copy.parquet", first)
    again = site.json(*timed(f"{store.url}/public/*.parquet"), env=store.unsigned)
    site.write("local.parquet", first)
    assert states(again) == states(site.json(*timed("local.parquet"))) == ["already_loaded"]
    site.expect_each_once(3010, timeout=0)


@pytest.mark.slow
@in_turn(11)
def test_web_urls_load_and_a_presigned_one_stays_secret(site, dead_topic, store):
    site.kafka_project(dead_topic)
    site.build()
    store.put("signed/a.jsonl", lines(range(10)))
    for n in 1, 2:
        store.put(f"public/part {n}.jsonl", lines(range(n * 10, n * 10 + 10)))
    query = f"?X-Amz-Credential={KEY_ID}%2F20310309&X-Amz-Signature={SIGNATURE}"
    absent = refusal(site, *timed(f"{store.url}/signed/b.csv{query}"), env=store.unsigned)
    assert "/signed/b.csv?***" in absent
    expired = f"{store.url}/signed/a.jsonl?X-Amz-Signature={SIGNATURE}"
    denied = refusal(site, *timed(expired), env=store.unsigned)
    assert "403" in denied
    done = site.run(*timed(f"{store.url}/signed/a.jsonl{query}"), env=store.unsigned)
    site.run(*timed(f"{store.url}/public/part%20{{1..2}}.jsonl"), env=store.unsigned)
    site.expect_each_once(30, timeout=0)
    expect_no_secrets(site, absent, denied, done.stdout, done.stderr)


@pytest.mark.slow
@in_turn(2)
def test_credentials_go_only_to_their_own_endpoint(site, proxy, dead_topic, store):
    site.kafka_project(dead_topic)
    site.build()
    proxy.deny("'One'")
    other = f"http://127.0.0.1:{proxy.port}"
    for origin, expected in (
        (other, "NOSIGN"),
        (store.url, f"'{KEY_ID}', '{SECRET_KEY}', '{TOKEN}'"),
    ):
        site.run(*command(f"{origin}/rides/*.csv"), env=store.signed, code=1)
        listing = [each.sql for each in proxy.seen if "'One'" in each.sql][-1]
        assert f"s3('{origin}/rides/*.csv', {expected}, 'One')" in listing
    half = site.run(*command("s3://rides/a.csv"), env=store.environment(KEY_ID), code=1)
    assert "only one of AWS_ACCESS_KEY_ID" in half.stderr
