#include "resource/message_sql.h"

#include "base/hash.h"
#include "base/text.h"
#include "project/proto_schema.h"
#include "sql/canonical.h"
#include "sql/type_facts.h"

#include <string.h>

static Sql written(Arena *arena, const SqlNode *type)
{
    return sql_parsed(span_text(arena, type->span));
}

Sql message_columns(Arena *arena, const Decoding *decoding, Sql separator)
{
    SqlList columns = {0};
    EACH(i, decoding->fields) {
        const MessageField *field = &decoding->fields.items[i];
        PUSH(arena, columns,
             SQL_FORMAT(arena, "? ?", NAME(field->name), written(arena, field->type)));
    }
    return columns.count > 0 ? sql_join(arena, &columns, separator) : LITERAL("message String");
}

const char *message_url_part(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    for (; *text; text++) {
        if (text_is_name_byte(*text) || strchr("-.~", *text))
            buf_byte(&out, *text);
        else
            buf_printf(&out, "%%%02X", (unsigned char)*text);
    }
    return buf_text(&out);
}

static const char *registry_url(Arena *arena, const SchemaRegistry *registry, const char *mask)
{
    if (!registry->username)
        return registry->url;
    const char *host = strstr(registry->url, "//") + 2;
    return text_format(arena, "%.*s%s:%s@%s", (int)(host - registry->url), registry->url,
                       message_url_part(arena, registry->username),
                       mask ? mask : message_url_part(arena, registry->password), host);
}

Settings message_settings(Arena *arena, const Decoding *decoding, const char *mask)
{
    Settings settings = {0};
    if (decoding->format == FORMAT_AVRO) {
        PUSH(arena, settings,
             (Setting){REGISTRY_SETTING, registry_url(arena, &decoding->registry, mask)});
        /* Messages from before a field was added. */
        PUSH(arena, settings, (Setting){"input_format_avro_allow_missing_fields", "1"});
    }
    if (decoding->format == FORMAT_PROTOBUF) {
        PUSH(arena, settings, (Setting){"format_schema_source", "string"});
        PUSH(arena, settings, (Setting){PROTO_SETTING, decoding->proto_text});
        PUSH(arena, settings, (Setting){"format_schema_message_name", PROTO_MESSAGE_NAME});
        PUSH(arena, settings, (Setting){"input_format_protobuf_flatten_google_wrappers", "1"});
    }
    return settings;
}

/* ClickHouse's JSON functions refuse a whole document that has bytes which are not UTF-8, or a
 * number beyond 64 bits. */
static bool becomes_text(const SqlNode *type)
{
    return field_type_is_bytes(type) || field_type_is(type, "Int128") ||
           field_type_is(type, "Int256") || field_type_is(type, "UInt128") ||
           field_type_is(type, "UInt256");
}

static bool needs_rewriting(const SqlNode *type)
{
    for (const SqlNode *node = type; node;) {
        if (becomes_text(node))
            return true;
        node = field_type_is(node, "Variant") ? sql_skip(node, type) : sql_next(node, type);
    }
    return false;
}

/* A value, and its type. */
typedef struct {
    Sql value, type;
} Typed;

static Typed for_json(Arena *arena, Sql value, const SqlNode *type, int depth);

static Typed tuple_for_json(Arena *arena, Sql tuple, const SqlNode *type, int depth)
{
    SqlList values = {0}, types = {0};
    SQL_CHILDREN(field, type) {
        Sql element = SQL_FORMAT(arena, "tupleElement(?, ?)", tuple, TEXT(field->text));
        Typed part = for_json(arena, element, field->first, depth);
        PUSH(arena, values, part.value);
        PUSH(arena, types, SQL_FORMAT(arena, "? ?", NAME(field->text), part.type));
    }
    return (Typed){SQL_FORMAT(arena, "tuple(?)", sql_join(arena, &values, LITERAL(", "))),
                   SQL_FORMAT(arena, "Tuple(?)", sql_join(arena, &types, LITERAL(", ")))};
}

/* `value` with each part that JSON could not hold as text. `depth` names lambdas' parameters. */
static Typed for_json(Arena *arena, Sql value, const SqlNode *type, int depth)
{
    if (!needs_rewriting(type))
        return (Typed){value, written(arena, type)};
    if (field_type_is(type, "Tuple"))
        return tuple_for_json(arena, value, type, depth);
    const SqlNode *plain = sql_type_plain(type);
    if (becomes_text(plain))
        return (Typed){field_type_is_bytes(plain) ? SQL_FORMAT(arena, "base64Encode(?)", value)
                                                  : SQL_FORMAT(arena, "toString(?)", value),
                       field_type_is_nullable(type) ? LITERAL("Nullable(String)")
                                                    : LITERAL("String")};
    Sql item = SQL_FORMAT(arena, "_item_?", NUMBER(depth));
    Typed items = for_json(arena, item, plain->last, depth + 1);
    if (!field_type_is(plain, "Map"))
        return (Typed){SQL_FORMAT(arena, "arrayMap(? -> ?, ?)", item, items.value, value),
                       SQL_FORMAT(arena, "Array(?)", items.type)};
    Sql key = SQL_FORMAT(arena, "_key_?", NUMBER(depth));
    Typed keys = for_json(arena, key, plain->first, depth + 1);
    return (Typed){SQL_FORMAT(arena, "mapApply((?, ?) -> (?, ?), ?)", key, item, keys.value,
                              items.value, value),
                   SQL_FORMAT(arena, "Map(?, ?)", keys.type, items.type)};
}

/* toValidUTF8 keeps the other fields readable if one that was declared as text is not. */
Sql message_value(Arena *arena, const Decoding *decoding)
{
    if (decoding->fields.count == 0)
        return LITERAL("message");
    SqlList values = {0}, types = {0};
    EACH(i, decoding->fields) {
        const MessageField *field = &decoding->fields.items[i];
        Sql column = SQL_FORMAT(arena, MESSAGE_ALIAS ".?", NAME(field->name));
        Typed part = for_json(arena, column, field->type, 1);
        PUSH(arena, values, part.value);
        PUSH(arena, types, SQL_FORMAT(arena, "? ?", NAME(field->name), part.type));
    }
    return SQL_FORMAT(arena, "toValidUTF8(toJSONString(CAST(tuple(?)\n    AS Tuple(?))))",
                      sql_join(arena, &values, LITERAL(", ")),
                      sql_join(arena, &types, LITERAL(", ")));
}

const char *message_signature(Arena *arena, const Decoding *decoding)
{
    Buf fields = {.arena = arena};
    EACH(i, decoding->fields) {
        sql_quote_name(&fields, decoding->fields.items[i].name);
        buf_printf(&fields, " %s,", sql_canonical(arena, decoding->fields.items[i].type));
    }
    return text_format(arena, "%.16s", hash_text(arena, buf_text(&fields)));
}
