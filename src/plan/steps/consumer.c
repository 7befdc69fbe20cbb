/* A detached table's consumer vanishes without leaving its group, so its successor gets no
 * partition until the broker's session timeout has passed. SYSTEM STOP keeps the consumer, and is
 * used where it can be. */
#include "plan/steps/consumer.h"

#include "base/text.h"
#include "plan/steps/common.h"
#include "plan/steps/placement.h"
#include "sql/quote.h"
#include "workflow/drain_sql.h"

static Statement consumer_statement(Plan *plan, const SourcePlan *source_plan, const char *verb,
                                    Sql before, Sql after)
{
    const Source *source = source_plan->source;
    return plan_statement(
        plan, PHASE_STABILIZATION, verb, source->name,
        SQL_FORMAT(plan->arena, "? ??", before, plan_table(plan, source->kafka.table), after));
}

static void detach(Plan *plan, SourcePlan *source_plan)
{
    /* A database that replicates its DDL knows no other kind of DETACH. */
    bool is_local = plan->catalog->topology.kind == DATABASE_LOCAL;
    const char *table = source_plan->source->kafka.table;
    Statement detachment =
        consumer_statement(plan, source_plan, "detach_source", LITERAL("DETACH TABLE IF EXISTS"),
                           is_local ? LITERAL(" SYNC") : LITERAL(" PERMANENTLY SYNC"));
    /* DETACH counts as a drop, and ATTACH as a creation. */
    detachment.grants = (Grants){MAY_DROP_TABLE | MAY_CREATE_TABLE, .relation = table};
    detachment.cleanup = (Cleanup){CLEANUP_ATTACH, table};
    workflow_add_pause(&plan->workflow, detachment, source_plan->source->name);
    source_plan->is_paused = true;
}

void add_detachment(Plan *plan, SourcePlan *source_plan)
{
    detach(plan, source_plan);
    source_plan->leaves_group = true;
}

void add_attachment(Plan *plan, const SourcePlan *source_plan)
{
    workflow_add_resume(&plan->workflow,
                        consumer_statement(plan, source_plan, "attach_source",
                                           LITERAL("ATTACH TABLE IF NOT EXISTS"), LITERAL("")),
                        source_plan->source->name);
}

/* A table that keeps its offsets in Keeper is another engine under the same name. */
static bool can_stop(const Plan *plan, const SourcePlan *source_plan)
{
    const Relation *table = source_plan->kafka_table;
    return plan->catalog->stops_consumers && !(table && table->is_detached) &&
           !settings_find(&source_plan->source->kafka.settings, "kafka_keeper_path");
}

/* Whether any of the source's rows in system.kafka_consumers passes the filter. */
static void add_consumer_test(Plan *plan, const Source *source, const char *verb, Sql filter,
                              const Condition *holds)
{
    Sql sql = SQL_FORMAT(
        plan->arena,
        "SELECT countIf(?)\nFROM system.kafka_consumers WHERE database = ? AND table = ?", filter,
        TEXT(plan->catalog->database), TEXT(source->kafka.table));
    workflow_add_test(&plan->workflow,
                      plan_statement(plan, PHASE_PREFLIGHT, verb, source->name, sql), holds);
}

void add_consumer_error_test(Plan *plan, const SourcePlan *source_plan)
{
    add_consumer_test(plan, source_plan->source, "check_last_batch_of",
                      LITERAL(CONSUMER_ERROR_SQL " != ''"), source_plan->stuck);
}

/* Ten minutes of commits are ample for every partition to have had its turn again. */
void add_recent_failure_test(Plan *plan, const SourcePlan *source_plan)
{
    if (plan->catalog->sees_consumers)
        add_consumer_test(
            plan, source_plan->source, "check_errors_of",
            LITERAL("arrayExists((text, time) -> time + 600 >= last_commit_time"
                    " AND startsWith(text, 'Code: '), exceptions.text, exceptions.time)"
                    " AND num_commits > 0"),
            source_plan->failed_lately);
}

static void add_stop(Plan *plan, const SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    Statement stop =
        consumer_statement(plan, source_plan, "pause_source", LITERAL("SYSTEM STOP"), LITERAL(""));
    stop.cleanup = (Cleanup){CLEANUP_START, source->kafka.table};
    workflow_add_pause(&plan->workflow, stop, source->name);

    Statement wait = plan_statement(
        plan, PHASE_STABILIZATION, "await_pause_of", source->name,
        drain_stopped_sql(plan->arena, plan->catalog->database, source->kafka.table));
    wait.step.doing = text_format(plan->arena, "pause source '%s'", source->name);
    workflow_add_drain(&plan->workflow, wait, (Strings){0});

    /* The last batch may have been the first to throw. */
    add_consumer_error_test(plan, source_plan);
}

/* Two kinds of consumer are detached all the same. One that is known to be stuck, since a new one
 * forgets its errors. And one without partitions: it has none to keep, and does not heed SYSTEM
 * STOP for the 15 s that it waits for some. */
const Condition *add_pause(Plan *plan, SourcePlan *source_plan, size_t wave)
{
    if (!can_stop(plan, source_plan)) {
        add_detachment(plan, source_plan);
        return NULL;
    }
    Workflow *workflow = &plan->workflow;
    const Source *source = source_plan->source;
    Condition *stops =
        condition_new(workflow, text_format(plan->arena, "stop_%zu", wave + 1), source->name);
    bool is_failing = source_plan->kafka_table && source_plan->kafka_table->consumer_error;
    source_plan->leaves_group |= is_failing;
    stops->is_expected = !is_failing;

    UNLESS(workflow, source_plan->stuck)
        add_consumer_test(plan, source, "check_partitions_of",
                          LITERAL("notEmpty(assignments.topic)"), stops);
    UNLESS(workflow, stops)
        detach(plan, source_plan);
    WHEN(workflow, stops)
        add_stop(plan, source_plan);
    return stops;
}

static void add_start(Plan *plan, const SourcePlan *source_plan)
{
    workflow_add_resume(&plan->workflow,
                        consumer_statement(plan, source_plan, "resume_source",
                                           LITERAL("SYSTEM START"), LITERAL("")),
                        source_plan->source->name);
}

void add_resume(Plan *plan, const SourcePlan *source_plan, const Condition *is_stopped)
{
    Workflow *workflow = &plan->workflow;
    UNLESS(workflow, is_stopped)
        add_attachment(plan, source_plan);
    if (!is_stopped)
        return;
    WHEN(workflow, is_stopped)
        add_start(plan, source_plan);
}

/* A table that is detached can be neither dropped nor created. */
static void add_attachment_where_present(Plan *plan, Phase phase, const Relation *table)
{
    Statement attachment = plan_statement(
        plan, phase, "attach", table->name,
        SQL_FORMAT(plan->arena, "ATTACH TABLE IF NOT EXISTS ?", plan_table(plan, table->name)));
    workflow_add(&plan->workflow, attachment)->only_on = nodes_that_have(plan, table);
}

void add_consumer_drop(Plan *plan, Phase phase, const SourcePlan *source_plan)
{
    if (source_plan->kafka_table->is_detached)
        add_attachment_where_present(plan, phase, source_plan->kafka_table);
    add_drop(&plan->workflow, plan->catalog, phase, source_plan->source->kafka.table);
}

void add_broker_step(Plan *plan, const SourcePlan *source_plan, const char *verb, const char *doing,
                     BrokerStep step)
{
    step.source = source_plan->source->name;
    step.subscription = source_plan->subscription;
    step.step = step_new(&plan->workflow, step.step.phase, verb, step.source);
    step.step.doing = text_format(plan->arena, "%s '%s'", doing, step.source);
    UNLESS(&plan->workflow, step.failed)
        workflow_add_broker_step(&plan->workflow, step);
}

void add_release(Plan *plan, const SourcePlan *source_plan)
{
    add_attachment(plan, source_plan);
    if (can_stop(plan, source_plan))
        add_start(plan, source_plan);
}
