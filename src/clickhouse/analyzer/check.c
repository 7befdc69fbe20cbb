/* The steps that the check of a query and that of a table share. */
#include "clickhouse/analyzer/check.h"

#include "base/text.h"
#include "sql/quote.h"

#include <ctype.h>
#include <string.h>

enum { TIMEOUT_MS = 60000 };

/* Sends a request. Any failure but a refusal is reported, and cuts the analysis off. */
static Reply check_request(const AnalyzerCheck *check, Request request)
{
    Analysis *analysis = check->analysis;
    if (analysis->is_unwanted && analysis->is_unwanted(analysis->context))
        analysis->is_cut_off = true;
    if (analysis->is_cut_off)
        return (Reply){.body = ""};
    EACH(i, analysis->settings)
        PUSH(check->arena, request.settings, analysis->settings.items[i]);
    size_t size = strlen(sql_text(request.sql)) + 1;
    if (size >= DEFAULT_MAX_QUERY_SIZE)
        PUSH(check->arena, request.settings,
             (Setting){"max_query_size", text_format(check->arena, "%zu", size)});
    request.is_read = request.interruptible = true;
    request.timeout_ms = TIMEOUT_MS;
    Reply reply = client_send(analysis->client, check->arena, &request);
    if (reply.failure != FAILURE_NONE && reply.failure != FAILURE_SERVER) {
        client_report(analysis->client, analysis->diags, &reply,
                      text_format(check->arena, "check %s '%s'",
                                  subject_kind_names[check->subject.kind], check->subject.name));
        analysis->is_cut_off = true;
    }
    return reply;
}

AnalyzerError check_send(const AnalyzerCheck *check, Sql sql)
{
    /* Planning runs `IN (SELECT ...)` for the sake of indexes, and scalar subqueries for their
     * value. The first is turned off; the second meets empty stand-ins, or stops after one block.
     */
    static const Setting guards[] = {{"use_index_for_in_with_subqueries", "0"},
                                     {"max_rows_to_read", "1"},
                                     {"read_overflow_mode", "break"}};
    Request request = {.sql = sql};
    for (size_t i = 0; i < COUNT(guards) && text_starts_with(sql_text(sql), "EXPLAIN"); i++)
        PUSH(check->arena, request.settings, guards[i]);
    Reply reply = check_request(check, request);
    if (reply.failure != FAILURE_SERVER)
        return (AnalyzerError){0};
    return analyzer_error_read(check->arena, reply.code, reply.message);
}

bool check_is_inconclusive(const AnalyzerCheck *check, const AnalyzerError *error)
{
    static const int codes[] = {
        SERVER_ACCESS_DENIED,
        SERVER_MEMORY_LIMIT,
        158, /* TOO_MANY_ROWS */
        159, /* TIMEOUT_EXCEEDED */
        164, /* READONLY */
        201, /* QUOTA_EXCEEDED */
        202, /* TOO_MANY_SIMULTANEOUS_QUERIES */
        209, /* SOCKET_TIMEOUT */
        210, /* NETWORK_ERROR */
        277, /* INDEX_NOT_USED */
        279, /* ALL_CONNECTION_TRIES_FAILED */
        392, /* QUERY_IS_PROHIBITED */
        394, /* QUERY_WAS_CANCELLED */
        452, /* SETTING_CONSTRAINT_VIOLATION */
        456, /* UNKNOWN_QUERY_PARAMETER: a parameterised view */
        999, /* KEEPER_EXCEPTION */
    };
    for (size_t i = 0; i < COUNT(codes); i++) {
        if (error->code == codes[i])
            return true;
    }
    return check->analysis->is_offline &&
           (error->code == SERVER_UNKNOWN_TABLE || error->code == SERVER_UNKNOWN_DATABASE ||
            (error->code == SERVER_UNKNOWN_COLUMN &&
             strstr(error->text, "table expression identifier")));
}

AnalyzerError check_type(const AnalyzerCheck *check, const char *type)
{
    Map *types = &check->analysis->types;
    AnalyzerError *known = map_get(types, type);
    if (!known) {
        AnalyzerCheck lasting = *check;
        lasting.arena = types->arena;
        known = NEW(types->arena, AnalyzerError);
        *known = check_send(&lasting, SQL_FORMAT(check->arena, "EXPLAIN SELECT 1 FROM null(?)",
                                                 TEXT(text_format(check->arena, "x %s", type))));
        if (check_is_inconclusive(check, known))
            *known = (AnalyzerError){0};
        map_put(types, text_copy(types->arena, type), known);
    }
    return *known;
}

static bool is_among(const AnalyzerCheck *check, const char *name, const char *names)
{
    return strcasestr(names, text_format(check->arena, " %s ", name));
}

/* Table functions also stand after IN and in arguments, where only their names give them away. */
static bool is_table_function(const AnalyzerCheck *check, const SqlNode *call)
{
    Map *known = &check->analysis->table_functions;
    if (call->parent && call->parent->kind == AST_TABLE)
        return true;
    if (known->entries.count == 0) {
        Sql sql = LITERAL("SELECT lower(name) FROM system.table_functions");
        Reply reply = check_request(check, (Request){.sql = sql});
        Strings names = text_split(known->arena, reply.failure ? "" : reply.body, "\n");
        EACH(i, names)
            map_put(known, names.items[i], known);
        map_put(known, "", known);
    }
    return map_get(known, text_lower(check->arena, call->text));
}

static const char *need_of_function(const AnalyzerCheck *check, const SqlNode *node)
{
    static const char self_contained[] =
        " __ref __source numbers numbers_mt zeros zeros_mt primes generate_series generateSeries "
        "generateRandom values SQLStandardValues null format view ";
    static const char reaching_out[] =
        " file hasColumnInTable generateSerialID catboostEvaluate chdb ";
    static const char configured[] = " dictHas dictIsIn joinGet joinGetOrNull getMacro getSetting "
                                     "lemmatize synonyms transactionID "
                                     "showCertificate zookeeperSessionUptime ";
    const char *name = node->text;
    if (is_among(check, name, self_contained))
        return NULL;
    if (is_among(check, name, reaching_out) ||
        (text_starts_with(name, "ai") && isupper((unsigned char)name[2])) ||
        is_table_function(check, node))
        return text_format(check->arena, "calls %s(), which a check never runs", name);
    bool is_configured =
        is_among(check, name, configured) || strncasecmp(name, "dictGet", 7) == 0 ||
        text_starts_with(name, "naiveBayesClassifier") || text_starts_with(name, "regionTo") ||
        is_among(check, name, " regionIn regionHierarchy ");
    return is_configured && check->analysis->is_offline
               ? text_format(check->arena, "calls %s(), which needs your server", name)
               : NULL;
}

const char *check_outside_need(const AnalyzerCheck *check, const SqlNode *node)
{
    const SqlNode *parent = node->parent;
    bool is_applied =
        node->kind == AST_PART && parent->parent && text_equal(parent->parent->text, "APPLY");
    if (node->kind == AST_CALL || is_applied)
        return need_of_function(check, node);
    if (node->kind != AST_NAME || !parent || parent->kind != AST_TABLE || sql_find_cte(node))
        return NULL;
    bool is_built_in = node->first && text_equal(node->text, "system");
    return check->analysis->is_offline && !is_built_in
               ? text_format(check->arena, "reads %s, which is not part of the project",
                             span_text(check->arena, node->span))
               : NULL;
}

/* Unknown, and no misspelling of another. The analyzer may suggest the name itself, as an alias. */
static bool lacks_column(const AnalyzerError *error)
{
    return error->code == SERVER_UNKNOWN_COLUMN && error->name &&
           (error->suggestions.count == 0 || strings_contain(&error->suggestions, error->name));
}

Diag *check_report(const AnalyzerCheck *check, const char *code, Span span,
                   const AnalyzerError *error)
{
    Diag *diag =
        diag_error(check->analysis->diags, code, span, "in %s '%s': %s",
                   subject_kind_names[check->subject.kind], check->subject.name, error->text);
    bool is_elsewhere =
        !text_equal(span_authored(span).document->path, check->subject.span.document->path);
    if (is_elsewhere)
        diag_note(diag, check->subject.span, "the %s is declared here",
                  subject_kind_names[check->subject.kind]);
    if (is_elsewhere && check->subject.kind == SUBJECT_TEST && lacks_column(error))
        diag_hint(diag, "a mock needs every column that the models read from it");
    else
        analyzer_error_hint(error, diag);
    return diag;
}

void check_skip(const AnalyzerCheck *check, Span span, bool is_partial, const char *form, ...)
{
    Analysis *analysis = check->analysis;
    Buf reason = {.arena = analysis->diags->arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&reason, form, args);
    va_end(args);
    Skip skip = {check->subject, span_authored(span), buf_text(&reason), is_partial};
    PUSH(reason.arena, analysis->skipped, skip);
}
