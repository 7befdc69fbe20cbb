#include "base/dates.h"
#include "base/environment.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/build_view.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "cli/supervised.h"
#include "operation/backfill.h"
#include "plan/backfill/codes.h"
#include "plan/codes.h"
#include "report/backfill_report.h"
#include "resource/source_kind.h"

#include <stdlib.h>
#include <string.h>

static bool check_options(Invocation *call)
{
    const Options *options = &call->options;
    if (!options->from || !*options->from)
        diag_hint(diag_error(call->diags, CODE_BAD_LOCATION, NOWHERE, "--from is missing"),
                  "give a file, or a URL that starts with s3:// or https://");
    supervised_check_output(call);
    return call->diags->errors == 0;
}

static const Source *find_source(Invocation *call, const Manifest *manifest)
{
    const char *name = call->options.arguments.items[0];
    const Source *source = manifest_source(manifest, name);
    if (source && source_is_managed(source))
        return source;
    Strings names = {0};
    EACH(i, manifest->sources) {
        if (source_is_managed(manifest->sources.items[i]))
            PUSH(call->arena, names, manifest->sources.items[i]->name);
    }
    Diag *diag = diag_error(call->diags, CODE_CANNOT_BACKFILL, NOWHERE,
                            "the project has no Kafka source '%s'", name);
    if (source)
        diag_hint(diag, "stb only reads that source; add history where its rows are written");
    else
        diag_suggest(diag, name, &names);
    return NULL;
}

static const char *either_variable(const char *name, const char *fallback)
{
    const char *value = environment_value(name);
    return value ? value : environment_value(fallback);
}

static StorageAccess storage_access(void)
{
    return (StorageAccess){environment_value("AWS_ACCESS_KEY_ID"),
                           environment_value("AWS_SECRET_ACCESS_KEY"),
                           environment_value("AWS_SESSION_TOKEN"),
                           either_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
                           either_variable("AWS_REGION", "AWS_DEFAULT_REGION")};
}

/* A source with several topics, or a pattern, leaves it open. */
static const char *choose_topic(Invocation *call, const Source *source)
{
    const char *given = call->options.topic;
    Strings topics = text_split(call->arena, source->kafka.topic, ", ");
    bool is_pattern = strchr(source->kafka.topic, '^');
    if (given && !is_pattern && !strings_contain(&topics, given))
        diag_hint(diag_error(call->diags, CODE_CANNOT_BACKFILL, NOWHERE,
                             "source '%s' does not read the topic '%s'", source->name, given),
                  "it reads %s", text_name_list(call->arena, &topics));
    return given ? given : topics.count == 1 && !is_pattern ? topics.items[0] : "";
}

static bool read_request(Invocation *call, Backfill *backfill)
{
    const Options *options = &call->options;
    BackfillRequest *request = &backfill->request;
    *request = (BackfillRequest){
        find_source(call, backfill->manifest),
        .format = options->format ? file_format_parse(call->diags, options->format) : FILE_UNKNOWN,
        .timestamp_column = options->timestamp_column, .key_column = options->key_column,
        .is_forced = options->force};
    location_parse(call->diags, options->from, storage_access(), &request->location);
    if (request->source)
        request->topic = choose_topic(call, request->source);
    return call->diags->errors == 0;
}

typedef struct {
    BuildView view; /* first, since its observer is given this */
    Invocation *call;
} Display;

static bool approve(void *context, const Backfill *backfill)
{
    Display *display = context;
    Invocation *call = display->call;
    if (!display->view.is_quiet || !call->options.auto_approve)
        fputs(backfill_preview_text(&backfill->plan), display->view.is_quiet ? stderr : stdout);
    fflush(stdout);
    diags_flush(call->diags);
    bool is_approved = gates_ask(call, "Load the rows? That cannot be undone.", "backfill");
    if (is_approved && !display->view.is_quiet)
        putchar('\n');
    return is_approved;
}

static bool confirm(void *context)
{
    Invocation *call = ((Display *)context)->call;
    diags_flush(call->diags);
    return gates_ask(call, "No row has landed yet. Land them all the same?", "backfill");
}

static void show_finished(void *context, const StepResult *result)
{
    BuildView *view = context;
    build_view_clear_bar(view);
    const FillStep *load = step_as(result->step, STEP_FILL);
    if (!load || result->error || view->is_quiet)
        return;
    Arena scratch = {0};
    printf("  Read %s in %s\n", term_printable(&scratch, load->from),
           duration_text(&scratch, result->elapsed_ms));
    fflush(stdout);
    arena_free(&scratch);
}

static int run(Invocation *call)
{
    const Options *options = &call->options;
    Display display = {{.is_quiet = options->json || options->events}, call};
    Backfill backfill = {{.diags = call->diags,
                          .observer = build_view_observer(&display.view, call->arena),
                          .on_event = options->events ? build_view_print_event : NULL},
                         check_options(call) ? load_manifest_quietly(call) : NULL,
                         .approve = approve,
                         .confirm = confirm,
                         .context = &display};
    backfill.operation.observer.finished = show_finished;
    if (!backfill.manifest)
        return EXIT_FAILURE;
    if (read_request(call, &backfill))
        backfill.operation.client = connect_to_target(call, backfill.manifest->config);
    if (!backfill.operation.client)
        return EXIT_FAILURE;
    int code = backfill_run(&backfill);
    build_view_clear_bar(&display.view);
    if (operation_succeeded(&backfill.operation) && !options->events)
        deploying_print(call, backfill_json(&backfill.plan),
                        backfill_result_text(&backfill.plan, backfill.operation.elapsed_ms));
    client_close(backfill.operation.client);
    return code;
}

static const Option backfill_options[] = {
    {"--from", OPTION_TEXT, FIELD(from), "FILE_OR_URL",
     .help = "a local file, or an s3:// or https:// URL; either may be a glob"},
    {"--format", OPTION_TEXT, FIELD(format), "FORMAT",
     .help = "jsonl, csv, parquet or lines (default: by the file's name)"},
    {"--timestamp-column", OPTION_TEXT, FIELD(timestamp_column), "NAME",
     .help = "the column that gives each message its broker time"},
    {"--key-column", OPTION_TEXT, FIELD(key_column), "NAME",
     .help = "the column that gives each message its key"},
    {"--topic", OPTION_TEXT, FIELD(topic), "NAME",
     .help = "the topic of the messages, if the source reads several"},
    {"--force", OPTION_SWITCH, FIELD(force),
     .help = "load a file even if it begins with the same row as another"},
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve), .help = "do not ask first"},
    EVENTS_OPTION,
    {0},
};

const Command backfill_command = {
    .name = "backfill",
    .summary = "Load history from files into a Kafka source and its models",
    .details = "The rows are stored as messages of the source, so they survive rebuilds. Either\n"
               "all rows are loaded or none. A file that was loaded before is skipped.\n"
               "For S3, stb reads AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN,\n"
               "AWS_REGION and AWS_ENDPOINT_URL.",
    .argument_names = "SOURCE",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = {backfill_options, json_option, project_options, connection_options},
    .run = run,
};
