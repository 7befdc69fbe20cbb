#include "plan/rewire/table_move.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "plan/replay/clone.h"
#include "plan/replay/history_query.h"
#include "plan/rewire/query_wait.h"
#include "plan/steps/placement.h"
#include "sql/table_engine.h"

/* How far a move had come when its run ended. */
typedef struct {
    const Condition *is_placed; /* the new name has the copy, or the table */
    const Condition *is_moved;
} MoveState;

bool view_has_inner_table(const Relation *view)
{
    return view->target && view->target->holder == view;
}

const char *table_name_after(const TableMoves *moves, const Relation *table)
{
    EACH(i, *moves) {
        if (moves->items[i].table == table)
            return moves->items[i].name;
    }
    return relation_key(table);
}

static const char *copy_name(const Plan *plan, size_t position)
{
    return text_format(plan->arena, WORK_PREFIX "copy_%zu", position + 1);
}

/* It tells the copy from the table, and is the right stamp for where the copy ends up. */
static const char *copy_comment(const Plan *plan, const TableMove *move)
{
    return stamp_described(plan->arena, plan->catalog->claims, move->table->name,
                           "A copy that stands in for a table which is being renamed");
}

static Statement *add_step(Plan *plan, Phase phase, const char *verb, const TableMove *move,
                           Sql sql)
{
    Statement statement = plan_statement(plan, phase, verb, move->name, sql);
    statement.step.doing =
        text_format(plan->arena, "rename '%s' to '%s'", move->table->name, move->name);
    statement.settings = work_drop_settings;
    PUSH(plan->arena, statement.settings, despite_dictionaries);
    return workflow_add(&plan->workflow, statement);
}

static void add_copy_drop(Plan *plan, Phase phase, const TableMove *move, const char *copy)
{
    add_step(plan, phase, "clear_way_of", move,
             drop_sql(plan->arena, plan_table(plan, copy), false));
}

/* It has the table's engine, for FINAL, but is not replicated. */
static void add_copy(Plan *plan, Phase phase, const TableMove *move, const char *copy)
{
    Arena *arena = plan->arena;
    const Relation *table = move->table;
    Anchor original = anchor_of_table(arena, table);
    bool has_parts = text_ends_with(table->engine, "MergeTree");
    Sql creation = has_parts
                       ? clone_with_engine_sql(plan, copy, &original,
                                               local_engine_sql(arena, table->engine_sql))
                       : SQL_FORMAT(arena, "CREATE TABLE ? AS ? ENGINE = ?", plan_table(plan, copy),
                                    plan_table(plan, table->name), sql_parsed(table->engine));
    add_step(plan, phase, "copy", move,
             SQL_FORMAT(arena, "?\nCOMMENT ?", creation, TEXT(copy_comment(plan, move))))
        ->grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE, .relation = table->name};
    if (has_parts)
        add_step(plan, phase, "link", move,
                 SQL_FORMAT(arena, "ALTER TABLE ? ATTACH PARTITION ALL FROM ?",
                            plan_table(plan, copy), plan_table(plan, table->name)));
}

void add_table_move_trials(Plan *plan, const TableMoves *moves)
{
    EACH(i, *moves) {
        add_copy(plan, PHASE_PREPARATION, &moves->items[i], copy_name(plan, i));
        add_copy_drop(plan, PHASE_PREPARATION, &moves->items[i], copy_name(plan, i));
    }
}

static const Condition *add_name_test(Plan *plan, const TableMove *move, const char *what, Sql also)
{
    const Condition *holds = condition_new(&plan->workflow, what, move->name);
    Sql sql = SQL_FORMAT(
        plan->arena, "SELECT count() FROM system.tables\nWHERE ? AND NOT endsWith(engine, 'View')?",
        target_table_filter(plan->catalog, LITERAL("name"), move->name), also);
    workflow_add_test(&plan->workflow,
                      plan_statement(plan, PHASE_BOUNDARY,
                                     text_format(plan->arena, "look_for_%s", what), move->name,
                                     sql),
                      holds);
    return holds;
}

static MoveState add_state_tests(Plan *plan, const TableMove *move)
{
    MoveState state = {.is_placed = add_name_test(plan, move, "placed", LITERAL(""))};
    state.is_moved =
        add_name_test(plan, move, "moved",
                      SQL_FORMAT(plan->arena, " AND comment != ?", TEXT(copy_comment(plan, move))));
    return state;
}

static void add_placing(Plan *plan, const TableMove *move, const char *copy)
{
    Sql from = plan_table(plan, copy), to = plan_table(plan, move->name);
    add_copy(plan, PHASE_REALIZATION, move, copy);
    add_step(plan, PHASE_REALIZATION, "place", move,
             catalog_relation(plan->catalog, move->name)
                 ? SQL_FORMAT(plan->arena, "EXCHANGE TABLES ? AND ?", from, to)
                 : SQL_FORMAT(plan->arena, "RENAME TABLE ? TO ?", from, to))
        ->grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE, .relation = move->name};
}

/* A query that has found a view a moment ago is about to look for its inner table, by name and
 * UUID. One that takes longer than this has found it by then. */
static void add_wait_for_readers(Plan *plan, const TableMoves *moves)
{
    bool has_inner_tables = false;
    EACH(i, *moves)
        has_inner_tables |=
            relation_is(catalog_relation(plan->catalog, moves->items[i].name), "MaterializedView");
    if (has_inner_tables)
        add_wait_for_queries(plan, "await_readers", LITERAL("query_kind = 'Select'"), 1);
}

/* The view that had the new name is dropped last, when it no longer finds an inner table. */
void add_table_moves(Plan *plan, const TableMoves *moves, const Condition *resumed)
{
    Workflow *workflow = &plan->workflow;
    MoveState *states = NEW_ARRAY(plan->arena, MoveState, moves->count);
    EACH(i, *moves) {
        WHEN(workflow, resumed)
            states[i] = add_state_tests(plan, &moves->items[i]);
        UNLESS(workflow, states[i].is_placed) {
            WHEN(workflow, resumed)
                add_copy_drop(plan, PHASE_REALIZATION, &moves->items[i], copy_name(plan, i));
            add_placing(plan, &moves->items[i], copy_name(plan, i));
        }
    }
    add_wait_for_readers(plan, moves);
    EACH(i, *moves) {
        const TableMove *move = &moves->items[i];
        UNLESS(workflow, states[i].is_moved)
            add_step(plan, PHASE_REALIZATION, "move", move,
                     SQL_FORMAT(plan->arena, "EXCHANGE TABLES ? AND ?",
                                plan_table(plan, move->table->name), plan_table(plan, move->name)));
        if (catalog_relation(plan->catalog, move->name))
            add_copy_drop(plan, PHASE_REALIZATION, move, copy_name(plan, i));
    }
}
