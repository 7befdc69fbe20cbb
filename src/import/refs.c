#include "import/refs.h"

#include "base/text.h"
#include "catalog/driver.h"
#include "import/built.h"
#include "import/naming.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Span span;
    const char *text;
} Edit;

typedef LIST(Edit) Edits;

/* `table.column`, `database.table.column` or `table.*` */
static bool is_qualified_by(const SqlNode *node, NamedTable table)
{
    if (node->kind == AST_STAR)
        return strstr(node->text, table.name) && strchr(node->text, '.');
    if (node->kind != AST_NAME || !node->first || node->parent->kind == AST_TABLE)
        return false;
    return text_equal(node->text, table.name) ||
           (text_equal(node->text, table.database) && node->first->next &&
            text_equal(node->first->text, table.name));
}

bool use_is_qualifier(const ModelDraft *draft, const RelationUse *use)
{
    SQL_WALK(node, draft->tree) {
        if (node != use->node && is_qualified_by(node, use->named))
            return true;
    }
    return false;
}

/* Nobody can promise that the rows of a source stay as they are. */
static const char *ref_text(Arena *arena, const char *name, bool is_source, bool is_side_input)
{
    if (is_side_input)
        return text_format(arena, "__ref(\"%s\", ref_type=\"%s\")", name,
                           is_source ? "mutable" : "reference");
    return text_format(arena, "%s(\"%s\")", is_source ? "__source" : "__ref", name);
}

static bool has_side_inputs(const ModelDraft *draft)
{
    return draft_is_triggered(draft) || (draft->built && draft->built->is_pulled);
}

/* stb reads an adopted table with replay columns in a subquery, which also takes in FINAL. */
static Edit edit_of_use(Importer *importer, const ModelDraft *draft, const RelationUse *use)
{
    Arena *arena = importer->arena;
    const SqlNode *node = use->node, *table = node->parent;
    bool is_lookup = node_is_looked_in(node);
    const char *ref = ref_text(arena, use->input->name, !entry_is_model(use->input),
                               has_side_inputs(draft) && !use->is_driving && !is_lookup);
    if (table->kind != AST_TABLE)
        return (Edit){node->span, is_lookup ? ref
                                  : node->is_parenthesised
                                      ? text_format(arena, "SELECT * FROM %s", ref)
                                      : text_format(arena, "(SELECT * FROM %s)", ref)};
    const SqlNode *around = sql_ancestor(table, AST_QUERY);
    if (draft->built && built_table_with_roles(around) == table) {
        const SqlNode *outer = around->parent;
        Span span = {node->span.document, around->span.start - 1, outer->span.end};
        Sql alias = outer->text ? SQL_FORMAT(arena, " AS ?", NAME(outer->text)) : LITERAL("");
        Span modifiers = {span.document, node->span.end, table->span.end};
        return (Edit){
            span, text_format(arena, "%s%s%s", ref, sql_text(alias), span_text(arena, modifiers))};
    }
    bool is_renamed = !text_equal(use->named.name, relation_public_name(use->input->relation));
    if (is_renamed && !table->text && use_is_qualifier(draft, use))
        ref = text_format(arena, "%s AS %s", ref,
                          sql_text(SQL_FORMAT(arena, "?", NAME(use->named.name))));
    return (Edit){node->span, ref};
}

/* A replay reads something else under the table's name, but not under its database's. */
static void drop_databases(Arena *arena, const ModelDraft *draft, const RelationUse *use,
                           Edits *edits)
{
    SQL_WALK(node, draft->tree) {
        if (node->kind == AST_NAME && is_qualified_by(node, use->named) && node->first->next &&
            text_equal(node->first->text, use->named.name))
            PUSH(arena, *edits,
                 (Edit){{node->span.document, node->span.start, node->first->span.start}, ""});
    }
}

static int compare_edits(const void *a, const void *b)
{
    uint32_t left = ((const Edit *)a)->span.start, right = ((const Edit *)b)->span.start;
    return left < right ? -1 : left > right;
}

static void add_pulls(Importer *importer, const ModelDraft *draft, Edits *edits)
{
    const SqlNode *driver = query_driver(draft->tree);
    SQL_WALK(node, draft->tree) {
        if (!built_is_pull(node))
            continue;
        const Pull *pull = naming_pull(importer, draft, node);
        bool drives =
            draft->built->is_pulled && pull == naming_pull(importer, draft, driver->first);
        const char *ref =
            ref_text(importer->arena, pull->name, true, has_side_inputs(draft) && !drives);
        PUSH(importer->arena, *edits, (Edit){node->span, ref});
    }
}

const char *query_with_refs(Importer *importer, const ModelDraft *draft)
{
    Arena *arena = importer->arena;
    Edits edits = {0};
    RelationUses uses = draft_uses(importer, draft);
    EACH(i, uses) {
        if (!use_is_ref(&uses.items[i]))
            continue;
        Edit edit = edit_of_use(importer, draft, &uses.items[i]);
        PUSH(arena, edits, edit);
        if (!draft->built)
            drop_databases(arena, draft, &uses.items[i], &edits);
    }
    if (draft->built)
        add_pulls(importer, draft, &edits);
    if (edits.count > 1)
        qsort(edits.items, edits.count, sizeof *edits.items, compare_edits);

    Buf out = {.arena = arena};
    uint32_t at = 0;
    EACH(i, edits) {
        Edit edit = edits.items[i];
        if (edit.span.start < at)
            continue;
        buf_bytes(&out, draft->sql + at, edit.span.start - at);
        buf_add(&out, edit.text);
        at = edit.span.end;
    }
    buf_add(&out, draft->sql + at);
    return buf_text(&out);
}
