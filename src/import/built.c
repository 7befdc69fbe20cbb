#include "import/built.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"
#include "sql/parser.h"

#include <string.h>

static Role role_named(const char *name)
{
    Role role = 0;
    while (role < ROLE_COUNT && !text_equal(role_columns[role], name))
        role++;
    return role;
}

const SqlNode *built_table_with_roles(const SqlNode *node)
{
    if (node->kind != AST_QUERY || !node->parent || node->parent->kind != AST_TABLE ||
        node->first != node->last || sql_child_count(node->first) != 2)
        return NULL;
    const SqlNode *list = node->first->first, *from = list->next;
    if (list->kind != AST_COLUMNS || from->kind != AST_FROM || from->first != from->last ||
        from->first->first->kind != AST_NAME || list->first->kind != AST_STAR || !list->first->next)
        return NULL;
    for (const SqlNode *item = list->first->next; item; item = item->next) {
        if (item->kind != AST_ALIAS || role_named(item->text) == ROLE_COUNT ||
            item->first->kind != AST_NAME)
            return NULL;
    }
    return from->first;
}

bool built_is_pull(const SqlNode *node)
{
    enum { ARGUMENTS = 5 };
    size_t strings = 0;
    SQL_CHILDREN(argument, node)
        strings += argument->kind == AST_STRING;
    return node->kind == AST_CALL && text_equal(node->text, "postgresql") && strings == ARGUMENTS &&
           (!*node->last->text || text_equal(node->last->text, "***"));
}

static void take_roles(Importer *importer, const SqlNode *tree)
{
    SQL_WALK(node, tree) {
        const SqlNode *table = built_table_with_roles(node);
        ImportEntry *entry =
            table ? entry_of(importer, table_named_by(importer->catalog, table->first).relation)
                  : NULL;
        for (const SqlNode *item = entry ? node->first->first->first->next : NULL; item;
             item = item->next)
            entry->roles[role_named(item->text)] = item->first->text;
    }
}

static void make_part(ImportEntry *part, ImportEntry *whole)
{
    if (part && part != whole && part->outcome == IMPORT_LEFT) {
        part->outcome = IMPORT_PART;
        part->whole = whole;
    }
}

static void make_part_named(Importer *importer, const char *start, const char *end,
                            ImportEntry *whole)
{
    make_part(entry_named(importer, text_format(importer->arena, "%s%s", start, end)), whole);
}

static void add_built(Importer *importer, const BuiltModel *built)
{
    ImportEntry *entry = entry_of(importer, built->relation);
    const SqlNode *tree = sql_try_parse(importer->arena, sql_parse_statement, built->sql);
    bool is_free = built->is_feeder ? entry->outcome == IMPORT_MODEL || entry->model
                                    : entry->outcome == IMPORT_LEFT;
    const Manifest *existing = importer->request->existing;
    if (!tree || !is_free || (existing && manifest_model(existing, built->name)))
        return;
    ModelDraft *draft = NEW(importer->arena, ModelDraft);
    const Relation *view = built->view || built->is_seed ? built->view : built->physical;
    *draft = (ModelDraft){built->name, built->pipeline, entry, view, built, built->sql, tree};
    PUSH(importer->arena, entry->drafts, draft);
    entry->outcome = entry->model ? IMPORT_DECLARED : IMPORT_MODEL;
    take_roles(importer, tree);
    make_part_named(importer, built->relation->name, "_all", entry);
    if (!built->view)
        return;
    make_part(entry_of(importer, built->view), entry);
    entry_of(importer, built->view)->draft = draft;
    make_part_named(importer, built->view->name, DEAD_LETTERS_SUFFIX, entry);
}

static void add_managed_source(Importer *importer, ImportEntry *landing)
{
    const char *name = landing->relation->name + strlen("raw__");
    ImportEntry *consumer = entry_named(importer, text_format(importer->arena, "kafka__%s", name));
    const char *project = stamp_project(importer->catalog, landing->relation);
    if (!consumer || !relation_is(consumer->relation, "Kafka") || consumer->relation->is_detached ||
        !relation_column(landing->relation, "kafka_landed_at") ||
        (project && !text_equal(project, importer->request->project)))
        return;
    *landing = (ImportEntry){landing->relation, IMPORT_SOURCE, .name = name, .is_landing = true};
    make_part(consumer, landing);
    make_part_named(importer, "mv__", name, landing);
    make_part_named(importer, landing->relation->name, "_all", landing);
}

static void declare(Importer *importer, Objects objects, const char *name)
{
    EACH(i, objects) {
        ImportEntry *entry = entry_named(importer, objects.items[i].name);
        if (entry)
            *entry = (ImportEntry){entry->relation, IMPORT_DECLARED, .name = name};
    }
}

static void declare_project(Importer *importer, const Manifest *manifest)
{
    Arena *arena = importer->arena;
    bool is_sharded = manifest->config->cluster != NULL;
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (source_is_managed(source))
            declare(importer, source_objects(arena, source, is_sharded), source->name);
        const Relation *named = catalog_relation(importer->catalog, source->relation);
        const Relation *both[] = {named,
                                  named && relation_behind(named)->holder ? named->target : NULL};
        for (size_t j = 0; j < COUNT(both) && both[j]; j++)
            *entry_of(importer, both[j]) =
                (ImportEntry){both[j], IMPORT_DECLARED, .name = source->name};
    }
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        declare(importer, model_objects(arena, model, is_sharded), model->name);
        const Relation *named =
            model->into ? NULL : catalog_relation(importer->catalog, model->relation);
        ImportEntry *entry = entry_of(importer, relation_behind(named));
        if (!entry)
            continue;
        *entry =
            (ImportEntry){entry->relation, IMPORT_DECLARED, .name = model->name, .model = model};
        /* The hand-made views that its models are to replace. */
        const Relations *views = &entry->relation->writers;
        for (size_t j = 0; j < views->count && !stamp_project(importer->catalog, entry->relation);
             j++)
            *entry_of(importer, views->items[j]) =
                (ImportEntry){views->items[j], IMPORT_DECLARED, .name = model->name};
    }
}

/* An inbox goes with its source, and all that a deployment has with its model. */
static ImportEntry *whole_of(Importer *importer, const Relation *relation)
{
    const char *source = inbox_source_of(relation->name);
    if (source)
        return entry_named(importer, text_format(importer->arena, "raw__%s", source));
    if (!deployment_of(relation->name))
        return NULL;
    const Relation *table = relation->target ? relation->target : relation;
    if (metadata_has_prefix(table->name) && relation->reads.count > 0) {
        const char *twin = text_replace(importer->arena, relation->name, DEAD_LETTERS_SUFFIX, "");
        const Relation *view = catalog_relation(importer->catalog, twin);
        table = view && view->target ? view->target : table;
    }
    return entry_named(importer, ordinary_name(importer->arena, table->name));
}

static void add_helper(Importer *importer, ImportEntry *entry)
{
    ImportEntry *whole = whole_of(importer, entry->relation);
    if (whole && whole->outcome != IMPORT_LEFT && whole->outcome != IMPORT_RECORDS)
        make_part(entry, whole);
    else if (deployment_of(entry->relation->name))
        entry->reason = "it is part of a deployment that this project has not published";
}

void built_classify(Importer *importer)
{
    const BuiltModels *built = &importer->request->built;
    if (importer->request->existing)
        declare_project(importer, importer->request->existing);
    EACH(i, importer->entries) {
        ImportEntry *entry = importer->entries.items[i];
        if (metadata_has_prefix(entry->relation->name))
            entry->outcome = IMPORT_RECORDS;
        else if (entry->outcome == IMPORT_LEFT && text_starts_with(entry->relation->name, "raw__"))
            add_managed_source(importer, entry);
    }
    for (int feeders = 0; feeders <= 1; feeders++) {
        EACH(i, *built) {
            if (built->items[i].is_feeder == feeders)
                add_built(importer, &built->items[i]);
        }
    }
    EACH(i, importer->entries) {
        if (importer->entries.items[i]->outcome == IMPORT_LEFT)
            add_helper(importer, importer->entries.items[i]);
    }
}
