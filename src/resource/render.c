
#include "resource/render.h"

#include "base/text.h"
#include "resource/all_table.h"
#include "resource/lookup.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

Sql render_name(const Render *render, const char *name)
{
    return render->database ? SQL_FORMAT(render->arena, "?.?", NAME(render->database), NAME(name))
                            : SQL_FORMAT(render->arena, "?", NAME(name));
}

/* "physical AS role" for each role that has another name in the table, or NULL if none has. */
static Sql role_aliases(Arena *arena, const Source *source)
{
    SqlList aliases = {0};
    for (Role role = 0; source && role < ROLE_COUNT; role++) {
        if (source->roles[role] && !text_equal(source->roles[role], role_columns[role]))
            PUSH(arena, aliases,
                 SQL_FORMAT(arena, "? AS ?", NAME(source->roles[role]), NAME(role_columns[role])));
    }
    return aliases.count > 0 ? sql_join(arena, &aliases, LITERAL(", ")) : NULL;
}

static const char *own_name(const Input *input)
{
    if (input->model)
        return input->model->relation;
    if (input->source && input->source->elsewhere.table)
        return input->source->elsewhere.table;
    return input->source && input->source->relation ? input->source->relation : input->name;
}

Sql render_aliased(Arena *arena, Sql sql, const Ref *ref, const Input *input)
{
    const char *name = input->model && input->model->alias ? input->model->alias : own_name(input);
    return ref->lacks_alias ? SQL_FORMAT(arena, "? AS ?", sql, NAME(name)) : sql;
}

/* What reads an input on all shards, or NULL if its own name does. */
static Sql on_all_shards(const Render *render, const Input *input)
{
    const SourceKind *kind = input->source ? source_kind(input->source) : NULL;
    if (kind && kind->read_all_shards)
        return kind->read_all_shards(render, input->source);
    return input->model && (input->model->kind->has_table || input->model->into)
               ? render_name(render, shards_all_name(render->arena, own_name(input)))
               : NULL;
}

Sql render_relation(const Render *render, const Input *input)
{
    const SourceKind *kind = input->source ? source_kind(input->source) : NULL;
    return kind && kind->read ? kind->read(render, input->source)
                              : render_name(render, own_name(input));
}

static Sql stand_in_for(const Render *render, const Input *input)
{
    if (render->driver && input->kind == EDGE_DRIVING)
        return render->driver;
    return render->stand_in ? render->stand_in(input, render->context) : NULL;
}

Replacement render_ref(const Render *render, const Ref *ref, const Input *input, bool is_driving)
{
    Arena *arena = render->arena;
    Sql stand_in = stand_in_for(render, input);
    if (ref->is_lookup && stand_in && render->has_no_dictionaries)
        return render_lookup_in(arena, ref, input, stand_in);
    bool is_spread = !stand_in && render->cluster && !is_driving && on_all_shards(render, input);
    stand_in = is_spread ? on_all_shards(render, input) : stand_in;
    Sql sql = stand_in ? stand_in : render_relation(render, input);
    bool is_table = is_spread || !text_ends_with(sql_text(sql), ")");
    Sql aliases = role_aliases(arena, input->source);
    if (aliases) {
        Sql read = is_table && ref->modifiers.document
                       ? SQL_FORMAT(arena, "? ?", sql, sql_parsed(span_text(arena, ref->modifiers)))
                       : sql;
        sql = SQL_FORMAT(arena, "(SELECT *, ? FROM ?)", aliases, read);
        is_table = false;
    }
    /* ClickHouse also insists on an alias for a joined subquery or table function. */
    if (stand_in || (input->model && input->model->alias) || (!is_table && ref->is_joined))
        sql = render_aliased(arena, sql, ref, input);
    return (Replacement){sql, .is_table = is_table};
}

static Replacement replace_for_render(const Ref *ref, const Input *input, const void *context)
{
    return render_ref(context, ref, input, input->kind == EDGE_DRIVING);
}

static void copy_until(Splice *splice, Span *rest, uint32_t end)
{
    splice_copy(splice, (Span){rest->document, rest->start, end});
    rest->start = end;
}

Map render_inputs_of(Arena *arena, const Model *model)
{
    Map inputs = {.arena = arena};
    EACH(i, model->inputs)
        map_put(&inputs, model->inputs.items[i].name, &model->inputs.items[i]);
    return inputs;
}

/* A call that has been opened in another way, and is still to be closed so. */
typedef struct {
    Span parenthesis;
    Sql closing;
} OpenCall;

typedef LIST(OpenCall) OpenCalls;

static void copy_and_close(Splice *splice, Span *rest, OpenCalls *calls, uint32_t end)
{
    while (calls->count > 0 && calls->items[calls->count - 1].parenthesis.start < end) {
        OpenCall call = calls->items[--calls->count];
        copy_until(splice, rest, call.parenthesis.start);
        splice_replace(splice, call.parenthesis, sql_text(call.closing));
        rest->start = call.parenthesis.end;
    }
    copy_until(splice, rest, end);
}

void render_splice(Splice *splice, const Query *query, const Map *inputs, Replacer replacer,
                   const void *context)
{
    Span rest = query->text;
    OpenCalls calls = {0};
    EACH(i, query->refs) {
        const Ref *ref = &query->refs.items[i];
        if (ref->span.start < rest.start)
            continue;
        Replacement replacement = replacer(ref, map_get(inputs, ref->name), context);
        Span replaced = replacement.closing ? ref->lookup->opening : ref->span;
        copy_and_close(splice, &rest, &calls, replaced.start);
        splice_replace(splice, replaced, sql_text(replacement.sql));
        rest.start = replaced.end;
        if (replacement.closing)
            PUSH(splice->text.arena, calls, (OpenCall){ref->lookup->closing, replacement.closing});
        if (ref->modifiers.document && !replacement.is_table) {
            copy_until(splice, &rest, ref->modifiers.start);
            rest.start = ref->modifiers.end;
        }
    }
    copy_and_close(splice, &rest, &calls, rest.end);
}

Replacement render_lookup_in(Arena *arena, const Ref *ref, const Input *input, Sql table)
{
    if (!ref->lookup || !input->model || lookup_obstacle(arena, ref, input->model))
        return (Replacement){table, .is_table = false};
    return (Replacement){lookup_opening(arena, ref->lookup, input->model, table),
                         .closing = LITERAL(LOOKUP_CLOSING)};
}

Sql render_query(const Render *render, const Model *model)
{
    Splice splice = {.text.arena = render->arena};
    Map inputs = render_inputs_of(render->arena, model);
    render_splice(&splice, &model->query, &inputs, replace_for_render, render);
    return sql_parsed(splice_finish(&splice)->text);
}

bool render_check_secrets(Diags *diags, const Model *model)
{
    bool is_complete = true;
    EACH(i, model->inputs)
        is_complete &= source_check_secrets(diags, model->inputs.items[i].source);
    return is_complete;
}

bool render_joins_across_shards(const Render *render, const Model *model)
{
    size_t count = 0;
    EACH(i, model->query.refs)
        count += !model->query.refs.items[i].is_lookup &&
                 (!model->kind->is_triggered ||
                  !text_equal(model->query.refs.items[i].name, model->driving->name));
    return render->cluster && count > 1;
}

Sql render_standing_query(const Render *render, const Model *model)
{
    Sql query = render_query(render, model);
    return render_joins_across_shards(render, model)
               ? SQL_FORMAT(render->arena, "SELECT * FROM (\n?\n) SETTINGS " JOIN_ACROSS_SHARDS,
                            query)
               : query;
}

Sql render_table(const Render *render, const char *name, TableSpec spec)
{
    spec.engine = render->engine ? sql_text(render->engine) : spec.engine;
    return table_create_sql(render->arena, render_name(render, name), &spec, render->comment);
}
