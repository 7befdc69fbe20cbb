#include "plan/letters/facts.h"

#include "plan/letters/versions.h"
#include "plan/replay/deliveries.h"
#include "plan/view_query.h"
#include "resource/source_kind.h"
#include "sql/type_facts.h"
#include "workflow/step.h"

/* Two deliveries of a message differ only in when they landed. */
#define PAIRS                                                                                      \
    "arrayFilter(pair -> NOT endsWith(pair.1, '_landed_at'), "                                     \
    "JSONExtractKeysAndValuesRaw(payload))"
#define NO_LETTER "[], '', NULL, NULL, toDateTime64(0, 3)"

typedef struct {
    Sql partition, position; /* the first is NULL unless the place is an offset */
} Place;

static Arena *arena_of(FactScope scope)
{
    return scope.retry->catalog->arena;
}

static Sql rows_of(FactScope scope, const Relation *table, bool is_global)
{
    Arena *arena = arena_of(scope);
    return is_global ? relation_everywhere(arena, table)
                     : SQL_FORMAT(arena, "?.?", NAME(table->database), NAME(table->name));
}

static Place place_in(FactScope scope, const char *partition, const char *position)
{
    Arena *arena = arena_of(scope);
    return scope.model->role == ROLE_OFFSET
               ? (Place){SQL_FORMAT(arena, "?", NAME(partition)),
                         SQL_FORMAT(arena, "?", NAME(position))}
               : (Place){NULL, SQL_FORMAT(arena, "toInt64(?)", NAME(position))};
}

static Place place_in_table(FactScope scope)
{
    return place_in(scope, role_columns[ROLE_PARTITION], role_columns[scope.model->role]);
}

static Place place_in_input(FactScope scope)
{
    const Column *partition = version_input_column(scope.version, ROLE_PARTITION);
    return place_in(scope, partition ? partition->name : NULL,
                    version_input_column(scope.version, scope.model->role)->name);
}

/* A payload has a time as text, in the zone of the input's column. Its place is its second. */
static Place place_in_letter(FactScope scope)
{
    Arena *arena = arena_of(scope);
    Role role = scope.model->role;
    if (role == ROLE_OFFSET)
        return (Place){LITERAL("kafka_partition"), LITERAL("kafka_offset")};
    Sql text = SQL_FORMAT(arena, "JSONExtractString(payload, ?)", TEXT(role_columns[role]));
    if (role == ROLE_CURSOR)
        return (Place){NULL, SQL_FORMAT(arena, "toInt64(toInt128OrNull(?))", text)};
    return (Place){NULL, SQL_FORMAT(arena, "toInt64(accurateCastOrNull(left(?, 19), ?))", text,
                                    TEXT(version_input_column(scope.version, role)->type))};
}

/* The two values, which are never NULL. */
static Sql place_values(Arena *arena, Place place, bool are_named)
{
    return SQL_FORMAT(arena,
                      "toInt64(ifNull(if(isNull(?), NULL, toInt64(?)), " NO_PLACE "))?,\n"
                      "  toInt64(ifNull(?, 0))?",
                      place.position, place.partition ? place.partition : LITERAL("0"),
                      LITERAL_IF(are_named, " AS p"), place.position,
                      LITERAL_IF(are_named, " AS o"));
}

/* With the bare columns, so that a key can be used. */
static Sql is_marked(FactScope scope, Place place)
{
    return place.partition
               ? SQL_FORMAT(arena_of(scope), "(?, ?) GLOBAL IN (?)", place.partition,
                            place.position, scope.places)
               : SQL_FORMAT(arena_of(scope), "? GLOBAL IN (SELECT o FROM (?) WHERE p = 0)",
                            place.position, scope.places);
}

static Sql own_letters(FactScope scope)
{
    const Relation *letters = catalog_metadata(scope.retry->catalog, DEAD_LETTERS_TABLE);
    return SQL_FORMAT(arena_of(scope), "? WHERE model_name = ?",
                      rows_of(scope, letters, scope.is_global), TEXT(scope.model->model->name));
}

Sql facts_places(FactScope scope)
{
    Arena *arena = arena_of(scope);
    return SQL_FORMAT(arena,
                      "SELECT DISTINCT ?\nFROM ? AND quarantined_at <= fromUnixTimestamp64Milli(?)",
                      place_values(arena, place_in_letter(scope), true), own_letters(scope),
                      NUMBER(scope.retry->until_ms));
}

/* Its sound values, which its row would still have. They only serve to tell messages apart. */
static Sql letter_cells(FactScope scope)
{
    return scope.version->has_one_message_a_place
               ? LITERAL("emptyArrayUInt64()")
               : LITERAL("arrayMap(pair -> cityHash64(pair), arrayFilter(pair -> pair.2 != 'null'\n"
                         "    AND NOT has(failed_columns, pair.1), " PAIRS "))");
}

Sql facts_of_letters(FactScope scope)
{
    Arena *arena = arena_of(scope);
    return SQL_FORMAT(arena,
                      "SELECT 'letter' AS kind, ?, generateUUIDv4() AS id,\n  ? AS cells,\n"
                      "  cityHash64(failed_columns, " PAIRS ") AS digest,\n"
                      "  toUnixTimestamp64Milli(quarantined_at) > ? AS flag,\n"
                      "  failed_columns, payload, kafka_partition, kafka_offset, quarantined_at\n"
                      "FROM ? AND (p, o) GLOBAL IN (?)",
                      place_values(arena, place_in_letter(scope), true), letter_cells(scope),
                      NUMBER(scope.model->replayed_at), own_letters(scope), scope.places);
}

/* As a replay reads them: of a message that has landed again, only the first delivery on the first
 * shard that has it. If they `are_flagged`, `_stb_is_repeated` says which have. */
static Sql input_rows(FactScope scope, bool are_flagged)
{
    Arena *arena = arena_of(scope);
    const Relation *input = scope.version->input;
    Strings names = columns_names(arena, &input->columns);
    Sql columns = sql_names(arena, &names), marked = is_marked(scope, place_in_input(scope));
    if (!source_is_managed(scope.version->source))
        return SQL_FORMAT(arena, "(SELECT ?? FROM ? WHERE ?)", columns,
                          LITERAL_IF(are_flagged, ", 0 AS _stb_is_repeated"),
                          rows_of(scope, input, scope.is_global), marked);
    bool is_sharded = input->everywhere != NULL;
    return SQL_FORMAT(
        arena,
        "(SELECT ?? FROM (\n"
        "  SELECT *, (_stb_shard, _replay_landed_at) = min((_stb_shard, _replay_landed_at))\n"
        "    OVER (PARTITION BY " MESSAGE_HASH ") AS _stb_is_first?\n"
        "  FROM (SELECT ?, ? AS _stb_shard FROM ? WHERE ?))\n"
        "WHERE (_stb_is_first OR NOT " IS_DELIVERED ")?)",
        columns, LITERAL_IF(are_flagged, ", _stb_is_repeated"),
        LITERAL_IF(are_flagged,
                   ",\n    (" IS_DELIVERED ") AND uniqExact(_stb_shard, _replay_landed_at)\n"
                   "    OVER (PARTITION BY " MESSAGE_HASH ") > 1 AS _stb_is_repeated"),
        columns, is_sharded ? LITERAL("_shard_num") : LITERAL("1"), rows_of(scope, input, true),
        marked,
        LITERAL_IF(is_sharded && !scope.is_global,
                   " AND _stb_shard = {" PARAMETER_SHARD ":UInt32}"));
}

Sql facts_of_input(FactScope scope, const char *kind)
{
    Arena *arena = arena_of(scope);
    return SQL_FORMAT(
        arena,
        "SELECT ?, ?, generateUUIDv4(), [], 0, ifNull(_stb_is_repeated, 0), " NO_LETTER "\nFROM ?",
        TEXT(kind), place_values(arena, place_in_input(scope), false), input_rows(scope, true));
}

static Sql over_input(FactScope scope, const Relation *view)
{
    return view_query_over_rows(scope.retry->catalog, view, scope.version->input,
                                input_rows(scope, false));
}

Sql facts_of_outcomes(FactScope scope)
{
    Arena *arena = arena_of(scope);
    return SQL_FORMAT(
        arena,
        "SELECT if(empty(failed_columns), 'passes', 'fails'), ?, generateUUIDv4(),\n"
        "  ?,\n"
        "  cityHash64(failed_columns, " PAIRS "), 0,\n"
        "  failed_columns, payload, kafka_partition, kafka_offset, quarantined_at\nFROM (\n?\n)",
        place_values(arena, place_in_letter(scope), false), letter_cells(scope),
        over_input(scope, &scope.version->outcomes));
}

Sql facts_passing_rows(FactScope scope)
{
    Arena *arena = arena_of(scope);
    return SQL_FORMAT(arena, "SELECT generateUUIDv4() AS _stb_id, ? FROM (\n?\n)",
                      sql_names(arena, &scope.version->columns),
                      over_input(scope, scope.version->view));
}

/* The bytes of an aggregate state differ from one reading to the next. */
static Sql row_cells(FactScope scope)
{
    Arena *arena = arena_of(scope);
    SqlList cells = {0};
    EACH(i, scope.version->columns) {
        const Column *column =
            relation_column(scope.version->table, scope.version->columns.items[i]);
        TypeFacts type = sql_type_facts(arena, column->type);
        Sql value = type.holds_json ? SQL_FORMAT(arena, "toJSONString(?)", NAME(column->name))
                                    : SQL_FORMAT(arena, "?", NAME(column->name));
        if (!type.holds_states)
            PUSH(arena, cells,
                 SQL_FORMAT(arena, "cityHash64(?, formatRow('RowBinary', ?))", NUMBER(i), value));
    }
    return sql_join(arena, &cells, LITERAL(",\n    "));
}

Sql facts_of_rows(FactScope scope, Sql rows)
{
    Arena *arena = arena_of(scope);
    Sql is_expired = scope.version->is_expired;
    return SQL_FORMAT(arena, "SELECT 'row', ?, _stb_id,\n  [?],\n  0, ?, " NO_LETTER "\nFROM ?",
                      place_values(arena, place_in_table(scope), false), row_cells(scope),
                      is_expired ? SQL_FORMAT(arena, "ifNull(?, 0)", is_expired) : LITERAL("0"),
                      rows);
}

Sql facts_of_table(FactScope scope)
{
    Arena *arena = arena_of(scope);
    Place place = place_in_table(scope);
    return SQL_FORMAT(arena,
                      "SELECT 'held', ?, generateUUIDv4(),\n  [?],\n  0, 0, " NO_LETTER "\n"
                      "FROM (SELECT ? FROM ? WHERE ?)",
                      place_values(arena, place, false), row_cells(scope),
                      sql_names(arena, &scope.version->columns),
                      rows_of(scope, scope.version->table, scope.is_global),
                      is_marked(scope, place));
}
