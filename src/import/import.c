/* The stages of an import, in order: what is the project's already (built.c), what else can be a
 * model (hand_made.c), their names (naming.c), and the files. */
#include "import/import.h"

#include "base/text.h"
#include "import/built.h"
#include "import/hand_made.h"
#include "import/live_view.h"
#include "import/model_file.h"
#include "import/naming.h"
#include "import/source_file.h"
#include "sql/parser.h"

#include <stdlib.h>
#include <string.h>

const char *const fate_names[] = {"model", "source", "part", "declared", "records", "left"};

/* A new pipeline says its mode if that is not the project's. */
static void write_mode(Survey *survey, const Draft *draft, Map *seen)
{
    const Manifest *existing = survey->request->existing;
    PipelineMode mode = draft->built && draft->built->physical != draft->built->relation
                            ? MODE_VIRTUAL
                            : MODE_DIRECT;
    if (!draft->view || map_get(seen, draft->pipeline) ||
        (existing && manifest_pipeline(existing, draft->pipeline)) ||
        mode == (existing ? existing->config->default_mode : MODE_DIRECT))
        return;
    map_put(seen, draft->pipeline, draft);
    survey_add_file(survey, (ImportFile){text_format(survey->arena, "pipelines/%s/pipeline.toml",
                                                     draft->pipeline),
                                         .text = text_format(survey->arena, "mode = \"%s\"\n",
                                                             pipeline_mode_names[mode])});
}

static void write_files(Survey *survey)
{
    Map pipelines = {.arena = survey->arena};
    EACH(i, survey->holdings) {
        Holding *holding = survey->holdings.items[i];
        if (holding->fate == FATE_SOURCE)
            source_file_write(survey, holding);
        if (holding->fate == FATE_MODEL)
            holding->path = model_file_path(survey->arena, holding->drafts.items[0]);
        EACH(j, holding->drafts) {
            model_file_write(survey, holding->drafts.items[j]);
            write_mode(survey, holding->drafts.items[j], &pipelines);
        }
    }
    EACH(i, survey->pulls)
        source_file_write_pull(survey, survey->pulls.items[i]);
}

/* A view that is one more stream into a table has a model of its own. */
static ImportLine line_of(Survey *survey, const Holding *holding)
{
    const Relation *relation = holding->relation;
    const Holding *whole = holding->whole ? holding->whole : holding;
    ImportLine line = {survey_label(survey, relation),
                       relation->engine,
                       holding->fate,
                       whole->name,
                       whole->path,
                       holding->reason,
                       holding->notes};
    if (holding->draft && (whole->model || holding->draft != whole->drafts.items[0])) {
        line.fate = FATE_MODEL;
        line.name = holding->draft->name;
        line.path = model_file_path(survey->arena, holding->draft);
    }
    return line;
}

/* Readers know an inner table and its view as one, and so does the report. */
static void write_lines(Survey *survey)
{
    EACH(i, survey->holdings) {
        const Holding *holding = survey->holdings.items[i];
        const Relation *relation = holding->relation;
        bool is_here = text_equal(relation->database, survey->catalog->database);
        bool holds_table = relation->target && relation->target->holder == relation;
        if (holds_table || (!is_here && holding->fate != FATE_SOURCE))
            continue;
        ImportLine line = line_of(survey, holding);
        const Holding *view = holding_of(survey, relation->holder);
        for (size_t j = 0; view && j < view->notes.count; j++)
            PUSH(survey->arena, line.notes, view->notes.items[j]);
        PUSH(survey->arena, survey->result.lines, line);
    }
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const ImportFile *)a)->path, ((const ImportFile *)b)->path);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const ImportLine *)a)->relation, ((const ImportLine *)b)->relation);
}

Import import_project(const ImportRequest *request)
{
    const Catalog *catalog = request->catalog;
    Arena *arena = catalog->arena;
    Survey survey = {arena, request, catalog, .by_relation.arena = arena, .names.arena = arena};
    Strings names = map_sorted_keys(arena, &catalog->relations);
    EACH(i, names)
        holding_named(&survey, names.items[i]);
    built_survey(&survey);
    hand_made_survey(&survey);
    naming_choose(&survey);
    write_files(&survey);
    write_lines(&survey);

    Import *result = &survey.result;
    if (result->files.count > 1)
        qsort(result->files.items, result->files.count, sizeof(ImportFile), compare_files);
    if (result->lines.count > 1)
        qsort(result->lines.items, result->lines.count, sizeof(ImportLine), compare_lines);
    return *result;
}

static void add_tables_elsewhere(const Catalog *catalog, const SqlNode *tree, Strings *found)
{
    SQL_WALK(node, tree) {
        NamedTable table = table_named_by(catalog, node);
        if (node->kind == AST_NAME && node->first && node_follows_in(catalog->arena, node))
            table = table_named(catalog, node->text, node->first->text);
        if (table.name && !text_equal(table.database, catalog->database) &&
            !strchr(table.name, '.'))
            strings_add_once(catalog->arena, found,
                             text_format(catalog->arena, "%s.%s", table.database, table.name));
    }
}

Strings import_tables_elsewhere(const Catalog *catalog)
{
    Strings found = {0};
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        const char *query = relation->engine ? live_query(catalog->arena, relation) : NULL;
        add_tables_elsewhere(
            catalog, query ? sql_try_parse(catalog->arena, sql_parse_statement, query) : NULL,
            &found);
    }
    return found;
}
