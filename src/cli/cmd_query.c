#include "base/file.h"
#include "base/interrupt.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "compile/statements.h"
#include "operation/read_inventory.h"
#include "plan/deployments/version_query.h"
#include "report/answers.h"
#include "resource/render.h"
#include "sql/lexer.h"
#include "sql/quote.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Span text;
    Sql sql;
    const Config *config;
    const Manifest *manifest; /* NULL if it has no refs */
    Strings secrets;
    bool has_refs, is_select, has_virtual_models;
} UserStatement;

static void look_over(UserStatement *statement, Span text)
{
    SqlLexer lexer = sql_lexer(text);
    SqlToken token = sql_scan_significant(&lexer);
    statement->is_select = sql_token_is(token, "SELECT") || sql_token_is(token, "WITH");
    for (; token.kind != TOKEN_END; token = sql_scan_significant(&lexer))
        statement->has_refs |= sql_token_is(token, "__ref") || sql_token_is(token, "__source");
}

static bool reads_deployment(const Options *options)
{
    return options->deployment_id || options->latest;
}

/* Only refs need the models, so other queries work while those are broken. */
static bool prepare(Invocation *call, UserStatement *statement)
{
    Buf input = {.arena = call->arena};
    const char *text = call->options.arguments.items[0];
    if (text_equal(text, "-") && descriptor_read(&input, STDIN_FILENO))
        text = buf_text(&input);
    Span span = span_whole(document_new(call->arena, "query", text));
    *statement = (UserStatement){span, .sql = sql_parsed(text)};
    look_over(statement, span);

    const Manifest *manifest = statement->has_refs ? load_manifest(call) : NULL;
    statement->config = manifest              ? manifest->config
                        : statement->has_refs ? NULL
                                              : load_config(call);
    if (!statement->config)
        return false;
    call->diags->list.count = 0; /* warnings about the project are for compile to show */
    statement->manifest = manifest;
    if (manifest) {
        Render how = {call->arena, statement->config->database, .secrets = SECRETS_REVEALED,
                      .cluster = statement->config->cluster};
        statement->sql = render_statement(&how, manifest, call->diags, span);
        statement->secrets = render_secret_values(call->arena, manifest);
        EACH(i, manifest->pipelines)
            statement->has_virtual_models |= manifest->pipelines.items[i]->mode == MODE_VIRTUAL;
    }
    return statement->sql != NULL;
}

typedef struct {
    Buf line; /* held back until it is complete, so that no character is split */
    bool is_terminal;
    size_t bytes;
} RowPrinter;

static void flush_line(RowPrinter *output)
{
    Arena scratch = {0};
    fputs(term_printable(&scratch, buf_text(&output->line)), stdout);
    arena_free(&scratch);
    buf_truncate(&output->line, 0);
}

/* Data may hold escape sequences. A terminal must not obey them; a pipe gets the bytes as they are.
 */
static bool print_data(const char *bytes, size_t length, void *context)
{
    RowPrinter *output = context;
    output->bytes += length;
    if (!output->is_terminal)
        return fwrite(bytes, 1, length, stdout) == length;
    for (size_t i = 0; i < length; i++) {
        if (bytes[i])
            buf_byte(&output->line, bytes[i]);
        else
            buf_add(&output->line, "\\x00");
        if (bytes[i] == '\n')
            flush_line(output);
    }
    return true;
}

/* Bare names mean the target's database, once that exists. */
static Reply choose_settings(Invocation *call, Client *client, const char *database,
                             Settings *settings)
{
    const char *format =
        call->options.format ? call->options.format : "PrettyCompactNoEscapesMonoBlock";
    PUSH(call->arena, *settings, (Setting){"default_format", format});
    Request request = {SQL_FORMAT(call->arena, "EXISTS DATABASE ?", NAME(database)),
                       .is_read = true, .is_ad_hoc = true};
    Reply reply = client_send(client, call->arena, &request);
    if (reply.body[0] == '1')
        PUSH(call->arena, *settings, (Setting){"database", database});
    return reply;
}

static int execute(Invocation *call, Client *client, const UserStatement *statement)
{
    RowPrinter output = {.line.arena = call->arena, .is_terminal = isatty(STDOUT_FILENO)};
    Request request = {statement->sql,    .timeout_ms = NO_TIMEOUT, .interruptible = true,
                       .is_ad_hoc = true, .on_data = print_data,    .context = &output};
    Reply reply = choose_settings(call, client, statement->config->database, &request.settings);
    if (!reply.failure || reply.failure == FAILURE_SERVER) {
        interrupt_catch();
        reply = client_send(client, call->arena, &request);
        flush_line(&output);
    }

    if (reply.failure == FAILURE_INTERRUPTED) { /* by Ctrl-C, or by a reader that has had enough */
        client_kill(client, call->arena, reply.query_id);
        return interrupt_requested() ? EXIT_INTERRUPTED : EXIT_FAILURE;
    }
    if (reply.failure) {
        Diag *diag = client_report(client, call->diags, &reply, "run the query");
        if (statement->has_refs &&
            (reply.code == SERVER_UNKNOWN_TABLE || reply.code == SERVER_UNKNOWN_DATABASE))
            diag_hint(diag, "if the model has not been built yet, run 'stb build'%s",
                      statement->has_virtual_models
                          ? "; a virtual one also needs 'stb deployment promote'"
                          : "");
        else if (reply.code == SERVER_UNKNOWN_TABLE)
            diag_hint(diag, "a model is __ref('name'), and a source is __source('name')");
        return EXIT_FAILURE;
    }
    if (output.bytes == 0 && statement->is_select && !call->options.format)
        fputs("No rows.\n", stderr);
    return EXIT_SUCCESS;
}

/* Reports a failure, and leaves the answer without a body then. */
static QueryAnswer ask_version(Invocation *call, const VersionQuery *query, Client *client,
                               const Version *version)
{
    QueryAnswer answer = {.title = version->title};
    Sql sql = version_query_sql(query, version);
    if (!sql)
        return answer;
    Request request = {
        SQL_FORMAT(call->arena, "SELECT * FROM (\n?\n) LIMIT ?", sql, NUMBER(ANSWER_ROW_LIMIT + 1)),
        .is_ad_hoc = true};
    PUSH(call->arena, request.settings, (Setting){"default_format", ANSWER_FORMAT});
    PUSH(call->arena, request.settings, (Setting){"database", query->inventory->catalog->database});
    Reply reply = client_read_patiently(client, call->arena, request);
    if (reply.failure)
        client_report(client, call->diags, &reply,
                      text_format(call->arena, "run the query on %s", version->title));
    else
        answer.body = reply.body;
    return answer;
}

/* Where only one version can answer, as for a new column, that answer is still shown. */
static int compare(Invocation *call, const VersionQuery *query, Client *client,
                   const Version *staged)
{
    interrupt_catch();
    Version published = version_published(query->inventory);
    QueryAnswer after = ask_version(call, query, client, staged);
    QueryAnswer before =
        interrupt_requested() ? (QueryAnswer){0} : ask_version(call, query, client, &published);
    if (interrupt_requested())
        return EXIT_INTERRUPTED;
    size_t width = isatty(STDOUT_FILENO) ? term_width(stdout) : SIZE_MAX;
    fputs(answers_text(call->arena, &before, &after, width), stdout);
    return before.body && after.body ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int read_deployment(Invocation *call, Client *client, UserStatement *statement)
{
    VersionQuery query = {call->diags, statement->config, .manifest = statement->manifest};
    if (!version_query_parse(&query, statement->text, !call->options.compare) ||
        !(query.inventory = inventory_read(client, call->diags, statement->config)))
        return EXIT_FAILURE;
    Version version;
    if (!version_of_deployment(query.inventory, call->diags, call->options.deployment_id, &version))
        return EXIT_FAILURE;
    if (call->options.compare)
        return compare(call, &query, client, &version);
    if (!(statement->sql = version_query_sql(&query, &version)))
        return EXIT_FAILURE;
    diags_flush(call->diags);
    if (call->options.latest)
        fprintf(stderr, "Reading %s.\n", version.title);
    return execute(call, client, statement);
}

static bool check_options(Invocation *call)
{
    const Options *options = &call->options;
    if (options->deployment_id && options->latest)
        diag_error(call->diags, NULL, NOWHERE, "--deployment and --latest exclude each other");
    else if (options->compare && !reads_deployment(options))
        diag_hint(
            diag_error(call->diags, NULL, NOWHERE, "--compare needs --deployment or --latest"),
            "'stb deployment list' shows the ids");
    else if (options->compare && options->format)
        diag_hint(
            diag_error(call->diags, NULL, NOWHERE, "--compare and --format exclude each other"),
            "for another format, run the query once with the deployment and once without");
    return call->diags->errors == 0;
}

static int run(Invocation *call)
{
    if (!check_options(call))
        return EXIT_USAGE;
    UserStatement statement;
    Client *client = prepare(call, &statement) ? connect_to_target(call, statement.config) : NULL;
    if (!client)
        return EXIT_FAILURE;
    client_add_secrets(client, &statement.secrets);
    int code = reads_deployment(&call->options) ? read_deployment(call, client, &statement)
                                                : execute(call, client, &statement);
    client_close(client);
    return code;
}

static const Option query_options[] = {
    {"--format", OPTION_TEXT, FIELD(format), "NAME",
     .help = "a ClickHouse output format, such as CSV, TSV or JSONEachRow"},
    {"--deployment", OPTION_TEXT, FIELD(deployment_id), "ID",
     .help = "read the virtual models as they would be with this deployment published"},
    {"--latest", OPTION_SWITCH, FIELD(latest),
     .help = "like --deployment, for the deployment that was built last"},
    {"--compare", OPTION_SWITCH, FIELD(compare),
     .help = "show the deployment's result beside the published one"},
    {0},
};

const Command query_command = {
    .name = "query",
    .summary = "Run one SQL statement, which may name models with __ref",
    .details =
        "For example: stb query \"SELECT count() FROM __ref('orders')\"\n"
        "With - in place of the SQL, it is read from standard input. The default format is a\n"
        "table of at most 10,000 rows.",
    .argument_names = "SQL",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = {query_options, project_options, connection_options},
    .run = run,
};
