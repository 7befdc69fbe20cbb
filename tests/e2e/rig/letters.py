"""The usual three models, with an `events` that quarantines, and messages that it sets aside."""

import json

from rig.messages import EVENTS, SOUND, record
from rig.site import LINEAGE, PARSED

LETTERS = "_streambuild_dead_letters"
RETRY = ("dead-letters", "retry", "--auto-approve")
PURGE = ("dead-letters", "purge", "--auto-approve")
QUARANTINES = "order_by [id], on_row_error quarantine"
TEXT = "JSONExtractString(kafka_value, 'v')"


def reading(units):
    """An expression for `v` that understands these units, each a letter."""
    return f"replaceRegexpOne({TEXT}, '[{units}]$', '')" if units else TEXT


def with_unit(n, unit="s"):
    return record(n, v=f"{n % 100}{unit}")


def write_events(site, units="", header=QUARANTINES, more=""):
    columns = PARSED.replace(SOUND, reading(units))
    site.model("events", f'SELECT {columns}, {LINEAGE}{more} FROM __source("feed")', header)


def quarantining_project(site, topic, header=QUARANTINES, **source_keys):
    """`sibling` takes every message, whatever its unit."""
    site.kafka_project(topic, **source_keys)
    write_events(site, header=header)
    columns = PARSED.replace(SOUND, f"toInt64OrZero({reading('a-z')})")
    site.model("sibling", f'SELECT {columns} FROM __source("feed")', pipeline="other")


def correct(site, units, old=""):
    site.edit(EVENTS, reading(old), reading(units))
    site.build("--changed", "--no-replay")


def land(db, messages, topic="north", partition=0):
    """Delivers messages without a broker. They are from offset to a record, or a list of them."""
    rows = [
        {"kafka_topic": topic, "kafka_value": value}
        | dict.fromkeys(("kafka_partition", "_replay_partition"), partition)
        | dict.fromkeys(("kafka_offset", "_replay_offset"), offset)
        | dict.fromkeys(("kafka_timestamp", "_replay_timestamp"), "2026-01-02 03:04:05")
        for offset, records in messages.items()
        for value in ([records] if isinstance(records, str) else records)
    ]
    now = db.value("SELECT toString(now64(3))")
    landed = dict.fromkeys(("kafka_landed_at", "_replay_landed_at"), now)
    lines = "\n".join(json.dumps(row | landed) for row in rows)
    db.run(f"INSERT INTO raw__feed FORMAT JSONEachRow {lines}", async_insert=0)


def lettered(db, model="events", table=LETTERS):
    """The ids in the model's letters."""
    sql = f"SELECT JSONExtractUInt(payload, 'id') FROM {table} WHERE model_name = '{model}'"
    return sorted(row[0] for row in db.rows(sql))


def retry(site, *arguments):
    """For each model, the figures of its result that are not 0."""

    def figures(model):
        counts = {key: model[key] for key in ("landed", "failing", "needless")}
        counts |= {key: model[key]["letters"] for key in ("gone", "unclear", "arriving")}
        return {key: count for key, count in counts.items() if count}

    return {model["name"]: figures(model) for model in site.json(*RETRY, *arguments)["models"]}


def is_routine(exchange):
    """For disturb_step: work objects come and go as a backfill's do."""
    return (exchange.step or "").startswith(("prepare_", "try_", "drop_work_"))
