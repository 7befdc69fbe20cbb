/* What makes a cast throw depends on the type that it starts from, which only the server knows. So
 * each check branches on toTypeName(value). That is a constant: the analyzer keeps one branch, and
 * discards another that makes no sense for the type. Discarding is slow, and a view is analysed for
 * every insert, so the branches convert the value to what they need wherever they can. */
#include "compile/cast_check.h"

#include "base/text.h"
#include "sql/quote.h"
#include "sql/types.h"

#include <inttypes.h>
#include <string.h>

/* Patterns for the names of types. An Enum's labels, which could say anything, follow a quote. */
#define OF(names) "^[^']*(" names ")"
#define OF_STRING "^(LowCardinality[(])?(Nullable[(])?String"
#define OF_NAMED_TUPLE "^Tuple[(]\\s*(`|\\w+ )"

/* Each level of named tuples doubles the text. */
enum { DEEPEST = 5 };

typedef struct {
    Arena *arena;
    const SqlNode *type; /* without wrappers */
    const char *normal;  /* see sql_type_normal */
    Sql written;
    bool is_nullable;
    Sql value;
    Sql text;  /* the value as a String */
    int depth; /* inside arrays, maps and tuples */
} Cast;

static Sql check(Arena *arena, const SqlNode *type, Sql value, int depth);

/* `then` if the value's type matches `pattern`, else `otherwise`. NULL stands for "never". */
static Sql when(const Cast *cast, const char *pattern, Sql then, Sql otherwise)
{
    if (!then && !otherwise)
        return NULL;
    if (!otherwise && text_equal(sql_text(then), "1"))
        return SQL_FORMAT(cast->arena, "match(toTypeName(?), ?)", cast->value, TEXT(pattern));
    return SQL_FORMAT(cast->arena, "if(match(toTypeName(?), ?), ?, ?)", cast->value, TEXT(pattern),
                      then ? then : LITERAL("0"), otherwise ? otherwise : LITERAL("0"));
}

/* `test` where the value is text, else `otherwise`. A Dynamic value counts as text unless it is a
 * number or a time. */
static Sql when_text(const Cast *cast, Sql test, Sql otherwise)
{
    Sql is_text = when(cast, "^Dynamic",
                       SQL_FORMAT(cast->arena, "NOT match(dynamicType(CAST(? AS Dynamic)), ?)",
                                  cast->value, TEXT("^(U?Int|Float|Bool|Decimal|Date)")),
                       LITERAL("1"));
    return when(cast, OF("String|Dynamic"), SQL_FORMAT(cast->arena, "? AND ?", test, is_text),
                otherwise);
}

/* The same for the many types whose Nullable form takes any String, as NULL if need be. */
static Sql when_parsed(const Cast *cast, Sql test, Sql otherwise)
{
    if (!cast->is_nullable)
        return when_text(cast, test, otherwise);
    return when(cast, OF("FixedString"), test,
                otherwise ? when(cast, OF("String|Dynamic"), NULL, otherwise) : NULL);
}

static Sql does_not_parse(const Cast *cast)
{
    return SQL_FORMAT(cast->arena, "isNull(CAST(? AS Nullable(?)))", cast->text, cast->written);
}

static Sql does_not_fit(const Cast *cast, Sql value, const char *type)
{
    return SQL_FORMAT(cast->arena, "isNull(accurateCastOrNull(?, ?))", value, TEXT(type));
}

/* A FixedString of zero bytes reads as 0, although the empty String is no number. */
static Sql is_no_number(const Cast *cast)
{
    Sql has_text = SQL_FORMAT(cast->arena, "notEmpty(?)", cast->text);
    return SQL_FORMAT(cast->arena, "? AND ?", does_not_parse(cast),
                      when(cast, OF("FixedString"), has_text, LITERAL("1")));
}

/* Too many digits wrap around in a plain cast, though they give NULL in a nullable one. */
static Sql check_integer(const Cast *cast)
{
    Arena *arena = cast->arena;
    Sql value = cast->value;
    const char *digits = *cast->normal == 'u' ? "^[+]?[0-9]+$" : "^[-+]?[0-9]+$";
    Sql text =
        SQL_FORMAT(arena, "? AND NOT match(?, ?)", is_no_number(cast), cast->text, TEXT(digits));
    Sql overflows =
        SQL_FORMAT(arena, "CAST(toInt256(?) AS ?) != toInt256(?)", value, cast->written, value);
    return when_parsed(cast, text,
                       when(cast, OF("Float"),
                            SQL_FORMAT(arena, "NOT isFinite(toFloat64(?))", value),
                            when(cast, OF("Decimal|Time64"), overflows, NULL)));
}

static Sql check_parsed(const Cast *cast)
{
    return when_parsed(cast, does_not_parse(cast), NULL);
}

/* In 25.8, a cast to the Nullable form throws too if the text is too long. */
static Sql check_fixed_string(const Cast *cast)
{
    Sql is_longer = does_not_fit(cast, cast->text, sql_text(cast->written));
    return when_parsed(cast, is_longer, when(cast, OF("Enum"), is_longer, NULL));
}

static Sql check_bool(const Cast *cast)
{
    Sql test = does_not_fit(cast, cast->value, "Bool");
    if (cast->is_nullable)
        test = SQL_FORMAT(cast->arena, "? AND upper(?) != 'NULL'", test, cast->text);
    return when_text(cast, test, NULL);
}

static Sql check_json(const Cast *cast)
{
    Sql test = SQL_FORMAT(cast->arena, "? AND ? != 'null'",
                          does_not_fit(cast, cast->text, sql_text(cast->written)), cast->text);
    return when(cast, OF_STRING, test, NULL);
}

/* Text is read as whichever of the types takes it, and the word NULL as none of them. */
static Sql check_variant(const Cast *cast)
{
    Sql test = SQL_FORMAT(cast->arena, "? AND upper(?) != 'NULL'",
                          does_not_fit(cast, cast->text, sql_text(cast->written)), cast->text);
    return when(cast, OF_STRING, test, NULL);
}

static Sql check_ipv4(const Cast *cast)
{
    Sql is_wider = cast->is_nullable ? NULL : does_not_fit(cast, cast->value, "IPv4");
    return when_parsed(cast, does_not_parse(cast), when(cast, OF("IPv6"), is_wider, NULL));
}

static Sql check_decimal(const Cast *cast)
{
    return when_parsed(cast, is_no_number(cast),
                       does_not_fit(cast, cast->value, sql_text(cast->written)));
}

/* Its ticks are stored like a Decimal64. */
static Sql check_precise_time(const Cast *cast)
{
    const char *ticks = text_format(cast->arena, "Decimal64(%.1s)", strchr(cast->normal, '(') + 1);
    return when_parsed(
        cast, does_not_parse(cast),
        when(cast, OF("Float"), SQL_FORMAT(cast->arena, "isNaN(toFloat64(?))", cast->value),
             when(cast, OF("Decimal|Time64"), does_not_fit(cast, cast->value, ticks), NULL)));
}

/* False if a number is not written as one. A label without a number follows the one before. */
static bool read_labels(const Cast *cast, SqlList *labels, SqlList *numbers)
{
    Arena *arena = cast->arena;
    int64_t number = 0;
    SQL_CHILDREN(item, cast->type) {
        bool has_number = item->kind == AST_OPERATOR;
        if (!has_number)
            number += number < INT16_MAX;
        else if (item->last->kind != AST_NUMBER ||
                 !text_to_integer(sql_number_normal(arena, item->last->text), &number))
            return false;
        PUSH(arena, *labels, sql_parsed(span_text(arena, (has_number ? item->first : item)->span)));
        PUSH(arena, *numbers, SQL_FORMAT(arena, "?", NUMBER(number)));
    }
    return labels->count > 0;
}

/* Text may be a label or the number of one. A float is cut to a whole number, and NaN to 0. */
static Sql check_enum(const Cast *cast)
{
    Arena *arena = cast->arena;
    SqlList labels = {0}, numbers = {0};
    if (!read_labels(cast, &labels, &numbers))
        return NULL;
    Sql known = sql_join(arena, &numbers, LITERAL(", ")), value = cast->value;
    Sql text = SQL_FORMAT(arena, "? NOT IN (?) AND ifNull(toInt64OrNull(?) NOT IN (?), 1)",
                          cast->text, sql_join(arena, &labels, LITERAL(", ")), cast->text, known);
    Sql label = SQL_FORMAT(arena, "toInt16(?) NOT IN (?)", value, known);
    Sql number = SQL_FORMAT(arena, "if(isNaN(toFloat64(?)), 0, trunc(toFloat64(?)) + 0) NOT IN (?)",
                            value, value, known);
    return when_text(cast, text, when(cast, OF("Enum"), cast->is_nullable ? NULL : label, number));
}

static Sql check_items(const Cast *cast, const SqlNode *type, Sql array)
{
    Sql item = SQL_FORMAT(cast->arena, "__stb_item_?", NUMBER(cast->depth + 1));
    Sql test = check(cast->arena, type, item, cast->depth + 1);
    return test ? SQL_FORMAT(cast->arena, "arrayExists(? -> ?, ?)", item, test, array) : NULL;
}

static Sql either(Arena *arena, Sql a, Sql b)
{
    return a && b ? SQL_FORMAT(arena, "? OR ?", a, b) : a ? a : b;
}

static Sql check_array(const Cast *cast)
{
    return when(cast, "^Array", check_items(cast, cast->type->first, cast->value), NULL);
}

static Sql check_map(const Cast *cast)
{
    Arena *arena = cast->arena;
    Sql keys = SQL_FORMAT(arena, "mapKeys(?)", cast->value);
    Sql values = SQL_FORMAT(arena, "mapValues(?)", cast->value);
    return when(cast, "^Map",
                either(arena, check_items(cast, cast->type->first, keys),
                       check_items(cast, cast->type->last, values)),
                NULL);
}

/* Two named tuples are paired by name, and a field that the value lacks gets its default. */
static Sql check_tuple(const Cast *cast)
{
    Arena *arena = cast->arena;
    Sql by_position = NULL, by_name = NULL;
    size_t position = 0;
    SQL_CHILDREN(field, cast->type) {
        const SqlNode *type = field->kind == AST_FIELD ? field->first : field;
        position++;
        Sql element = SQL_FORMAT(arena, "tupleElement(?, ?)", cast->value, NUMBER(position));
        by_position = either(arena, by_position, check(arena, type, element, cast->depth + 1));
        if (field->kind != AST_FIELD)
            continue;
        element = SQL_FORMAT(arena, "tupleElement(?, ?, defaultValueOfTypeName(?))", cast->value,
                             TEXT(field->text), TEXT(span_text(arena, type->span)));
        by_name = either(arena, by_name, check(arena, type, element, cast->depth + 1));
    }
    Sql positional = when(cast, "^Tuple", by_position, NULL);
    return by_name ? when(cast, OF_NAMED_TUPLE, by_name, positional) : positional;
}

/* By the start of the type's normal form; the first match counts. */
static const struct {
    const char *prefix;
    Sql (*check)(const Cast *cast);
} families[] = {
    {"interval", NULL},
    {"int", check_integer},
    {"uint", check_integer},
    {"float", check_parsed},
    {"bfloat", check_parsed},
    {"decimal", check_decimal},
    {"bool", check_bool},
    {"datetime64(", check_precise_time},
    {"time64(", check_precise_time},
    {"date", check_parsed},
    {"time", check_parsed},
    {"fixedstring", check_fixed_string},
    {"uuid", check_parsed},
    {"ipv4", check_ipv4},
    {"ipv6", check_parsed},
    {"enum", check_enum},
    {"json", check_json},
    {"variant(", check_variant},
    {"array(", check_array},
    {"map(", check_map},
    {"tuple(", check_tuple},
};

static bool is_named(const SqlNode *type, const char *name)
{
    return text_equal_any_case(type->text, name);
}

static Sql check(Arena *arena, const SqlNode *type, Sql value, int depth)
{
    bool is_nullable = false;
    while (type->last && type->last->kind == AST_TYPE &&
           (is_named(type, "Nullable") || is_named(type, "LowCardinality") ||
            is_named(type, "SimpleAggregateFunction"))) {
        is_nullable |= is_named(type, "Nullable");
        type = type->last;
    }
    if (type->kind != AST_TYPE || is_named(type, "Dynamic") || depth > DEEPEST)
        return NULL;
    is_nullable |= is_named(type, "Variant");
    Cast cast = {arena,
                 type,
                 sql_type_normal(arena, type),
                 sql_parsed(span_text(arena, type->span)),
                 is_nullable,
                 value,
                 SQL_FORMAT(arena, "toString(?)", value),
                 .depth = depth};
    size_t i = 0;
    while (i < COUNT(families) && !text_starts_with(cast.normal, families[i].prefix))
        i++;
    Sql test = i < COUNT(families) && families[i].check ? families[i].check(&cast) : NULL;

    if (!test && is_nullable)
        return NULL;
    /* The NULL of a Dynamic or a Variant is cast to the type's default. */
    Sql for_null = is_nullable ? LITERAL("0") : when(&cast, OF("Nullable"), LITERAL("1"), NULL);
    return SQL_FORMAT(arena, "if(isNull(?), ?, ifNull(?, 0))", value, for_null,
                      test ? test : LITERAL("0"));
}

Sql cast_check(Arena *arena, const SqlNode *type, Sql value)
{
    Sql test = check(arena, type, value, 0);
    return test ? test : LITERAL("0");
}
