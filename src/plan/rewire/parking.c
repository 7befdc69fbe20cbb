#include "plan/rewire/parking.h"

#include "base/text.h"
#include "catalog/driver.h"
#include "import/live_view.h"
#include "plan/steps/common.h"
#include "plan/steps/definer.h"
#include "plan/steps/placement.h"
#include "workflow/recorders.h"

#define PARKED WORK_PREFIX JOURNAL_PURPOSE "_"
#define RECEIPTS PARKED "receipts"

/* A Kafka batch and the flush of a Buffer have no query id. The value of a scalar subquery is
 * shared by all the views of one insert, and so stands in for it. */
#define INSERT_ID "if(queryID() = '', (SELECT toString(generateUUIDv4())), queryID())"

struct Twin {
    const Relation *view;
    const ViewChange *change; /* NULL for a view that stays, whose rows are only counted */
    const char *table;
};

ViewChange *change_of_view(const ViewChanges *changes, const Relation *view)
{
    EACH(i, *changes) {
        if (changes->items[i].view == view)
            return &changes->items[i];
    }
    return NULL;
}

/* Whether `change` has to outlast `earlier`, since rows that pass that one would reach its table
 * without a twin to count them. */
static bool is_fed_through(Arena *arena, const ViewChanges *changes, const ViewChange *change,
                           const ViewChange *earlier)
{
    const Relations *writers = &change->view->target->writers;
    EACH(i, *writers) {
        const ViewChange *other = change_of_view(changes, writers->items[i]);
        Relations above =
            other && !other->is_parked ? stream_above(arena, other->view) : (Relations){0};
        if (relations_contain(&above, earlier->view))
            return true;
    }
    return false;
}

static bool must_outlast(Arena *arena, const ViewChanges *changes, const ViewChange *change,
                         const ViewChange *other)
{
    if (other == change || !other->is_parked)
        return false;
    if (other->view->target == change->view->target)
        return other < change;
    Relations above = change->has_several_ways ? stream_above(arena, change->view) : (Relations){0};
    return relations_contain(&above, other->view) || is_fed_through(arena, changes, change, other);
}

/* Each of those lies above the table or is an earlier view of it, so this ends. */
static void choose_rounds(Arena *arena, ViewChanges *changes)
{
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        EACH(i, *changes) {
            ViewChange *change = &changes->items[i];
            bool has_company = change->is_parked && (change->has_several_ways ||
                                                     change->view->target->writers.count > 1);
            for (size_t j = 0; has_company && j < changes->count; j++) {
                const ViewChange *other = &changes->items[j];
                if (change->round <= other->round && must_outlast(arena, changes, change, other)) {
                    change->round = other->round + 1;
                    has_moved = true;
                }
            }
        }
    }
}

static void add_twin(Parking *parking, const Relation *view, const ViewChange *change)
{
    Arena *arena = parking->plan->arena;
    Relations twinned = parking_views(parking);
    if (relations_contain(&twinned, view))
        return;
    Twin *twin = NEW(arena, Twin);
    *twin = (Twin){view, change, text_format(arena, PARKED "%zu", parking->twins.count + 1)};
    PUSH(arena, parking->twins, twin);
}

static void add_twins(Parking *parking, const ViewChanges *changes, const ViewChange *change)
{
    Arena *arena = parking->plan->arena;
    Relation *table = change->view->target;
    add_twin(parking, change->view, change);
    if (!relations_contain(&parking->tables, table))
        PUSH(arena, parking->tables, table);
    EACH(i, table->writers) {
        const Relation *writer = table->writers.items[i];
        const Relation *driver = view_driver(arena, writer);
        if (driver && !relation_is(driver, "Kafka") && !change_of_view(changes, writer) &&
            share_inserts(arena, writer, change->view))
            add_twin(parking, writer, NULL);
    }
}

static bool is_moved(const TableMoves *moves, const Relation *table)
{
    return !text_equal(table_name_after(moves, table), relation_key(table));
}

bool view_needs_parking(Arena *arena, const ViewChange *change, const TableMoves *moves)
{
    const Relation *driver = view_driver(arena, change->view);
    return change->successor.sql && driver && !is_moved(moves, driver);
}

Parking parking_plan(Plan *plan, ViewChanges *changes, const TableMoves *moves)
{
    Parking parking = {plan, moves, .round_count = 1};
    EACH(i, *changes) {
        ViewChange *change = &changes->items[i];
        change->is_parked = view_needs_parking(plan->arena, change, moves);
        consumers_above(plan->arena, &parking.consumers, change->view);
    }
    choose_rounds(plan->arena, changes);
    EACH(i, *changes) {
        const ViewChange *change = &changes->items[i];
        if (!change->is_parked)
            continue;
        if (change->round >= parking.round_count)
            parking.round_count = change->round + 1;
        add_twins(&parking, changes, change);
    }
    return parking;
}

Relations parking_views(const Parking *parking)
{
    Relations views = {0};
    EACH(i, parking->twins)
        PUSH(parking->plan->arena, views, (Relation *)parking->twins.items[i]->view);
    return views;
}

static Statement *add_work_creation(Plan *plan, const char *name, Sql sql)
{
    static Setting leniency[] = {{"allow_suspicious_low_cardinality_types", "1"},
                                 {"allow_suspicious_fixed_string_types", "1"},
                                 {"allow_materialized_view_with_bad_select", "1"}};
    Statement creation = creation_statement(plan, PHASE_PREPARATION, "prepare", name, sql);
    creation.settings = (Settings){leniency, COUNT(leniency), COUNT(leniency)};
    return workflow_add(&plan->workflow, creation);
}

static void add_work_table(Plan *plan, const char *name, Columns columns)
{
    /* Each insert leaves a part, and none may be dropped as a repeat or held up by these tables. */
    static Setting settings[] = {{"non_replicated_deduplication_window", "0"},
                                 {"parts_to_delay_insert", "1000000"},
                                 {"parts_to_throw_insert", "1000000"},
                                 {"max_parts_in_total", "1000000"}};
    TableSpec spec = {columns, "MergeTree", .order_by = "tuple()",
                      .settings = {settings, COUNT(settings), COUNT(settings)}};
    add_work_creation(plan, name,
                      table_create_sql(plan->arena, plan_table(plan, name), &spec, NULL));
}

/* With the table's defaults, for the columns that the view does not select. */
static Columns parked_columns(Arena *arena, const Relation *table)
{
    Columns columns = {0};
    EACH(i, table->columns) {
        Column column = table->columns.items[i];
        column.kind = column.kind == COLUMN_ALIAS ? COLUMN_ALIAS : COLUMN_STORED;
        PUSH(arena, columns, column);
    }
    PUSH(arena, columns, (Column){"_stb_insert", .type = "String"});
    return columns;
}

const char *parking_twin_name(const Parking *parking, size_t position)
{
    return text_format(parking->plan->arena, "%s_twin", parking->twins.items[position]->table);
}

/* A view without a definer runs with the grants of whoever inserts, and those may not cover what a
 * work view reads. But one with a definer shares no scalar with the others. */
static bool needs_definer(Arena *arena, const Relation *table)
{
    return !is_fed_by_queue(arena, table, &(Strings){0});
}

static const char *receipt_name(Arena *arena, size_t table, bool is_after_move)
{
    return text_format(arena, RECEIPTS "_%zu%s", table + 1, is_after_move ? "_moved" : "");
}

/* A delivery signs its own receipt with its log_comment. */
static void add_receipt(const Parking *parking, size_t table, bool is_after_move)
{
    Plan *plan = parking->plan;
    const Relation *relation = parking->tables.items[table];
    const char *name = receipt_name(plan->arena, table, is_after_move);
    Definer definer = definer_if(plan->arena, plan->catalog, needs_definer(plan->arena, relation));
    Sql sql = SQL_FORMAT(plan->arena,
                         "CREATE MATERIALIZED VIEW IF NOT EXISTS ? TO ?? AS\n"
                         "SELECT toUInt32(?) AS _stb_table, " INSERT_ID " AS _stb_insert,\n"
                         "  toString(getSetting('log_comment')) AS _stb_signature, "
                         "toInt64(count()) AS _stb_rows\nFROM ??",
                         plan_table(plan, name), plan_table(plan, RECEIPTS), definer.security,
                         NUMBER((int64_t)table),
                         plan_table(plan, is_after_move ? table_name_after(parking->moves, relation)
                                                        : relation->name),
                         definer.settings);
    add_work_creation(plan, name, sql);
}

void add_parking_start(const Parking *parking)
{
    static Column receipt[] = {{"_stb_table", .type = "UInt32"},
                               {"_stb_insert", .type = "String"},
                               {"_stb_signature", .type = "String"},
                               {"_stb_rows", .type = "Int64"}};
    Plan *plan = parking->plan;
    if (parking->twins.count > 0)
        add_work_table(plan, RECEIPTS, (Columns){receipt, COUNT(receipt), COUNT(receipt)});
    EACH(i, parking->tables)
        add_receipt(parking, i, false);
    EACH(i, parking->twins) {
        const Twin *twin = parking->twins.items[i];
        const char *name = parking_twin_name(parking, i);
        Definer definer = definer_if(plan->arena, plan->catalog,
                                     live_security(plan->arena, twin->view) &&
                                         needs_definer(plan->arena, twin->view->target));
        add_work_table(plan, twin->table, parked_columns(plan->arena, twin->view->target));
        add_work_creation(plan, name,
                          SQL_FORMAT(plan->arena,
                                     "CREATE MATERIALIZED VIEW ? TO ?? AS\n"
                                     "SELECT *, " INSERT_ID " AS _stb_insert FROM (\n?\n)?",
                                     plan_table(plan, name), plan_table(plan, twin->table),
                                     definer.security, sql_parsed(twin->view->query),
                                     definer.settings));
    }
}

void add_parking_new_receipts(const Parking *parking)
{
    EACH(i, parking->tables) {
        if (is_moved(parking->moves, parking->tables.items[i]))
            add_receipt(parking, i, true);
    }
}

static size_t table_position(const Parking *parking, const Relation *table)
{
    size_t position = 0;
    while (parking->tables.items[position] != table)
        position++;
    return position;
}

/* Those that brought its table more rows than the views which outlast it account for. One that may
 * have passed in part must have brought all its rows. */
static Sql inserts_that_passed(const Parking *parking, const Twin *twin)
{
    Plan *plan = parking->plan;
    SqlBuf sql = {.arena = plan->arena};
    SQL(&sql,
        "SELECT _stb_insert FROM (\n    SELECT _stb_insert, _stb_rows FROM ? WHERE _stb_table = ?",
        plan_table(plan, RECEIPTS), NUMBER((int64_t)table_position(parking, twin->view->target)));
    EACH(i, parking->twins) {
        const Twin *other = parking->twins.items[i];
        if (other->view->target == twin->view->target &&
            (!other->change || other->change->round > twin->change->round ||
             (other == twin && twin->change->may_double)))
            SQL(&sql, "\n    UNION ALL SELECT _stb_insert, toInt64(-1) FROM ?",
                plan_table(plan, other->table));
    }
    SQL(&sql, ")\n  GROUP BY _stb_insert HAVING sum(_stb_rows) >= ?",
        NUMBER(!twin->change->may_double));
    return sql_built(&sql);
}

static void add_delivery(const Parking *parking, const Twin *twin)
{
    Plan *plan = parking->plan;
    Arena *arena = plan->arena;
    const Relation *target = twin->view->target;
    const char *table = table_name_after(parking->moves, target);
    Settings settings = {0};
    PUSH(arena, settings, (Setting){"async_insert", "0"});
    PUSH(arena, settings, (Setting){"max_partitions_per_insert_block", "0"});
    PUSH(arena, settings, (Setting){"insert_allow_materialized_columns", "1"});
    PUSH(arena, settings, (Setting){"log_comment", twin->table});
    Strings columns = {0};
    EACH(i, target->columns) {
        if (target->columns.items[i].kind != COLUMN_ALIAS)
            PUSH(arena, columns, target->columns.items[i].name);
    }
    Sql sql =
        SQL_FORMAT(arena,
                   "INSERT INTO ? (?)\nSELECT ? FROM ?\nWHERE _stb_insert NOT IN (\n  ?)\n"
                   "  AND (SELECT count() FROM ? WHERE _stb_signature = ? AND _stb_rows > 0) = 0",
                   plan_table(plan, table), sql_names(arena, &columns), sql_names(arena, &columns),
                   plan_table(plan, twin->table), inserts_that_passed(parking, twin),
                   plan_table(plan, RECEIPTS), TEXT(twin->table));
    Statement delivery = plan_statement(plan, PHASE_REPLAY, "deliver_to", table, sql);
    delivery.step.doing =
        text_format(arena, "deliver the rows that arrived meanwhile to '%s'", table);
    delivery.settings = settings;
    delivery.nodes = NODES_EVERY;
    delivery.must_finish = true;
    delivery.grants = (Grants){MAY_SELECT | MAY_INSERT, .relation = table};
    workflow_add_fill(&plan->workflow,
                      (FillStep){delivery, ROWS_CAUGHT_UP, table, .from = twin->table});
}

/* With SYNC, the drop of a view would wait for the running inserts. */
static void add_parking_drop(Plan *plan, const char *name, bool is_view)
{
    Sql sql = SQL_FORMAT(plan->arena, "DROP TABLE IF EXISTS ??", plan_table(plan, name),
                         LITERAL_IF(!is_view, " SYNC"));
    Statement drop = plan_statement(plan, PHASE_FINALIZATION, "drop", name, sql);
    drop.settings = work_drop_settings;
    workflow_add(&plan->workflow, drop);
}

void add_parking_delivery(const Parking *parking)
{
    Plan *plan = parking->plan;
    if (parking->twins.count == 0)
        return;
    add_drain(&plan->workflow, plan->catalog, parking->consumers);
    EACH(i, parking->twins)
        add_parking_drop(plan, parking_twin_name(parking, i), true);
    add_drain(&plan->workflow, plan->catalog, parking->consumers);
    EACH(i, parking->twins) {
        if (parking->twins.items[i]->change)
            add_delivery(parking, parking->twins.items[i]);
    }
}

void add_parking_end(const Parking *parking)
{
    Plan *plan = parking->plan;
    if (parking->twins.count == 0)
        return;
    EACH(i, parking->tables) {
        add_parking_drop(plan, receipt_name(plan->arena, i, false), true);
        if (is_moved(parking->moves, parking->tables.items[i]))
            add_parking_drop(plan, receipt_name(plan->arena, i, true), true);
    }
    add_drain(&plan->workflow, plan->catalog, parking->consumers);
    EACH(i, parking->twins)
        add_parking_drop(plan, parking->twins.items[i]->table, false);
    add_parking_drop(plan, RECEIPTS, false);
}
