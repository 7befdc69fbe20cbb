/* A dictionary's key, layout and lifetime. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

#include <inttypes.h>

enum { DEFAULT_LIFETIME_SECONDS = 300 };

static void read_key(Compiler *compiler, Model *model)
{
    const Entries *keys = value_entries(model->header, "primary_key");
    Strings names = columns_names(&compiler->scratch, &model->columns);
    for (size_t i = 0; !map_get(&compiler->unsound, model->name) && i < keys->count; i++) {
        const Value *key = keys->items[i].value;
        if (!value_is_valid(key))
            continue;
        const Column *column = columns_find(&model->columns, key->text);
        if (!column)
            diag_suggest(diag_error(compiler->diags, CODE_NOT_AN_OUTPUT, key->span,
                                    "model '%s' has no column '%s', which 'primary_key' uses",
                                    model->name, key->text),
                         key->text, &names);
        else if (sql_type_facts(&compiler->scratch, column->type).is_nullable)
            diag_hint(diag_error(compiler->diags, CODE_BAD_DICTIONARY, key->span,
                                 "the key '%s' of dictionary '%s' is Nullable", key->text,
                                 model->name),
                      "leave out the rows without a key, and cast it to a type without Nullable");
        else
            strings_add_once(compiler->arena, &model->primary_key, column->name);
    }
}

/* What follows the layout's name: nothing, or pairs of a name and a number in parentheses. */
static bool read_layout_options(Arena *arena, SqlLexer *lexer, Strings *words)
{
    SqlToken token = sql_scan_significant(lexer);
    if (!sql_token_is(token, "("))
        return token.kind == TOKEN_END;
    while ((token = sql_scan_significant(lexer)).kind ==
           (words->count % 2 ? TOKEN_NUMBER : TOKEN_WORD))
        PUSH(arena, *words, span_text(arena, token.span));
    return words->count % 2 == 0 && sql_token_is(token, ")") &&
           sql_scan_significant(lexer).kind == TOKEN_END;
}

static bool has_number_key(Compiler *compiler, const Model *model)
{
    if (model->primary_key.count != 1)
        return false;
    TypeFacts type = sql_type_facts(
        &compiler->scratch, columns_find(&model->columns, model->primary_key.items[0])->type);
    return type.family == TYPE_INTEGER && type.is_unsigned && type.bits <= 64;
}

/* A layout without COMPLEX_KEY_ turns its key into a UInt64, so any other key gets that prefix. */
static void read_layout(Compiler *compiler, Model *model)
{
    static const char *known[] = {"HASHED",
                                  "SPARSE_HASHED",
                                  "HASHED_ARRAY",
                                  "FLAT",
                                  "IP_TRIE",
                                  "COMPLEX_KEY_HASHED",
                                  "COMPLEX_KEY_SPARSE_HASHED",
                                  "COMPLEX_KEY_HASHED_ARRAY"};
    enum { FLAT = 3 };
    const Strings layouts = {known, COUNT(known), COUNT(known)};
    Arena *arena = compiler->arena;
    const Value *given = value_at(model->header, "layout");
    SqlLexer lexer = sql_lexer(value_is_valid(given) ? value_source(arena, given)
                                                     : span_of_text(arena, known[0]));
    const char *name = span_text(arena, sql_scan_significant(&lexer).span);
    size_t found = 0;
    while (found < COUNT(known) && !text_equal_any_case(name, known[found]))
        found++;
    Strings options = {0};
    bool needs_prefix = !has_number_key(compiler, model) && model->primary_key.count > 0;
    if (found == COUNT(known)) {
        Diag *diag = diag_error(compiler->diags, CODE_BAD_DICTIONARY, given->span,
                                "a dictionary cannot have the layout '%s'", name);
        if (!diag_suggest(diag, name, &layouts))
            diag_hint(diag, "the layouts are: %s", strings_join(arena, &layouts, ", "));
    } else if (!read_layout_options(arena, &lexer, &options)) {
        diag_error(compiler->diags, CODE_BAD_DICTIONARY, given->span,
                   "a layout is written as %s() or %s(OPTION 4)", known[found], known[found]);
    } else if (found == FLAT && needs_prefix) {
        diag_hint(diag_error(compiler->diags, CODE_BAD_DICTIONARY, given->span,
                             "the layout FLAT needs one key that is an unsigned integer"),
                  "use HASHED()");
    } else {
        model->layout =
            text_format(arena, "%s%s(%s)", found < FLAT && needs_prefix ? "COMPLEX_KEY_" : "",
                        known[found], strings_join(arena, &options, " "));
    }
}

static void check_types(Compiler *compiler, const Model *model)
{
    Arena *arena = &compiler->scratch;
    const SqlNode *tree =
        query_parse(compiler->diags, arena, sql_parse_statement, model->query.text);
    const SqlNode *output = sql_child(sql_first_select(tree), AST_COLUMNS)->first;
    for (size_t i = 0; output; i++, output = output->next) {
        const Column *column = &model->columns.items[i];
        const SqlNode *type = sql_type_unwrapped(arena, column->type);
        if (text_equal(type->text, "FixedString") || text_equal(type->text, "Tuple") ||
            sql_type_is(arena, column->type, TYPE_ENUM))
            diag_hint(diag_error(compiler->diags, CODE_BAD_DICTIONARY, output->span,
                                 "a dictionary cannot hold a column of the type %s", type->text),
                      text_equal(type->text, "Tuple") ? "select each part as a column"
                                                      : "cast it to String");
    }
}

void dictionary_resolve(Compiler *compiler, Model *model)
{
    Arena *arena = compiler->arena;
    size_t errors = compiler->diags->errors;
    if (!map_get(&compiler->unsound, model->name))
        check_types(compiler, model);
    read_key(compiler, model);
    read_layout(compiler, model);
    model->lifetime_seconds = value_integer(model->header, "lifetime", DEFAULT_LIFETIME_SECONDS);
    if (compiler->diags->errors > errors || model->primary_key.count == 0) {
        map_put(&compiler->unsound, model->name, model);
        return;
    }
    PUSH(arena, model->options,
         (Setting){"primary_key", strings_join(arena, &model->primary_key, ", ")});
    PUSH(arena, model->options, (Setting){"layout", model->layout});
    PUSH(arena, model->options,
         (Setting){"lifetime", text_format(arena, "%" PRId64, model->lifetime_seconds)});
}
