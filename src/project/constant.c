/* A constant's value as an SQL literal. */
#include "base/json.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/declarations.h"
#include "sql/quote.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH_LIMIT = 32, ELEMENT_LIMIT = 10000, DECIMAL128_DIGITS = 38, DECIMAL256_DIGITS = 76 };

static bool refuse(Diags *diags, const Value *value, const char *problem)
{
    diag_error(diags, CODE_BAD_VALUE, value->span, "%s", problem);
    return false;
}

static size_t count_elements(const Value *value)
{
    size_t count = value->entries.count;
    EACH(i, value->entries)
        count += count_elements(value->entries.items[i].value);
    return count;
}

typedef struct {
    const char *json;
    const Value *value;
} Element;

static int compare_elements(const void *a, const void *b)
{
    return strcmp(((const Element *)a)->json, ((const Element *)b)->json);
}

static void put_json(Buf *out, const Value *value);

/* The items of a list in their order, and those of a set or map in the order of their JSON. */
static Element *ordered(Arena *arena, const Value *value)
{
    Element *elements = NEW_ARRAY(arena, Element, value->entries.count);
    EACH(i, value->entries) {
        const Entry *entry = &value->entries.items[i];
        Buf json = {.arena = arena};
        if (entry->key)
            buf_printf(&json, "%s:", json_to_line(arena, json_text(entry->key)));
        put_json(&json, entry->value);
        elements[i] = (Element){buf_text(&json), entry->value};
    }
    if (value->kind != VALUE_LIST)
        qsort(elements, value->entries.count, sizeof *elements, compare_elements);
    return elements;
}

/* Numbers, booleans and null, whose JSON and SQL agree. */
static const char *plain_text(Arena *arena, const Value *value)
{
    if (value->kind == VALUE_FLOAT)
        return value_float_text(arena, strtod(value->text, NULL));
    return value->kind == VALUE_INTEGER ? text_format(arena, "%" PRId64, value->integer)
                                        : value->text;
}

/* Not value_to_json, since Jansson writes 0.1 with 17 digits and keeps a set's order. */
static void put_json(Buf *out, const Value *value)
{
    if (value_is_scalar(value)) {
        buf_add(out, value->kind == VALUE_STRING ? json_to_line(out->arena, json_text(value->text))
                                                 : plain_text(out->arena, value));
        return;
    }
    const Element *elements = ordered(out->arena, value);
    buf_byte(out, value->kind == VALUE_MAP ? '{' : '[');
    EACH(i, value->entries)
        buf_printf(out, "%s%s", i ? "," : "", elements[i].json);
    buf_byte(out, value->kind == VALUE_MAP ? '}' : ']');
}

static void put_sql(Buf *out, const Value *value, const char *brackets)
{
    if (value->kind == VALUE_STRING) {
        sql_quote_text(out, value->text);
    } else if (value_is_scalar(value)) {
        buf_add(out, value->kind == VALUE_NULL ? "NULL" : plain_text(out->arena, value));
    } else if (value->kind == VALUE_MAP) {
        Buf json = {.arena = out->arena};
        put_json(&json, value);
        sql_quote_text(out, buf_text(&json));
    } else {
        const Element *elements = ordered(out->arena, value);
        buf_byte(out, brackets[0]);
        EACH(i, value->entries) {
            buf_add(out, i ? ", " : "");
            put_sql(out, elements[i].value, "[]");
        }
        buf_byte(out, brackets[1]);
    }
}

static bool check_scalar(Diags *diags, const Value *value)
{
    const char *text = value->text;
    if (value->kind == VALUE_STRING && value->is_bare &&
        (isdigit((unsigned char)*text) || *text == '.'))
        return refuse(diags, value, "this is not a number; as text, it needs quotes");
    if (value->kind == VALUE_FLOAT && !strchr(text, '.'))
        return refuse(diags, value, "this number does not fit in 64 bits");
    if (value->kind == VALUE_FLOAT && !isfinite(strtod(text, NULL)))
        return refuse(diags, value, "this number is too large");
    return true;
}

static bool check_items(Diags *diags, const Value *list)
{
    const Value *typed = NULL;
    const Element *elements = list->kind == VALUE_SET ? ordered(diags->arena, list) : NULL;
    EACH(i, list->entries) {
        const Value *item = list->entries.items[i].value;
        if (elements && i > 0 && text_equal(elements[i - 1].json, elements[i].json))
            return refuse(diags, elements[i].value, "the set holds this element twice");
        if (item->kind != VALUE_NULL && typed && item->kind != typed->kind)
            return refuse(diags, item,
                          text_format(diags->arena, "this element is %s, but an earlier one is %s",
                                      value_kind_name(item), value_kind_name(typed)));
        typed = item->kind == VALUE_NULL ? typed : item;
    }
    return typed || refuse(diags, list, "a list or set needs an element that is not null");
}

static bool check_value(Diags *diags, const Value *value)
{
    if (value_is_scalar(value))
        return check_scalar(diags, value);
    EACH(i, value->entries) {
        if (!check_value(diags, value->entries.items[i].value))
            return false;
    }
    return value->kind == VALUE_MAP || check_items(diags, value);
}

static const char *decimal_sql(Diags *diags, const Value *value)
{
    static const char digits[] = "0123456789";
    const char *text = value->kind == VALUE_STRING && !value->is_bare ? value->text : "";
    const char *number = text + (*text == '-' || *text == '+');
    size_t whole = strspn(number, digits);
    size_t scale = number[whole] == '.' ? strspn(number + whole + 1, digits) : 0;
    size_t precision = whole - strspn(number, "0") + scale;
    if (whole + scale == 0 || number[whole + (number[whole] == '.') + scale])
        refuse(diags, value, "a decimal is a plain number in quotes, such as \"0.075\"");
    else if (precision > DECIMAL256_DIGITS)
        refuse(diags, value, "a decimal has at most 76 digits");
    else
        return text_format(diags->arena, "toDecimal%d('%s', %zu)",
                           precision > DECIMAL128_DIGITS ? 256 : 128, text + (*text == '+'), scale);
    return NULL;
}

static bool check_type(Diags *diags, const Value *type, const Value *value)
{
    static const char *const names[] = {[VALUE_NULL] = "null",
                                        [VALUE_BOOL] = "boolean",
                                        [VALUE_INTEGER] = "integer",
                                        [VALUE_FLOAT] = "float",
                                        [VALUE_STRING] = "string"};
    for (ValueKind kind = VALUE_NULL; kind < COUNT(names); kind++) {
        if (text_equal(type->text, names[kind]))
            return value->kind == kind ||
                   refuse(diags, value,
                          text_format(diags->arena,
                                      "the constant's type is %s, but its value is %s", type->text,
                                      value_kind_name(value)));
    }
    return refuse(diags, type, "'type' must be string, integer, boolean, float, decimal or null");
}

const char *constant_sql(Diags *diags, const Value *header)
{
    const Value *value = value_entry(header, "value")->value;
    const Value *rendering = value_at(header, "render_as");
    const Entry *type = value_entry(header, "type");
    if (value->depth > DEPTH_LIMIT || count_elements(value) > ELEMENT_LIMIT) {
        diag_error(diags, CODE_INPUT_LIMIT, value->span,
                   "a constant is limited to %d levels and 10,000 elements", DEPTH_LIMIT);
        return NULL;
    }
    if (rendering && value->kind != VALUE_LIST && value->kind != VALUE_SET) {
        refuse(diags, rendering, "'render_as' is only for a list or a set");
        return NULL;
    }
    if (type && text_equal(type->value->text, "decimal"))
        return decimal_sql(diags, value);
    if (!check_value(diags, value) || (type && !check_type(diags, type->value, value)))
        return NULL;
    Buf out = {.arena = diags->arena};
    put_sql(&out, value, rendering && text_equal(rendering->text, "array") ? "[]" : "()");
    return buf_text(&out);
}
