#include "import/survey.h"

#include "base/text.h"

Holding *holding_of(Survey *survey, const Relation *relation)
{
    if (!relation)
        return NULL;
    const char *key =
        sql_text(SQL_FORMAT(survey->arena, "?.?", NAME(relation->database), NAME(relation->name)));
    Holding *holding = map_get(&survey->by_relation, key);
    if (!holding) {
        holding = NEW(survey->arena, Holding);
        *holding = (Holding){relation, .fate = FATE_LEFT};
        map_put(&survey->by_relation, key, holding);
        PUSH(survey->arena, survey->holdings, holding);
    }
    return holding;
}

Holding *holding_named(Survey *survey, const char *name)
{
    return holding_of(survey, catalog_relation(survey->catalog, name));
}

const char *survey_label(const Survey *survey, const Relation *relation)
{
    return text_equal(relation->database, survey->catalog->database)
               ? relation_public_name(relation)
               : text_format(survey->arena, "%s.%s", relation->database, relation->name);
}

void holding_note(Survey *survey, Holding *holding, const char *form, ...)
{
    Buf note = {.arena = survey->arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&note, form, args);
    va_end(args);
    strings_add_once(survey->arena, &holding->notes, buf_text(&note));
}

void survey_add_file(Survey *survey, ImportFile file)
{
    PUSH(survey->arena, survey->result.files, file);
}

bool holding_is_model(const Holding *holding)
{
    return holding->fate == FATE_MODEL || holding->model;
}

bool draft_is_triggered(const Draft *draft)
{
    return relation_is(draft->view, "MaterializedView") && !draft->view->is_refreshable;
}

/* On a cluster, a ref that does not drive stands for the table on all shards. */
static Use use_at(Survey *survey, const Draft *draft, const SqlNode *node, NamedTable named)
{
    const char *cluster = topology_cluster(&survey->catalog->topology);
    NamedTable local = relation_spread_over(survey->catalog, named.relation);
    bool is_spread =
        cluster && local.relation && text_equal(named.relation->spread.cluster, cluster);
    const Relation *read = is_spread ? local.relation : named.relation;
    return (Use){node, named, holding_of(survey, draft->built ? read : relation_behind(read)),
                 .is_spread = is_spread};
}

Uses draft_uses(Survey *survey, const Draft *draft)
{
    Uses uses = {0};
    const SqlNode *driver = draft_is_triggered(draft) ? query_driver(draft->tree) : NULL;
    const Relation *driving =
        driver ? table_named_by(survey->catalog, driver->first).relation : NULL;
    SQL_WALK(node, draft->tree) {
        NamedTable named = table_named_by(survey->catalog, node);
        if (!named.name)
            continue;
        Use use = use_at(survey, draft, node, named);
        use.is_driving = driving && named.relation == driving;
        PUSH(survey->arena, uses, use);
    }
    return uses;
}

bool use_is_ref(const Use *use)
{
    if (!use->input)
        return false;
    if (node_is_looked_in(use->node))
        return holding_is_model(use->input);
    return use->node->parent->kind == AST_TABLE || !relation_is(use->input->relation, "Set");
}
