/* Both sides become rows of (side, key, a hash of each shared value), and one GROUP BY over the key
 * counts everything. Values are compared as text, so a wider type alone is no difference. */
#include "quality/data_diff.h"

#include "base/text.h"
#include "sql/parser.h"
#include "sql/quote.h"

#include <string.h>

#define SAMPLES_OF_A_KIND "3"

/* The last digits of a sum of floats depend on the order in which its parts were added. */
static bool is_float_sum(Arena *arena, const Relation *relation, const Column *column)
{
    TypeFacts type = sql_type_facts(arena, column->type);
    bool may_be_sum =
        !type.function || text_equal(type.function, "sum") || text_equal(type.function, "avg");
    return type.family == TYPE_FLOAT && (type.bits == 64 || type.is_state) && may_be_sum &&
           (sums_rows(arena, relation) || relation_is(relation, "View"));
}

static Sql shown_value(Arena *arena, const Column *column)
{
    return sql_type_facts(arena, column->type).is_state
               ? SQL_FORMAT(arena, "finalizeAggregation(?)", NAME(column->name))
               : SQL_FORMAT(arena, "?", NAME(column->name));
}

static Sql compared_value(Arena *arena, const DataDiff *diff, Side side, const char *name)
{
    const Column *from = relation_column(diff->relation[SIDE_FROM], name);
    const Column *to = relation_column(diff->relation[SIDE_TO], name);
    Sql value = shown_value(arena, side == SIDE_FROM ? from : to);
    if (sql_type_is(arena, from->type, TYPE_DATETIME) &&
        sql_type_is(arena, to->type, TYPE_DATETIME))
        return SQL_FORMAT(arena, "toDateTime64(?, 6, 'UTC')", value);
    bool is_sum = is_float_sum(arena, diff->relation[SIDE_FROM], from) &&
                  is_float_sum(arena, diff->relation[SIDE_TO], to);
    return is_sum ? SQL_FORMAT(arena, "toFloat32(?)", value) : value;
}

/* FINAL leaves a key once on each shard, and two versions have a row on the same one. */
static bool is_merged_by_shard(Arena *arena, const DataDiff *diff)
{
    const Relation *from = diff->relation[SIDE_FROM], *to = diff->relation[SIDE_TO];
    return from->everywhere && to->everywhere && merges_rows(arena, from) && merges_rows(arena, to);
}

/* `SELECT side, key, hashes<more> FROM` each side. `shows_values` adds the values as text. */
static Sql both_sides(Arena *arena, const DataDiff *diff, bool shows_values)
{
    SqlList sides = {0};
    for (Side side = 0; side < SIDES; side++) {
        SqlList hashes = {0};
        SqlBuf values = {.arena = arena};
        EACH(i, diff->columns) {
            const char *name = diff->columns.items[i];
            PUSH(arena, hashes,
                 SQL_FORMAT(arena, "cityHash64(toString(tuple(toString(?))))",
                            compared_value(arena, diff, side, name)));
            if (shows_values)
                SQL(&values, ", toString(?) AS ?",
                    shown_value(arena, relation_column(diff->relation[side], name)),
                    NAME(text_format(arena, "_stb_value%zu", i)));
        }
        PUSH(arena, sides,
             SQL_FORMAT(arena,
                        "SELECT ? AS _stb_side, CAST([?], 'Array(UInt64)') AS _stb_hashes, ? AS "
                        "_stb_text,\n"
                        "  sipHash128(?) AS _stb_key?\nFROM ? WHERE ?",
                        side == SIDE_FROM ? LITERAL("0") : LITERAL("1"),
                        sql_join(arena, &hashes, LITERAL(", ")),
                        diff->key ? SQL_FORMAT(arena, "toString(tuple(?))", diff->key)
                                  : LITERAL("''"),
                        !diff->key                        ? LITERAL("_stb_hashes")
                        : is_merged_by_shard(arena, diff) ? LITERAL("_stb_text, _shard_num")
                                                          : LITERAL("_stb_text"),
                        sql_built(&values), merged_rows(arena, diff->relation[side]),
                        diff->cutoff ? diff->cutoff : LITERAL("1")));
    }
    return sql_join(arena, &sides, LITERAL("\nUNION ALL\n"));
}

static void read_differing(Arena *arena, DataDiff *diff, const char *array)
{
    Strings counts = text_split(arena, array ? array : "", "[],");
    diff->differing = NEW_ARRAY(arena, int64_t, diff->columns.count);
    for (size_t i = 0; i < counts.count && i < diff->columns.count; i++)
        diff->differing[i] = text_integer(counts.items[i]);
}

/* Returns the keys of a few rows that differ, as an array's text; NULL if the key is not unique. */
static const char *count_differences(QuerySeries *measuring, DataDiff *diff)
{
    Arena *arena = measuring->arena;
    Rows rows = measure_rows(
        measuring,
        SQL_FORMAT(
            arena,
            "WITH a > 0 AND b > 0 AS is_matched, is_matched AND before != after AS is_changed\n"
            "SELECT max(a > 1 OR b > 1), sum(a), sum(b), sumIf(a - b, a > b), sumIf(b - a, b > "
            "a),\n"
            "  countIf(is_changed), sumForEach(arrayMap(i -> is_changed AND before[i] != "
            "after[i],\n"
            "    arrayEnumerate(before))),\n"
            "  arrayConcat(groupArrayIf(" SAMPLES_OF_A_KIND ")(hex(_stb_key), is_changed),\n"
            "    groupArrayIf(" SAMPLES_OF_A_KIND ")(hex(_stb_key), a > b),\n"
            "    groupArrayIf(" SAMPLES_OF_A_KIND ")(hex(_stb_key), b > a))\n"
            "FROM (SELECT _stb_key, countIf(_stb_side = 0) AS a, countIf(_stb_side = 1) AS b,\n"
            "    anyIf(_stb_hashes, _stb_side = 0 AND ?) AS before, anyIf(_stb_hashes, _stb_side = "
            "1 AND ?) AS after\n"
            "  FROM (?) GROUP BY _stb_key)",
            diff->key ? LITERAL("1") : LITERAL("0"), diff->key ? LITERAL("1") : LITERAL("0"),
            both_sides(arena, diff, false)),
        8);
    if (rows.count == 0 || (diff->key && text_integer(rows.items[0].items[0])))
        return NULL;
    const char **cells = rows.items[0].items;
    for (Side side = 0; side < SIDES; side++) {
        diff->rows[side] = text_integer(cells[1 + side]);
        diff->only[side] = text_integer(cells[3 + side]);
    }
    diff->changed_rows = text_integer(cells[5]);
    read_differing(arena, diff, cells[6]);
    return cells[7];
}

/* Without a key, a changed row is one row less and one more. Each column's values, as a bag, still
 * tell which columns that is due to. */
static void count_replaced_values(QuerySeries *measuring, DataDiff *diff)
{
    Sql sql = SQL_FORMAT(
        measuring->arena,
        "SELECT arrayMap(pair -> pair.2, arraySort(groupArray((position, replaced)))) FROM (\n"
        "  SELECT position, least(sumIf(surplus, surplus > 0), -sumIf(surplus, surplus < 0)) AS "
        "replaced FROM (\n"
        "    SELECT position, sum(if(_stb_side = 0, -1, 1)) AS surplus FROM (?)\n"
        "    ARRAY JOIN _stb_hashes AS value, arrayEnumerate(_stb_hashes) AS position GROUP BY "
        "position, value)\n"
        "  GROUP BY position)",
        both_sides(measuring->arena, diff, false));
    read_differing(measuring->arena, diff, measure_value(measuring, sql));
}

/* A row without a key that is on both sides, but more often on one, is shown on that one. */
static void read_samples(QuerySeries *measuring, DataDiff *diff, const char *keys)
{
    enum { FIXED_CELLS = 3 };
    Arena *arena = measuring->arena;
    Rows rows = measure_rows(
        measuring,
        SQL_FORMAT(arena,
                   "SELECT hex(_stb_key), _stb_text, _stb_side, COLUMNS('^_stb_value') FROM (?)\n"
                   "WHERE has(CAST(?, 'Array(String)'), hex(_stb_key))\n"
                   "ORDER BY _stb_text, _stb_key, count() OVER (PARTITION BY _stb_key, _stb_side) "
                   "DESC LIMIT ? BY _stb_key",
                   both_sides(arena, diff, true), TEXT(keys),
                   diff->key ? LITERAL("2") : LITERAL("1")),
        FIXED_CELLS + diff->columns.count);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        if (i == 0 || !text_equal(cells[0], rows.items[i - 1].items[0]))
            PUSH(arena, diff->samples, (Sample){.key = diff->key ? cells[1] : NULL});
        Side side = text_integer(cells[2]) ? SIDE_TO : SIDE_FROM;
        diff->samples.items[diff->samples.count - 1].values[side] =
            (Strings){cells + FIXED_CELLS, .count = diff->columns.count};
    }
}

/* A table's sorting key without its directions, or NULL if it needs a column that is not shared. */
static Sql shared_sort_key(Arena *arena, const DataDiff *diff, const Relation *table)
{
    Diags ignored = {.arena = arena};
    const SqlNode *key =
        table->order_by ? sql_parse_key(&ignored, span_of_text(arena, table->order_by)) : NULL;
    if (!key || !key->first)
        return NULL;
    SqlList parts = {0};
    SQL_CHILDREN(part, key) {
        SqlNodes names = sql_column_names(arena, part->first);
        EACH(i, names) {
            if (!strings_contain(&diff->columns, names.items[i]->text))
                return NULL;
        }
        PUSH(arena, parts, sql_parsed(span_text(arena, part->first->span)));
    }
    return sql_join(arena, &parts, LITERAL(", "));
}

/* A view has no sorting key, but most are figures by some dimensions. NULL if it does not look so.
 */
static Sql dimensions(Arena *arena, const DataDiff *diff)
{
    const Relation *view = diff->relation[SIDE_TO];
    Strings names = {0};
    for (size_t i = 0; relation_is(view, "View") && i < diff->columns.count; i++) {
        const char *type = relation_column(view, diff->columns.items[i])->type;
        if (!sql_type_facts(arena, type).holds_numbers)
            PUSH(arena, names, diff->columns.items[i]);
    }
    return names.count > 0 && names.count < diff->columns.count ? sql_names(arena, &names) : NULL;
}

static bool has_key(const SqlList *keys, Sql key)
{
    EACH(i, *keys) {
        if (text_equal(sql_text(keys->items[i]), sql_text(key)))
            return true;
    }
    return false;
}

static SqlList possible_keys(Arena *arena, const DataDiff *diff)
{
    bool has_offsets = text_equal(diff->cutoff_name, role_columns[ROLE_OFFSET]);
    bool has_cursor = text_equal(diff->cutoff_name, role_columns[ROLE_CURSOR]);
    Sql all[] = {shared_sort_key(arena, diff, diff->relation[SIDE_TO]),
                 shared_sort_key(arena, diff, diff->relation[SIDE_FROM]),
                 has_offsets  ? LITERAL("_replay_partition, _replay_offset")
                 : has_cursor ? LITERAL("_replay_cursor")
                              : NULL,
                 dimensions(arena, diff)};
    SqlList keys = {0};
    for (size_t i = 0; i < COUNT(all); i++) {
        if (all[i] && !has_key(&keys, all[i]))
            PUSH(arena, keys, all[i]);
    }
    return keys;
}

/* Tries the keys, and last none. A key that the other side's types do not suit is passed over. */
static const char *match_rows(QuerySeries *measuring, DataDiff *diff)
{
    SqlList keys = possible_keys(measuring->arena, diff);
    EACH(i, keys) {
        diff->key = keys.items[i];
        const char *samples = count_differences(measuring, diff);
        if (samples)
            return samples;
        measure_forgive(measuring);
    }
    diff->key = NULL;
    return count_differences(measuring, diff);
}

/* With no cutoff, an insert that has reached one side but not yet the other shows as a difference.
 * It is gone a moment later, unlike a real one, so the smallest of a few readings counts. */
static const char *read_past_inserts(QuerySeries *measuring, DataDiff *diff, const char *samples)
{
    enum { READINGS = 4 };
    for (int reading = 1; samples && reading < READINGS && data_diff_size(diff) > 0; reading++) {
        DataDiff again = *diff;
        const char *other = count_differences(measuring, &again);
        if (other && data_diff_size(&again) < data_diff_size(diff)) {
            *diff = again;
            samples = other;
        }
    }
    return samples;
}

static void compare(QuerySeries *measuring, DataDiff *diff)
{
    const Relation *to = diff->relation[SIDE_TO];
    EACH(i, to->columns) {
        if (relation_column(diff->relation[SIDE_FROM], to->columns.items[i].name))
            PUSH(measuring->arena, diff->columns, to->columns.items[i].name);
    }
    if (diff->columns.count == 0) {
        diff->error = "they have no column in common";
        return;
    }
    const char *samples = match_rows(measuring, diff);
    if (!diff->cutoff)
        samples = read_past_inserts(measuring, diff, samples);
    if (samples && !diff->key && diff->only[SIDE_FROM] > 0 && diff->only[SIDE_TO] > 0)
        count_replaced_values(measuring, diff);
    if (samples && data_diff_size(diff) > 0)
        read_samples(measuring, diff, samples);
    diff->error = measure_forgive(measuring);
}

void data_diff_run(QuerySeries *measuring, const Catalog *catalog, const DataDiffs *diffs)
{
    cutoffs_settle(measuring, catalog, diffs);
    EACH(i, *diffs) {
        if (!diffs->items[i]->error)
            compare(measuring, diffs->items[i]);
    }
}

int64_t data_diff_size(const DataDiff *diff)
{
    return diff->only[SIDE_FROM] + diff->only[SIDE_TO] + diff->changed_rows;
}
