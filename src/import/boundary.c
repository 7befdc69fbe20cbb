#include "import/boundary.h"

#include "base/text.h"
#include "import/refs.h"
#include "sql/parser.h"

#include <string.h>

static bool suits(Arena *arena, const Column *column, Role role)
{
    TypeFacts facts = sql_type_facts(arena, column->type);
    return facts.family == role_type(role) && !facts.function && !facts.is_nullable;
}

/* Models read a table whose roles are renamed through `SELECT *`, which has no name, and hides the
 * columns that are not stored. */
static bool bears_renaming(Importer *importer, const ModelDraft *draft, const ImportEntry *source)
{
    RelationUses uses = draft_uses(importer, draft);
    bool reads_it = false, bears = !draft->built;
    EACH(i, uses) {
        const RelationUse *use = &uses.items[i];
        if (use->input != source)
            continue;
        reads_it = true;
        bears &= use->node->parent->kind == AST_TABLE &&
                 (use->node->parent->text || !use_is_qualifier(draft, use));
    }
    SQL_WALK(node, draft->tree) {
        bool is_name = node->kind == AST_NAME || node->kind == AST_PART;
        const Column *column = is_name ? relation_column(source->relation, node->text) : NULL;
        bears &= column ? column->kind == COLUMN_STORED : !is_name || *node->text != '_';
        bears &= node->kind != AST_PREWHERE &&
                 (node->kind != AST_STAR || text_equal_any_case(node->parent->text, "count"));
        bears &= !(node->kind == AST_PHRASE && text_equal(node->text, "SAMPLE"));
    }
    return bears || !reads_it;
}

static bool all_bear_renaming(Importer *importer, const ImportEntry *source)
{
    bool bear = true;
    EACH(i, importer->entries) {
        const ModelDrafts *drafts = &importer->entries.items[i]->drafts;
        for (size_t j = 0; bear && j < drafts->count; j++)
            bear = !drafts->items[j]->view || bears_renaming(importer, drafts->items[j], source);
    }
    return bear;
}

/* The time of arrival is best, and then the one by which the table is laid out. */
static const char *find_clock(Arena *arena, const Relation *table)
{
    const Column *best = NULL;
    int best_rank = 0;
    EACH(i, table->columns) {
        const Column *column = &table->columns.items[i];
        const char *keys[] = {table->order_by, table->partition_by};
        int rank = column->default_sql && text_starts_with(column->default_sql, "now") ? 5 : 1;
        for (int j = 0; j < (int)COUNT(keys); j++)
            rank +=
                keys[j] && sql_mentions(sql_try_parse(arena, sql_parse_key, keys[j]), column->name)
                    ? j + 1
                    : 0;
        if (column->kind == COLUMN_STORED && suits(arena, column, ROLE_TIMESTAMP) &&
            rank > best_rank) {
            best = column;
            best_rank = rank;
        }
    }
    return best ? best->name : NULL;
}

/* The column into which the one view from a Kafka table of one topic copies a virtual column. */
static const char *find_position(Importer *importer, const Relation *table, const char *virtual,
                                 Role role)
{
    const Relation *view = table->writers.count == 1 ? table->writers.items[0] : NULL;
    const Relation *queue =
        view && view->query && view->reads.count == 1 ? view->reads.items[0] : NULL;
    const char *topics =
        relation_is(queue, "Kafka") ? settings_find(&queue->settings, "kafka_topic_list") : NULL;
    const SqlNode *tree = queue && topics && !strpbrk(topics, ",^")
                              ? sql_try_parse(importer->arena, sql_parse_statement, view->query)
                              : NULL;
    if (!tree)
        return NULL;
    SQL_CHILDREN(output, sql_child(sql_first_select(tree), AST_COLUMNS)) {
        const SqlNode *value = sql_unaliased(output);
        const Column *column = value->kind == AST_NAME && text_equal(value->text, virtual)
                                   ? relation_column(table, output->text)
                                   : NULL;
        if (column && suits(importer->arena, column, role))
            return column->name;
    }
    return NULL;
}

static void guess_roles(Importer *importer, ImportEntry *source)
{
    const Relation *table = source->relation;
    source->roles[ROLE_TIMESTAMP] = find_clock(importer->arena, table);
    source->roles[ROLE_PARTITION] = find_position(importer, table, "_partition", ROLE_PARTITION);
    source->roles[ROLE_OFFSET] = find_position(importer, table, "_offset", ROLE_OFFSET);
}

BoundaryMode boundary_choose(Importer *importer, ImportEntry *source)
{
    const char **roles = source->roles;
    bool has_any = false;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (!roles[role] && role != ROLE_LANDED_AT &&
            relation_has_role(importer->arena, source->relation, role))
            roles[role] = role_columns[role];
        has_any |= roles[role] != NULL;
    }
    if (!has_any && source->is_driving && text_ends_with(source->relation->engine, "MergeTree") &&
        all_bear_renaming(importer, source))
        guess_roles(importer, source);
    if (!roles[ROLE_TIMESTAMP])
        return BOUNDARY_NONE;
    return roles[ROLE_PARTITION] && roles[ROLE_OFFSET] ? BOUNDARY_OFFSETS
           : roles[ROLE_CURSOR]                        ? BOUNDARY_CURSOR
                                                       : BOUNDARY_TIMESTAMP;
}
