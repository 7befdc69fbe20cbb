#include "sql/type_facts.h"

#include "base/text.h"
#include "sql/parser.h"
#include "sql/types.h"

#include <stdlib.h>
#include <string.h>

static bool is_called(const SqlNode *type, const char *name)
{
    return type->kind == AST_TYPE && text_equal_any_case(type->text, name);
}

static const SqlNode *first_type_in(const SqlNode *type)
{
    SQL_CHILDREN(argument, type) {
        if (argument->kind == AST_TYPE)
            return argument;
    }
    return NULL;
}

/* The server may put the version of a state before the function. */
static const char *function_of(const SqlNode *type)
{
    const SqlNode *function = type->first;
    if (function && function->kind == AST_NUMBER)
        function = function->next;
    return function ? function->text : "";
}

/* The type of the values, or NULL for a state without arguments. */
static const SqlNode *unwrap(const SqlNode *type, TypeFacts *facts)
{
    for (; type; type = first_type_in(type)) {
        if (is_called(type, "AggregateFunction") || is_called(type, "SimpleAggregateFunction")) {
            facts->is_state |= is_called(type, "AggregateFunction");
            facts->function = function_of(type);
        } else if (is_called(type, "Nullable")) {
            facts->is_nullable = true;
        } else if (!is_called(type, "LowCardinality")) {
            break;
        }
    }
    return type;
}

/* The number after `prefix`, or 0 if `normal` is something else. */
static int number_after(const char *normal, const char *prefix)
{
    return text_starts_with(normal, prefix) ? (int)strtol(normal + strlen(prefix), NULL, 10) : 0;
}

/* `normal` is as sql_type_normal gives it. */
static void read_family(Arena *arena, const char *normal, TypeFacts *facts)
{
    static const struct {
        const char *name;
        TypeFamily family;
    } families[] = {
        {"bool", TYPE_BOOL},          {"float32", TYPE_FLOAT},       {"float64", TYPE_FLOAT},
        {"decimal", TYPE_DECIMAL},    {"date", TYPE_DATE},           {"date32", TYPE_DATE},
        {"datetime", TYPE_DATETIME},  {"datetime64", TYPE_DATETIME}, {"string", TYPE_STRING},
        {"fixedstring", TYPE_STRING}, {"enum8", TYPE_ENUM},          {"enum16", TYPE_ENUM}};
    const char *name = text_copy_bytes(arena, normal, strcspn(normal, "("));
    facts->is_unsigned = number_after(name, "uint") > 0;
    facts->bits = number_after(name + facts->is_unsigned, "int");
    facts->family = facts->bits > 0 ? TYPE_INTEGER : TYPE_OTHER;
    for (size_t i = 0; i < COUNT(families); i++) {
        if (text_equal(name, families[i].name))
            facts->family = families[i].family;
    }
    facts->bits += number_after(name, "float");
    facts->precision = number_after(normal, "datetime64(");
}

static bool is_numeric(TypeFamily family)
{
    return family == TYPE_INTEGER || family == TYPE_FLOAT || family == TYPE_DECIMAL;
}

static void note_part(Arena *arena, const SqlNode *type, TypeFacts *facts)
{
    TypeFacts part = {0};
    read_family(arena, sql_type_normal(arena, type), &part);
    facts->holds_states |= is_called(type, "AggregateFunction");
    facts->holds_json |= is_called(type, "JSON");
    facts->holds_numbers |= is_numeric(part.family);
    facts->holds_times |= part.family == TYPE_DATETIME;
}

TypeFacts sql_type_facts(Arena *arena, const char *type)
{
    TypeFacts facts = {0};
    const SqlNode *tree = sql_try_parse(arena, sql_parse_type, type);
    const SqlNode *values = unwrap(tree, &facts);
    if (values)
        read_family(arena, sql_type_normal(arena, values), &facts);
    if (values && is_called(values, "Array") && first_type_in(values))
        facts.element = sql_type_facts(arena, span_text(arena, first_type_in(values)->span)).family;
    if (tree) {
        SQL_WALK(node, tree) {
            if (node->kind == AST_TYPE)
                note_part(arena, node, &facts);
        }
    }
    return facts;
}

bool sql_type_is(Arena *arena, const char *type, TypeFamily family)
{
    TypeFacts facts = sql_type_facts(arena, type);
    return facts.family == family && !facts.is_state;
}

bool sql_type_is_number(Arena *arena, const char *type)
{
    TypeFacts facts = sql_type_facts(arena, type);
    return !facts.is_state && is_numeric(facts.family);
}

const SqlNode *sql_type_plain(const SqlNode *type)
{
    while (type && type->first &&
           (text_equal(type->text, "Nullable") || text_equal(type->text, "LowCardinality")))
        type = type->first;
    return type;
}

const SqlNode *sql_type_unwrapped(Arena *arena, const char *type)
{
    return sql_type_plain(sql_try_parse(arena, sql_parse_type, type));
}
