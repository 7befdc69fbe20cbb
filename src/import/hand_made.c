#include "import/hand_made.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/definition.h"
#include "import/casts.h"
#include "import/live_view.h"
#include "import/model_obstacles.h"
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
static void leave(Importer *importer, ImportEntry *entry, const Relation *culprit,
                  const char *obstacle)
{
    const Relation *relation = entry->relation;
    bool is_of_view = culprit && culprit != relation && culprit != relation->holder;
    entry->outcome = IMPORT_LEFT;
    entry->drafts.count = 0;
    entry->reason =
        is_of_view
            ? text_format(importer->arena,
                          "the view '%s' fills it, and that view cannot be imported", culprit->name)
            : obstacle;
    EACH(i, relation->writers) {
        const Relation *writer = relation->writers.items[i];
        ImportEntry *view =
            text_equal(writer->database, relation->database) ? entry_of(importer, writer) : NULL;
        if (!view || !relation_is(writer, "MaterializedView") || view->outcome == IMPORT_DECLARED)
            continue;
        const char *own = writer == culprit ? obstacle : obstacle_in_view(importer, writer);
        *view = (ImportEntry){writer, IMPORT_LEFT, .reason = own};
        if (!own)
            view->reason = writer == relation->holder
                               ? obstacle
                               : text_format(importer->arena, "it fills '%s', which is no model",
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

/* False if the relation has been left out. */
static bool add_draft(Importer *importer, ImportEntry *entry, const Relation *view,
                      const Columns *filled, Columns wanted)
{
    CastRequest request = {view, filled, wanted,
                           map_get(&importer->request->wrapped, view->name) != NULL};
    const char *problem = NULL, *sql = query_with_casts(importer->catalog, &request, &problem);
    if (!sql) {
        leave(importer, entry, view,
              text_format(importer->arena, "a model would differ from it: %s", problem));
        return false;
    }
    ModelDraft *draft = NEW(importer->arena, ModelDraft);
    *draft = (ModelDraft){.entry = entry,
                          .view = view,
                          .sql = sql,
                          .tree = sql_try_parse(importer->arena, sql_parse_statement, sql)};
    PUSH(importer->arena, entry->drafts, draft);
    entry->outcome = IMPORT_MODEL;
    if (view != entry->relation)
        *entry_of(importer, view) =
            (ImportEntry){view, IMPORT_PART, .whole = entry, .draft = draft};
    return true;
}

static void survey_filled_table(Importer *importer, ImportEntry *entry)
{
    const Relation *table = entry->relation, *culprit = NULL;
    const char *obstacle = obstacle_in_table(importer, table);
    for (size_t i = 0; !obstacle && i < table->writers.count; i++) {
        culprit = table->writers.items[i];
        obstacle = obstacle_in_view(importer, culprit);
    }
    if (obstacle) {
        leave(importer, entry, culprit, obstacle);
        return;
    }
    const Relation *owner = choose_owner(table);
    for (size_t i = 0; i <= table->writers.count; i++) {
        const Relation *view = i == 0 ? owner : table->writers.items[i - 1];
        if ((i == 0 || view != owner) &&
            !add_draft(importer, entry, view, &table->columns,
                       wanted_columns(importer->arena, table, view, owner)))
            return;
    }
}

static void survey_query(Importer *importer, ImportEntry *entry)
{
    const Relation *view = entry->relation;
    entry->reason = obstacle_in_view(importer, view);
    if (entry->reason)
        return;
    Columns columns = relation_is(view, "Dictionary")
                          ? live_dictionary(importer->arena, view).attributes
                          : view->columns;
    add_draft(importer, entry, view, &columns, columns);
}

/* For a materialized view that no table of this database has spoken for. */
static const char *why_stray(Importer *importer, const Relation *view)
{
    const Relation *table = view->target;
    if (!table || (!table->engine && text_equal(table->database, view->database)))
        return "the table that it fills is gone";
    if (!text_equal(table->database, view->database))
        return text_format(importer->arena, "it fills '%s', which is in another database",
                           importer_label(importer, table));
    const ImportEntry *entry = entry_of(importer, table);
    return text_format(importer->arena, "it fills '%s', %s", table->name,
                       entry_is_model(entry)
                           ? "which stb has built; a model with 'into' could take its place"
                           : "which is no model");
}

static void survey_holding(Importer *importer, ImportEntry *entry)
{
    const Relation *relation = entry->relation;
    const char *project = stamp_project(importer->catalog, relation);
    if (project && !text_equal(project, importer->request->project))
        leave(importer, entry, NULL,
              text_format(importer->arena, "it belongs to project '%s'", project));
    else if (relation_is_query(relation))
        survey_query(importer, entry);
    else if (is_table(relation) && relation->writers.count > 0)
        survey_filled_table(importer, entry);
}

/* A model that falls may take with it those that read it, and those whose names it needs. */
static bool leave_those_in_trouble(Importer *importer)
{
    bool has_changed = false;
    EACH(i, importer->entries) {
        ImportEntry *entry = importer->entries.items[i];
        for (size_t j = 0; j < entry->drafts.count && !entry->drafts.items[j]->built; j++) {
            const ModelDraft *draft = entry->drafts.items[j];
            const char *obstacle = obstacle_around(importer, draft);
            if (obstacle)
                leave(importer, entry, draft->view, obstacle);
            has_changed |= obstacle != NULL;
        }
    }
    return has_changed;
}

static void mark_inputs(Importer *importer, const ModelDraft *draft)
{
    RelationUses uses = draft_uses(importer, draft);
    EACH(i, uses) {
        RelationUse use = uses.items[i];
        if (!use_is_ref(&use))
            continue;

        use.input->is_driving |= use.is_driving;
        if (use.input->outcome == IMPORT_LEFT)
            use.input->outcome = IMPORT_SOURCE;
    }
}

/* A table that keeps rows is a source even if no model reads it yet. */
static void settle(Importer *importer, ImportEntry *entry)
{
    const Relation *relation = entry->relation;
    bool keeps_rows =
        text_ends_with(relation->engine, "MergeTree") || text_ends_with(relation->engine, "Log");
    if (entry->reason && !keeps_rows)
        return;
    if (text_starts_with(relation->name, ".tmp") ||
        (text_starts_with(relation->name, INNER_TABLE_PREFIX) && !relation->holder))
        entry->reason = "ClickHouse keeps it for a view";
    else if (relation_is(relation, "MaterializedView"))
        entry->reason = why_stray(importer, relation);
    else if (relation_is_queue(relation))
        entry->reason = "it stays yours, and so its consumers keep their place";
    else if (relation_is(relation, "Distributed") && topology_cluster(&importer->catalog->topology))
        entry->reason = "it stays yours; a ref reads its table on all shards";
    else if (relation_is(relation, "Set"))
        entry->reason = "nothing can select from a Set table, so no ref can stand for it";
    else if (!keeps_rows)
        entry->reason =
            text_format(importer->arena, "no model reads this %s table", relation->engine);
    else if (obstacle_to_source(relation))
        entry->reason = obstacle_to_source(relation);
    else if (!stamp_project(importer->catalog, relation))
        entry->outcome = IMPORT_SOURCE;
}

void hand_made_classify(Importer *importer)
{
    size_t own_count = importer->entries.count;
    for (size_t i = 0; i < own_count; i++) {
        ImportEntry *entry = importer->entries.items[i];
        if (entry->outcome == IMPORT_LEFT && !entry->reason &&
            text_equal(entry->relation->database, importer->catalog->database))
            survey_holding(importer, entry);
    }
    while (leave_those_in_trouble(importer)) {
    }
    EACH(i, importer->entries) {
        EACH(j, importer->entries.items[i]->drafts) {
            if (importer->entries.items[i]->drafts.items[j]->view)
                mark_inputs(importer, importer->entries.items[i]->drafts.items[j]);
        }
    }
    EACH(i, importer->entries) {
        ImportEntry *entry = importer->entries.items[i];
        if (entry->outcome == IMPORT_LEFT &&
            text_equal(entry->relation->database, importer->catalog->database))
            settle(importer, entry);
    }
}
