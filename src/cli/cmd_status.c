#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/lanes.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/deploying.h"
#include "monitor/readings.h"
#include "monitor/status.h"
#include "operation/revision.h"

#include <stdlib.h>

enum { WATCH_EVERY_MS = 5000 };

/* The warehouse and the brokers are read at the same time, each with an arena of its own. */
typedef struct {
    const Revision *revision;
    const Map *names;
    RepeatsMemo *memo;
    Diags diags;
    json_t *warehouse, *brokers;
} StatusReading;

static void read_warehouse_or_brokers(size_t which, void *context)
{
    StatusReading *reading = context;
    const Manifest *manifest = reading->revision->manifest;
    if (which == 0) {
        JsonQueries queries = {revision_connect(reading->revision, &reading->diags, false),
                               .diags = &reading->diags};
        if (queries.client && warehouse_answers(&queries))
            reading->warehouse = warehouse_read(&queries, manifest, reading->memo);
        json_queries_close(&queries);
    } else {
        Arena arena = {0};
        reading->brokers = brokers_read(&arena, manifest, reading->names);
        arena_free(&arena);
    }
}

static json_t *read_status(Arena *arena, const Revision *revision, const Map *names,
                           RepeatsMemo *memo)
{
    StatusReading reading = {revision, names, memo, .diags.arena = arena};
    lanes_share(2, 2, read_warehouse_or_brokers, &reading);
    const Diag *error = reading.warehouse ? NULL : diags_first_error(&reading.diags);
    json_t *status = status_json(arena, &(StatusFacts){revision->manifest, names, reading.warehouse,
                                                       reading.brokers, .warehouse_error = error});
    json_decref(reading.warehouse);
    json_decref(reading.brokers);
    return status;
}

/* Takes over the reference, and returns the exit code. */
static int print_status(Arena *arena, const Options *options, json_t *status)
{
    const json_t *healthy = json_object_get(status, "healthy");
    int code = json_is_null(healthy)   ? EXIT_FAILURE
               : json_is_true(healthy) ? EXIT_SUCCESS
                                       : EXIT_ATTENTION;
    if (options->json && options->watch)
        puts(json_to_line(arena, json_incref(status)));
    else if (options->json)
        fputs(json_to_document(arena, json_incref(status)), stdout);
    else if (options->watch)
        printf(term_is_interactive(stdout) ? "\033[H\033[2J%s" : "%s\n",
               status_text(arena, status, term_has_colour(stdout)));
    else
        fputs(status_text(arena, status, term_has_colour(stdout)), stdout);
    json_decref(status);
    return code;
}

/* False if the watch is over: by Ctrl-C, or because nobody reads it any more. */
static bool rest(int64_t worked_ms)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return false;
    Poll poll = poll_start(status_rest_ms(worked_ms, WATCH_EVERY_MS));
    while (!interrupt_requested() && poll_again(&poll))
        continue;
    return !interrupt_requested();
}

/* Reports and returns NULL if the selection is wrong. */
static json_t *look(Arena *arena, Invocation *call, const Revision *revision, RepeatsMemo *memo)
{
    if (!revision->manifest)
        return status_json(arena, &(StatusFacts){.is_broken = true});
    const Map *names = status_select(call->diags, revision->manifest, &call->options.select);
    return call->diags->errors == 0 ? read_status(arena, revision, names, memo) : NULL;
}

/* A watch compiles the project for each look, so that it follows the edits that put a problem
 * right. */
static int report(Invocation *call, Revision **revision)
{
    RepeatsMemo memo = {0};
    int code = EXIT_INTERRUPTED;
    interrupt_catch();
    for (int64_t started_ms = clock_ms();;) {
        Arena arena = {0};
        json_t *status = look(&arena, call, *revision, &memo);
        if (!status)
            code = EXIT_FAILURE;
        else if (interrupt_requested())
            json_decref(status);
        else
            code = print_status(&arena, &call->options, status);
        arena_free(&arena);
        if (call->diags->errors > 0 || !call->options.watch || !rest(clock_ms() - started_ms))
            break;
        started_ms = clock_ms();
        revision_release(*revision);
        *revision = revision_compile(&call->options.overrides);
    }
    json_decref(memo.by_model);
    return code;
}

static int run(Invocation *call)
{
    Revision *revision = revision_compile(&call->options.overrides);
    int code = EXIT_FAILURE;
    if (revision->manifest) {
        code = report(call, &revision);
    } else {
        diags_flush(&revision->findings);
        if (call->options.json)
            print_status(call->arena, &call->options, look(call->arena, call, revision, NULL));
    }
    revision_release(revision);
    return code;
}

static const Option status_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...",
     "only these sources, models or pipelines, and what feeds them", "-s"},
    {"--watch", OPTION_SWITCH, FIELD(watch), .help = "look again every 5 s, until Ctrl-C"},
    {0},
};

const Command status_command = {
    .name = "status",
    .summary = "Say whether data is flowing, and what is wrong if not",
    .details = "It only reads. It exits with 0 if all is healthy, with 3 if something is wrong, "
               "and with\n1 if it cannot tell.",
    .options = {status_options, json_option, project_options, connection_options},
    .run = run,
};
