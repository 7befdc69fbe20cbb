/* Two versions of a model are fed by the same inserts, one a moment after the other. The cutoff is
 * the highest position on either side, since a changed filter may keep the newest rows out of one;
 * a drain then lets the inserts that were half-way through reach both. */
#include "base/text.h"
#include "clickhouse/fanout.h"
#include "plan/steps/common.h"
#include "quality/data_diff.h"
#include "sql/quote.h"
#include "workflow/drain_sql.h"

static bool both_have(Arena *arena, const DataDiff *diff, Role role)
{
    return relation_has_role(arena, diff->relation[SIDE_FROM], role) &&
           relation_has_role(arena, diff->relation[SIDE_TO], role);
}

/* Those that never go back come first. ROLE_COUNT if there is none. */
static Role choose_role(Arena *arena, const DataDiff *diff)
{
    static const Role best_first[] = {ROLE_OFFSET, ROLE_CURSOR, ROLE_LANDED_AT, ROLE_TIMESTAMP};
    if (sums_rows(arena, diff->relation[SIDE_FROM]) || sums_rows(arena, diff->relation[SIDE_TO]))
        return ROLE_COUNT;
    for (size_t i = 0; i < COUNT(best_first); i++) {
        Role role = best_first[i];
        if (both_have(arena, diff, role) &&
            (role != ROLE_OFFSET || both_have(arena, diff, ROLE_PARTITION)))
            return role;
    }
    return ROLE_COUNT;
}

static Sql highest_query(Arena *arena, const Relation *relation, Sql partition, Sql position)
{
    return SQL_FORMAT(
        arena, "SELECT ? AS _stb_partition, max(?) AS _stb_highest FROM ? GROUP BY _stb_partition",
        partition, position, relation_everywhere(arena, relation));
}

/* Returns whether both sides are known to have everything up to it. */
static bool find_cutoff(QuerySeries *measuring, DataDiff *diff, Role role)
{
    Arena *arena = measuring->arena;
    Sql partition = role == ROLE_OFFSET ? LITERAL("toInt64(ifNull(_replay_partition, 0))")
                                        : LITERAL("toInt64(0)");
    Sql position = role == ROLE_OFFSET || role == ROLE_CURSOR
                       ? SQL_FORMAT(arena, "toInt128(ifNull(?, 0))", NAME(role_columns[role]))
                       : SQL_FORMAT(arena, "ifNull(toUnixTimestamp64Micro(toDateTime64(?, 6)), 0)",
                                    NAME(role_columns[role]));
    Rows rows = measure_rows(
        measuring,
        SQL_FORMAT(arena,
                   "SELECT groupArray(_stb_partition), groupArray(toString(highest)), "
                   "min(is_level) FROM (\n"
                   "  SELECT _stb_partition, max(_stb_highest) AS highest,\n"
                   "    count() = 2 AND min(_stb_highest) = highest AS is_level\n"
                   "  FROM (? UNION ALL ?) GROUP BY _stb_partition)",
                   highest_query(arena, diff->relation[SIDE_FROM], partition, position),
                   highest_query(arena, diff->relation[SIDE_TO], partition, position)),
        3);
    if (rows.count == 0)
        return true;
    const char **cells = rows.items[0].items;
    diff->cutoff_name = role_columns[role];
    diff->cutoff = SQL_FORMAT(
        arena,
        "has(CAST(?, 'Array(Int64)'), ?) AND ? <= CAST(CAST(?, 'Array(String)'), 'Array(Int128)')"
        "[indexOf(CAST(?, 'Array(Int64)'), ?)]",
        TEXT(cells[0]), partition, position, TEXT(cells[1]), TEXT(cells[0]), partition);
    return role != ROLE_TIMESTAMP && text_integer(cells[2]);
}

static void drain(QuerySeries *measuring, const Catalog *catalog, const Strings *consumers)
{
    static const Strings none;
    if (measuring->failure.failure || !catalog->sees_inserts)
        return;
    const char *blocker = NULL;
    Request request = {drain_sql(measuring->arena, catalog->sees_consumers ? consumers : &none,
                                 catalog->topology.unlisted),
                       .interruptible = true};
    Reply reply = fanout_drain(measuring->client, measuring->arena, &request, &blocker);
    if (reply.failure)
        measuring->failure = reply;
}

/* A Kafka cycle can last seconds, so it is waited for only where one side is ahead. */
void cutoffs_settle(QuerySeries *measuring, const Catalog *catalog, const DataDiffs *diffs)
{
    Strings consumers = {0};
    bool any = false;
    EACH(i, *diffs) {
        DataDiff *diff = diffs->items[i];
        Role role = choose_role(measuring->arena, diff);
        if (role != ROLE_COUNT && !find_cutoff(measuring, diff, role))
            consumers_above(measuring->arena, &consumers, diff->relation[SIDE_TO]);
        diff->error = measure_forgive(measuring);
        any |= diff->cutoff != NULL;
    }
    if (any)
        drain(measuring, catalog, &consumers);
}
