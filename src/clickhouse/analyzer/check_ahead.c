/* Most models are sound, and their checks are the server's work. So they are first tried on several
 * connections at once, and only those with something to report are checked again, in order. */
#include "base/lanes.h"
#include "clickhouse/analyzer/check.h"

enum { FEWEST_MODELS = 16 };

/* A thread, which takes every LANES-th model. It shares only the accepted tables. */
typedef struct {
    Analysis analysis;
    Arena arena;
    Diags diags;
    const Models *models;
    size_t first;
    bool *has_passed;
} AnalysisThread;

static size_t remarks(const AnalysisThread *lane)
{
    return lane->diags.list.count + lane->analysis.skipped.count;
}

static void run_lane(size_t item, void *lanes)
{
    AnalysisThread *lane = (AnalysisThread *)lanes + item;
    for (size_t i = lane->first; i < lane->models->count && !lane->analysis.is_cut_off;
         i += LANES) {
        const Model *model = lane->models->items[i];
        size_t before = remarks(lane);
        lane->has_passed[i] = value_integer(model->header, "sql_analysis", true) &&
                              !model_reads_pulled_source(model) &&
                              check_model(&lane->analysis, model) && remarks(lane) == before;
    }
}

const bool *check_ahead(const Analysis *analysis, const Models *models)
{
    bool *has_passed = NEW_ARRAY(analysis->diags->arena, bool, models->count);
    if (models->count < FEWEST_MODELS)
        return has_passed;
    Arena shared = {0};
    AcceptedTables accepted = {PTHREAD_MUTEX_INITIALIZER, {.arena = &shared}};
    AnalysisThread lanes[LANES];
    for (size_t i = 0; i < LANES; i++) {
        AnalysisThread *lane = &lanes[i];
        *lane = (AnalysisThread){{client_open_beside(analysis->client), analysis->manifest,
                                  &lane->diags, analysis->is_offline, analysis->exists,
                                  analysis->context, analysis->database, analysis->is_unwanted,
                                  .settings = analysis->settings, .accepted_tables = &accepted},
                                 .diags.arena = &lane->arena,
                                 .models = models,
                                 .first = i,
                                 .has_passed = has_passed};
    }
    lanes_share(LANES, LANES, run_lane, lanes);
    for (size_t i = 0; i < LANES; i++) {
        client_close(lanes[i].analysis.client);
        arena_free(&lanes[i].arena);
    }
    arena_free(&shared);
    return has_passed;
}
