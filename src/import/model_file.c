#include "import/model_file.h"

#include "base/text.h"
#include "catalog/live_table.h"
#include "import/live_view.h"
#include "import/model_obstacles.h"
#include "import/naming.h"
#include "import/refs.h"
#include "import/seed_files.h"
#include "import/spelling.h"
#include "sql/canonical.h"
#include "sql/parser.h"
#include "sql/table_engine.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Importer *importer;
    Arena *arena;
    ModelDraft *draft;
    Strings entries; /* of its header */
} ModelText;

static void add_entry(Arena *arena, Strings *entries, const char *key, const char *value)
{
    PUSH(arena, *entries, text_format(arena, "%s %s", key, value));
}

static void add_text(Arena *arena, Strings *entries, const char *key, const char *text)
{
    if (text)
        add_entry(arena, entries, key, spell_header(arena, text));
}

static void add_mapping(ModelText *file, const char *key, const Strings *entries)
{
    enum { WIDTH = 80 };
    const char *line = strings_join(file->arena, entries, ", ");
    if (entries->count > 0)
        add_entry(file->arena, &file->entries, key,
                  strlen(line) <= WIDTH
                      ? text_format(file->arena, "(%s)", line)
                      : text_format(file->arena, "(\n    %s,\n  )",
                                    strings_join(file->arena, entries, ",\n    ")));
}

static void add_key(ModelText *file, const char *key, const char *sql)
{
    Strings parts = key_expressions(file->arena, sql);
    add_entry(file->arena, &file->entries, key, spell_header_list(file->arena, &parts));
}

/* What stands in the outer parentheses of `CODEC(...)` or `(SELECT ...)`. */
static const char *inside_parentheses(Arena *arena, const char *sql)
{
    const char *start = sql ? strchr(sql, '(') : NULL;
    return start ? text_trim(arena, text_copy_bytes(arena, start + 1, strlen(start) - 2)) : sql;
}

static bool selects(const ModelDraft *draft, const char *column)
{
    SQL_CHILDREN(output, sql_child(sql_first_select(draft->tree), AST_COLUMNS)) {
        if (text_equal(output->text, column))
            return true;
    }
    return false;
}

static Strings column_entries(ModelText *file, const Column *column)
{
    Arena *arena = file->arena;
    Strings entries = {0};
    if (column->default_sql && selects(file->draft, column->name)) {
        entry_note(
            file->importer, file->draft->entry,
            "the model selects '%s', and so cannot declare its DEFAULT; a rebuild drops that",
            column->name);
    } else if (column->default_sql) {
        add_text(arena, &entries, "type", column->type);
        add_text(arena, &entries, column_kind_keys[column->kind], column->default_sql);
    }
    add_text(arena, &entries, "codec", inside_parentheses(arena, column->codec));
    add_text(arena, &entries, "ttl", column->ttl);
    const SqlNode *comment =
        column->comment ? sql_try_parse(arena, sql_parse_expression, column->comment) : NULL;
    add_text(arena, &entries, "description",
             comment && *text_trim(arena, comment->text) ? comment->text : NULL);
    return entries;
}

static void add_columns(ModelText *file, const Columns *columns)
{
    Strings described = {0};
    EACH(i, *columns) {
        Strings entries = column_entries(file, &columns->items[i]);
        if (entries.count > 0 && !is_header_key(columns->items[i].name))
            entry_note(file->importer, file->draft->entry,
                       "a header cannot name the column '%s', so a rebuild drops its comment",
                       columns->items[i].name);
        else if (entries.count > 0)
            add_entry(file->arena, &described, columns->items[i].name,
                      text_format(file->arena, "(%s)", strings_join(file->arena, &entries, ", ")));
    }
    add_mapping(file, "columns", &described);
}

static void add_elements(ModelText *file, const TableElements *elements)
{
    Strings indexes = {0}, projections = {0};
    EACH(i, *elements) {
        const TableElement *element = &elements->items[i];
        if (element->part == PART_INDEX)
            add_text(file->arena, &indexes, element->name, element->definition);
        else if (element->part == PART_PROJECTION)
            add_text(file->arena, &projections, element->name,
                     inside_parentheses(file->arena, element->definition));
        else
            entry_note(file->importer, file->draft->entry,
                       "no model can declare the constraint '%s'; a rebuild drops it",
                       element->name);
    }
    add_mapping(file, "indexes", &indexes);
    add_mapping(file, "projections", &projections);
}

static void add_settings(ModelText *file, const Settings *settings)
{
    Strings entries = {0};
    EACH(i, *settings) {
        const char *value = settings->items[i].value;
        add_entry(file->arena, &entries, settings->items[i].name,
                  *value == '\'' ? spell_header(file->arena, value) : value);
    }
    add_mapping(file, "settings", &entries);
}

/* Where the target has replicas, stb chooses the replicated form and its path. */
static const char *engine_to_declare(const ModelText *file, const char *engine)
{
    const Topology *topology = &file->importer->catalog->topology;
    bool is_chosen = topology->has_replicas || topology->kind != DATABASE_LOCAL;
    const SqlNode *local =
        is_chosen && engine_is_replicated(engine) ? sql_local_engine(file->arena, engine) : NULL;
    engine = local ? sql_canonical(file->arena, local) : engine;
    return sql_engines_equal(engine, "MergeTree") ? NULL : engine;
}

static const Value *project_setting(const ModelText *file, const char *path)
{
    const Manifest *existing = file->importer->request->existing;
    return existing ? config_setting(existing->config, path) : NULL;
}

static void add_storage(ModelText *file, const TableSpec *spec)
{
    Arena *arena = file->arena;
    bool has_keys = !engine_stores_nothing(arena, spec->engine);
    add_text(arena, &file->entries, "engine", engine_to_declare(file, spec->engine));
    if (has_keys)
        add_key(file, "order_by", spec->order_by);
    if (spec->primary_key)
        add_key(file, "primary_key", spec->primary_key);
    add_text(arena, &file->entries, "partition_by", spec->partition_by);
    add_text(arena, &file->entries, "sample_by", spec->sample_by);
    add_text(arena, &file->entries, "ttl", spec->ttl);
    const Manifest *existing = file->importer->request->existing;
    if (has_keys && !spec->ttl && existing && existing->config->model_expiry)
        add_entry(arena, &file->entries, "retention", "false");
    add_settings(file, &spec->settings);
    add_elements(file, &spec->elements);
    add_columns(file, &spec->columns);
}

/* A record has the period as its author wrote it. */
static void add_schedule(ModelText *file)
{
    const ModelDraft *draft = file->draft;
    const char *recorded = draft->built ? draft->built->refresh : NULL;
    add_text(file->arena, &file->entries, "refresh",
             recorded ? text_replace(file->arena, recorded + strlen("EVERY "), " APPEND", "")
                      : schedule_as_period(file->arena, draft->view->schedule));
    if (!draft->view->replaces_target)
        add_entry(file->arena, &file->entries, "append", "true");
    if (!draft->built && draft->view->awaited.count > 0)
        entry_note(file->importer, draft->entry,
                   "it waits for %s, and its model for the refreshable models that it reads",
                   text_name_list(file->arena, &draft->view->awaited));
}

static void add_dictionary(ModelText *file)
{
    LiveDictionary dictionary = live_dictionary(file->arena, file->draft->view);
    add_entry(file->arena, &file->entries, "primary_key",
              spell_header_list(file->arena, &dictionary.keys));
    add_text(file->arena, &file->entries, "layout",
             text_equal(dictionary.layout, "HASHED()") ? NULL : dictionary.layout);
    add_entry(file->arena, &file->entries, "lifetime",
              text_format(file->arena, "%" PRId64, dictionary.longest));
}

static void add_own_relation(ModelText *file)
{
    Arena *arena = file->arena;
    const ModelDraft *draft = file->draft;
    const BuiltModel *built = draft->built;
    const Relation *relation = built ? built->physical : draft->entry->relation;
    if (relation_is_query(relation))
        add_entry(arena, &file->entries, "kind", relation_kind(relation));
    const char *name = relation_public_name(draft->entry->relation);
    if (!text_equal(name, naming_default_relation(file->importer, draft)))
        add_entry(arena, &file->entries, "relation_name", spell_header(arena, name));
    const char *description = live_description(arena, relation);
    description = description || built ? description : live_description(arena, draft->view);
    description = built && built->declared ? built->declared->comment : description;
    add_text(arena, &file->entries, "description",
             description && *text_trim(arena, description) ? description : NULL);
    if (draft->view->is_refreshable && !(built && built->is_pulled))
        add_schedule(file);
    TableSpec spec = built && built->declared ? *built->declared
                                              : live_table_spec(arena, relation, &(TableSpec){0});
    if (relation_is(relation, "Dictionary"))
        add_dictionary(file);
    if (!relation_is_query(relation))
        add_storage(file, &spec);
    else if (built && built->declared)
        add_columns(file, &spec.columns);
}

/* `stb check` has no server, and so none of the functions that were defined there. */
static bool calls_own_function(const ModelText *file)
{
    SQL_WALK(node, file->draft->tree) {
        if (node->kind == AST_CALL &&
            strings_contain(&file->importer->request->functions, node->text))
            return true;
    }
    return false;
}

static const char *header_text(const ModelText *file)
{
    enum { WIDTH = 90 };
    const char *line = strings_join(file->arena, &file->entries, ", ");
    return strlen(line) <= WIDTH && file->entries.count <= 3 && !strchr(line, '\n')
               ? text_format(file->arena, "MODEL (%s);", line)
               : text_format(file->arena, "MODEL (\n  %s,\n);",
                             strings_join(file->arena, &file->entries, ",\n  "));
}

/* The server writes this clause into a refreshable view by itself. */
static void note_security(Importer *importer, const ModelDraft *draft)
{
    const char *clause = live_security(importer->arena, draft->view);
    bool is_usual = draft->view->is_refreshable || text_equal(clause, "SQL SECURITY INVOKER");
    if (clause && !is_usual)
        entry_note(importer, entry_of(importer, draft->view), "no model can declare its %s",
                   clause);
}

static void add_notes(Importer *importer, const ModelDraft *draft)
{
    note_security(importer, draft);
    if (live_has_idle_branches(draft->view))
        entry_note(
            importer, entry_of(importer, draft->view),
            "ClickHouse runs only the first SELECT of its UNION, so the model has only that");
    const char *reader = map_get(&importer->request->readers, draft->view->name);
    if (reader && draft->view->target && !draft->view->target->holder)
        entry_note(importer, entry_of(importer, draft->view),
                   "the user '%s' selects from it, and must select from '%s' once it is adopted",
                   reader, draft->view->target->name);
    const SeenInserts *seen = inserts_into(importer, draft->entry->relation);
    if (seen)
        entry_note(importer, draft->entry,
                   "the user '%s' has added rows with INSERT ... SELECT; a rebuild keeps only "
                   "what the model gives",
                   seen->user);
    RelationUses uses = draft_uses(importer, draft);
    EACH(i, uses) {
        const RelationUse *use = &uses.items[i];
        if (!use_is_ref(use))
            entry_note(importer, entry_of(importer, draft->view),
                       "its model names '%s.%s' in every target, since no ref can stand for that",
                       use->named.database, use->named.name);
    }
}

const char *model_file_path(Arena *arena, const ModelDraft *draft)
{
    return draft->view ? text_format(arena, "pipelines/%s/%s.sql", draft->pipeline, draft->name)
                       : text_format(arena, "seeds/%s.csv", draft->name);
}

void model_file_write(Importer *importer, ModelDraft *draft)
{
    Arena *arena = importer->arena;
    if (!draft->view) {
        seed_files_write(importer, draft);
        return;
    }
    ModelText file = {importer, arena, .draft = draft};
    const ImportEntry *entry = draft->entry;
    if (entry->model || draft != entry->drafts.items[0])
        add_entry(arena, &file.entries, "into", spell_quoted(arena, entry->name));
    else
        add_own_relation(&file);
    bool quarantines = draft->built && draft->built->quarantines;
    if (draft_is_triggered(draft) &&
        (quarantines || project_setting(&file, "defaults.models.on_row_error")))
        add_entry(arena, &file.entries, "on_row_error", quarantines ? "quarantine" : "fail");
    if (calls_own_function(&file))
        add_entry(arena, &file.entries, "sql_analysis", "false");

    ImportFile written = {.path = model_file_path(arena, draft),
                          .text = text_format(arena, "%s\n%s\n", header_text(&file),
                                              query_with_refs(importer, draft))};
    if (!draft->built) {
        written.view = draft->view;
        written.table = draft->view->target;
        importer->result.adoptable++;
        add_notes(importer, draft);
    }
    importer_add_file(importer, written);
}
