#include "import/hand_made.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/definition.h"
#include "import/casts.h"
#include "import/live_view.h"
#include "import/obstacles.h"
#include "sql/parser.h"

static bool is_table(const Relation *relation)
{
    return !text_ends_with(relation->engine, "View") && !relation_is(relation, "Dictionary");
}

static bool has_default(const Column *column)
{
    return column->kind == COLUMN_STORED && column->default_sql;
}

/* `culprit` is the one of its views that has the obstacle, or NULL if the relation has it. */
static void leave(Survey *survey, Holding *holding, const Relation *culprit, const char *obstacle)
{
    const Relation *relation = holding->relation;
    bool is_of_view = culprit && culprit != relation && culprit != relation->holder;
    holding->fate = FATE_LEFT;
    holding->drafts.count = 0;
    holding->reason =
        is_of_view
            ? text_format(survey->arena, "the view '%s' fills it, and is no model", culprit->name)
            : obstacle;
    EACH(i, relation->writers) {
        const Relation *writer = relation->writers.items[i];
        Holding *view =
            text_equal(writer->database, relation->database) ? holding_of(survey, writer) : NULL;
        if (!view || !relation_is(writer, "MaterializedView") || view->fate == FATE_DECLARED)
            continue;
        const char *own = writer == culprit ? obstacle : obstacle_in_view(survey, writer);
        *view = (Holding){writer, FATE_LEFT, .reason = own};
        if (!own)
            view->reason = writer == relation->holder
                               ? obstacle
                               : text_format(survey->arena, "it fills '%s', which is no model",
                                             relation->name);
    }
}

static size_t count_selected_defaults(const Relation *view, const Relation *table)
{
    size_t count = 0;
    EACH(i, table->columns)
        count += has_default(&table->columns.items[i]) &&
                 columns_find(&view->selected, table->columns.items[i].name);
    return count;
}

/* The other views must select all that this one does, and only it can leave a column to its
 * default. */
static const Relation *choose_owner(const Relation *table)
{
    const Relation *best = table->holder ? table->holder : table->writers.items[0];
    for (size_t i = 0; !table->holder && i < table->writers.count; i++) {
        if (count_selected_defaults(table->writers.items[i], table) <
            count_selected_defaults(best, table))
            best = table->writers.items[i];
    }
    return best;
}

static Columns wanted_columns(Arena *arena, const Relation *table, const Relation *view,
                              const Relation *owner)
{
    Columns wanted = {0};
    EACH(i, table->columns) {
        const Column *column = &table->columns.items[i];
        bool is_selected = columns_find(&view->selected, column->name) ||
                           columns_find(&owner->selected, column->name);
        if (column->kind == COLUMN_STORED && (!column->default_sql || is_selected))
            PUSH(arena, wanted, *column);
    }
    return wanted;
}

/* False if the holding has been left. */
static bool add_draft(Survey *survey, Holding *holding, const Relation *view, const Columns *filled,
                      Columns wanted)
{
    CastRequest request = {view, filled, wanted,
                           map_get(&survey->request->wrapped, view->name) != NULL};
    const char *problem = NULL, *sql = query_with_casts(survey->catalog, &request, &problem);
    if (!sql) {
        leave(survey, holding, view,
              text_format(survey->arena, "a model would differ from it: %s", problem));
        return false;
    }
    Draft *draft = NEW(survey->arena, Draft);
    *draft = (Draft){.holding = holding,
                     .view = view,
                     .sql = sql,
                     .tree = sql_try_parse(survey->arena, sql_parse_statement, sql)};
    PUSH(survey->arena, holding->drafts, draft);
    holding->fate = FATE_MODEL;
    if (view != holding->relation)
        *holding_of(survey, view) = (Holding){view, FATE_PART, .whole = holding, .draft = draft};
    return true;
}

static void survey_filled_table(Survey *survey, Holding *holding)
{
    const Relation *table = holding->relation, *culprit = NULL;
    const char *obstacle = obstacle_in_table(survey, table);
    for (size_t i = 0; !obstacle && i < table->writers.count; i++) {
        culprit = table->writers.items[i];
        obstacle = obstacle_in_view(survey, culprit);
    }
    if (obstacle) {
        leave(survey, holding, culprit, obstacle);
        return;
    }
    const Relation *owner = choose_owner(table);
    for (size_t i = 0; i <= table->writers.count; i++) {
        const Relation *view = i == 0 ? owner : table->writers.items[i - 1];
        if ((i == 0 || view != owner) &&
            !add_draft(survey, holding, view, &table->columns,
                       wanted_columns(survey->arena, table, view, owner)))
            return;
    }
}

static void survey_query(Survey *survey, Holding *holding)
{
    const Relation *view = holding->relation;
    holding->reason = obstacle_in_view(survey, view);
    if (holding->reason)
        return;
    Columns columns = relation_is(view, "Dictionary")
                          ? live_dictionary(survey->arena, view).attributes
                          : view->columns;
    add_draft(survey, holding, view, &columns, columns);
}

/* For a materialized view that no table of this database has spoken for. */
static const char *why_stray(Survey *survey, const Relation *view)
{
    const Relation *table = view->target;
    if (!table || (!table->engine && text_equal(table->database, view->database)))
        return "the table that it fills is gone";
    if (!text_equal(table->database, view->database))
        return text_format(survey->arena, "it fills '%s', which is in another database",
                           survey_label(survey, table));
    const Holding *holding = holding_of(survey, table);
    return text_format(survey->arena, "it fills '%s', %s", table->name,
                       holding_is_model(holding)
                           ? "which stb has built; a model with 'into' could take its place"
                           : "which is no model");
}

static void survey_holding(Survey *survey, Holding *holding)
{
    const Relation *relation = holding->relation;
    const char *project = stamp_project(survey->catalog, relation);
    if (project && !text_equal(project, survey->request->project))
        leave(survey, holding, NULL,
              text_format(survey->arena, "it belongs to project '%s'", project));
    else if (relation_is_query(relation))
        survey_query(survey, holding);
    else if (is_table(relation) && relation->writers.count > 0)
        survey_filled_table(survey, holding);
}

/* A model that falls may take with it those that read it, and those whose names it needs. */
static bool leave_those_in_trouble(Survey *survey)
{
    bool has_changed = false;
    EACH(i, survey->holdings) {
        Holding *holding = survey->holdings.items[i];
        for (size_t j = 0; j < holding->drafts.count && !holding->drafts.items[j]->built; j++) {
            const Draft *draft = holding->drafts.items[j];
            const char *obstacle = obstacle_around(survey, draft);
            if (obstacle)
                leave(survey, holding, draft->view, obstacle);
            has_changed |= obstacle != NULL;
        }
    }
    return has_changed;
}

static void mark_inputs(Survey *survey, const Draft *draft)
{
    Uses uses = draft_uses(survey, draft);
    EACH(i, uses) {
        Use use = uses.items[i];
        if (!use_is_ref(&use))
            continue;

        use.input->is_driving |= use.is_driving;
        if (use.input->fate == FATE_LEFT)
            use.input->fate = FATE_SOURCE;
    }
}

/* A table that keeps rows is a source even if no model reads it yet. */
static void settle(Survey *survey, Holding *holding)
{
    const Relation *relation = holding->relation;
    bool keeps_rows =
        text_ends_with(relation->engine, "MergeTree") || text_ends_with(relation->engine, "Log");
    if (holding->reason && !keeps_rows)
        return;
    if (text_starts_with(relation->name, ".tmp") ||
        (text_starts_with(relation->name, INNER_TABLE_PREFIX) && !relation->holder))
        holding->reason = "ClickHouse keeps it for a view";
    else if (relation_is(relation, "MaterializedView"))
        holding->reason = why_stray(survey, relation);
    else if (relation_is_queue(relation))
        holding->reason = "it stays yours, and so its consumers keep their place";
    else if (relation_is(relation, "Distributed") && topology_cluster(&survey->catalog->topology))
        holding->reason = "it stays yours; a ref reads its table on all shards";
    else if (relation_is(relation, "Set"))
        holding->reason = "nothing can select from a Set table, so no ref can stand for it";
    else if (!keeps_rows)
        holding->reason =
            text_format(survey->arena, "no model reads this %s table", relation->engine);
    else if (obstacle_to_source(relation))
        holding->reason = obstacle_to_source(relation);
    else if (!stamp_project(survey->catalog, relation))
        holding->fate = FATE_SOURCE;
}

void hand_made_survey(Survey *survey)
{
    size_t own_count = survey->holdings.count;
    for (size_t i = 0; i < own_count; i++) {
        Holding *holding = survey->holdings.items[i];
        if (holding->fate == FATE_LEFT && !holding->reason &&
            text_equal(holding->relation->database, survey->catalog->database))
            survey_holding(survey, holding);
    }
    while (leave_those_in_trouble(survey)) {
    }
    EACH(i, survey->holdings) {
        EACH(j, survey->holdings.items[i]->drafts) {
            if (survey->holdings.items[i]->drafts.items[j]->view)
                mark_inputs(survey, survey->holdings.items[i]->drafts.items[j]);
        }
    }
    EACH(i, survey->holdings) {
        Holding *holding = survey->holdings.items[i];
        if (holding->fate == FATE_LEFT &&
            text_equal(holding->relation->database, survey->catalog->database))
            settle(survey, holding);
    }
}
