/* What can be read, and how: as a driving input, as a table, or through dictGet. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "resource/source_kind.h"
#include "sql/canonical.h"
#include "sql/lexer.h"
#include "sql/type_facts.h"

#include <string.h>

/* dictGetString, dictGetUInt8OrDefault and their like name the attribute's type. */
static void check_typed_call(Compiler *compiler, const Lookup *lookup, const Column *attribute)
{
    Arena *arena = &compiler->scratch;
    SqlLexer lexer = sql_lexer(lookup->opening);
    Span call = sql_scan_significant(&lexer).span;
    const char *named =
        text_replace(arena, span_text(arena, call) + strlen("dictGet"), "OrDefault", "");
    const SqlNode *type = sql_type_unwrapped(arena, attribute->type);
    if (*named && lookup->kind != LOOKUP_OR_NULL && !sql_types_equal(named, type->text))
        diag_hint(diag_error(compiler->diags, CODE_BAD_LOOKUP, call,
                             "the attribute '%s' is %s, and not %s", attribute->name,
                             attribute->type, named),
                  "call dictGet, and cast what it gives");
}

static void check_lookup(Compiler *compiler, const Ref *ref, const Model *dictionary)
{
    const Lookup *lookup = ref->lookup;
    if (!lookup || map_get(&compiler->unsound, dictionary->name))
        return;
    Strings attributes = columns_names(&compiler->scratch, &dictionary->columns);
    EACH(i, dictionary->primary_key)
        strings_remove(&attributes, dictionary->primary_key.items[i]);
    EACH(i, lookup->attributes) {
        const char *name = lookup->attributes.items[i];
        if (strings_contain(&attributes, name)) {
            check_typed_call(compiler, lookup, columns_find(&dictionary->columns, name));
            continue;
        }
        Diag *diag = diag_error(compiler->diags, CODE_BAD_LOOKUP, lookup->attribute_spans.items[i],
                                "dictionary '%s' has no attribute '%s'", dictionary->name, name);
        if (strings_contain(&dictionary->primary_key, name))
            diag_hint(diag, "that is its key; dictHas says whether it has one");
        else
            diag_suggest(diag, name, &attributes);
    }
    if (lookup->key_width > 0 && lookup->key_width != dictionary->primary_key.count)
        diag_error(compiler->diags, CODE_BAD_LOOKUP, lookup->key,
                   "the key of dictionary '%s' is (%s), and this has %s", dictionary->name,
                   strings_join(&compiler->scratch, &dictionary->primary_key, ", "),
                   text_counted(&compiler->scratch, lookup->key_width, "part"));
}

static void refuse(Compiler *compiler, const Ref *ref, const char *fact, const char *hint)
{
    diag_hint(diag_error(compiler->diags, CODE_UNREADABLE_INPUT, ref->span, "%s", fact), "%s",
              hint);
}

static void check_driver(Compiler *compiler, const Model *model, const Ref *ref, const Model *input)
{
    Arena *arena = &compiler->scratch;
    if (input->kind->is_streamed && !(model_is_scheduled(input) && model_is_replaced_whole(input)))
        return;
    refuse(compiler, ref,
           text_format(arena, "model '%s' cannot be driven by the %s '%s', since %s", model->name,
                       input->kind->noun, input->name,
                       input->kind->is_streamed ? "each refresh replaces its rows without an insert"
                                                : "nothing is inserted into that"),
           text_format(arena, "give '%s' a 'refresh', or make it a view%s", model->name,
                       input->kind->is_streamed ? "; or say 'append true' in the other header"
                                                : "; or join it as a side input"));
}

static void check_ref(Compiler *compiler, const Model *model, const Ref *ref, Input input)
{
    Arena *arena = &compiler->scratch;
    const Model *other = input.model;
    bool drives = model && model->kind->is_triggered && ref->kind == EDGE_DRIVING;
    if (ref->is_lookup && other && other->kind->is_looked_up)
        check_lookup(compiler, ref, other);
    else if (ref->is_lookup)
        diag_hint(diag_error(compiler->diags, CODE_BAD_LOOKUP, ref->span,
                             "'%s' is not a dictionary", ref->name),
                  "select from it in a model with 'kind dictionary', and look keys up in that");
    else if (model && model->kind->is_looked_up && source_is_pulled(input.source))
        refuse(compiler, ref,
               text_format(
                   arena,
                   "dictionary '%s' reads PostgreSQL, and its definition would show the password",
                   model->name),
               "read the source in a view, and the view here");
    else if (model && other && other->into)
        refuse(compiler, ref, text_format(arena, "model '%s' has no table of its own", other->name),
               text_format(arena, "read '%s', which it fills", other->into->name));
    else if (other && drives)
        check_driver(compiler, model, ref, other);
    else if (model && other && other->stores_nothing)
        refuse(compiler, ref,
               text_format(arena, "model '%s' stores nothing, so it can only be a driving input",
                           other->name),
               "read a table below it, or give it an engine of the MergeTree family");
}

void inputs_check(Compiler *compiler, const Model *model, const Query *query)
{
    EACH(i, query->refs) {
        Input input = manifest_input(compiler->manifest, query->refs.items[i].name);
        if (input.source || (input.model && input.model->header))
            check_ref(compiler, model, &query->refs.items[i], input);
    }
}
