#include "base/file.h"
#include "base/interrupt.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "compile/statements.h"
#include "resource/render.h"
#include "sql/lexer.h"
#include "sql/quote.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Sql sql;
    const Config *config;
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

/* Only refs need the models, so other queries work while those are broken. */
static bool prepare(Invocation *call, UserStatement *statement)
{
    Buf input = {.arena = call->arena};
    const char *text = call->options.arguments.items[0];
    if (text_equal(text, "-") && descriptor_read(&input, STDIN_FILENO))
        text = buf_text(&input);
    Span span = span_whole(document_new(call->arena, "query", text));
    *statement = (UserStatement){.sql = sql_parsed(text)};
    look_over(statement, span);

    const Manifest *manifest = statement->has_refs ? load_manifest(call) : NULL;
    statement->config = manifest              ? manifest->config
                        : statement->has_refs ? NULL
                                              : load_config(call);
    if (!statement->config)
        return false;
    call->diags->list.count = 0; /* warnings about the project are for compile to show */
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
} QueryOutput;

static void flush_line(QueryOutput *output)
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
    QueryOutput *output = context;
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
    QueryOutput output = {.line.arena = call->arena, .is_terminal = isatty(STDOUT_FILENO)};
    Request request = {statement->sql,    .timeout_ms = NO_TIMEOUT, .interruptible = true,
                       .is_ad_hoc = true, .on_data = print_data,    .context = &output};
    client_add_secrets(client, &statement->secrets);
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

static int run(Invocation *call)
{
    UserStatement statement;
    Client *client = prepare(call, &statement) ? connect_to_target(call, statement.config) : NULL;
    int code = client ? execute(call, client, &statement) : EXIT_FAILURE;
    client_close(client);
    return code;
}

static const Option query_options[] = {
    {"--format", OPTION_TEXT, FIELD(format), "NAME",
     .help = "a ClickHouse output format, such as CSV, TSV or JSONEachRow"},
    {0},
};

const Command query_command = {
    .name = "query",
    .summary = "Run one SQL statement, with refs resolved",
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
