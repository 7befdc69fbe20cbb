#include "base/json.h"
#include "base/repository.h"
#include "base/text.h"
#include "cli/ci_options.h"
#include "cli/load.h"
#include "clickhouse/analyzer/analysis.h"
#include "engine/engine.h"
#include "report/annotations.h"
#include "sensors/sensor.h"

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

static const char *skip_text(Arena *arena, const Skip *skip)
{
    Position at = span_position(skip->span);
    return text_format(arena, "%s:%zu:%zu: skipped %s%s '%s': %s", skip->span.document->path,
                       at.line, at.column, skip->is_partial ? "part of " : "",
                       subject_kind_names[skip->subject.kind], skip->subject.name, skip->reason);
}

static void print_totals(Arena *arena, const Analysis *analysis)
{
    size_t errors = analysis->diags->errors, skips = analysis->skipped.count;
    printf("Checked %s, %s and %s: %s%s.\n",
           text_counted(arena, analysis->checked[SUBJECT_MODEL], "model"),
           text_counted(arena, analysis->checked[SUBJECT_TEST], "test"),
           text_counted(arena, analysis->checked[SUBJECT_AUDIT], "audit"),
           errors ? text_counted(arena, errors, "error") : "no errors",
           skips ? text_format(arena, ", %zu skipped", skips) : "");
}

/* In place of the findings' usual text. */
static void print_annotations(Invocation *call, const Analysis *analysis)
{
    Diags reported = {.arena = call->arena};
    const char *root = config_find_root(&reported, call->options.overrides.project_dir);
    const char *folder = root ? repository_place(call->arena, root).inside : "";
    Buf out = {.arena = call->arena};
    diags_sort(call->diags);
    EACH(i, call->diags->list)
        annotation_put_finding(&out, folder, call->diags->list.items[i]);
    call->diags->list.count = 0;
    EACH(i, analysis->skipped)
        annotation_put_notice(&out, folder, analysis->skipped.items[i].span,
                              skip_text(call->arena, &analysis->skipped.items[i]));
    fputs(buf_text(&out), stdout);
}

static int run(Invocation *call)
{
    if (!ci_check_format(call, "github"))
        return EXIT_USAGE;
    Analysis analysis = {.manifest = load_manifest(call), .diags = call->diags, .is_offline = true};
    if (analysis.manifest) {
        analyse(&analysis);
        sensors_check(call->diags, analysis.manifest);
        manifest_silence_warnings(analysis.manifest, call->diags);
    }
    ci_check_warnings(call, 0);
    if (call->options.json)
        return load_print_json(call, result_json(&analysis));

    bool is_whole = analysis.client && !analysis.is_cut_off;
    if (text_equal(call->options.format, "github")) {
        print_annotations(call, &analysis);
    } else {
        diags_flush(call->diags);
        for (size_t i = 0; is_whole && i < analysis.skipped.count; i++)
            puts(skip_text(call->arena, &analysis.skipped.items[i]));
    }
    if (is_whole)
        print_totals(call->arena, &analysis);
    return call->diags->errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const Option options[] = {
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print the result as JSON"},
    {"--format", OPTION_TEXT, FIELD(format), "NAME",
     .help = "text (the default), or github to annotate lines in GitHub Actions"},
    {0},
};

const Command check_command = {
    .name = "check",
    .summary = "Check names and types with ClickHouse's analyzer, without a server",
    .details = "It compiles the project, and has a temporary embedded ClickHouse analyse every\n"
               "model, test and audit against empty tables. It also imports the files in\n"
               "sensors/ and providers/. It contacts no server and writes nothing.",
    .options = {options, fail_on_warning_option, project_options},
    .run = run,
};
