/* A part is named <partition>_<first block>_<last block>_<level>, and then _<mutation> if one has
 * rewritten it. Blocks are numbered as they are inserted, so a number that no part covers was
 * dropped. A replicated table numbers them for each partition, and so keeps no trace of one that
 * was dropped whole. */
#include "plan/history/gaps.h"

#include "base/text.h"
#include "catalog/backfills.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <string.h>

#define IS_WHOLE "min(_replay_offset) = 0 AND 2 * count() >= max(_replay_offset)"

#define MUTATED "m"
#define DROPPED "d"
#define UNEXPIRED "u"
#define BACKFILLED "b"

/* How many rows files have given a landing table. NULL if no backfill has run in the database. */
static Sql loaded_rows_query(const Catalog *catalog, const Relation *landing)
{
    if (!catalog_metadata(catalog, BACKFILLS_TABLE))
        return NULL;
    return SQL_FORMAT(catalog->arena,
                      "SELECT sum(row_count) FROM ? WHERE has(landing_uuids, (SELECT " LANDING_ID
                      " FROM system.tables WHERE ?))",
                      metadata_table(catalog, BACKFILLS_TABLE),
                      target_table_filter(catalog, LITERAL("name"), landing->name));
}

/* Rows from files do not expire in the order of their positions, nor of their times. */
static Sql backfilled_query(const Catalog *catalog, const Relation *table, bool is_landing)
{
    Arena *arena = catalog->arena;
    Sql loaded = table->ttl ? loaded_rows_query(catalog, table) : NULL;
    if (!loaded || !relation_has_role(arena, table, ROLE_PARTITION))
        return LITERAL("0");
    return is_landing
               ? SQL_FORMAT(arena, "SELECT (?) > 0", loaded)
               : SQL_FORMAT(arena,
                            "SELECT count() FROM (SELECT 1 FROM ? WHERE " IS_BACKFILLED " LIMIT 1)",
                            relation_everywhere(arena, table));
}

/* Expiry takes the oldest messages, so a table that has each partition from its start has lost
 * none. Tombstones and the markers of transactions leave holes. Rows from files are counted. */
static Sql unexpired_query(const Catalog *catalog, const Relation *table)
{
    Arena *arena = catalog->arena;
    Sql loaded = loaded_rows_query(catalog, table);
    if (loaded)
        return SQL_FORMAT(arena,
                          "SELECT min(is_whole OR " IS_BACKFILLED
                          ") AND sumIf(row_count, " IS_BACKFILLED ") = (?)\n"
                          "FROM (SELECT _replay_partition, count() AS row_count, " IS_WHOLE
                          " AS is_whole\n"
                          "  FROM ? GROUP BY kafka_topic, _replay_partition)",
                          loaded, relation_everywhere(arena, table));
    return SQL_FORMAT(arena,
                      "SELECT min(is_whole) FROM (SELECT " IS_WHOLE " AS is_whole\n"
                      "  FROM ? GROUP BY kafka_topic, _replay_partition)",
                      relation_everywhere(arena, table));
}

/* A lightweight DELETE may hide the row by which a part is listed here. It leaves the table with
 * fewer rows than the catalog counts, which expiry may do too. */
Sql gaps_query(const Catalog *catalog, const Relation *table, bool is_landing)
{
    Arena *arena = catalog->arena;
    if (!text_equal(engine_family(arena, table->engine), "MergeTree"))
        return NULL;
    bool is_replicated = engine_is_replicated(table->engine);
    return SQL_FORMAT(
        arena,
        "SELECT concat(if(max(is_mutated) OR (SELECT count() FROM ?) < ?, '" MUTATED "', ''),\n"
        "  if(max(has_gap), '" DROPPED "', ''),\n"
        "  if((?), '" UNEXPIRED "', ''), if((?), '" BACKFILLED "', '')) FROM (\n"
        "  SELECT max(length(part) > 4) AS is_mutated,\n"
        "    arraySort(groupArray((toInt64(part[2]), toInt64(part[3])))) AS blocks,\n"
        "    arrayFold((last, block) -> if(block.1 <= last + 1, greatest(last, block.2), last), "
        "blocks,\n"
        "      toInt64(?)) < max(toInt64(part[3])) AS has_gap\n"
        "  FROM (SELECT splitByChar('_', _part) AS part, ? AS shard FROM ? WHERE _part_offset = "
        "0)\n"
        "  GROUP BY shard?)",
        relation_everywhere(arena, table), NUMBER(table->ttl ? 0 : table->rows),
        is_landing && table->ttl ? unexpired_query(catalog, table) : LITERAL("0"),
        backfilled_query(catalog, table, is_landing), is_replicated ? LITERAL("-1") : LITERAL("0"),
        table->everywhere ? LITERAL("_shard_num") : LITERAL("0"), relation_everywhere(arena, table),
        LITERAL_IF(is_replicated, ", part[1]"));
}

Gaps gaps_judge(Arena *arena, const Relation *table, const char *answer)
{
    const char *family = engine_family(arena, table->engine);
    if (family_merges_rows(family))
        return (Gaps){.reason = "its engine merges rows"};
    if (!answer)
        return (Gaps){.reason = "stb cannot tell whether it has lost rows", table->ttl != NULL};
    if (strstr(answer, MUTATED))
        return (Gaps){.reason = "a mutation may have deleted some of its rows"};
    if (table->ttl && !strstr(answer, UNEXPIRED))
        return (Gaps){"it has a TTL", .is_expiry = !strstr(answer, BACKFILLED)};
    if (strstr(answer, DROPPED))
        return (Gaps){.reason = "some of its parts seem to have been dropped"};
    if (engine_is_replicated(table->engine) && table->partition_by)
        return (Gaps){"a partition of it may have been dropped", .is_expiry = true};
    return (Gaps){0};
}
