#include "import/importer.h"

#include "base/text.h"
#include "catalog/driver.h"

ImportEntry *entry_of(Importer *importer, const Relation *relation)
{
    if (!relation)
        return NULL;
    const char *key = sql_text(
        SQL_FORMAT(importer->arena, "?.?", NAME(relation->database), NAME(relation->name)));
    ImportEntry *entry = map_get(&importer->by_relation, key);
    if (!entry) {
        entry = NEW(importer->arena, ImportEntry);
        *entry = (ImportEntry){relation, .outcome = IMPORT_LEFT};
        map_put(&importer->by_relation, key, entry);
        PUSH(importer->arena, importer->entries, entry);
    }
    return entry;
}

ImportEntry *entry_named(Importer *importer, const char *name)
{
    return entry_of(importer, catalog_relation(importer->catalog, name));
}

const char *importer_label(const Importer *importer, const Relation *relation)
{
    return text_equal(relation->database, importer->catalog->database)
               ? relation_public_name(relation)
               : text_format(importer->arena, "%s.%s", relation->database, relation->name);
}

void entry_note(Importer *importer, ImportEntry *entry, const char *form, ...)
{
    Buf note = {.arena = importer->arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&note, form, args);
    va_end(args);
    strings_add_once(importer->arena, &entry->notes, buf_text(&note));
}

void importer_add_file(Importer *importer, ImportFile file)
{
    PUSH(importer->arena, importer->result.files, file);
}

bool entry_is_model(const ImportEntry *entry)
{
    return entry->outcome == IMPORT_MODEL || entry->model;
}

bool draft_is_triggered(const ModelDraft *draft)
{
    return relation_is(draft->view, "MaterializedView") && !draft->view->is_refreshable;
}

/* On a cluster, a ref that does not drive stands for the table on all shards. */
static RelationUse use_at(Importer *importer, const ModelDraft *draft, const SqlNode *node,
                          NamedTable named)
{
    const char *cluster = topology_cluster(&importer->catalog->topology);
    NamedTable local = relation_spread_over(importer->catalog, named.relation);
    bool is_spread =
        cluster && local.relation && text_equal(named.relation->spread.cluster, cluster);
    const Relation *read = is_spread ? local.relation : named.relation;
    return (RelationUse){node, named,
                         entry_of(importer, draft->built ? read : relation_behind(read)),
                         .is_spread = is_spread};
}

RelationUses draft_uses(Importer *importer, const ModelDraft *draft)
{
    RelationUses uses = {0};
    const SqlNode *driver = draft_is_triggered(draft) ? query_driver(draft->tree) : NULL;
    const Relation *driving =
        driver ? table_named_by(importer->catalog, driver->first).relation : NULL;
    SQL_WALK(node, draft->tree) {
        NamedTable named = table_named_by(importer->catalog, node);
        if (!named.name)
            continue;
        RelationUse use = use_at(importer, draft, node, named);
        use.is_driving = driving && named.relation == driving;
        PUSH(importer->arena, uses, use);
    }
    return uses;
}

bool use_is_ref(const RelationUse *use)
{
    if (!use->input)
        return false;
    if (node_is_looked_in(use->node))
        return entry_is_model(use->input);
    return use->node->parent->kind == AST_TABLE || !relation_is(use->input->relation, "Set");
}
