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
    Probes (*const rounds[])(Repeats *) = {repeats_screen_sources, repeats_of_sources,
                                           repeats_of_tables};
    for (size_t i = 0; i < COUNT(rounds); i++) {
        Probes probes = rounds[i](repeats);
        probes_run(survey->queries->client, survey->arena, &probes, PATIENCE_MS);
    }
    repeats_end(repeats);
    EACH(i, survey->manifest->models) {
        const Model *model = survey->manifest->models.items[i];
        RepeatsVerdict verdict = repeats_verdict(repeats, model);
        if (verdict != REPEATS_UNKNOWN)
            json_object_set_new(by_model, model->name, json_boolean(verdict == REPEATS_HELD));
    }
}

/* It changes whenever a consumer begins or ceases to fail, which is when batches come twice. */
static size_t troubles_of(const Survey *survey)
{
    size_t digest = 0;
    for (size_t i = 0; i < json_array_size(survey->consumers); i++) {
        const json_t *row = json_array_get(survey->consumers, i);
        digest =
            31 * digest + (row_integer(row, "error_code") ? 2 : row_text(row, "error") != NULL);
    }
    return digest;
}

/* A build may have removed them, and the time of its changes is known only to the second. */
json_t *repeats_read(const Survey *survey, RepeatsMemo *memo)
{
    int64_t started_ms = clock_ms();
    if (memo->by_model && started_ms < memo->due_ms && memo->troubles == troubles_of(survey) &&
        survey->changed_at + 1000 <= memo->read_at)
        return memo->by_model;
    json_decref(memo->by_model);
    *memo = (RepeatsMemo){json_object(), survey->catalog->now, .troubles = troubles_of(survey)};
    add_verdicts(memo->by_model, survey, MODE_DIRECT);
    add_verdicts(memo->by_model, survey, MODE_VIRTUAL);
    memo->due_ms = clock_ms() + (clock_ms() - started_ms) * REST_PER_WORK;
    return memo->by_model;
}
