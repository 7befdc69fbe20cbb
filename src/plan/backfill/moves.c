#include "plan/backfill/moves.h"

#include "base/text.h"
#include "plan/backfill/copies.h"
#include "plan/steps/recorded_swap.h"

enum { PARTITIONS_A_STATEMENT = 200 };

static Statement *add_move(Workflow *workflow, const BackfillPlan *plan, Phase phase,
                           const char *verb, size_t place, Strings partitions)
{
    static Setting any_number = {"max_parts_to_move", "1000000"};
    Arena *arena = workflow->arena;
    const char *live = plan->flow.tables.items[place]->name;
    SqlList commands = {0};
    EACH(i, partitions)
        PUSH(arena, commands,
             SQL_FORMAT(arena, "MOVE PARTITION ID ? TO TABLE ?", TEXT(partitions.items[i]),
                        target_table(plan->catalog, live)));
    Statement move =
        statement_new(workflow, phase, verb, live,
                      SQL_FORMAT(arena, "ALTER TABLE ?\n  ?",
                                 target_table(plan->catalog, copy_table_name(plan, place)),
                                 sql_join(arena, &commands, LITERAL(",\n  "))));
    move.step.doing = text_format(arena, "move rows to '%s'", live);
    move.settings = (Settings){&any_number, 1, 1};
    move.grants = (Grants){MAY_INSERT, .relation = live};
    move.nodes = NODES_ONE_PER_SHARD;
    return workflow_add(workflow, move);
}

void add_move_trials(Workflow *workflow, const BackfillPlan *plan)
{
    const char *none = "all";
    EACH(i, plan->flow.tables) {
        if (!relation_is(plan->flow.tables.items[i], "Null"))
            add_move(workflow, plan, PHASE_PREPARATION, "try_landing_in", i,
                     (Strings){&none, .count = 1});
    }
}

static void add_table_moves(Workflow *workflow, const BackfillPlan *plan, size_t place)
{
    const Strings *all = &plan->tables[place].partitions;
    for (size_t done = 0; done < all->count; done += PARTITIONS_A_STATEMENT) {
        size_t left = all->count - done;
        add_move(workflow, plan, PHASE_REALIZATION, "land_in", place,
                 (Strings){all->items + done,
                           .count = left < PARTITIONS_A_STATEMENT ? left : PARTITIONS_A_STATEMENT});
    }
}

/* Recovery runs the body on every node. A replica that did not read the files may have only some of
 * a partition's parts yet, and its move would drop the rest. NULL on one server. */
static const Condition *add_reader_test(Workflow *workflow, const BackfillPlan *plan)
{
    if (!plan->catalog->topology.cluster)
        return NULL;
    Condition *has_read = condition_new(workflow, "has_read_files", NULL);
    has_read->is_expected = true;
    Statement test = statement_new(
        workflow, PHASE_REALIZATION, "find_loaded_rows", NULL,
        SQL_FORMAT(workflow->arena, "SELECT count() FROM ?", copies_tally_table(plan)));
    test.nodes = NODES_ONE_PER_SHARD;
    workflow_add_test(workflow, test, has_read);
    return has_read;
}

/* The landing table comes first, so that no model has a row that a rebuild would not give it. */
void add_moves(Workflow *workflow, const BackfillPlan *plan)
{
    const Source *source = plan->request->source;
    Strings subjects = {0};
    PUSH(workflow->arena, subjects, source->relation);
    SwapStep *swap = workflow_add_swap(workflow, subjects, source->name);
    INSIDE(workflow, &swap->body) {
        const Condition *has_read = add_reader_test(workflow, plan);
        WHERE(workflow, has_read) {
            EACH(i, plan->flow.tables)
                add_table_moves(workflow, plan, i);
        }
        add_load_records(workflow, plan->catalog, source->name, &plan->records, &plan->files);
    }
    swap_seal(workflow, plan->catalog, swap);
}
