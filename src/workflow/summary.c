#include "workflow/summary.h"

#include "base/hash.h"
#include "base/text.h"

static bool is_usually_taken(const IfStep *choice)
{
    return !choice->condition || choice->condition->is_expected == (choice->branch != IF_FALSE);
}

static void collect(Arena *arena, LeafSteps *leaves, const Steps *steps, bool is_exceptional)
{
    EACH(i, *steps) {
        const Step *step = steps->items[i];
        const IfStep *choice = step_as(step, STEP_IF);
        const RetryStep *retry = step_as(step, STEP_RETRY);
        const ModelStateStep *state = step_as(step, STEP_MODEL_STATE);
        const SwapStep *swap = step_as(step, STEP_SWAP);
        if (choice) {
            collect(arena, leaves, &choice->body, is_exceptional || !is_usually_taken(choice));
        } else if (retry) {
            collect(arena, leaves, &retry->undo, true);
            collect(arena, leaves, &retry->body, is_exceptional);
        } else if (state) {
            collect(arena, leaves, &state->body, is_exceptional);
        } else if (swap) {
            collect(arena, leaves, &swap->opening, is_exceptional);
            collect(arena, leaves, &swap->body, is_exceptional);
            collect(arena, leaves, &swap->closing, is_exceptional);
        } else {
            PUSH(arena, *leaves, (LeafStep){step, is_exceptional});
        }
    }
}

LeafSteps workflow_leaves(const Workflow *workflow)
{
    LeafSteps leaves = {0};
    collect(workflow->arena, &leaves, &workflow->before_lock, false);
    collect(workflow->arena, &leaves, &workflow->steps, false);
    return leaves;
}

bool workflow_is_empty(const Workflow *workflow)
{
    return workflow->before_lock.count + workflow->steps.count == 0;
}

Statements workflow_statements(const Workflow *workflow)
{
    LeafSteps leaves = workflow_leaves(workflow);
    Statements statements = {0};
    EACH(i, leaves) {
        if (step_statement(leaves.items[i].step))
            PUSH(workflow->arena, statements, step_statement(leaves.items[i].step));
    }
    return statements;
}

size_t workflow_statement_count(const Workflow *workflow)
{
    LeafSteps leaves = workflow_leaves(workflow);
    size_t count = 0;
    EACH(i, leaves)
        count += step_statement(leaves.items[i].step) && !leaves.items[i].is_exceptional;
    return count;
}

const char *workflow_hash(const Workflow *workflow)
{
    Statements statements = workflow_statements(workflow);
    Buf hashes = {.arena = workflow->arena};
    EACH(i, statements)
        buf_add(&hashes, hash_text(workflow->arena, sql_text(statements.items[i]->sql)));
    return hash_text(workflow->arena, buf_text(&hashes));
}

/* The next step that is real work, from `*position` on, or NULL. */
static const Step *next_work(const LeafSteps *leaves, size_t *position)
{
    while (*position < leaves->count) {
        const Step *step = leaves->items[(*position)++].step;
        if (!step_statement(step) || !step_statement(step)->is_bookkeeping)
            return step;
    }
    return NULL;
}

static bool is_same_step(Arena *arena, const Step *a, const Step *b)
{
    const Statement *left = step_statement(a), *right = step_statement(b);
    if (!left || !right)
        return text_equal(a->id, b->id);
    return a->kind == b->kind && text_equal(sql_text(left->sql), sql_text(right->sql)) &&
           text_equal(strings_join(arena, &left->only_on, " "),
                      strings_join(arena, &right->only_on, " "));
}

bool workflow_same_work(const Workflow *a, const Workflow *b)
{
    LeafSteps of_a = workflow_leaves(a), of_b = workflow_leaves(b);
    for (size_t in_a = 0, in_b = 0;;) {
        const Step *left = next_work(&of_a, &in_a), *right = next_work(&of_b, &in_b);
        if (!left || !right)
            return left == right;
        if (!is_same_step(a->arena, left, right))
            return false;
    }
}

Strings workflow_dropped(const Workflow *workflow)
{
    Statements statements = workflow_statements(workflow);
    Strings names = {0};
    EACH(i, statements) {
        const DropStep *drop = step_as(&statements.items[i]->step, STEP_DROP);
        if (drop)
            PUSH(workflow->arena, names, drop->relation);
    }
    return names;
}

RecoveryPlan workflow_recovery(const Workflow *workflow)
{
    Arena *arena = workflow->arena;
    Statements statements = workflow_statements(workflow);
    RecoveryPlan recovery = {0};
    EACH(i, statements) {
        const Statement *statement = statements.items[i];
        const Cleanup *cleanup = &statement->cleanup;
        if (cleanup->kind == CLEANUP_ATTACH)
            strings_add_once(arena, &recovery.paused, cleanup->relation);
        if (cleanup->kind == CLEANUP_START)
            strings_add_once(arena, &recovery.stopped, cleanup->relation);
        if (cleanup->kind == CLEANUP_SEND)
            PUSH(arena, recovery.completions,
                 (Completion){cleanup->relation, statement_sent_sql(statement)});
        if (cleanup->kind == CLEANUP_DRAIN)
            strings_add_once(arena, &recovery.consumers, cleanup->relation);
        if (workflow->works_aside && statement->secret_sql && !statement->is_bookkeeping)
            PUSH(arena, recovery.secrets, (Completion){statement->step.id, statement->secret_sql});
        const DrainStep *drain = step_as(&statement->step, STEP_DRAIN);
        for (size_t j = 0; drain && j < drain->consumers.count; j++)
            strings_add_once(arena, &recovery.consumers, drain->consumers.items[j]);
    }
    return recovery;
}
