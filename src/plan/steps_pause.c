/* Holding a Kafka source still, and letting it flow again.
 *
 * A detached table's consumer vanishes without leaving its group, so its successor gets no
 * partition until the broker's session timeout has passed. SYSTEM STOP keeps the consumer, and is
 * used where it can be. */
#include "base/text.h"
#include "plan/history.h"
#include "plan/steps.h"
#include "sql/quote.h"
#include "workflow/drain_sql.h"

const char *source_flag(const Plan *plan, const SourcePlan *source_plan, const char *purpose)
{
    return text_format(plan->arena, "%s_%s", purpose, source_plan->source->name);
}

static Step *add_source_step(Plan *plan, const SourcePlan *source_plan, StepKind kind,
                             const char *verb, const char *before, const char *after)
{
    const char *table = plan_table(plan, source_plan->source->kafka.table);
    Step *step = add_step(plan, PHASE_STABILIZATION, verb, source_plan->source->name,
                          SQL_FORMAT(plan->arena, "? ??", RAW(before), RAW(table), RAW(after)));
    step->kind = kind;
    step->subject = source_plan->source->name;
    return step;
}

static Step *detach(Plan *plan, SourcePlan *source_plan)
{
    /* A database that replicates its DDL knows no other kind of DETACH. */
    bool is_local = plan->catalog->topology.kind == DATABASE_LOCAL;
    source_plan->is_paused = true;
    strings_add_once(plan->arena, &plan->workflow.paused, source_plan->source->kafka.table);
    return add_source_step(plan, source_plan, STEP_PAUSE, "detach_source", "DETACH TABLE IF EXISTS",
                           is_local ? " SYNC" : " PERMANENTLY SYNC");
}

void add_detachment(Plan *plan, SourcePlan *source_plan)
{
    detach(plan, source_plan);
    source_plan->leaves_group = true;
}

Step *add_attachment(Plan *plan, const SourcePlan *source_plan)
{
    return add_source_step(plan, source_plan, STEP_RESUME, "attach_source",
                           "ATTACH TABLE IF NOT EXISTS", "");
}

/* A table that keeps its offsets in Keeper is another engine under the same name. */
static bool can_stop(const Plan *plan, const SourcePlan *source_plan)
{
    const Relation *table = source_plan->kafka_table;
    return plan->catalog->stops_consumers && !(table && table->is_detached) &&
           !settings_find(&source_plan->source->kafka.settings, "kafka_keeper_path");
}

static const char *stop_flag(const Plan *plan, const SourcePlan *source_plan, size_t wave)
{
    return source_flag(plan, source_plan, text_format(plan->arena, "stop_%zu", wave + 1));
}

/* Whether any of the source's rows in system.kafka_consumers meets the condition. */
static Step *add_consumer_test(Plan *plan, const SourcePlan *source_plan, const char *verb,
                               const char *condition, const char *raises)
{
    Step *step = add_step(
        plan, PHASE_PREFLIGHT, verb, source_plan->source->name,
        SQL_FORMAT(
            plan->arena,
            "SELECT countIf(?)\nFROM system.kafka_consumers WHERE database = ? AND table = ?",
            RAW(condition), TEXT(plan->catalog->database), TEXT(source_plan->source->kafka.table)));
    step->kind = STEP_TEST;
    step->raises = raises;
    return step;
}

static void add_stop(Plan *plan, const SourcePlan *source_plan, const char *stop)
{
    const char *table = source_plan->source->kafka.table;
    strings_add_once(plan->arena, &plan->workflow.stopped, table);
    add_source_step(plan, source_plan, STEP_PAUSE, "pause_source", "SYSTEM STOP", "")->only_if =
        stop;

    Step *wait = add_step(plan, PHASE_STABILIZATION, "await_pause_of", source_plan->source->name,
                          drain_stopped_sql(plan->arena, plan->catalog->database, table));
    wait->kind = STEP_DRAIN;
    wait->doing = text_format(plan->arena, "pause source '%s'", source_plan->source->name);
    wait->only_if = stop;

    /* The last batch may have been the first to throw. */
    add_consumer_test(plan, source_plan, "check_last_batch_of", CONSUMER_ERROR_SQL " != ''",
                      source_flag(plan, source_plan, "stuck"))
        ->only_if = stop;
}

/* Two kinds of consumer are detached all the same. One that is known to be stuck, since a new one
 * forgets its errors. And one without partitions: it has none to keep, and does not heed SYSTEM
 * STOP for the 15 s that it waits for some. */
void add_pause(Plan *plan, SourcePlan *source_plan, size_t wave)
{
    if (!can_stop(plan, source_plan)) {
        add_detachment(plan, source_plan);
        return;
    }
    const char *stop = stop_flag(plan, source_plan, wave);
    source_plan->leaves_group |=
        source_plan->kafka_table && source_plan->kafka_table->consumer_error;
    add_consumer_test(plan, source_plan, "check_partitions_of", "notEmpty(assignments.topic)", stop)
        ->unless = source_flag(plan, source_plan, "stuck");
    detach(plan, source_plan)->unless = stop;
    add_stop(plan, source_plan, stop);
}

void add_resume(Plan *plan, const SourcePlan *source_plan, size_t wave)
{
    Step *attachment = add_attachment(plan, source_plan);
    if (!can_stop(plan, source_plan))
        return;
    const char *stop = stop_flag(plan, source_plan, wave);
    attachment->unless = stop;
    add_source_step(plan, source_plan, STEP_RESUME, "resume_source", "SYSTEM START", "")->only_if =
        stop;
}
