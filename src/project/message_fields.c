#include "project/message_fields.h"

#include "base/text.h"
#include "project/codes.h"
#include "sql/parser.h"

#include <string.h>

enum { MANY = 1 << 16 };

typedef enum { OF_VALUES, OF_TYPES, OF_FIELDS } Arguments;

/* The types whose values both formats can give and JSON can hold. */
static const struct {
    const char *names;
    size_t fewest, most;
    Arguments arguments;
    const char *example;
} forms[] = {
    {"Bool String " BYTES_TYPE " UUID IPv4 IPv6 Date Date32 Float32 Float64 Int8 Int16 Int32 Int64 "
     "Int128 Int256 UInt8 UInt16 UInt32 UInt64 UInt128 UInt256",
     0, 0, OF_VALUES, ""},
    {"DateTime", 0, 1, OF_VALUES, "('UTC')"},
    {"DateTime64", 1, 2, OF_VALUES, "(3)"},
    {"Decimal", 1, 2, OF_VALUES, "(18, 2)"},
    {"Decimal32 Decimal64 Decimal128 Decimal256 FixedString", 1, 1, OF_VALUES, "(2)"},
    {"Enum Enum8 Enum16", 1, MANY, OF_VALUES, "('a' = 1, 'b' = 2)"},
    {"Nullable LowCardinality Array", 1, 1, OF_TYPES, "(String)"},
    {"Map", 2, 2, OF_TYPES, "(String, Int64)"},
    {"Variant", 1, MANY, OF_TYPES, "(String, Int64)"},
    {"Tuple", 1, MANY, OF_FIELDS, "(sku String, quantity Int32)"},
};

bool field_type_is(const SqlNode *type, const char *name)
{
    return type->kind == AST_TYPE && text_equal(type->text, name);
}

bool field_type_is_bytes(const SqlNode *type)
{
    return field_type_is(type, BYTES_TYPE) || field_type_is(type, "FixedString");
}

bool field_type_is_nullable(const SqlNode *type)
{
    return field_type_is(field_type_is(type, "LowCardinality") ? type->first : type, "Nullable");
}

const MessageField *message_fields_find(const MessageFields *fields, const char *name)
{
    EACH(i, *fields) {
        if (text_equal(fields->items[i].name, name))
            return &fields->items[i];
    }
    return NULL;
}

/* Its place in `forms`, or -1 after a report. */
static int find_form(Diags *diags, const SqlNode *type)
{
    Strings known = {0};
    for (size_t i = 0; i < COUNT(forms); i++) {
        Strings names = text_split(diags->arena, forms[i].names, " ");
        if (strings_contain(&names, type->text))
            return (int)i;
        EACH(j, names)
            PUSH(diags->arena, known, names.items[j]);
    }
    Diag *diag = diag_error(diags, CODE_BAD_FIELD, type->span,
                            "a field of a message cannot have the type '%s'", type->text);
    if (!diag_suggest(diag, type->text, &known))
        diag_hint(diag, "use ClickHouse's own name for the type, or " BYTES_TYPE " for bytes");
    return -1;
}

static bool has_arguments_of(const SqlNode *type, int form)
{
    size_t count = sql_child_count(type);
    SQL_CHILDREN(argument, type) {
        Arguments found = argument->kind == AST_FIELD  ? OF_FIELDS
                          : argument->kind == AST_TYPE ? OF_TYPES
                                                       : OF_VALUES;
        if (found != forms[form].arguments)
            return false;
    }
    return count >= forms[form].fewest && count <= forms[form].most;
}

static bool holds_others(const SqlNode *type)
{
    return type->first && (type->first->kind == AST_TYPE || type->first->kind == AST_FIELD);
}

static bool is_in_variant(const SqlNode *type)
{
    while (type && !field_type_is(type, "Variant"))
        type = type->parent;
    return type != NULL;
}

static bool check_type(Diags *diags, const SqlNode *type)
{
    int form = find_form(diags, type);
    if (form < 0)
        return false;
    if (!has_arguments_of(type, form))
        diag_error(diags, CODE_BAD_FIELD, type->span, "the type %s is written like %s%s",
                   type->text, type->text, forms[form].example);
    else if (field_type_is(type, "Nullable") && holds_others(type->first))
        diag_hint(diag_error(diags, CODE_BAD_FIELD, type->span, "%s cannot be inside Nullable",
                             type->first->text),
                  "make what it holds Nullable instead");
    else if (field_type_is_bytes(type) && is_in_variant(type))
        diag_error(diags, CODE_BAD_FIELD, type->span, "bytes cannot be inside a Variant");
    else
        return true;
    return false;
}

static const SqlNode *read_type(Diags *diags, const Value *written)
{
    const SqlNode *type = sql_parse_type(diags, value_source(diags->arena, written));
    SQL_WALK(node, type) {
        if (node->kind == AST_TYPE && !check_type(diags, node))
            return NULL;
    }
    return type;
}

/* A column of such a name would hide what the Kafka table says about the message. */
static bool check_name(Diags *diags, const Entry *entry)
{
    static const char *names[] = {"",         "_error",       "_headers",   "_key",
                                  "_message", "_offset",      "_partition", "_raw_message",
                                  "_topic",   "_timestamp_ms"};
    const Strings taken = {names, .count = COUNT(names)};
    const char *head = text_copy_bytes(diags->arena, entry->key, strcspn(entry->key, "."));
    if (!strings_contain(&taken, head))
        return true;
    diag_error(diags, CODE_BAD_FIELD, entry->key_span, "a field cannot be called '%s'%s",
               entry->key, *head ? ", which the Kafka table uses itself" : "");
    return false;
}

MessageFields message_fields_read(Diags *diags, const Value *schema)
{
    MessageFields fields = {0};
    const Entries *entries = value_entries(schema, "");
    EACH(i, *entries) {
        const Entry *entry = &entries->items[i];
        const SqlNode *type = value_is_valid(entry->value) ? read_type(diags, entry->value) : NULL;
        if (check_name(diags, entry) && type)
            PUSH(diags->arena, fields, (MessageField){entry->key, entry->key_span, type});
    }
    return fields;
}
