#include "report/source_schema.h"

#include "base/json.h"
#include "base/text.h"
#include "sql/parser.h"

#include <string.h>

/* A JSON string is one in YAML too. YAML 1.1 takes some bare words for other things than text. */
static const char *yaml_scalar(Arena *arena, const char *text)
{
    static const char *words[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
    const Strings special = {words, .count = COUNT(words)};
    const char *word = text_replace(arena, text, ".", "_");
    if (*text != '.' && text_is_identifier(word) &&
        !strings_contain(&special, text_lower(arena, text)))
        return text;
    char *quoted = json_to_line(arena, json_pack("[o]", json_text(text)));
    return text_copy_bytes(arena, quoted + 1, strlen(quoted) - 2);
}

const char *source_schema_yaml(Arena *arena, const FieldProposals *fields)
{
    Buf out = {.arena = arena};
    buf_add(&out, "    schema:\n");
    EACH(i, *fields) {
        const FieldProposal *field = &fields->items[i];
        const char *name = yaml_scalar(arena, field->name);
        if (field->type)
            buf_printf(&out, "      %s: %s\n", name, yaml_scalar(arena, field->type));
        else
            buf_printf(&out, "      # %s cannot be landed: %s\n", name, field->problem);
    }
    return buf_text(&out);
}

typedef struct {
    Arena *arena;
    SqlBuf out;
    Map taken; /* the names of columns */
} Draft;

static const char *column_name(Draft *draft, const Strings *path)
{
    Buf name = {.arena = draft->arena};
    for (const char *p = strings_join(draft->arena, path, "_"); *p; p++) {
        bool is_kept = text_is_name_byte(*p) || (unsigned char)*p >= 0x80;
        if (is_kept || name.length > 0)
            buf_byte(&name, (char)(is_kept ? *p : '_'));
    }
    const char *stem = name.length > 0 ? buf_text(&name) : "field", *unique = stem;
    for (int n = 2; map_get(&draft->taken, unique); n++)
        unique = text_format(draft->arena, "%s_%d", stem, n);
    map_put(&draft->taken, unique, unique);
    return unique;
}

static void add_columns(Draft *draft, Strings *path, const char *key, const SqlNode *type)
{
    Arena *arena = draft->arena;
    PUSH(arena, *path, key);
    if (field_type_is(type, "Tuple") && type->first && type->first->kind == AST_FIELD) {
        SQL_CHILDREN(field, type)
            add_columns(draft, path, field->text, field->first);
    } else {
        const char *written = span_text(arena, type->span);
        SQL(&draft->out, "  JSONExtract(kafka_value, ?, ?)::? AS ?,\n", sql_texts(arena, path),
            TEXT(written), sql_parsed(written), NAME(column_name(draft, path)));
    }
    path->count--;
}

const char *source_schema_model(Arena *arena, const Source *source, const Columns *fields,
                                const char *origin)
{
    Draft draft = {arena, .out.arena = arena, .taken.arena = arena};
    EACH(i, source->columns)
        map_put(&draft.taken, source->columns.items[i].name, source);
    Strings path = {0};
    EACH(i, *fields) {
        const SqlNode *type = sql_try_parse(arena, sql_parse_type, fields->items[i].type);
        if (type)
            add_columns(&draft, &path, fields->items[i].name, type);
    }
    return text_format(arena,
                       "MODEL (order_by [_replay_partition, _replay_offset]);\n\n"
                       "-- The types are inferred from %s.\nSELECT\n%s"
                       "  _replay_partition::Int32 AS _replay_partition,\n"
                       "  _replay_offset::Int64 AS _replay_offset,\n"
                       "  _replay_landed_at::DateTime64(3) AS _replay_landed_at\n"
                       "FROM __source(\"%s\")\n",
                       origin, sql_text(sql_built(&draft.out)), source->name);
}
