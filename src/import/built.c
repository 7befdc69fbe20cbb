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

static void take_roles(Survey *survey, const SqlNode *tree)
{
    SQL_WALK(node, tree) {
        const SqlNode *table = built_table_with_roles(node);
        Holding *holding =
            table ? holding_of(survey, table_named_by(survey->catalog, table->first).relation)
                  : NULL;
        for (const SqlNode *item = holding ? node->first->first->first->next : NULL; item;
             item = item->next)
            holding->roles[role_named(item->text)] = item->first->text;
    }
}

static void make_part(Holding *part, Holding *whole)
{
    if (part && part != whole && part->fate == FATE_LEFT) {
        part->fate = FATE_PART;
        part->whole = whole;
    }
}

static void make_part_named(Survey *survey, const char *start, const char *end, Holding *whole)
{
    make_part(holding_named(survey, text_format(survey->arena, "%s%s", start, end)), whole);
}

static void add_built(Survey *survey, const BuiltModel *built)
{
    Holding *holding = holding_of(survey, built->relation);
    const SqlNode *tree = sql_try_parse(survey->arena, sql_parse_statement, built->sql);
    bool is_free = built->is_feeder ? holding->fate == FATE_MODEL || holding->model
                                    : holding->fate == FATE_LEFT;
    const Manifest *existing = survey->request->existing;
    if (!tree || !is_free || (existing && manifest_model(existing, built->name)))
        return;
    Draft *draft = NEW(survey->arena, Draft);
    const Relation *view = built->view || built->is_seed ? built->view : built->physical;
    *draft = (Draft){built->name, built->pipeline, holding, view, built, built->sql, tree};
    PUSH(survey->arena, holding->drafts, draft);
    holding->fate = holding->model ? FATE_DECLARED : FATE_MODEL;
    take_roles(survey, tree);
    make_part_named(survey, built->relation->name, "_all", holding);
    if (!built->view)
        return;
    make_part(holding_of(survey, built->view), holding);
    holding_of(survey, built->view)->draft = draft;
    make_part_named(survey, built->view->name, DEAD_LETTERS_SUFFIX, holding);
}

static void add_managed_source(Survey *survey, Holding *landing)
{
    const char *name = landing->relation->name + strlen("raw__");
    Holding *consumer = holding_named(survey, text_format(survey->arena, "kafka__%s", name));
    const char *project = stamp_project(survey->catalog, landing->relation);
    if (!consumer || !relation_is(consumer->relation, "Kafka") || consumer->relation->is_detached ||
        !relation_column(landing->relation, "kafka_landed_at") ||
        (project && !text_equal(project, survey->request->project)))
        return;
    *landing = (Holding){landing->relation, FATE_SOURCE, .name = name, .is_landing = true};
    make_part(consumer, landing);
    make_part_named(survey, "mv__", name, landing);
    make_part_named(survey, landing->relation->name, "_all", landing);
}

static void declare(Survey *survey, Objects objects, const char *name)
{
    EACH(i, objects) {
        Holding *holding = holding_named(survey, objects.items[i].name);
        if (holding)
            *holding = (Holding){holding->relation, FATE_DECLARED, .name = name};
    }
}

static void declare_project(Survey *survey, const Manifest *manifest)
{
    Arena *arena = survey->arena;
    bool is_sharded = manifest->config->cluster != NULL;
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (source_is_managed(source))
            declare(survey, source_objects(arena, source, is_sharded), source->name);
        const Relation *named = catalog_relation(survey->catalog, source->relation);
        const Relation *both[] = {named,
                                  named && relation_behind(named)->holder ? named->target : NULL};
        for (size_t j = 0; j < COUNT(both) && both[j]; j++)
            *holding_of(survey, both[j]) = (Holding){both[j], FATE_DECLARED, .name = source->name};
    }
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        declare(survey, model_objects(arena, model, is_sharded), model->name);
        const Relation *named =
            model->into ? NULL : catalog_relation(survey->catalog, model->relation);
        Holding *holding = holding_of(survey, relation_behind(named));
        if (!holding)
            continue;
        *holding = (Holding){holding->relation, FATE_DECLARED, .name = model->name, .model = model};
        /* The hand-made views that its models are to replace. */
        const Relations *views = &holding->relation->writers;
        for (size_t j = 0; j < views->count && !stamp_project(survey->catalog, holding->relation);
             j++)
            *holding_of(survey, views->items[j]) =
                (Holding){views->items[j], FATE_DECLARED, .name = model->name};
    }
}

/* An inbox goes with its source, and all that a deployment has with its model. */
static Holding *whole_of(Survey *survey, const Relation *relation)
{
    const char *source = inbox_source_of(relation->name);
    if (source)
        return holding_named(survey, text_format(survey->arena, "raw__%s", source));
    if (!deployment_of(relation->name))
        return NULL;
    const Relation *table = relation->target ? relation->target : relation;
    if (metadata_has_prefix(table->name) && relation->reads.count > 0) {
        const char *twin = text_replace(survey->arena, relation->name, DEAD_LETTERS_SUFFIX, "");
        const Relation *view = catalog_relation(survey->catalog, twin);
        table = view && view->target ? view->target : table;
    }
    return holding_named(survey, ordinary_name(survey->arena, table->name));
}

static void add_helper(Survey *survey, Holding *holding)
{
    Holding *whole = whole_of(survey, holding->relation);
    if (whole && whole->fate != FATE_LEFT && whole->fate != FATE_RECORDS)
        make_part(holding, whole);
    else if (deployment_of(holding->relation->name))
        holding->reason = "it is part of a deployment that this project has not published";
}

void built_survey(Survey *survey)
{
    const BuiltModels *built = &survey->request->built;
    if (survey->request->existing)
        declare_project(survey, survey->request->existing);
    EACH(i, survey->holdings) {
        Holding *holding = survey->holdings.items[i];
        if (metadata_has_prefix(holding->relation->name))
            holding->fate = FATE_RECORDS;
        else if (holding->fate == FATE_LEFT && text_starts_with(holding->relation->name, "raw__"))
            add_managed_source(survey, holding);
    }
    for (int feeders = 0; feeders <= 1; feeders++) {
        EACH(i, *built) {
            if (built->items[i].is_feeder == feeders)
                add_built(survey, &built->items[i]);
        }
    }
    EACH(i, survey->holdings) {
        if (survey->holdings.items[i]->fate == FATE_LEFT)
            add_helper(survey, survey->holdings.items[i]);
    }
}
