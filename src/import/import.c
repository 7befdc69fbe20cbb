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

const char *const import_outcome_names[] = {"model",    "source",  "part",
                                            "declared", "records", "left"};

/* A new pipeline says its mode if that is not the project's. */
static void write_mode(Importer *importer, const ModelDraft *draft, Map *seen)
{
    const Manifest *existing = importer->request->existing;
    PipelineMode mode = draft->built && draft->built->physical != draft->built->relation
                            ? MODE_VIRTUAL
                            : MODE_DIRECT;
    if (!draft->view || map_get(seen, draft->pipeline) ||
        (existing && manifest_pipeline(existing, draft->pipeline)) ||
        mode == (existing ? existing->config->default_mode : MODE_DIRECT))
        return;
    map_put(seen, draft->pipeline, draft);
    importer_add_file(
        importer,
        (ImportFile){
            text_format(importer->arena, "pipelines/%s/pipeline.toml", draft->pipeline),
            .text = text_format(importer->arena, "mode = \"%s\"\n", pipeline_mode_names[mode])});
}

static void write_files(Importer *importer)
{
    Map pipelines = {.arena = importer->arena};
    EACH(i, importer->entries) {
        ImportEntry *entry = importer->entries.items[i];
        if (entry->outcome == IMPORT_SOURCE)
            source_file_write(importer, entry);
        if (entry->outcome == IMPORT_MODEL)
            entry->path = model_file_path(importer->arena, entry->drafts.items[0]);
        EACH(j, entry->drafts) {
            model_file_write(importer, entry->drafts.items[j]);
            write_mode(importer, entry->drafts.items[j], &pipelines);
        }
    }
    EACH(i, importer->pulls)
        source_file_write_pull(importer, importer->pulls.items[i]);
}

/* A view that is one more stream into a table has a model of its own. */
static ImportLine line_of(Importer *importer, const ImportEntry *entry)
{
    const Relation *relation = entry->relation;
    const ImportEntry *whole = entry->whole ? entry->whole : entry;
    ImportLine line = {importer_label(importer, relation),
                       relation->engine,
                       entry->outcome,
                       whole->name,
                       whole->path,
                       entry->reason,
                       entry->notes};
    if (entry->draft && (whole->model || entry->draft != whole->drafts.items[0])) {
        line.outcome = IMPORT_MODEL;
        line.name = entry->draft->name;
        line.path = model_file_path(importer->arena, entry->draft);
    }
    return line;
}

/* Readers know an inner table and its view as one, and so does the report. */
static void write_lines(Importer *importer)
{
    EACH(i, importer->entries) {
        const ImportEntry *entry = importer->entries.items[i];
        const Relation *relation = entry->relation;
        bool is_here = text_equal(relation->database, importer->catalog->database);
        bool holds_table = relation->target && relation->target->holder == relation;
        if (holds_table || (!is_here && entry->outcome != IMPORT_SOURCE))
            continue;
        ImportLine line = line_of(importer, entry);
        const ImportEntry *view = entry_of(importer, relation->holder);
        for (size_t j = 0; view && j < view->notes.count; j++)
            PUSH(importer->arena, line.notes, view->notes.items[j]);
        PUSH(importer->arena, importer->result.lines, line);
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
    Importer importer = {arena, request, catalog, .by_relation.arena = arena, .names.arena = arena};
    Strings names = map_sorted_keys(arena, &catalog->relations);
    EACH(i, names)
        entry_named(&importer, names.items[i]);
    built_classify(&importer);
    hand_made_classify(&importer);
    naming_choose(&importer);
    write_files(&importer);
    write_lines(&importer);

    Import *result = &importer.result;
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
