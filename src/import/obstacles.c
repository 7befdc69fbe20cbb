#include "import/obstacles.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/definition.h"
#include "catalog/live_table.h"
#include "import/live_view.h"
#include "import/spelling.h"
#include "resource/message_sql.h"
#include "sql/parser.h"

#include <string.h>

static bool is_reserved(const char *name)
{
    return text_starts_with(name, "kafka__") || text_starts_with(name, "raw__") ||
           text_starts_with(name, "mv__");
}

static const char *obstacle_in_name(Survey *survey, const Relation *relation)
{
    const char *name = relation_public_name(relation);
    if (strchr(name, '.'))
        return "its name has a dot in it";
    if (is_reserved(name))
        return "its name starts like those that stb generates";
    return agreement_flaw(survey->arena, relation);
}

const char *obstacle_in_view(Survey *survey, const Relation *view)
{
    Arena *arena = survey->arena;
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
        if (node->kind == AST_STRING && strstr(node->text, HIDDEN))
            return "its query holds a secret, which ClickHouse does not show";
    }
    const SqlNode *driver = query_driver(tree);
    const Relation *input = driver ? table_named_by(survey->catalog, driver->first).relation : NULL;
    if (input && relation_is_queue(input))
        return text_format(arena, "it consumes the %s table '%s'", input->engine,
                           survey_label(survey, input));
    if (view->selected.count == 0)
        return "ClickHouse cannot run its query, or not for this user";
    if (view->is_refreshable && !schedule_as_period(arena, view->schedule))
        return text_format(arena, "it refreshes %s, and a model can only refresh EVERY so often",
                           view->schedule);
    const char *refusal = map_get(&survey->request->refused, view->name);
    if (refusal)
        return refusal;
    return relation_is_query(view) ? obstacle_in_name(survey, view) : agreement_flaw(arena, view);
}

const SeenInserts *inserts_into(Survey *survey, const Relation *table)
{
    const SeenInserts *found = NULL;
    EACH(i, survey->request->inserts.entries) {
        MapEntry entry = survey->request->inserts.entries.items[i];
        const Relation *named = catalog_relation(survey->catalog, entry.key);
        const SeenInserts *seen = entry.value;
        bool reaches = relation_behind(named) == table ||
                       relation_spread_over(survey->catalog, named).relation == table;
        if (reaches && (!found || seen->brings_rows || seen->days > found->days))
            found = found && found->brings_rows ? found : seen;
    }
    return found;
}

static const char *obstacle_in_writer(Survey *survey, const Relation *table, const Relation *writer)
{
    const char *label = survey_label(survey, writer);
    if (!relation_is(writer, "MaterializedView"))
        return text_format(survey->arena, "the %s table '%s' also fills it", writer->engine, label);
    if (!text_equal(writer->database, table->database))
        return text_format(survey->arena, "the view '%s' fills it from another database", label);
    if (writer->is_refreshable && table->writers.count > 1)
        return text_format(survey->arena, "the refreshable view '%s' shares it with other views",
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
const char *obstacle_in_table(Survey *survey, const Relation *table)
{
    Arena *arena = survey->arena;
    if (!text_ends_with(table->engine, "MergeTree") && !relation_is(table, "Null"))
        return text_format(arena, "a model cannot have the engine %s", table->engine);
    EACH(i, table->writers) {
        const char *obstacle = obstacle_in_writer(survey, table, table->writers.items[i]);
        if (obstacle)
            return obstacle;
    }
    const SeenInserts *seen = inserts_into(survey, table);
    if (seen && (seen->brings_rows || seen->days > 1))
        return text_format(
            arena, "the user '%s' also inserts into it, and a rebuild would lose those rows",
            seen->user);
    const char *obstacle = obstacle_in_details(arena, table);
    return obstacle ? obstacle : obstacle_in_name(survey, table);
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

static const char *obstacle_in_driver(Survey *survey, const Use *use)
{
    const Relation *named = use->named.relation;
    const char *label = survey_label(survey, named);
    if (text_ends_with(named->engine, "View") || relation_is(named, "Dictionary"))
        return text_format(survey->arena,
                           "it reads '%s', which is no table, so it never gets a row", label);
    if (is_replaced_whole(named))
        return text_format(survey->arena,
                           "it reads '%s', whose rows a refresh replaces, so it never gets a row",
                           label);
    if (relation_is(named, "Distributed"))
        return text_format(survey->arena, "the Distributed table '%s' drives it", label);
    if (named->holder && !holding_is_model(use->input))
        return text_format(survey->arena, "it reads the inner table of '%s', which is no model",
                           label);
    return NULL;
}

static const char *obstacle_in_use(Survey *survey, const Draft *draft, const Use *use)
{
    Arena *arena = survey->arena;
    if (!use->input && !node_is_looked_in(use->node))
        return text_format(arena, "it reads '%s.%s', which is gone or hidden from this user",
                           use->named.database, use->named.name);
    if (!use->input || !use_is_ref(use))
        return NULL;
    const Relation *read = use->input->relation, *named = use->named.relation;
    const char *label = survey_label(survey, named);
    const char *unfit = holding_is_model(use->input) ? NULL : obstacle_to_source(read);
    if (unfit)
        return text_format(arena, "it reads '%s', and %s", label, unfit);
    if (use->is_driving)
        return obstacle_in_driver(survey, use);
    bool is_whole = use->is_spread || (holding_is_model(use->input) && relation_is_query(read));
    if (topology_cluster(&survey->catalog->topology) && !is_whole)
        return text_format(arena, "it reads '%s' on one node, and a model would read all shards",
                           label);
    if (draft_is_triggered(draft) && relation_is(named, "MaterializedView") && !read->holder)
        return text_format(arena, "it reads the table '%s' through the view '%s'",
                           survey_label(survey, read), label);
    return NULL;
}

/* Adopting takes the name of a view away, or gives it to a table, which runs the views on it. */
static bool needs_old_name(Survey *survey, const Relation *reader, const Relation *view)
{
    const Holding *holding = holding_of(survey, reader);
    if (holding->fate == FATE_MODEL || holding->draft)
        return false;
    if (!view->target->holder)
        return relation_reads(reader, view) || (text_equal(reader->database, view->database) &&
                                                strings_contain(&reader->awaited, view->name));
    bool is_triggered = relation_is(reader, "MaterializedView") && !reader->is_refreshable;
    return relation_reads(reader, view->target) || strings_contain(&reader->awaited, view->name) ||
           (is_triggered && reader->reads.count > 0 && reader->reads.items[0] == view);
}

static const Relation *find_keeper(Survey *survey, const Map *relations, const Relation *view)
{
    EACH(i, relations->entries) {
        const Relation *reader = relations->entries.items[i].value;
        bool is_involved = relation_reads(reader, view) || relation_reads(reader, view->target) ||
                           strings_contain(&reader->awaited, view->name);
        if (is_involved && needs_old_name(survey, reader, view))
            return reader;
    }
    return NULL;
}

const char *obstacle_around(Survey *survey, const Draft *draft)
{
    Uses uses = draft_uses(survey, draft);
    bool is_driven = false;
    EACH(i, uses) {
        const char *obstacle = obstacle_in_use(survey, draft, &uses.items[i]);
        if (obstacle)
            return obstacle;
        is_driven |= uses.items[i].is_driving;
    }
    if (draft_is_triggered(draft) && !is_driven)
        return "no table drives it";
    if (!draft->view->target)
        return NULL;
    const Relation *keeper = find_keeper(survey, &survey->catalog->relations, draft->view);
    keeper = keeper ? keeper : find_keeper(survey, &survey->catalog->elsewhere, draft->view);
    return keeper ? text_format(survey->arena, "'%s' is no model, and needs it to keep its name",
                                survey_label(survey, keeper))
                  : NULL;
}
