#include "workflow/workflow.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>

const char *const phase_names[] = {
    [PHASE_PREFLIGHT] = "preflight",
    [PHASE_PREPARATION] = "preparation",
    [PHASE_TEARDOWN] = "teardown",
    [PHASE_REALIZATION] = "realization",
    [PHASE_STABILIZATION] = "stabilization",
    [PHASE_BOUNDARY] = "boundary",
    [PHASE_REPLAY] = "replay",
    [PHASE_AUDIT] = "audit",
    [PHASE_FINALIZATION] = "finalization",
};

/* An id becomes part of a file name, so it is short and plain. */
static const char *make_id(Workflow *workflow, const char *verb, const char *subject)
{
    char *base = text_format(workflow->arena, "%s%s%.160s", verb, subject ? "_" : "",
                             subject ? subject : "");
    for (char *p = base; *p; p++) {
        if (!isalnum((unsigned char)*p))
            *p = '_';
    }
    size_t *uses = map_get(&workflow->ids, base);
    const char *id = base;
    while (map_get(&workflow->ids, id))
        id = text_format(workflow->arena, "%s_%zu", base, ++*uses + 1);
    map_put(&workflow->ids, id, NEW(workflow->arena, size_t));
    return id;
}

Step *workflow_add(Workflow *workflow, Phase phase, const char *verb, const char *subject,
                   const char *sql)
{
    workflow->ids.arena = workflow->arena;
    Step *step = NEW(workflow->arena, Step);
    *step = (Step){.id = make_id(workflow, verb, subject), .phase = phase, .sql = sql};
    const char *words = text_replace(workflow->arena, verb, "_", " ");
    step->doing = subject ? text_format(workflow->arena, "%s '%s'", words, subject) : words;
    PUSH(workflow->arena, workflow->steps, step);
    return step;
}

bool step_runs_on(const Step *step, const Topology *topology, size_t node)
{
    const Cluster *cluster = topology->cluster;
    if (!cluster)
        return true;
    if (step->only_on.count > 0)
        return strings_contain(&step->only_on, cluster->nodes.items[node].address);
    switch (step->nodes) {
    case NODES_ALL:
        return node == 0 || topology->kind == DATABASE_LOCAL;
    case NODES_ONE_PER_SHARD:
        return cluster_leads_shard(cluster, node);
    case NODES_HOME:
        return node == 0;
    default:
        return true;
    }
}

const char *step_intent(const Step *step)
{
    switch (step->kind) {
    case STEP_TEST:
        return "assertion";
    case STEP_CAPTURE:
    case STEP_QUERY:
        return "query";
    case STEP_DRAIN:
    case STEP_WAIT:
        return "wait";
    default:
        return "mutation";
    }
}

const char *step_text(Arena *arena, const Step *step)
{
    return text_format(arena, "%s;", step->sql);
}

size_t workflow_statement_count(const Workflow *workflow)
{
    size_t count = 0;
    EACH(i, workflow->steps) {
        const Step *step = workflow->steps.items[i];
        count += step->sql && (!step->only_if || step->phase == PHASE_REPLAY);
    }
    return count;
}

const char *workflow_hash(const Workflow *workflow)
{
    Buf hashes = {.arena = workflow->arena};
    EACH(i, workflow->steps) {
        if (workflow->steps.items[i]->sql)
            buf_add(&hashes, hash_text(workflow->arena, workflow->steps.items[i]->sql));
    }
    return hash_text(workflow->arena, buf_text(&hashes));
}

/* The next step that is real work, from `*position` on, or NULL. */
static const Step *next_work(const Workflow *workflow, size_t *position)
{
    while (*position < workflow->steps.count) {
        const Step *step = workflow->steps.items[(*position)++];
        if (!step->is_bookkeeping)
            return step;
    }
    return NULL;
}

bool workflow_same_work(const Workflow *a, const Workflow *b)
{
    for (size_t in_a = 0, in_b = 0;;) {
        const Step *left = next_work(a, &in_a), *right = next_work(b, &in_b);
        if (!left || !right)
            return left == right;
        if (left->kind != right->kind || !text_equal(left->sql, right->sql) ||
            !text_equal(strings_join(a->arena, &left->only_on, " "),
                        strings_join(a->arena, &right->only_on, " ")))
            return false;
    }
}

/* A snapshot looks as large as its table, though it is only hard links. */
static Setting no_drop_limit = {"max_table_size_to_drop", "0"};

const Settings work_drop_settings = {&no_drop_limit, 1, 1};
