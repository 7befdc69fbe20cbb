#include "base/json.h"
#include "base/text.h"
#include "cli/load.h"
#include "clickhouse/analyzer/analysis.h"
#include "engine/engine.h"

#include <stdio.h>
#include <stdlib.h>

static void analyse(Analysis *analysis)
{
    Engine engine = {0};
    if (!engine_start_throwaway(&engine, analysis->diags, NULL))
        return;
    analysis->client = client_open(analysis->diags->arena, &engine.connection);
    analysis_check_project(analysis);
    client_close(analysis->client);
    engine_discard(&engine);
}

static json_t *skip_json(const Skip *skip)
{
    Position at = span_position(skip->span);
    return JSON_OBJECT({"kind", json_text(subject_kind_names[skip->subject.kind])},
                       {"name", json_text(skip->subject.name)}, {"reason", json_text(skip->reason)},
                       {"partial", json_boolean(skip->is_partial)},
                       {"file", json_text(skip->span.document->path)},
                       {"line", json_integer((json_int_t)at.line)},
                       {"column", json_integer((json_int_t)at.column)});
}

static json_t *result_json(const Analysis *analysis)
{
    json_t *skipped = json_array();
    EACH(i, analysis->skipped)
        json_array_append_new(skipped, skip_json(&analysis->skipped.items[i]));
    const size_t *checked = analysis->checked;
    return JSON_OBJECT(
        {"checked", JSON_OBJECT({"models", json_integer((json_int_t)checked[SUBJECT_MODEL])},
                                {"tests", json_integer((json_int_t)checked[SUBJECT_TEST])},
                                {"audits", json_integer((json_int_t)checked[SUBJECT_AUDIT])})},
        {"skipped", skipped});
}

static void print_result(Arena *arena, const Analysis *analysis)
{
    size_t errors = analysis->diags->errors, skips = analysis->skipped.count;
    EACH(i, analysis->skipped) {
        const Skip *skip = &analysis->skipped.items[i];
        Position at = span_position(skip->span);
        printf("%s:%zu:%zu: skipped %s%s '%s': %s\n", skip->span.document->path, at.line, at.column,
               skip->is_partial ? "part of " : "", subject_kind_names[skip->subject.kind],
               skip->subject.name, skip->reason);
    }
    printf("Checked %s, %s and %s: %s%s.\n",
           text_counted(arena, analysis->checked[SUBJECT_MODEL], "model"),
           text_counted(arena, analysis->checked[SUBJECT_TEST], "test"),
           text_counted(arena, analysis->checked[SUBJECT_AUDIT], "audit"),
           errors ? text_counted(arena, errors, "error") : "no errors",
           skips ? text_format(arena, ", %zu skipped", skips) : "");
}

static int run(Invocation *call)
{
    Analysis analysis = {.manifest = load_manifest(call), .diags = call->diags, .is_offline = true};
    if (analysis.manifest)
        analyse(&analysis);
    if (call->options.json)
        return load_print_json(call, result_json(&analysis));
    diags_flush(call->diags);
    if (analysis.client && !analysis.is_cut_off)
        print_result(call->arena, &analysis);
    return call->diags->errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const Option options[] = {
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print the result as JSON"},
    {0},
};

const Command check_command = {
    .name = "check",
    .summary = "Check names and types with ClickHouse's analyzer, without a server",
    .details =
        "Compiles the project, then has a throw-away embedded ClickHouse analyse every model,\n"
        "test and audit against empty stand-ins. Contacts no server and writes nothing.",
    .options = {options, project_options},
    .run = run,
};
