"""--start-time in each boundary mode. The server is in New York, where 01:30 on 2031-11-02 comes
twice: at 05:30 and at 06:30 UTC."""

import pytest

# id (also the offset and the cursor), partition, time in UTC. Row 4 is late.
ROWS = [
    (1, 0, "05:00"),
    (2, 0, "05:30"),
    (3, 0, "06:00"),
    (4, 0, "05:10"),
    (5, 0, "06:30"),
    (6, 0, "07:00"),
    (7, 1, "06:45"),
    (8, 1, "07:00"),
]
FIRST, SECOND = "2031-11-02T05:30:00Z", "2031-11-02 01:30:00-05:00"


def rows_sql():
    items = ", ".join(
        f"({n}, {p}, toDateTime64('2031-11-02 {t}:00', 3, 'UTC'))" for n, p, t in ROWS
    )
    return f"(SELECT r.1 AS n, r.2 AS p, r.3 AS t FROM (SELECT arrayJoin([{items}]) AS r))"


def rebuilt_ids(site, start, selection="pl__main"):
    site.build("--select", selection, "--start-time", start)
    ids = site.db.value("SELECT arraySort(groupArray(id)) FROM tbl__events")
    assert site.db.value("SELECT sum(n) FROM tbl__totals") == len(ids)
    return ids


@pytest.mark.parametrize(
    ("mode", "first", "second"),
    [
        ("offsets", [4, 5, 6, 7, 8], [5, 6, 7, 8]),
        ("timestamp", [2, 3, 5, 6, 7, 8], [5, 6, 7, 8]),
        ("cursor", [2, 3, 4, 5, 6, 7, 8], [5, 6, 7, 8]),
    ],
)
@pytest.mark.sweep
def test_an_adopted_table(site, mode, first, second):
    site.adopted_project(mode, rows=0)
    site.db.run(f"INSERT INTO rides SELECT n, 0, 1, p, n, n, t FROM {rows_sql()}")
    assert rebuilt_ids(site, FIRST) == first
    assert rebuilt_ids(site, SECOND) == second
    assert (
        site.json("plan", "-s", "events", "--start-time", SECOND)["start_time"]
        == "2031-11-02 06:30:00.000"
    )
    # In offsets mode each partition's last row at or before the time is the frontier.
    assert rebuilt_ids(site, "2040-01-01") == ([6, 8] if mode == "offsets" else [])


@pytest.mark.parametrize(
    ("mode", "column", "expected"),
    [
        ("offsets", "_replay_landed_at", [4, 5, 6, 7, 8]),
        ("timestamp", "_replay_timestamp", [2, 3, 5, 6, 7, 8]),
        ("landed_at", "_replay_landed_at", [2, 3, 5, 6, 7, 8]),
    ],
)
@pytest.mark.sweep
def test_a_kafka_source(site, dead_topic, mode, column, expected):
    site.kafka_project(dead_topic, mode=mode)
    assert "needs it to exist" in site.refused("--select", "events", "--start-time", FIRST)
    site.build()
    other = ({"_replay_timestamp", "_replay_landed_at"} - {column}).pop()
    site.db.run(f"""INSERT INTO raw__feed
        (kafka_value, _replay_partition, _replay_offset, {column}, {other})
        SELECT concat('{{"id":', toString(n), '}}'), p, n, t, toDateTime(0) FROM {rows_sql()}""")
    assert rebuilt_ids(site, FIRST) == expected

    # From a preserved model, and bounded before the GROUP BY.
    site.build("--select", "events")
    site.build("--select", "totals", "--start-time", FIRST)
    assert site.db.value("SELECT sum(n) FROM tbl__totals") == len(expected)


@pytest.mark.parametrize("later", [2, 9])
def test_rows_of_a_topic_that_started_again_are_not_taken_for_old_ones(site, dead_topic, later):
    site.kafka_project(dead_topic)
    site.build()
    for first, count, year in ((0, 5, 2030), (100, later, 2032)):
        site.db.run(f"""INSERT INTO raw__feed
            (kafka_value, _replay_offset, _replay_timestamp, _replay_landed_at)
            SELECT toJSONString(map('id', {first} + number)), number, '{year}-01-01', '{year}-01-01'
            FROM numbers({count})""")
    assert rebuilt_ids(site, FIRST) == [4, *range(100, 100 + later)]
