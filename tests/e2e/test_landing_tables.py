"""How landing tables are stored."""

from rig.messages import EVENTS, deliveries, record
from rig.site import PARSED
from rig.waiting import eventually_equal

DAY_MS = 86_400_000


def storage(db, table="raw__feed"):
    return db.value(f"""SELECT engine_full FROM system.tables
                       WHERE database = currentDatabase() AND name = '{table}'""")


def test_a_backlog_of_many_days_lands_in_partitions_that_expire_whole(site, topic):
    for n in range(150):
        topic.send_bytes(record(n), partition=0, timestamp=1_900_000_000_000 + n * DAY_MS)
    settings = {"index_granularity": 64, "storage_policy": "default"}
    site.kafka_project(topic, retention={"duration": "30d"}, storage={"settings": settings})
    site.edit(EVENTS, "order_by [id]", "order_by [id], partition_by k")
    first = site.run("build", "--auto-approve", "--events")
    assert "take_snapshot" in first.stdout and "cutoff_view" not in first.stdout
    site.expect_each_once(150)
    assert "PARTITION BY toYYYYMMDD(_replay_landed_at, 'UTC')" in storage(site.db)
    assert "index_granularity = 64, storage_policy = 'default', ttl_only_drop_parts = 1" in storage(
        site.db
    )
    codecs = """SELECT countIf(compression_codec = '') FROM system.columns
                WHERE database = currentDatabase() AND table = 'raw__feed'"""
    assert site.db.value(codecs) == 0
    assert (site.scope("--changed"), site.warnings("--changed")) == ({}, {})
    assert deliveries(site.build("--select", "events")) == {"exact"}
    site.expect_each_once(150)


def test_an_existing_table_keeps_its_storage_and_still_takes_a_new_retention(site, topic):
    site.kafka_project(topic)
    topic.send(8)
    site.build()
    site.expect_each_once(8)
    site.db.run("ALTER TABLE raw__feed MODIFY COLUMN kafka_value REMOVE CODEC")

    site.kafka_project(topic, retention={"duration": "30d"})
    assert site.scope("--changed") == {}
    site.build("--changed", "--allow-history-loss")
    assert "TTL" in storage(site.db) and "PARTITION" not in storage(site.db)
    assert site.warnings("--changed") == {}

    wanted = {"partition_by": "kafka_partition"}
    site.kafka_project(topic, retention={"duration": "30d"}, storage=wanted)
    assert "'partition_by'" in site.warnings("--changed")["landing_storage_differs"]
    assert site.scope("--changed") == {}

    site.kafka_source("fresh", topic, retention={"duration": "30d"}, storage=wanted)
    site.model("fresh_ids", f'SELECT {PARSED} FROM __source("fresh")', pipeline="fresh")
    site.build("--changed")
    assert "PARTITION BY kafka_partition" in storage(site.db, "raw__fresh")
    assert "ttl_only_drop_parts" not in storage(site.db, "raw__fresh")
    eventually_equal(lambda: site.db.count("raw__fresh"), 8)
