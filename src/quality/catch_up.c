#include "quality/catch_up.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "sql/quote.h"

#include <inttypes.h>

typedef struct {
    int64_t offset, time_ms;
} Highest;

static Sql milliseconds(Arena *arena, const char *column)
{
    return SQL_FORMAT(arena, "toUnixTimestamp64Milli(toDateTime64(?, 3))", NAME(column));
}

static const char *input_column(const CatchUp *catch_up, Role role)
{
    const char *name = catch_up->input ? catch_up->input_roles[role] : NULL;
    return name && relation_column(catch_up->input, name) ? name : NULL;
}

static bool yields_nothing_here(QuerySeries *measuring, const CatchUp *catch_up, Sql condition)
{
    Arena *arena = measuring->arena;
    const Relation *view = physical_writer(catch_up->staged), *input = catch_up->input;
    const char *query =
        !view
            ? NULL
            : measure_value(
                  measuring,
                  SQL_FORMAT(arena,
                             "SELECT as_select FROM system.tables WHERE database = ? AND name = ?",
                             TEXT(view->database), TEXT(view->name)));
    const char *found =
        !query ? NULL
               : measure_value(
                     measuring,
                     SQL_FORMAT(arena,
                                "SELECT count() FROM (SELECT 1 FROM (\n?\n) LIMIT 1) SETTINGS "
                                "additional_table_filters = {?: ?}",
                                sql_parsed(query),
                                TEXT(text_format(arena, "%s.%s", input->database, input->name)),
                                TEXT(sql_text(condition))));
    measure_forgive(measuring);
    return text_equal(found, "0");
}

/* Whether the staged table's own query makes nothing of the input rows that meet `condition`. */
static bool yields_nothing(QuerySeries *measuring, const CatchUp *catch_up, Sql condition)
{
    Client *home = measuring->client;
    bool is_nothing = true;
    for (size_t i = 0; is_nothing && i < client_node_count(home); i++) {
        measuring->client = client_node(home, i);
        is_nothing =
            !client_leads_shard(home, i) || yields_nothing_here(measuring, catch_up, condition);
    }
    measuring->client = home;
    return is_nothing;
}

/* From each partition, as text, to its highest offset and `time` among the rows that meet
 * `condition`. A time that is NULL reads as 0. */
static Map read_positions(QuerySeries *measuring, const Relation *table, const char *const *roles,
                          Sql time, Sql condition)
{
    Arena *arena = measuring->arena;
    Rows rows = measure_rows(measuring,
                             SQL_FORMAT(arena,
                                        "SELECT toInt64(ifNull(?, 0)) AS _stb_partition, max(?), ? "
                                        "FROM ? WHERE ? GROUP BY _stb_partition",
                                        NAME(roles[ROLE_PARTITION]), NAME(roles[ROLE_OFFSET]), time,
                                        relation_everywhere(arena, table), condition),
                             3);
    Map positions = {.arena = arena};
    EACH(i, rows) {
        Highest *position = NEW(arena, Highest);
        *position =
            (Highest){text_integer(rows.items[i].items[1]), text_integer(rows.items[i].items[2])};
        map_put(&positions, text_format(arena, "%" PRId64, text_integer(rows.items[i].items[0])),
                position);
    }
    return positions;
}

/* A condition on the input: the row is at or below its partition's position. */
static Sql is_up_to(Arena *arena, const CatchUp *catch_up, const Map *positions)
{
    SqlBuf partitions = {.arena = arena}, offsets = {.arena = arena};
    EACH(i, positions->entries) {
        const Highest *position = positions->entries.items[i].value;
        Sql comma = i ? LITERAL(", ") : LITERAL("");
        SQL(&partitions, "??", comma, NUMBER(text_integer(positions->entries.items[i].key)));
        SQL(&offsets, "??", comma, NUMBER(position->offset));
    }
    if (positions->entries.count == 0)
        return LITERAL("0");
    return SQL_FORMAT(
        arena, "? <= transform(toInt64(ifNull(?, 0)), [?], CAST([?] AS Array(Int64)), toInt64(-1))",
        NAME(catch_up->input_roles[ROLE_OFFSET]), NAME(catch_up->input_roles[ROLE_PARTITION]),
        sql_built(&partitions), sql_built(&offsets));
}

static void tally(CatchUp *catch_up, const Map *newest, const Map *staged, const Map *reached)
{
    int64_t timed = 0;
    EACH(i, staged->entries) {
        const char *partition = staged->entries.items[i].key;
        const Highest *own = staged->entries.items[i].value;
        const Highest *last = map_get(newest, partition), *at = map_get(reached, partition);
        if (!last)
            continue;
        int64_t gap = last->offset > own->offset ? last->offset - own->offset : 0;
        catch_up->offsets.compared++;
        catch_up->offsets.lagging += gap > 0;
        catch_up->offsets.average_gap += (double)gap;
        if (gap > catch_up->offsets.widest_gap)
            catch_up->offsets.widest_gap = gap;
        if (gap > 0 && (!at || !at->time_ms || !last->time_ms)) {
            catch_up->offsets.untimed++;
            continue;
        }
        double lag = gap > 0 && last->time_ms > at->time_ms
                         ? (double)(last->time_ms - at->time_ms) / 1000
                         : 0;
        catch_up->lag_seconds = lag > catch_up->lag_seconds ? lag : catch_up->lag_seconds;
        catch_up->offsets.average_lag_seconds += lag;
        timed++;
    }
    catch_up->offsets.average_gap /=
        (double)(catch_up->offsets.compared ? catch_up->offsets.compared : 1);
    catch_up->offsets.average_lag_seconds /= (double)(timed ? timed : 1);
}

static void count_missing(QuerySeries *measuring, CatchUp *catch_up, const Map *staged)
{
    const Relation *table = catch_up->published;
    if (!table || !relation_has_role(measuring->arena, table, ROLE_PARTITION) ||
        !relation_has_role(measuring->arena, table, ROLE_OFFSET))
        return;
    Map published = read_positions(measuring, table, role_columns, LITERAL("0"), LITERAL("1"));
    catch_up->offsets.published = (int64_t)published.entries.count;
    EACH(i, published.entries)
        catch_up->offsets.missing += !map_get(staged, published.entries.items[i].key);
}

/* The input is read first, so that rows which arrive meanwhile make no lag. */
static void measure_offsets(QuerySeries *measuring, CatchUp *catch_up)
{
    Arena *arena = measuring->arena;
    const char *const *roles = catch_up->input_roles;
    Role clock = input_column(catch_up, ROLE_TIMESTAMP) ? ROLE_TIMESTAMP : ROLE_LANDED_AT;
    const char *column = input_column(catch_up, clock);
    Sql time = !column ? LITERAL("0")
                       : SQL_FORMAT(arena, "argMax(?, ?)", milliseconds(arena, column),
                                    NAME(roles[ROLE_OFFSET]));
    Map newest = read_positions(measuring, catch_up->input, roles, time, LITERAL("1"));
    Map staged =
        read_positions(measuring, catch_up->staged, role_columns, LITERAL("0"), LITERAL("1"));
    Sql is_staged = is_up_to(arena, catch_up, &staged);
    Map reached = read_positions(measuring, catch_up->input, roles, time, is_staged);

    catch_up->kind = LAG_BY_OFFSETS;
    catch_up->time_column = column ? role_columns[clock] : NULL;
    catch_up->offsets.staged = (int64_t)staged.entries.count;
    count_missing(measuring, catch_up, &staged);
    tally(catch_up, &newest, &staged, &reached);
    if (catch_up->lag_seconds > (double)catch_up->maximum_lag_seconds ||
        catch_up->offsets.untimed > 0 || catch_up->offsets.missing > 0)
        catch_up->is_filtered = yields_nothing(
            measuring, catch_up,
            SQL_FORMAT(arena, "? AND NOT ?", is_up_to(arena, catch_up, &newest), is_staged));
}

/* Returns the highest, in milliseconds. */
static int64_t read_range(QuerySeries *measuring, const Relation *table, Role role,
                          const char *range[2])
{
    Arena *arena = measuring->arena;
    Rows rows =
        measure_rows(measuring,
                     SQL_FORMAT(arena,
                                "WITH toDateTime64(?, 3, 'UTC') AS _stb_time\n"
                                "SELECT minOrNull(_stb_time), maxOrNull(_stb_time), "
                                "toUnixTimestamp64Milli(max(_stb_time)) FROM ?",
                                NAME(role_columns[role]), relation_everywhere(arena, table)),
                     3);
    if (rows.count == 0)
        return 0;
    range[0] = rows.items[0].items[0];
    range[1] = rows.items[0].items[1];
    return text_integer(rows.items[0].items[2]);
}

static void measure_times(QuerySeries *measuring, CatchUp *catch_up, Role role)
{
    Arena *arena = measuring->arena;
    int64_t published = read_range(measuring, catch_up->published, role, catch_up->published_range);
    int64_t staged = read_range(measuring, catch_up->staged, role, catch_up->staged_range);
    catch_up->kind = LAG_BY_TIME;
    catch_up->time_column = role_columns[role];
    catch_up->lag_seconds = published > staged ? (double)(published - staged) / 1000 : 0;
    const char *column = input_column(catch_up, role);
    /* The staged column may lack the fraction of a second. */
    if (column && catch_up->lag_seconds > (double)catch_up->maximum_lag_seconds)
        catch_up->is_filtered =
            yields_nothing(measuring, catch_up,
                           SQL_FORMAT(arena, "? BETWEEN ? AND ?", milliseconds(arena, column),
                                      NUMBER(staged + 1000), NUMBER(published)));
}

void catch_up_measure(QuerySeries *measuring, CatchUp *catch_up)
{
    static const Role times[] = {ROLE_TIMESTAMP, ROLE_LANDED_AT};
    const Relation *staged = catch_up->staged;
    if (sums_rows(measuring->arena, staged))
        return;
    if (relation_has_role(measuring->arena, staged, ROLE_PARTITION) &&
        relation_has_role(measuring->arena, staged, ROLE_OFFSET) &&
        input_column(catch_up, ROLE_PARTITION) && input_column(catch_up, ROLE_OFFSET)) {
        measure_offsets(measuring, catch_up);
        return;
    }
    for (size_t i = 0; catch_up->published && catch_up->kind == LAG_UNKNOWN && i < COUNT(times);
         i++) {
        if (relation_has_role(measuring->arena, staged, times[i]) &&
            relation_has_role(measuring->arena, catch_up->published, times[i]))
            measure_times(measuring, catch_up, times[i]);
    }
}
