#include "import/model_obstacles.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/definition.h"
#include "catalog/driver.h"
#include "catalog/live_table.h"
#include "import/live_view.h"
#include "import/spelling.h"
#include "sql/parser.h"

#include <string.h>

static bool is_reserved(const char *name)
{
    return text_starts_with(name, "kafka__") || text_starts_with(name, "raw__") ||
           text_starts_with(name, "mv__");
}

static const char *obstacle_in_name(Importer *importer, const Relation *relation)
{
    const char *name = relation_public_name(relation);
    if (strchr(name, '.'))
        return "its name has a dot in it";
    if (is_reserved(name))
        return "its name starts like those that stb generates";
    return agreement_flaw(importer->arena, relation);
}

const char *obstacle_in_view(Importer *importer, const Relation *view)
{
    Arena *arena = importer->arena;
    const char *oddity =
        relation_is(view, "Dictionary") ? live_dictionary(arena, view).oddity : NULL;
    const char *query = live_query(arena, view);
    if (oddity)
        return oddity;
    const SqlNode *tree = query ? sql_try_parse(arena, sql_parse_statement, query) : NULL;
    if (!tree)
        return "stb cannot read its query";
    SQL_WALK(node, tree) {
        if (node->kind == AST_PARAMETER)
            return "it takes parameters";
    }
    if (live_hides_secret(arena, view))
        return "its query holds a secret, which ClickHouse does not show";
    const SqlNode *driver = query_driver(tree);
    const Relation *input =
        driver ? table_named_by(importer->catalog, driver->first).relation : NULL;
    if (input && relation_is_queue(input))
        return text_format(arena, "it consumes the %s table '%s'", input->engine,
                           importer_label(importer, input));
    if (view->selected.count == 0)
        return "ClickHouse cannot run its query, or not for this user";
    if (view->is_refreshable && !schedule_as_period(arena, view->schedule))
        return text_format(arena, "it refreshes %s, and a model can only refresh EVERY so often",
                           view->schedule);
    const char *refusal = map_get(&importer->request->refused, view->name);
    if (refusal)
        return refusal;
    return relation_is_query(view) ? obstacle_in_name(importer, view) : agreement_flaw(arena, view);
}

const SeenInserts *inserts_into(Importer *importer, const Relation *table)
{
    const SeenInserts *found = NULL;
    EACH(i, importer->request->inserts.entries) {
        MapEntry entry = importer->request->inserts.entries.items[i];
        const Relation *named = catalog_relation(importer->catalog, entry.key);
        const SeenInserts *seen = entry.value;
        bool reaches = relation_behind(named) == table ||
                       relation_spread_over(importer->catalog, named).relation == table;
        if (reaches && (!found || seen->brings_rows || seen->days > found->days))
            found = found && found->brings_rows ? found : seen;
    }
    return found;
}

static const char *obstacle_in_writer(Importer *importer, const Relation *table,
                                      const Relation *writer)
{
    const char *label = importer_label(importer, writer);
    if (!relation_is(writer, "MaterializedView"))
        return text_format(importer->arena, "the %s table '%s' also fills it", writer->engine,
                           label);
    if (!text_equal(writer->database, table->database))
        return text_format(importer->arena, "the view '%s' fills it from another database", label);
    if (writer->is_refreshable && table->writers.count > 1)
        return text_format(importer->arena, "the refreshable view '%s' shares it with other views",
                           label);
    return NULL;
}

/* A key in a header has no quotes. */
static const char *obstacle_in_details(Arena *arena, const Relation *table)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, table->create_sql ? table->create_sql : ""));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_WORD && text_equal(span_text(arena, token.span), "EPHEMERAL"))
            return "it has an EPHEMERAL column";
    }
    TableSpec spec = live_table_spec(arena, table, &(TableSpec){0});
    EACH(i, spec.columns) {
        const Column *column = &spec.columns.items[i];
        if ((column->codec || column->ttl || column->kind != COLUMN_STORED) &&
            !is_header_key(column->name))
            return text_format(arena,
                               "a header cannot name the column '%s', to say how it is stored",
                               column->name);
    }
    EACH(i, spec.elements) {
        const TableElement *element = &spec.elements.items[i];
        if (element->part != PART_CONSTRAINT && !text_is_identifier(element->name))
            return text_format(arena, "a header cannot name the index or projection '%s'",
                               element->name);
    }
    return NULL;
}

/* One INSERT ... SELECT is how history is usually filled in. */
const char *obstacle_in_table(Importer *importer, const Relation *table)
{
    Arena *arena = importer->arena;
    if (!text_ends_with(table->engine, "MergeTree") && !relation_is(table, "Null"))
        return text_format(arena, "a model cannot have the engine %s", table->engine);
    EACH(i, table->writers) {
        const char *obstacle = obstacle_in_writer(importer, table, table->writers.items[i]);
        if (obstacle)
            return obstacle;
    }
    const SeenInserts *seen = inserts_into(importer, table);
    if (seen && (seen->brings_rows || seen->days > 1))
        return text_format(
            arena, "the user '%s' also inserts into it, and a rebuild would lose those rows",
            seen->user);
    const char *obstacle = obstacle_in_details(arena, table);
    return obstacle ? obstacle : obstacle_in_name(importer, table);
}

const char *obstacle_to_source(const Relation *relation)
{
    const char *name = relation_public_name(relation);
    if (relation_is_queue(relation))
        return "it is a queue, which keeps no rows";
    if (strchr(name, '.'))
        return "its name has a dot in it";
    if (strstr(name, "${") || strstr(relation->database, "${") || *name == ' ' ||
        text_ends_with(name, " "))
        return "a source file cannot hold its name";
    return NULL;
}

static bool is_replaced_whole(const Relation *table)
{
    bool is_replaced = false;
    EACH(i, table->writers)
        is_replaced |= table->writers.items[i]->replaces_target;
    return is_replaced;
}

static const char *obstacle_in_driver(Importer *importer, const RelationUse *use)
{
    const Relation *named = use->named.relation;
    const char *label = importer_label(importer, named);
    if (text_ends_with(named->engine, "View") || relation_is(named, "Dictionary"))
        return text_format(importer->arena,
                           "it reads '%s', which is no table, so it never gets a row", label);
    if (is_replaced_whole(named))
        return text_format(importer->arena,
                           "it reads '%s', whose rows a refresh replaces, so it never gets a row",
                           label);
    if (relation_is(named, "Distributed"))
        return text_format(importer->arena, "the Distributed table '%s' drives it", label);
    if (named->holder && !entry_is_model(use->input))
        return text_format(importer->arena, "it reads the inner table of '%s', which is no model",
                           label);
    return NULL;
}

static const char *obstacle_in_use(Importer *importer, const ModelDraft *draft,
                                   const RelationUse *use)
{
    Arena *arena = importer->arena;
    if (!use->input && !node_is_looked_in(use->node))
        return text_format(arena, "it reads '%s.%s', which is gone or hidden from this user",
                           use->named.database, use->named.name);
    if (!use->input || !use_is_ref(use))
        return NULL;
    const Relation *read = use->input->relation, *named = use->named.relation;
    const char *label = importer_label(importer, named);
    const char *unfit = entry_is_model(use->input) ? NULL : obstacle_to_source(read);
    if (unfit)
        return text_format(arena, "it reads '%s', and %s", label, unfit);
    if (use->is_driving)
        return obstacle_in_driver(importer, use);
    bool is_whole = use->is_spread || (entry_is_model(use->input) && relation_is_query(read));
    if (topology_cluster(&importer->catalog->topology) && !is_whole)
        return text_format(arena, "it reads '%s' on one node, and a model would read all shards",
                           label);
    if (draft_is_triggered(draft) && relation_is(named, "MaterializedView") && !read->holder)
        return text_format(arena, "it reads the table '%s' through the view '%s'",
                           importer_label(importer, read), label);
    return NULL;
}

/* Adopting takes the name of a view away, or gives it to a table, which runs the views on it. */
static bool needs_old_name(Importer *importer, const Relation *reader, const Relation *view)
{
    const ImportEntry *entry = entry_of(importer, reader);
    if (entry->outcome == IMPORT_MODEL || entry->draft)
        return false;
    if (!view->target->holder)
        return relation_reads(reader, view) || (text_equal(reader->database, view->database) &&
                                                strings_contain(&reader->awaited, view->name));
    return relation_reads(reader, view->target) || strings_contain(&reader->awaited, view->name) ||
           (relation_is(reader, "MaterializedView") &&
            view_driver(importer->arena, reader) == view);
}

static const Relation *find_keeper(Importer *importer, const Map *relations, const Relation *view)
{
    EACH(i, relations->entries) {
        const Relation *reader = relations->entries.items[i].value;
        bool is_involved = relation_reads(reader, view) || relation_reads(reader, view->target) ||
                           strings_contain(&reader->awaited, view->name);
        if (is_involved && needs_old_name(importer, reader, view))
            return reader;
    }
    return NULL;
}

const char *obstacle_around(Importer *importer, const ModelDraft *draft)
{
    RelationUses uses = draft_uses(importer, draft);
    bool is_driven = false;
    EACH(i, uses) {
        const char *obstacle = obstacle_in_use(importer, draft, &uses.items[i]);
        if (obstacle)
            return obstacle;
        is_driven |= uses.items[i].is_driving;
    }
    if (draft_is_triggered(draft) && !is_driven)
        return "no table drives it";
    if (!draft->view->target)
        return NULL;
    const Relation *keeper = find_keeper(importer, &importer->catalog->relations, draft->view);
    keeper = keeper ? keeper : find_keeper(importer, &importer->catalog->elsewhere, draft->view);
    return keeper ? text_format(importer->arena, "'%s' is no model, and needs it to keep its name",
                                importer_label(importer, keeper))
                  : NULL;
}
