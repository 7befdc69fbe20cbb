/* Which tables hold a message's rows more than once, by the same search as a plan's. */
#include "base/clock.h"
#include "base/json.h"
#include "monitor/parts.h"
#include "operation/send_probes.h"
#include "plan/history/repeats.h"

enum { PATIENCE_MS = 10 * 1000, REST_PER_WORK = 50 };

static void add_verdicts(json_t *by_model, const Survey *survey, PipelineMode mode)
{
    Repeats *repeats = repeats_begin(survey->arena, survey->manifest, survey->catalog, mode);
    Probes probes = repeats_of_sources(repeats);
    probes_run(survey->queries->client, survey->arena, &probes, PATIENCE_MS);
    probes = repeats_of_tables(repeats);
    probes_run(survey->queries->client, survey->arena, &probes, PATIENCE_MS);
    repeats_end(repeats);
    EACH(i, survey->manifest->models) {
        const Model *model = survey->manifest->models.items[i];
        RepeatsVerdict verdict = repeats_verdict(repeats, model);
        if (verdict != REPEATS_UNKNOWN)
            json_object_set_new(by_model, model->name, json_boolean(verdict == REPEATS_HELD));
    }
}

/* A build may have removed them, and the time of a change is known only to the second. */
json_t *repeats_read(const Survey *survey, RepeatsMemo *memo)
{
    int64_t started_ms = clock_ms();
    if (memo->by_model && started_ms < memo->due_ms && survey->changed_at + 1000 <= memo->read_at)
        return memo->by_model;
    json_decref(memo->by_model);
    *memo = (RepeatsMemo){json_object(), .read_at = survey->catalog->now};
    add_verdicts(memo->by_model, survey, MODE_DIRECT);
    add_verdicts(memo->by_model, survey, MODE_VIRTUAL);
    memo->due_ms = clock_ms() + (clock_ms() - started_ms) * REST_PER_WORK;
    return memo->by_model;
}
