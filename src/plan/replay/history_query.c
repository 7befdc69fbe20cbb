#include "plan/replay/history_query.h"

#include "base/text.h"
#include "plan/replay/deliveries.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "resource/source_kind.h"
#include "sql/quote.h"
#include "sql/table_engine.h"
#include "workflow/chunks.h"
#include "workflow/recorders.h"

Anchor anchor_of_table(Arena *arena, const Relation *table)
{
    Anchor anchor = {relation_key(table), engine_family(arena, table->engine),
                     .settings_sql = sql_parsed(table->settings_sql)};
    anchor.order_by = table->order_by;
    anchor.partition_by = table->partition_by;
    anchor.columns = table->columns;
    for (Role role = 0; role < ROLE_COUNT; role++)
        anchor.roles[role] = relation_column(table, role_columns[role]) ? role_columns[role] : NULL;
    return anchor;
}

const Column *anchor_column(const Anchor *anchor, const char *name)
{
    return columns_find(&anchor->columns, name);
}

bool anchor_locates_rows(Arena *arena, const Anchor *anchor, Role role)
{
    const Column *column = anchor_column(anchor, anchor->roles[role]);
    return column && sql_type_is(arena, column->type, role_type(role));
}

Sql anchor_column_list(Arena *arena, const Anchor *anchor)
{
    Strings names = columns_names(arena, &anchor->columns);
    return sql_names(arena, &names);
}

Role boundary_role(BoundaryMode mode)
{
    static const Role roles[] = {[BOUNDARY_OFFSETS] = ROLE_OFFSET,
                                 [BOUNDARY_TIMESTAMP] = ROLE_TIMESTAMP,
                                 [BOUNDARY_LANDED_AT] = ROLE_LANDED_AT,
                                 [BOUNDARY_CURSOR] = ROLE_CURSOR,
                                 [BOUNDARY_NONE] = ROLE_TIMESTAMP};
    return roles[mode];
}

Role anchor_clock_role(const Anchor *anchor, const Source *source)
{
    bool prefers_landing = source->mode == BOUNDARY_OFFSETS && source_is_managed(source) &&
                           (anchor->roles[ROLE_LANDED_AT] || !anchor->roles[ROLE_TIMESTAMP]);
    return prefers_landing || source->mode == BOUNDARY_LANDED_AT ? ROLE_LANDED_AT : ROLE_TIMESTAMP;
}

Role history_clock_role(const Handover *handover)
{
    return anchor_clock_role(&handover->anchor, handover->source_plan->source);
}

Strings history_consumers(const Plan *plan, const Handover *handover)
{
    Strings consumers = {0};
    consumers_above(plan->arena, &consumers,
                    catalog_relation(plan->catalog, handover->source_plan->source->relation));
    return consumers;
}

const char *history_stuck_without_offsets(Arena *arena, const Handover *handover)
{
    return text_format(arena,
                       "source '%s' is stuck, and '%s' has no offsets by which to leave out "
                       "what Kafka will deliver again",
                       handover->source_plan->source->name, handover->anchor.name);
}

bool history_sets_aside(const Handover *handover)
{
    const Anchor *anchor = &handover->anchor;
    return source_is_managed(handover->source_plan->source) && !anchor->is_rebuilt &&
           anchor->roles[ROLE_PARTITION] && anchor->roles[ROLE_OFFSET];
}

bool history_spans_shards(const Plan *plan, const Handover *handover)
{
    return history_sets_aside(handover) && handover->anchor.is_landing &&
           topology_shard_count(&plan->catalog->topology) > 1;
}

/* Bytes, not text: the text of a time depends on the writer's session_timezone. */
Sql history_row_key(Arena *arena, const Anchor *anchor)
{
    SqlBuf key = {.arena = arena};
    SQL(&key, "sipHash128(formatRow('RowBinary'");
    EACH(i, anchor->columns) {
        const Column *column = &anchor->columns.items[i];
        TypeFacts type = sql_type_facts(arena, column->type);
        /* The bytes of an aggregate state differ from one reading to the next. */
        if (column->kind == COLUMN_ALIAS || type.holds_states)
            continue;
        if (type.holds_json)
            SQL(&key, ", toJSONString(?)", NAME(column->name));
        else
            SQL(&key, ", ?", NAME(column->name));
    }
    SQL(&key, "))");
    return sql_built(&key);
}

Sql history_row_place(Arena *arena, const Anchor *anchor)
{
    static const Role best_first[] = {ROLE_CURSOR, ROLE_TIMESTAMP, ROLE_OFFSET};
    for (size_t i = 0; i < COUNT(best_first); i++) {
        const Column *column = anchor_column(anchor, anchor->roles[best_first[i]]);
        bool is_number = column && (sql_type_is(arena, column->type, TYPE_INTEGER) ||
                                    sql_type_is(arena, column->type, TYPE_DATE) ||
                                    sql_type_is(arena, column->type, TYPE_DATETIME));
        if (is_number && column->kind != COLUMN_ALIAS)
            return SQL_FORMAT(arena, "ifNull(toFloat64(?), 0)", NAME(column->name));
    }
    return LITERAL("toFloat64(0)");
}

Sql history_in_range(const Plan *plan, const Handover *handover, const char *purpose)
{
    Sql table = work_table(plan, handover, purpose);
    return SQL_FORMAT(plan->arena,
                      "? BETWEEN (SELECT min(place) FROM ?) AND (SELECT max(place) FROM ?)",
                      history_row_place(plan->arena, &handover->anchor), table, table);
}

static Sql partition_key(Arena *arena, const Anchor *anchor)
{
    return SQL_FORMAT(arena, "toInt64(ifNull(?, 0))", NAME(anchor->roles[ROLE_PARTITION]));
}

Sql history_offset_map(Arena *arena, const Anchor *anchor, Sql aggregate, Sql rows)
{
    return SQL_FORMAT(
        arena,
        "SELECT mapFromArrays(groupArray(_stb_partition), groupArray(_stb_offset)) FROM "
        "(SELECT ? AS _stb_partition, assumeNotNull(?) AS _stb_offset FROM ? GROUP BY "
        "_stb_partition)",
        partition_key(arena, anchor), aggregate, rows);
}

Sql history_offsets(Arena *arena, const Anchor *anchor, Sql extreme, Sql rows)
{
    return history_offset_map(
        arena, anchor, SQL_FORMAT(arena, "?(?)", extreme, NAME(anchor->roles[ROLE_OFFSET])), rows);
}

Sql history_offset_test(Arena *arena, const Anchor *anchor, Sql comparison, Sql query,
                        bool otherwise)
{
    Sql partition = partition_key(arena, anchor);
    return SQL_FORMAT(arena, "if(mapContains((?), ?), ? ? (?)[?], ?)", query, partition,
                      NAME(anchor->roles[ROLE_OFFSET]), comparison, query, partition,
                      otherwise ? LITERAL("1") : LITERAL("0"));
}

/* A row without a position counts as below, and so does every row if the anchor has none. */
Sql history_frontier_test(const Plan *plan, const Handover *handover, const Anchor *table,
                          bool is_below)
{
    Arena *arena = plan->arena;
    Sql frontier = SQL_FORMAT(arena, "SELECT * FROM ?", work_table(plan, handover, "frontier"));
    Role role = boundary_role(handover->source_plan->source->mode);
    Sql test = role == ROLE_OFFSET
                   ? history_offset_test(arena, table, LITERAL(">="), frontier, false)
                   : SQL_FORMAT(arena, "? >= (?)", NAME(table->roles[role]), frontier);
    return is_below ? SQL_FORMAT(arena, "NOT ifNull(?, 0)", test) : test;
}

/* From each partition's last offset before the start. Where later rows come back to that offset, or
 * never pass it, they are of another topic, and the time decides too. */
static Sql offsets_since(Arena *arena, const Anchor *anchor, Sql rows, SqlArg clock, Sql start)
{
    Sql last = history_offsets(arena, anchor, LITERAL("max"),
                               SQL_FORMAT(arena, "? WHERE ? <= ?", rows, clock, start));
    Sql partition = partition_key(arena, anchor);
    return SQL_FORMAT(arena,
                      "(? OR (? > ? AND ? IN (SELECT ? AS _stb_restarted FROM ? WHERE ? > ?\n"
                      "  GROUP BY _stb_restarted HAVING min(?) OR max(?))))",
                      history_offset_test(arena, anchor, LITERAL(">="), last, true), clock, start,
                      partition, partition, rows, clock, start,
                      history_offset_test(arena, anchor, LITERAL("<"), last, false),
                      history_offset_test(arena, anchor, LITERAL("="), last, false));
}

Sql history_lower_bound(const Plan *plan, const Handover *handover)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor;
    Sql start = handover->start;
    if (!start)
        return NULL;
    if (handover->copied)
        return history_frontier_test(plan, handover, anchor, false);
    Sql snapshot = work_table(plan, handover, "snapshot");
    const char *clock = anchor->roles[history_clock_role(handover)];
    BoundaryMode mode = handover->source_plan->source->mode;
    if (mode == BOUNDARY_OFFSETS)
        return offsets_since(arena, anchor, snapshot, NAME(clock), start);
    if (mode == BOUNDARY_CURSOR)
        return SQL_FORMAT(arena, "? >= (SELECT minOrNull(?) FROM ? WHERE ? >= ?)",
                          NAME(anchor->roles[ROLE_CURSOR]), NAME(anchor->roles[ROLE_CURSOR]),
                          snapshot, NAME(clock), start);
    return SQL_FORMAT(arena, "? >= ?", NAME(clock), start);
}

Sql history_landed_before(Arena *arena, Sql time)
{
    return SQL_FORMAT(arena, "toDateTime64(_replay_landed_at, 3) + INTERVAL 1 SECOND <= ?", time);
}

/* At the positions set aside, only each kept message's first delivery counts. */
static void put_each_message_once(SqlBuf *out, const Plan *plan, const Handover *handover,
                                  Sql snapshot)
{
    Sql columns = anchor_column_list(out->arena, &handover->anchor);
    Sql aside = work_table(plan, handover, "aside");
    if (history_spans_shards(plan, handover))
        snapshot = SQL_FORMAT(out->arena,
                              "(SELECT * FROM ?\n    WHERE (" POSITION ") NOT IN (SELECT " POSITION
                              " FROM ?)\n"
                              "      OR " MESSAGE_HASH " NOT IN (SELECT message FROM ?))",
                              snapshot, work_table(plan, handover, "elsewhere"),
                              work_table(plan, handover, "elsewhere"));
    SQL(out,
        "  SELECT ? FROM ?\n  WHERE (" POSITION ") NOT IN (SELECT " POSITION " FROM ?)\n"
        "  UNION ALL\n"
        "  SELECT ? FROM ?\n  WHERE (" POSITION ") IN (SELECT " POSITION " FROM ?)\n"
        "    AND (NOT " IS_DELIVERED " OR (" MESSAGE_HASH ", _replay_landed_at) IN\n"
        "      (SELECT message, min(landed_at) FROM ? GROUP BY message HAVING min(is_kept)))\n",
        columns, snapshot, aside, columns, snapshot, aside, aside);
}

/* A model's rows have no topic. Where they say when they landed, that tells them from those of an
 * earlier topic at the same positions. */
static void put_committed_rows(SqlBuf *out, const Plan *plan, const Handover *handover,
                               Sql snapshot)
{
    const Anchor *anchor = &handover->anchor;
    Sql aside = work_table(plan, handover, "aside");
    SQL(out,
        "  SELECT ? FROM ?\n"
        "  WHERE ifNull((toInt64(_replay_partition), toInt64(_replay_offset)) NOT IN\n"
        "    (SELECT " POSITION " FROM ? WHERE NOT is_kept), 1)\n",
        anchor_column_list(out->arena, anchor), snapshot, aside);
    Sql first = SQL_FORMAT(out->arena, "(SELECT min(landed_at) FROM ?)", aside);
    if (anchor_locates_rows(out->arena, anchor, ROLE_LANDED_AT))
        SQL(out, "    OR ?\n", history_landed_before(out->arena, first));
}

/* The snapshot without the rows that a witness saw; of those, which may have older twins, as many
 * copies as did not reach `root` live. See witness.c for the work tables. */
static void put_unwitnessed(SqlBuf *out, const Plan *plan, const Handover *handover,
                            const Model *root, Sql snapshot)
{
    Sql columns = anchor_column_list(out->arena, &handover->anchor);
    Sql in_range = history_in_range(plan, handover, "shared");
    SQL(out, "  SELECT ? FROM ?\n  WHERE NOT (?)\n  UNION ALL\n", columns, snapshot, in_range);
    SQL(out,
        "  SELECT ? FROM ?\n  WHERE ?\n    AND ? NOT IN (SELECT row_key FROM ?)\n  UNION ALL\n",
        columns, snapshot, in_range, history_row_key(out->arena, &handover->anchor),
        work_table(plan, handover, "shared"));
    SQL(out,
        "  SELECT ? FROM (SELECT *, row_number() OVER (PARTITION BY _stb_key) AS _stb_copy FROM ?) "
        "AS copies\n"
        "  ALL LEFT JOIN (\n"
        "    SELECT row_key AS _stb_key, count() AS _stb_live FROM ?\n"
        "    WHERE if(query_id = '', witness = '2', witness = '1'\n"
        "      AND query_id IN (SELECT query_id FROM ? WHERE witness = ?))\n"
        "    GROUP BY row_key) AS live USING (_stb_key)\n"
        "  WHERE _stb_copy > ifNull(_stb_live, 0)?\n",
        columns, work_table(plan, handover, "copies"), work_table(plan, handover, "counted"),
        work_table(plan, handover, WITNESS_PURPOSE), TEXT(root->view),
        LITERAL_IF(handover->parts, " AND " IS_FIRST_CHUNK));
}

Sql anchor_chunk(Arena *arena, const Anchor *anchor, Sql table)
{
    return SQL_FORMAT(arena, "(SELECT ? FROM ?\n    WHERE " IN_CHUNK ")",
                      anchor_column_list(arena, anchor), table);
}

Sql history_unbounded(const Plan *plan, const Handover *handover, const Model *root, bool is_chunk)
{
    Sql snapshot = work_table(plan, handover, "snapshot");
    if (is_chunk)
        snapshot = anchor_chunk(plan->arena, &handover->anchor, snapshot);
    SqlBuf rows = {.arena = plan->arena};
    if (handover->method == HANDOVER_WITNESS && !plan->fills_first)
        put_unwitnessed(&rows, plan, handover, root, snapshot);
    else if (history_sets_aside(handover) && handover->anchor.is_landing)
        put_each_message_once(&rows, plan, handover, snapshot);
    else if (history_sets_aside(handover))
        put_committed_rows(&rows, plan, handover, snapshot);
    else if (is_chunk)
        return snapshot;
    else
        SQL(&rows, "  SELECT ? FROM ?\n", anchor_column_list(plan->arena, &handover->anchor),
            snapshot);
    return SQL_FORMAT(plan->arena, "(\n?)", sql_built(&rows));
}

Sql history_bounded(const Plan *plan, const Handover *handover, Sql rows)
{
    Sql bound = history_lower_bound(plan, handover);
    return bound ? SQL_FORMAT(plan->arena, "(SELECT * FROM ? WHERE ?)", rows, bound) : rows;
}

Sql history_query(const Plan *plan, const Handover *handover, const Model *root)
{
    return history_bounded(plan, handover,
                           history_unbounded(plan, handover, root, handover->parts != NULL));
}

static Sql extreme_as_text(Arena *arena, Sql function, const Column *column)
{
    if (!column)
        return LITERAL("''");
    Sql value = SQL_FORMAT(arena, "?(?)", function, NAME(column->name));
    if (sql_type_is(arena, column->type, TYPE_DATETIME))
        value = SQL_FORMAT(arena, "toDateTime64(?, 3, 'UTC')", value);
    return SQL_FORMAT(arena, "ifNull(toString(?), '')", value);
}

Sql history_capture_query(const Plan *plan, const Handover *handover)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor;
    BoundaryMode mode = handover->source_plan->source->mode;
    const char *partition = mode == BOUNDARY_OFFSETS ? anchor->roles[ROLE_PARTITION] : NULL;
    const Column *position = anchor_column(anchor, anchor->roles[boundary_role(mode)]);
    Sql bound = history_lower_bound(plan, handover);

    SqlBuf sql = {.arena = arena};
    SQL(&sql,
        "SELECT count() > 0, now64(3, 'UTC'), toJSONString(groupArray(_stb_range)) FROM (\n"
        "  SELECT [?, ?, ?] AS _stb_range\n  FROM ?",
        partition ? SQL_FORMAT(arena, "ifNull(toString(?), '')", NAME(partition)) : LITERAL("''"),
        extreme_as_text(arena, LITERAL("min"), position),
        extreme_as_text(arena, LITERAL("max"), position), work_table(plan, handover, "snapshot"));
    if (bound)
        SQL(&sql, "\n  WHERE ?", bound);
    if (partition)
        SQL(&sql, "\n  GROUP BY ? ORDER BY ?\n)", NAME(partition), NAME(partition));
    else
        SQL(&sql, "\n  HAVING count() > 0\n)");
    return sql_built(&sql);
}
