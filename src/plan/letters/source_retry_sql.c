#include "plan/letters/source_retry_sql.h"

#include "base/text.h"
#include "plan/replay/deliveries.h"
#include "resource/message_sql.h"

#define BATCH_SPAN "8192"

/* Of a letter; see resource/inbox.c. */
#define TOPIC "JSONExtractString(payload, 'kafka_topic')"
#define EXACT(key)                                                                                 \
    "if(JSONType(payload, '" key "_hex') = 'String', "                                             \
    "unhex(JSONExtractString(payload, '" key "_hex')), JSONExtractString(payload, '" key "'))"
#define BYTES EXACT("kafka_value")
#define TIMESTAMP "toDateTime64OrNull(JSONExtractString(payload, 'kafka_timestamp'), 3, 'UTC')"

static const Decoding *decoding_of(LetterSet set)
{
    return &set.source->kafka.decoding;
}

static Sql is_of_set(LetterSet set)
{
    return SQL_FORMAT(set.catalog->arena,
                      "model_name = ? AND quarantined_at <= fromUnixTimestamp64Milli(?)",
                      TEXT(set.source->name), NUMBER(set.until_ms));
}

static Sql header(LetterSet set)
{
    return decoding_of(set)->format == FORMAT_AVRO ? LITERAL("hex(left(" BYTES ", 5))")
                                                   : LITERAL("''");
}

static Sql is_of_format(LetterSet set)
{
    const Decoding *decoding = decoding_of(set);
    switch (decoding->format) {
    case FORMAT_JSON:
        return LITERAL("JSONType(" BYTES ") = 'Object'");
    case FORMAT_AVRO:
        return SQL_FORMAT(set.catalog->arena, "? LIKE '00________'", header(set));
    case FORMAT_PROTOBUF:
        return SQL_FORMAT(set.catalog->arena, "length(" BYTES ") > ?",
                          NUMBER(decoding->prefix_size));
    default:
        return LITERAL("1");
    }
}

static Sql letters(LetterSet set, const LetterBatch *batch)
{
    Arena *arena = set.catalog->arena;
    Sql all = SQL_FORMAT(arena, "? WHERE ?", metadata_table(set.catalog, DEAD_LETTERS_TABLE),
                         is_of_set(set));
    if (batch)
        all = SQL_FORMAT(arena,
                         "?\n  AND kafka_partition = ? AND kafka_offset BETWEEN ? AND ?\n"
                         "  AND " TOPIC " = ? AND ? = ?",
                         all, NUMBER(batch->partition), NUMBER(batch->first), NUMBER(batch->last),
                         TEXT(batch->topic), header(set), TEXT(batch->header));
    return SQL_FORMAT(arena, "?\n  AND ?", all, is_of_format(set));
}

/* A message that was delivered twice may have two letters. */
Sql letters_count_sql(LetterSet set)
{
    return SQL_FORMAT(set.catalog->arena,
                      "SELECT uniqExact((" TOPIC ", kafka_partition, kafka_offset, " TIMESTAMP
                      "))\nFROM ? WHERE ?",
                      metadata_table(set.catalog, DEAD_LETTERS_TABLE), is_of_set(set));
}

Sql letters_batches_sql(LetterSet set, const LetterBatch *within)
{
    Arena *arena = set.catalog->arena;
    Sql part = within ? SQL_FORMAT(arena, "kafka_offset > ?",
                                   NUMBER(within->first + (within->last - within->first) / 2))
                      : LITERAL("intDiv(kafka_offset, " BATCH_SPAN ")");
    return SQL_FORMAT(arena,
                      "SELECT " TOPIC " AS topic, kafka_partition, ? AS header,\n"
                      "  min(kafka_offset), max(kafka_offset) AS last,"
                      " uniqExact((kafka_offset, " TIMESTAMP "))\n"
                      "FROM ?\nGROUP BY topic, kafka_partition, header, ?\n"
                      "ORDER BY max(quarantined_at) DESC, last DESC",
                      header(set), letters(set, within), part);
}

/* The batch's messages, numbered from 0. */
static Sql messages(LetterSet set, const LetterBatch *batch)
{
    return SQL_FORMAT(
        set.catalog->arena,
        "(SELECT kafka_offset AS message_offset, " TIMESTAMP " AS sent_at,\n"
        "    argMax(payload, quarantined_at) AS letter, argMax(" BYTES
        ", quarantined_at) AS bytes,\n"
        "    toUInt64(row_number() OVER (ORDER BY message_offset, sent_at) - 1) AS n\n"
        "  FROM ?\n  GROUP BY message_offset, sent_at)",
        letters(set, batch));
}

/* Avro's messages can follow each other as they are. Protobuf's each get their length before them,
 * as a varint of a fixed width. */
static Sql joined_bytes(LetterSet set, const LetterBatch *batch)
{
    Arena *arena = set.catalog->arena;
    Sql framed = LITERAL("bytes");
    if (decoding_of(set)->format == FORMAT_PROTOBUF)
        framed =
            SQL_FORMAT(arena,
                       "concat(char(bitOr(length(substring(bytes, ?) AS body) AS size, 128),\n"
                       "    bitOr(bitShiftRight(size, 7), 128), bitOr(bitShiftRight(size, 14), "
                       "128),\n    bitShiftRight(size, 21)), body)",
                       NUMBER(decoding_of(set)->prefix_size + 1));
    return SQL_FORMAT(arena,
                      "(SELECT arrayStringConcat(arrayMap(m -> m.2, arraySort(groupArray((n, ?)))))"
                      "\n  FROM ?)",
                      framed, messages(set, batch));
}

static Sql decoded(LetterSet set, Sql bytes)
{
    Arena *arena = set.catalog->arena;
    return SQL_FORMAT(
        arena, "format(?, ?,\n  ?)",
        decoding_of(set)->format == FORMAT_AVRO ? LITERAL("AvroConfluent") : LITERAL("Protobuf"),
        TEXT(sql_text(message_columns(arena, decoding_of(set), LITERAL(", ")))), bytes);
}

/* The source's own settings for the format count here too. The server would log the registry's
 * password among a query's settings. */
static Sql settings(LetterSet set, Secrets secrets)
{
    Arena *arena = set.catalog->arena;
    Settings all =
        message_settings(arena, decoding_of(set), secrets == SECRETS_MASKED ? MASK : NULL);
    EACH(i, set.source->kafka.settings) {
        Setting own = set.source->kafka.settings.items[i];
        if (text_starts_with(own.name, "format_") || text_starts_with(own.name, "input_format_"))
            PUSH(arena, all, own);
    }
    SqlBuf out = {.arena = arena};
    SQL(&out, "SETTINGS log_query_settings = 0, max_threads = 1, " MESSAGE_JSON_SETTINGS);
    EACH(i, all)
        SQL(&out, ",\n  ? = ?", NAME(all.items[i].name), TEXT(all.items[i].value));
    return sql_built(&out);
}

/* Fields that a query does not read would not be decoded. */
static Sql trial(LetterSet set, Sql bytes)
{
    Arena *arena = set.catalog->arena;
    return SQL_FORMAT(arena, "SELECT countIf(? != '') FROM ? AS " MESSAGE_ALIAS "\n?",
                      message_value(arena, decoding_of(set)), decoded(set, bytes),
                      settings(set, SECRETS_REVEALED));
}

Sql letters_trial_sql(LetterSet set, const LetterBatch *batch)
{
    return decoding_of(set)->fields.count > 0 ? trial(set, joined_bytes(set, batch)) : NULL;
}

Sql letters_header_trial_sql(LetterSet set, const LetterBatch *batch)
{
    return trial(set, SQL_FORMAT(set.catalog->arena, "unhex(?)", TEXT(batch->header)));
}

Sql letters_decoding_sql(LetterSet set, const LetterBatch *batch, Secrets secrets)
{
    Arena *arena = set.catalog->arena;
    bool has_fields = decoding_of(set)->fields.count > 0;
    Sql rows = SQL_FORMAT(arena, "? AS letters", messages(set, batch));
    if (has_fields)
        rows =
            SQL_FORMAT(arena,
                       "?\nALL INNER JOIN (SELECT ? AS _json, rowNumberInAllBlocks() AS _row\n"
                       "  FROM ? AS " MESSAGE_ALIAS ") AS decoded ON letters.n = decoded._row\n?",
                       rows, message_value(arena, decoding_of(set)),
                       decoded(set, joined_bytes(set, batch)), settings(set, secrets));
    return SQL_FORMAT(
        arena,
        "INSERT INTO ? (kafka_key, kafka_value, kafka_topic, kafka_partition, _replay_partition,\n"
        "  kafka_offset, _replay_offset, kafka_timestamp, _replay_timestamp, kafka_header_keys,\n"
        "  kafka_header_values)\n"
        "SELECT coalesce(unhex(JSONExtract(letter, 'kafka_key_hex', 'Nullable(String)')),\n"
        "    JSONExtractString(letter, 'kafka_key')), ?, ?, ?, ?,\n"
        "  message_offset, message_offset + 0, sent_at, materialize(sent_at),\n"
        "  arrayMap(h -> unhex(splitByChar(':', h)[1]), arrayFilter(h -> h != '',\n"
        "    splitByChar(',', JSONExtractString(letter, 'kafka_headers_hex'))) AS headers),\n"
        "  arrayMap(h -> unhex(splitByChar(':', h)[2]), headers)\nFROM ?",
        target_table(set.catalog, RETRY_TABLE), has_fields ? LITERAL("_json") : LITERAL("bytes"),
        TEXT(batch->topic), NUMBER(batch->partition), NUMBER(batch->partition), rows);
}

Sql letters_landing_sql(LetterSet set, const LetterBatch *batch)
{
    Arena *arena = set.catalog->arena;
    const Relation *landing = catalog_relation(set.catalog, set.source->relation);
    Sql in_range = SQL_FORMAT(
        arena, "_replay_partition = ? AND _replay_offset BETWEEN ? AND ? AND kafka_topic = ?",
        NUMBER(batch->partition), NUMBER(batch->first), NUMBER(batch->last), TEXT(batch->topic));
    return SQL_FORMAT(
        arena,
        "INSERT INTO ?\n"
        "SELECT * REPLACE (now64(3) AS kafka_landed_at, now64(3) AS _replay_landed_at)"
        "\nFROM ?\nWHERE ?\n"
        "  AND (_replay_offset, " SENT_AT ") NOT IN (\n"
        "    SELECT _replay_offset, " SENT_AT " FROM ?\n    WHERE ?)",
        target_table(set.catalog, landing->name), target_table(set.catalog, RETRY_TABLE), in_range,
        relation_everywhere(arena, landing), in_range);
}

Sql letters_removal_sql(LetterSet set, const LetterBatch *batches, size_t count)
{
    Arena *arena = set.catalog->arena;
    SqlList ranges = {0};
    for (const LetterBatch *batch = batches; batch < batches + count; batch++)
        PUSH(arena, ranges,
             SQL_FORMAT(arena, "(?, ?, ?, ?, ?)", NUMBER(batch->partition), NUMBER(batch->first),
                        NUMBER(batch->last), TEXT(batch->topic), TEXT(batch->header)));
    return SQL_FORMAT(arena,
                      "ALTER TABLE ? DELETE WHERE ?\n  AND ?\n"
                      "  AND arrayExists(b -> ifNull(kafka_partition = b.1 AND kafka_offset "
                      "BETWEEN b.2 AND b.3, 0)"
                      "\n    AND (b.4, b.5) = (" TOPIC ", ?), [?])",
                      metadata_table(set.catalog, DEAD_LETTERS_TABLE), is_of_set(set),
                      is_of_format(set), header(set), sql_join(arena, &ranges, LITERAL(", ")));
}
