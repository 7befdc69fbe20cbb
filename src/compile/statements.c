#include "compile/statements.h"

#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/parser.h"
#include "sql/quote.h"

Map manifest_inputs_of(Arena *arena, const Manifest *manifest, const Query *query)
{
    Map inputs = {.arena = arena};
    EACH(i, query->refs) {
        Input *input = NEW(arena, Input);
        *input = manifest_input(manifest, query->refs.items[i].name);
        map_put(&inputs, query->refs.items[i].name, input);
    }
    return inputs;
}

/* A stable view is no dictionary, so this asks the server which one it selects from. */
static Sql published_dictionary(const Render *render, const Model *model)
{
    return SQL_FORMAT(render->arena,
                      "assumeNotNull((SELECT replaceAll(extract(as_select, 'FROM (.*)'), '`', '')"
                      " FROM system.tables WHERE database = ? AND name = ?))",
                      render->database ? SQL_FORMAT(render->arena, "?", TEXT(render->database))
                                       : LITERAL("currentDatabase()"),
                      TEXT(model->relation));
}

/* An audit or a query reads a virtual model through its stable view, and ClickHouse silently
 * ignores FINAL on a view. The setting of that name does reach the table. */
static Replacement replace_for_reading(const Ref *ref, const Input *input, const void *context)
{
    const Render *render = context;
    bool is_stable_view = input->model && input->model->pipeline->mode == MODE_VIRTUAL &&
                          !(render->cluster && input->model->kind->has_table) &&
                          !(render->stand_in && render->stand_in(input, render->context));
    if (is_stable_view && ref->is_lookup)
        return (Replacement){published_dictionary(render, input->model), .is_table = false};
    if (!is_stable_view || !ref_asks_for_final(ref))
        return render_ref(render, ref, input, false);
    Sql merged = SQL_FORMAT(render->arena, "(SELECT * FROM ? SETTINGS final = 1)",
                            render_name(render, input->model->relation));
    return (Replacement){render_aliased(render->arena, merged, ref, input), .is_table = false};
}

Document *render_document(const Render *render, const Manifest *manifest, const Query *query)
{
    Splice splice = {.text.arena = render->arena};
    Map inputs = manifest_inputs_of(render->arena, manifest, query);
    render_splice(&splice, query, &inputs, replace_for_reading, render);
    return splice_finish(&splice);
}

Sql render_statement(const Render *render, const Manifest *manifest, Diags *diags, Span text)
{
    size_t errors = diags->errors;
    Query query = query_scan(diags, text);
    /* Where it parses as a SELECT, refs get the aliases that a join needs. */
    Diags ignored = {.arena = diags->arena};
    const SqlNode *tree = sql_parse_statement(&ignored, text);
    if (tree)
        query_place_refs(&ignored, &query, tree);
    EACH(i, query.refs) {
        Input input = manifest_input(manifest, query.refs.items[i].name);
        if (!input.source && !input.model)
            manifest_report_unknown(manifest, diags, &query.refs.items[i]);
        else if (render->secrets == SECRETS_REVEALED)
            source_check_secrets(diags, input.source);
    }
    return diags->errors > errors ? NULL
                                  : sql_parsed(render_document(render, manifest, &query)->text);
}

Strings render_secret_values(Arena *arena, const Manifest *manifest)
{
    Strings secrets = {0};
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (source_kind(source)->add_secrets)
            source_kind(source)->add_secrets(arena, source, &secrets);
    }
    return secrets;
}
