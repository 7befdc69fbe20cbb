"""Files of history for the usual three models, and loading them."""

import json

from rig.messages import record

START = 1_600_000_000  # 2020-09-13 12:26:40 UTC


def lines(numbers, seconds_apart=1):
    rows = (record(n, at=START + n * seconds_apart) + "\n" for n in numbers)
    return "".join(rows).encode()


def parquet(db, query, **settings):
    return db.server.run(f"{query} FORMAT Parquet", **settings).encode(errors="surrogateescape")


def numbered_parquet(db, first, count, **settings):
    query = f"""SELECT number AS id, number % 5 AS k, number % 100 AS v,
                toDateTime64({START} + number, 3, 'Asia/Tokyo') AS at
                FROM numbers({first}, {count})"""
    return parquet(db, query, **settings)


def command(origin, *options):
    return "backfill", "feed", "--from", origin, "--auto-approve", *options


def timed(origin, *options):
    return command(origin, "--timestamp-column", "at", *options)


def states(result):
    return [file["state"] for file in result["files"]]


def refusal(site, *arguments, **options):
    """Asserts that the command fails and changes nothing, and returns what it said."""
    before = site.db.user_tables(), site.figures(), site.db.count("raw__feed")
    result = site.run(*arguments, code=1, **options)
    assert site.db.is_tidy()
    assert (site.db.user_tables(), site.figures(), site.db.count("raw__feed")) == before
    return result.stderr


def messages(db, file_number):
    """Each with its broker time in UTC."""
    rows = db.rows(f"""SELECT kafka_value, toString(kafka_timestamp, 'UTC') FROM raw__feed
                       WHERE intDiv(_replay_offset, 10000000000) = {file_number}
                       ORDER BY _replay_offset""")
    return [(json.loads(value), time) for value, time in rows]
