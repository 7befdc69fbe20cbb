#include "kafka/avro_schema.h"

#include "base/json.h"
#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

/* Named types let a small schema stand for a huge one. */
enum { DEPTH_LIMIT = 32, STEP_LIMIT = 200000, MOST_DIGITS = 76 };

typedef struct {
    Arena *arena;
    Map named; /* the definitions of named types, by their names without namespace */
    LIST(const json_t *) around;
    size_t steps;
    const char *problem; /* of the field that is being read */
    Map listed;
} Walk;

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *simple_name(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

/* Two namespaces may use one name. A name with its namespace is looked for first. */
static void note_names(Walk *walk, const json_t *schema, const char *space)
{
    const char *name = text_at(schema, "name"), *kind = text_at(schema, "type");
    if (text_equal(kind, "record") || text_equal(kind, "enum") || text_equal(kind, "fixed")) {
        const char *simple = simple_name(name);
        space = simple != name ? text_copy_bytes(walk->arena, name, (size_t)(simple - name) - 1)
                : json_object_get(schema, "namespace") ? text_at(schema, "namespace")
                                                       : space;
        map_put(&walk->named, text_format(walk->arena, "%s.%s", space, simple), schema);
        map_put(&walk->named, simple, schema);
    }
    for (size_t i = 0; i < json_array_size(schema); i++)
        note_names(walk, json_array_get(schema, i), space);
    static const char *const inner[] = {"type", "fields", "items", "values"};
    for (size_t i = 0; i < COUNT(inner); i++) {
        if (json_object_get(schema, inner[i]))
            note_names(walk, json_object_get(schema, inner[i]), space);
    }
}

static const char *kind_of(const json_t *schema)
{
    return json_is_string(schema) ? json_string_value(schema) : text_at(schema, "type");
}

static const json_t *resolve(const Walk *walk, const json_t *schema)
{
    const json_t *definition = map_get(&walk->named, kind_of(schema));
    bool is_reference = json_is_string(schema) || json_object_size(schema) == 1;
    return definition && is_reference ? definition : schema;
}

/* What a union of null and one more type holds; any other schema is returned as it is. */
static const json_t *without_null(const Walk *walk, const json_t *schema, bool *is_nullable)
{
    const json_t *other = NULL;
    size_t others = 0;
    for (size_t i = 0; i < json_array_size(schema); i++) {
        if (!text_equal(kind_of(json_array_get(schema, i)), "null")) {
            other = json_array_get(schema, i);
            others++;
        }
    }
    *is_nullable |= others == 1 && json_array_size(schema) > 1;
    return resolve(walk, others == 1 ? other : schema);
}

static const char *decimal_type(Walk *walk, const json_t *schema)
{
    json_int_t digits = json_integer_value(json_object_get(schema, "precision"));
    if (digits < 1 || digits > MOST_DIGITS)
        return BYTES_TYPE;
    return text_format(walk->arena, "Decimal(%lld, %lld)", digits,
                       json_integer_value(json_object_get(schema, "scale")));
}

/* NULL if it holds other values. */
static const char *plain_type(Walk *walk, const json_t *schema)
{
    static const struct {
        const char *kind, *logical, *type;
    } types[] = {
        {"int", "date", "Date32"},
        {"long", "timestamp-millis", "DateTime64(3)"},
        {"long", "timestamp-micros", "DateTime64(6)"},
        {"long", "timestamp-nanos", "DateTime64(9)"},
        {"string", "uuid", "UUID"},
        {"boolean", NULL, "Bool"},
        {"int", NULL, "Int32"},
        {"long", NULL, "Int64"},
        {"float", NULL, "Float32"},
        {"double", NULL, "Float64"},
        {"string", NULL, "String"},
        {"enum", NULL, "String"},
        {"null", NULL, "String"},
        {"bytes", NULL, BYTES_TYPE},
        {"fixed", NULL, BYTES_TYPE},
    };
    const char *logical = text_at(schema, "logicalType");
    for (size_t i = 0; i < COUNT(types); i++) {
        if (!text_equal(types[i].kind, kind_of(schema)) ||
            (types[i].logical && !text_equal(types[i].logical, logical)))
            continue;
        bool is_decimal = text_equal(types[i].type, BYTES_TYPE) && text_equal(logical, "decimal");
        return is_decimal ? decimal_type(walk, schema) : types[i].type;
    }
    return NULL;
}

static const char *type_of(Walk *walk, const json_t *schema, bool is_nullable);

static const char *refuse(Walk *walk, const char *problem)
{
    walk->problem = walk->problem ? walk->problem : problem;
    return "";
}

static const char *record_type(Walk *walk, const json_t *record, bool is_nullable)
{
    const json_t *fields = json_object_get(record, "fields");
    if (json_array_size(fields) == 0)
        return refuse(walk, "it has a record without fields");
    Buf out = {.arena = walk->arena};
    for (size_t i = 0; i < json_array_size(fields) && !walk->problem; i++) {
        const json_t *field = json_array_get(fields, i);
        buf_add(&out, i ? ", " : "Tuple(");
        sql_quote_name(&out, text_at(field, "name"));
        buf_printf(&out, " %s", type_of(walk, json_object_get(field, "type"), is_nullable));
    }
    buf_byte(&out, ')');
    return buf_text(&out);
}

static const char *union_type(Walk *walk, const json_t *branches)
{
    Strings types = {0};
    for (size_t i = 0; i < json_array_size(branches); i++) {
        const json_t *branch = resolve(walk, json_array_get(branches, i));
        if (text_equal(kind_of(branch), "null"))
            continue;
        const char *type = type_of(walk, branch, false);
        if (strstr(type, BYTES_TYPE) || strings_contain(&types, type))
            refuse(walk, "it has a union with bytes, or with two branches of one type");
        PUSH(walk->arena, types, type);
    }
    return types.count > 0
               ? text_format(walk->arena, "Variant(%s)", strings_join(walk->arena, &types, ", "))
               : "Nullable(String)";
}

static const char *container_type(Walk *walk, const json_t *schema, bool is_nullable)
{
    const char *kind = kind_of(schema);
    if (json_is_array(schema))
        return union_type(walk, schema);
    if (text_equal(kind, "record"))
        return record_type(walk, schema, is_nullable);
    if (text_equal(kind, "array"))
        return text_format(walk->arena, "Array(%s)",
                           type_of(walk, json_object_get(schema, "items"), false));
    if (text_equal(kind, "map"))
        return text_format(walk->arena, "Map(String, %s)",
                           type_of(walk, json_object_get(schema, "values"), false));
    return refuse(walk, "its type is not defined in the schema itself");
}

/* Whether the walk may go into `schema`. If so, it has to take it off `around` afterwards. */
static bool enter(Walk *walk, const json_t *schema)
{
    EACH(i, walk->around) {
        if (walk->around.items[i] == schema)
            refuse(walk, "it contains itself");
    }
    if (walk->around.count > DEPTH_LIMIT || walk->steps > STEP_LIMIT)
        refuse(walk, "it is too large");
    if (!walk->problem)
        PUSH(walk->arena, walk->around, schema);
    return !walk->problem;
}

/* A Tuple cannot be null, so the fields of a record that can are all Nullable. */
static const char *type_of(Walk *walk, const json_t *schema, bool is_nullable)
{
    walk->steps++;
    schema = without_null(walk, schema, &is_nullable);
    const char *type = plain_type(walk, schema);
    if (type)
        return is_nullable || text_equal(kind_of(schema), "null")
                   ? text_format(walk->arena, "Nullable(%s)", type)
                   : type;
    if (!enter(walk, schema))
        return "";
    type = container_type(walk, schema, is_nullable);
    walk->around.count--;
    return type;
}

typedef struct {
    const char *parent, *prefix;
    bool is_nullable;
} Place;

static void list_fields(Walk *walk, const json_t *record, Place place, AvroFields *fields);

/* In a union, the path goes through the name of the branch. */
static void list_field(Walk *walk, const json_t *field, Place place, AvroFields *fields)
{
    Arena *arena = walk->arena;
    const char *path = text_format(arena, "%s%s", place.prefix, text_at(field, "name"));
    const json_t *written = json_object_get(field, "type");
    walk->problem = NULL;
    const char *type = type_of(walk, written, place.is_nullable), *problem = walk->problem;
    const json_t *inner = without_null(walk, written, &place.is_nullable);
    walk->problem = NULL;
    bool has_children = text_equal(kind_of(inner), "record") &&
                        json_array_size(json_object_get(inner, "fields")) > 0 && enter(walk, inner);
    if (!map_get(&walk->listed, path))
        PUSH(arena, *fields,
             (AvroField){{path, problem ? NULL : type, problem}, place.parent, has_children});
    map_put(&walk->listed, path, path);
    if (!has_children)
        return;
    place.parent = path;
    place.prefix = json_is_array(written)
                       ? text_format(arena, "%s.%s.", path, simple_name(text_at(inner, "name")))
                       : text_format(arena, "%s.", path);
    list_fields(walk, inner, place, fields);
    walk->around.count--;
}

static void list_fields(Walk *walk, const json_t *record, Place place, AvroFields *fields)
{
    const json_t *list = json_object_get(record, "fields");
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (*text_at(json_array_get(list, i), "name"))
            list_field(walk, json_array_get(list, i), place, fields);
    }
}

const char *avro_schema_read(Arena *arena, const char *text, AvroFields *fields)
{
    json_t *schema = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!schema)
        return "its schema is not JSON";
    Walk walk = {arena, .named.arena = arena, .listed.arena = arena};
    EACH(i, *fields)
        map_put(&walk.listed, fields->items[i].proposal.name, fields);
    bool is_record = text_equal(kind_of(schema), "record") &&
                     *text_at(json_array_get(json_object_get(schema, "fields"), 0), "name");
    if (is_record) {
        note_names(&walk, schema, "");
        enter(&walk, schema);
        list_fields(&walk, schema, (Place){.prefix = ""}, fields);
    }
    json_decref(schema);
    return !is_record                ? "its schema is not a record with fields"
           : walk.steps > STEP_LIMIT ? "its schema is too large"
                                     : NULL;
}
