#include "import/seed_files.h"

#include "base/text.h"
#include "catalog/live_table.h"
#include "import/live_view.h"
#include "import/naming.h"
#include "import/spelling.h"
#include "sql/canonical.h"
#include "sql/parser.h"

#include <string.h>

/* They are the last argument of format(CSV, columns, rows). */
static const char *rows_of(const SqlNode *tree)
{
    SQL_WALK(node, tree) {
        if (node->kind == AST_CALL && node->parent->kind == AST_TABLE &&
            text_equal(node->text, "format"))
            return node->last->text;
    }
    return "";
}

static const char *cell_of(Arena *arena, const char *text)
{
    return strpbrk(text, ",;\t\"")
               ? text_format(arena, "\"%s\"", text_replace(arena, text, "\"", "\"\""))
               : text;
}

static void put_line(Buf *out, const char *indent, const char *key, const char *value)
{
    if (value)
        buf_printf(out, "%s%s: %s\n", indent, spell_yaml(out->arena, key),
                   spell_yaml(out->arena, value));
}

static void put_key(Buf *out, const char *name, const char *key)
{
    Strings parts = key_expressions(out->arena, key);
    if (text_equal(parts.items[0], "tuple()"))
        return;
    buf_printf(out, "%s:\n", name);
    EACH(i, parts)
        buf_printf(out, "  - %s\n", spell_yaml(out->arena, parts.items[i]));
}

static void put_storage(Buf *out, const TableSpec *spec)
{
    put_line(out, "", "engine", sql_engines_equal(spec->engine, "MergeTree") ? NULL : spec->engine);
    put_key(out, "order_by", spec->order_by);
    put_key(out, "primary_key", spec->primary_key);
    put_line(out, "", "partition_by", spec->partition_by);
    buf_add(out, spec->settings.count ? "settings:\n" : "");
    EACH(i, spec->settings)
        put_line(out, "  ", spec->settings.items[i].name, spec->settings.items[i].value);
    bool has_described = false;
    EACH(i, spec->columns) {
        const Column *column = &spec->columns.items[i];
        const SqlNode *comment =
            column->comment ? sql_try_parse(out->arena, sql_parse_expression, column->comment)
                            : NULL;
        if (!comment)
            continue;
        buf_printf(out, "%s  %s:\n", has_described ? "" : "columns:\n",
                   spell_yaml(out->arena, column->name));
        put_line(out, "    ", "description", comment->text);
        has_described = true;
    }
}

void seed_files_write(Importer *importer, const ModelDraft *draft)
{
    Arena *arena = importer->arena;
    const BuiltModel *built = draft->built;
    Strings names = {0};
    Buf yaml = {.arena = arena};
    put_line(&yaml, "", "description", live_description(arena, built->physical));
    if (!text_equal(built->relation->name, naming_default_relation(importer, draft)))
        put_line(&yaml, "", "relation_name", built->relation->name);
    if (built->pipeline && !text_equal(built->pipeline, "seeds"))
        put_line(&yaml, "", "pipeline", built->pipeline);
    buf_add(&yaml, "schema:\n");
    SQL_CHILDREN(output, sql_child(sql_first_select(draft->tree), AST_COLUMNS)) {
        PUSH(arena, names, cell_of(arena, output->text));
        put_line(&yaml, "  ", output->text, span_text(arena, output->first->last->span));
    }
    TableSpec spec = built->declared ? *built->declared
                                     : live_table_spec(arena, built->physical, &(TableSpec){0});
    put_storage(&yaml, &spec);
    importer_add_file(importer, (ImportFile){text_format(arena, "seeds/%s.yml", draft->name),
                                             .text = buf_text(&yaml)});
    importer_add_file(importer, (ImportFile){text_format(arena, "seeds/%s.csv", draft->name),
                                             .text = text_format(arena, "%s\n%s",
                                                                 strings_join(arena, &names, ","),
                                                                 rows_of(draft->tree))});
}
