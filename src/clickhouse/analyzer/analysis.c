#include "clickhouse/analyzer/analysis.h"

#include "base/text.h"
#include "clickhouse/analyzer/check.h"
#include "compile/statements.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/parser.h"
#include "sql/quote.h"

#define OPTED_OUT "its header says sql_analysis false"

const char *const subject_kind_names[SUBJECT_KINDS] = {"model", "test", "audit"};

/* Returns whether no error was reported. */
static bool check_subject(Analysis *analysis, Subject subject, const Model *model, Span sql)
{
    Arena arena = {0};
    Diags *diags = analysis->diags;
    size_t errors = diags->errors;
    AnalyzerCheck check = {analysis, &arena, subject, model,
                           query_parse(diags, &arena, sql_parse_statement, sql)};
    analysis->types.arena = analysis->table_functions.arena = diags->arena;
    bool is_seed = model && model->seed;
    if (check.query && (is_seed || check_query(&check)))
        analysis->checked[subject.kind]++;
    bool has_complaints = diags->errors > errors;
    if (check.query && model && model->kind->has_table)
        check_table(&check, has_complaints);
    if (check.query && model && model->kind->has_view && !has_complaints)
        check_materialized_view(&check);
    if (check.query && is_seed && diags->errors == errors)
        check_seed_rows(&check);
    arena_free(&arena);
    return diags->errors == errors;
}

static Subject subject_of(const Model *model)
{
    return (Subject){SUBJECT_MODEL, model->name, model->span};
}

bool check_model(Analysis *analysis, const Model *model)
{
    return check_subject(analysis, subject_of(model), model, model->query.text);
}

/* Returns false if the source cannot be read; that is reported the first time. */
static bool describe_pulled(Analysis *analysis, const Source *source)
{
    Arena *arena = analysis->pulled_columns.arena = analysis->diags->arena;
    Columns *columns = map_get(&analysis->pulled_columns, source->name);
    if (columns)
        return columns->count > 0;
    map_put(&analysis->pulled_columns, source->name, columns = NEW(arena, Columns));

    Sql table = source_kind(source)->read(&(Render){arena, .secrets = SECRETS_REVEALED}, source);
    Reply reply = client_read(analysis->client, arena, SQL_FORMAT(arena, "DESCRIBE ?", table));
    if (reply.failure) {
        Diag *diag =
            client_report(analysis->client, analysis->diags, &reply,
                          text_format(arena, "read source '%s' from Postgres", source->name));
        diag->span = span_authored(source->span);
        return false;
    }
    Rows rows = reply_rows(arena, &reply);
    EACH(i, rows)
        PUSH(arena, *columns, (Column){rows.items[i].items[0], .type = rows.items[i].items[1]});
    return true;
}

static bool describe_pulled_inputs(Analysis *analysis, const Model *model)
{
    bool ok = true;
    EACH(i, model->inputs) {
        const Source *source = model->inputs.items[i].source;
        if (source_is_pulled(source))
            ok &= describe_pulled(analysis, source);
    }
    return ok;
}

bool analysis_check_models(Analysis *analysis, const Models *models)
{
    bool is_sound = true;
    const bool *has_passed = check_ahead(analysis, models);
    for (size_t i = 0; i < models->count && !analysis->is_cut_off; i++) {
        const Model *model = models->items[i];
        is_sound &= has_passed[i] ||
                    (describe_pulled_inputs(analysis, model) && check_model(analysis, model));
    }
    return is_sound;
}

Settings analysis_settings_of(Client *client, Arena *arena, const Config *config)
{
    Connection connection = {0};
    Settings kept = {0};
    config_connection(config, &(Diags){.arena = arena}, &connection);
    if (connection.settings.count == 0)
        return kept;
    Sql sql = LITERAL("SELECT name FROM system.settings WHERE match(name, '^(allow|enable|join|"
                      "prefer|cast|use|date_time|aggregate|group_by)_|_mode$|_timezone$')");
    Strings known = text_split(arena, client_read(client, arena, sql).body, "\n");
    Settings harmless = settings_without_harm(arena, &connection.settings);
    EACH(i, harmless) {
        if (strings_contain(&known, harmless.items[i].name))
            PUSH(arena, kept, harmless.items[i]);
    }
    return kept;
}

static void skip_subject(Analysis *analysis, Subject subject, const char *reason)
{
    check_skip(&(AnalyzerCheck){.analysis = analysis, .subject = subject}, subject.span, false,
               "%s", reason);
}

bool analysis_check_test(Analysis *analysis, const SqlTest *test)
{
    return check_subject(analysis, (Subject){SUBJECT_TEST, test->name, test->span}, NULL,
                         span_whole(render_test(analysis->diags->arena, analysis->manifest, test)));
}

/* A test holds the queries of its models, so a mistake in one of those would be reported again. */
static void check_test(Analysis *analysis, const SqlTest *test, const char *const *verdicts)
{
    Arena *arena = analysis->diags->arena;
    Subject subject = {SUBJECT_TEST, test->name, test->span};
    if (!test->is_analysed) {
        skip_subject(analysis, subject, OPTED_OUT);
        return;
    }
    EACH(i, test->chain) {
        const Model *model = test->chain.items[i];
        if (verdicts[model->index]) {
            skip_subject(analysis, subject,
                         text_format(arena, "it runs model '%s', which %s", model->name,
                                     verdicts[model->index]));
            return;
        }
    }
    analysis_check_test(analysis, test);
}

bool analysis_check_project(Analysis *analysis)
{
    const Manifest *manifest = analysis->manifest;
    size_t errors = analysis->diags->errors;
    const char **verdicts = NEW_ARRAY(analysis->diags->arena, const char *, manifest->models.count);
    analysis->settings =
        analysis_settings_of(analysis->client, analysis->diags->arena, manifest->config);
    const bool *has_passed = check_ahead(analysis, &manifest->models);
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (!value_integer(model->header, "sql_analysis", true)) {
            skip_subject(analysis, subject_of(model), OPTED_OUT);
            verdicts[i] = "is not analysed";
        } else if (has_passed[i]) {
            analysis->checked[SUBJECT_MODEL]++;
        } else if (!check_model(analysis, model)) {
            verdicts[i] = "has a mistake";
        }
    }
    EACH(i, manifest->tests)
        check_test(analysis, manifest->tests.items[i], verdicts);
    EACH(i, manifest->audits) {
        const Audit *audit = manifest->audits.items[i];
        Subject subject = {SUBJECT_AUDIT, audit->name, audit->span};
        if (audit->is_analysed)
            check_subject(analysis, subject, NULL, audit->query.text);
        else
            skip_subject(analysis, subject, OPTED_OUT);
    }
    return analysis->diags->errors == errors;
}
