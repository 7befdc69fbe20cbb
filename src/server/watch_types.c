/* Runs the type check of `stb check` after each compile: on a throw-away engine, so that it works
 * with the warehouse away and puts no load on it. A newer compile cuts it short. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/analyzer/analysis.h"
#include "engine/engine.h"
#include "server/documents.h"
#include "server/state.h"

enum { UNTIL_WOKEN_MS = 24 * 60 * 60 * 1000, MOST_FINDINGS = 100 };

static bool is_superseded(void *context)
{
    Server *server = context;
    return worker_is_awaited(&server->workers[WORKER_TYPES]) || interrupt_requested();
}

static json_t *first_findings_json(Diags *diags)
{
    diags_sort(diags);
    Diags first = *diags;
    if (first.list.count > MOST_FINDINGS)
        first.list.count = MOST_FINDINGS;
    return findings_json(&first);
}

static json_t *skips_json(const Analysis *analysis)
{
    Diags skips = {.arena = analysis->diags->arena};
    EACH(i, analysis->skipped) {
        const Skip *skip = &analysis->skipped.items[i];
        diag_warning(&skips, NULL, skip->span, "%s%s '%s' was not checked: %s",
                     skip->is_partial ? "part of " : "", subject_kind_names[skip->subject.kind],
                     skip->subject.name, skip->reason);
    }
    return first_findings_json(&skips);
}

/* `number` is that of the compile that it is about, or -1. */
static void post(Server *server, int64_t number, const char *state, const Analysis *analysis)
{
    document_cache_put(
        &server->cache, CACHED_TYPES,
        JSON_OBJECT({"compile_number", json_count(number)}, {"state", json_text(state)},
                    {"error_count", json_integer((json_int_t)analysis->diags->errors)},
                    {"findings", first_findings_json(analysis->diags)},
                    {"skipped_count", json_integer((json_int_t)analysis->skipped.count)},
                    {"skipped", skips_json(analysis)}));
}

/* False if it did not get to the end. */
static bool analyse(Analysis *analysis)
{
    Engine engine;
    if (!engine_start_throwaway(&engine, analysis->diags, NULL))
        return false;
    analysis->client = client_open(analysis->diags->arena, &engine.connection);
    analysis_check_project(analysis);
    client_close(analysis->client);
    engine_discard(&engine);
    return !analysis->is_cut_off;
}

static void conclude(Server *server, int64_t number, const Analysis *analysis, bool is_whole)
{
    Diags *diags = analysis->diags;
    const Diag *error = diags_first_error(diags);
    if (error && !is_whole)
        server_log(server, "Types were not checked: %s",
                   diags->list.items[diags->list.count - 1]->message);
    else if (error)
        server_log(server, "The type check found %s; the first: %s",
                   text_counted(diags->arena, diags->errors, "error"), error->message);
    const char *verdict = error ? "failed" : analysis->skipped.count > 0 ? "partial" : "passed";
    post(server, number, is_whole ? verdict : "not_checked", analysis);
}

int64_t watch_types(void *context)
{
    Server *server = context;
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    Revision *revision = server->is_broken ? NULL : server_revision(server);
    Analysis analysis = {.manifest = revision ? revision->manifest : NULL,
                         .diags = &diags,
                         .is_offline = true,
                         .is_unwanted = is_superseded,
                         .context = server};
    if (!revision) {
        post(server, -1, "not_checked", &analysis);
    } else {
        post(server, revision->number, "checking", &analysis);
        bool is_whole = analyse(&analysis);
        if (!is_superseded(server))
            conclude(server, revision->number, &analysis, is_whole);
    }
    revision_release(revision);
    arena_free(&arena);
    return UNTIL_WOKEN_MS;
}
