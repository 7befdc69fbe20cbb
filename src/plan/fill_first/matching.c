/* Copy the journal's rows, copy the other side's, count the journal's again. If no more came
 * meanwhile, both copies describe one moment. The drains let a row that has reached one side reach
 * the other. */
#include "plan/fill_first/matching.h"

#include "base/text.h"
#include "plan/fill_first/journal.h"
#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "workflow/recorders.h"

enum { COUNT_TRIES = 100 };

static void add_copies(Plan *plan, const Handovers *handovers, const Matching *matching,
                       const Condition *moving)
{
    Strings consumers = journal_consumers(plan, handovers);
    EACH(i, *handovers) {
        const Handover *handover = handovers->items[i];
        add_work_table(plan, handover, "counted",
                       SQL_FORMAT(plan->arena, "SELECT *, ? AS _stb_key FROM ?",
                                  history_row_key(plan->arena, &handover->anchor),
                                  matching->rows(plan, handover)));
    }
    add_drain(&plan->workflow, plan->catalog, consumers);
    EACH(i, *handovers)
        add_work_table(plan, handovers->items[i], "matched",
                       matching->other(plan, handovers->items[i]));
    add_drain(&plan->workflow, plan->catalog, consumers);
    EACH(i, *handovers)
        add_shard_test(plan, handovers->items[i], "recount_rows_of", moving,
                       SQL_FORMAT(plan->arena, "SELECT count() != (SELECT count() FROM ?) FROM ?",
                                  work_table(plan, handovers->items[i], "counted"),
                                  matching->rows(plan, handovers->items[i])));
}

static void add_copy_drops(Plan *plan, const Handover *handover)
{
    add_work_drop(plan, handover, "counted");
    add_work_drop(plan, handover, "matched");
}

static void add_count(Plan *plan, const Handover *handover, const char *verb, const char *purpose,
                      const Condition *has_rows)
{
    add_shard_test(
        plan, handover, verb, has_rows,
        SQL_FORMAT(plan->arena, "SELECT count() FROM ?", work_table(plan, handover, purpose)));
}

/* Every key is that of a row in a journal, and those are often empty. */
static void add_keys(Plan *plan, const Handovers *handovers, const Matching *matching,
                     const Condition *has_keys)
{
    const Condition *has_rows = condition_new(&plan->workflow, has_keys->name, "perhaps");
    EACH(i, *handovers)
        add_count(plan, handovers->items[i], "count_journal_of", JOURNAL_PURPOSE, has_rows);
    WHEN(&plan->workflow, has_rows) {
        EACH(i, *handovers) {
            const Handover *handover = handovers->items[i];
            add_work_table(plan, handover, matching->keys_purpose, matching->keys(plan, handover));
            add_count(plan, handover, "count_keys_of", matching->keys_purpose, has_keys);
        }
    }
}

const Condition *add_matching(Plan *plan, const Handovers *handovers, const Matching *matching)
{
    Workflow *workflow = &plan->workflow;
    const char *subject = text_format(plan->arena, "%s_%s", matching->keys_purpose,
                                      handover_number(plan, handovers->items[0]));
    const Condition *has_keys = condition_new(workflow, "has", subject);
    const Condition *moving = condition_new(workflow, "moving", subject);
    const Condition *given_up = condition_new(workflow, moving->name, "for_good");
    add_keys(plan, handovers, matching, has_keys);
    EACH(i, *handovers) {
        Handover *handover = handovers->items[i];
        handover_add_risk(plan, handover, given_up,
                          text_format(plan->arena, "identical rows never stopped arriving in '%s'",
                                      handover->anchor.name));
    }
    WHEN(workflow, has_keys) {
        RetryStep *retry = workflow_add_retry(workflow, moving, COUNT_TRIES, given_up);
        INSIDE(workflow, &retry->undo) {
            EACH(i, *handovers)
                add_copy_drops(plan, handovers->items[i]);
        }
        INSIDE(workflow, &retry->body)
            add_copies(plan, handovers, matching, moving);
    }
    return has_keys;
}

void add_matching_drops(Plan *plan, const Handover *handover, const Matching *matching)
{
    add_work_drop(plan, handover, matching->keys_purpose);
    add_copy_drops(plan, handover);
}
