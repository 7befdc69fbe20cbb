#include "base/file.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/term.h"
#include "cli/load.h"
#include "clickhouse/codes.h"
#include "engine/engine.h"
#include "report/test_report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TRY_EMBEDDED "'stb test --embedded' needs no server"

/* The target's server, or its embedded engine if that is running anyway. Otherwise a throw-away
 * engine, so that no process is left behind. */
static bool find_server(Invocation *call, TestRun *run, Engine *throwaway, Connection *connection)
{
    const Config *config = run->manifest->config;
    if (!call->options.embedded && config_has_connection(config, call->arena)) {
        if (!config_connection(config, call->diags, connection)) {
            diags_sort(call->diags);
            diag_note(call->diags->list.items[call->diags->list.count - 1], NOWHERE, TRY_EMBEDDED);
            return false;
        }
        if (!connection->embedded)
            return true;
        Engine own = engine_of_project(call->arena, config->root);
        own.connection.settings = connection->settings;
        *connection = own.connection;
        if (own.pid)
            return true;
    }
    run->is_throwaway = true;
    bool is_started = engine_start_throwaway(throwaway, call->diags, NULL);
    *connection = throwaway->connection;
    return is_started;
}

static void print_result(const TestResult *result, void *context)
{
    const Invocation *call = context;
    Buf out = {.arena = call->arena};
    test_result_put(&out, result, call->options.verbose, term_has_colour(stdout));
    fputs(buf_text(&out), stdout);
    fflush(stdout);
}

static int execute(Invocation *call, TestRun *run)
{
    Engine throwaway = {0};
    Connection connection;
    if (!find_server(call, run, &throwaway, &connection))
        return EXIT_FAILURE;
    interrupt_catch();
    run->client = client_open(call->arena, &connection);
    run->on_result = call->options.json ? NULL : print_result;
    run->context = call;
    int code = tests_run(run);
    client_close(run->client);
    engine_discard(&throwaway);
    tests_save_sql(run, call->options.target_dir);

    Diag *error = (Diag *)diags_first_error(call->diags);
    if (error && !run->is_throwaway && code != EXIT_INTERRUPTED)
        diag_note(error, NOWHERE, TRY_EMBEDDED);
    return code;
}

static bool write_junit(Invocation *call, const TestRun *run)
{
    const char *path = call->options.junit, *xml = test_run_junit(call->arena, run);
    if (file_write(path, xml, strlen(xml)))
        return true;
    diag_error(call->diags, CODE_LOCAL_FAILURE, NOWHERE, "could not write %s: %s", path,
               strerror(errno));
    return false;
}

static int run(Invocation *call)
{
    const Options *options = &call->options;
    if (options->embedded && options->overrides.host) {
        diag_error(call->diags, NULL, NOWHERE, "--embedded and --host exclude each other");
        return EXIT_FAILURE;
    }
    TestRun tests = {.diags = call->diags, .manifest = load_manifest(call)};
    if (tests.manifest)
        tests.tests =
            tests_choose(call->diags, tests.manifest, &options->arguments, &options->select);
    diags_flush(call->diags);
    if (call->diags->errors)
        return EXIT_FAILURE;

    int code = tests.tests.count > 0 ? execute(call, &tests) : EXIT_SUCCESS;
    if (call->diags->errors)
        return code;
    if (options->json)
        fputs(json_to_document(call->arena, test_run_json(&tests)), stdout);
    else if (tests.tests.count > 0)
        printf("\n%s\n", test_run_summary(call->arena, &tests));
    else
        puts("The project has no tests. They are .sql files in tests/.");
    fflush(stdout);
    return options->junit && !write_junit(call, &tests) ? EXIT_FAILURE : code;
}

static const Option test_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...",
     "the tests of these models or pipelines; +NAME adds those above, NAME+ those below", "-s"},
    {"--embedded", OPTION_SWITCH, FIELD(embedded),
     .help = "run on a throw-away ClickHouse, whatever the target says"},
    {"--verbose", OPTION_SWITCH, FIELD(verbose), .help = "show every row that differs", "-v"},
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print one JSON document"},
    {"--junit", OPTION_TEXT, FIELD(junit), "FILE", .help = "also write the results as JUnit XML"},
    {"--target-dir", OPTION_TEXT, FIELD(target_dir), "PATH",
     .help = "where to save the SQL that ran (default: target/ in the project)"},
    {0},
};

const Command test_command = {
    .name = "test",
    .summary = "Run the models on made-up rows, and compare what comes out",
    .details = "A PATH is a file or a folder under tests/. Nothing has to be built, and a project\n"
               "without a connection needs no server.",
    .argument_names = "[PATH...]",
    .max_arguments = SIZE_MAX,
    .options = {test_options, project_options, connection_options},
    .run = run,
};
