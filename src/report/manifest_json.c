/* manifest.json. Keys are written in sorted order. */
#include "base/hash.h"
#include "base/text.h"
#include "report/artifacts.h"
#include "report/json_writer.h"

#include <string.h>

enum { AMPLE_BYTES_A_MODEL = 8192 };

static void write_resources(JsonWriter *json, Artifacts resources)
{
    writer_open(json, "resources", '[');
    EACH(i, resources) {
        const Object *object = resources.items[i].subject;
        writer_open(json, NULL, '{');
        writer_text(json, "kind",
                    object->type == OBJECT_KAFKA_TABLE ? "managed_source"
                                                       : object_type_name(object->type));
        writer_text(json, "name", object->name);
        writer_text(json, "path", resources.items[i].path);
        writer_close(json, '}');
    }
    writer_close(json, ']');
}

static Strings model_names(Arena *arena, const Models *models)
{
    Strings names = models_names(arena, models);
    strings_sort(&names);
    return names;
}

static void write_model_names(JsonWriter *json, const char *key, const Models *models)
{
    Strings names = model_names(json->out.arena, models);
    writer_texts(json, key, &names);
}

static void write_audit(JsonWriter *json, const Audit *audit)
{
    writer_open(json, audit->name, '{');
    writer_text(json, "file", audit->path);
    writer_text(json, "name", audit->name);
    writer_text(json, "path", audit->artifact);
    write_model_names(json, "referenced_models", &audit->models);
    writer_text(json, "severity", audit_severity_names[audit->severity]);
    writer_close(json, '}');
}

static void write_macros(JsonWriter *json, const Map *macros)
{
    Strings names = map_sorted_keys(json->out.arena, macros);
    writer_open(json, "macros", '{');
    EACH(i, names) {
        const Macro *macro = map_get(macros, names.items[i]);
        writer_open(json, macro->name, '{');
        writer_text(json, "file", macro->span.document->path);
        writer_text(json, "source", macro->span.document->text);
        writer_close(json, '}');
    }
    writer_close(json, '}');
}

static void write_if_any(JsonWriter *json, const char *key, const char *text)
{
    if (text)
        writer_text(json, key, text);
}

static void write_column(JsonWriter *json, const Column *column)
{
    writer_open(json, NULL, '{');
    write_if_any(json, "alias", column->kind == COLUMN_ALIAS ? column->default_sql : NULL);
    write_if_any(json, "codec", column->codec);
    writer_text(json, "default", column->kind == COLUMN_STORED ? column->default_sql : NULL);
    write_if_any(json, "materialized",
                 column->kind == COLUMN_MATERIALIZED ? column->default_sql : NULL);
    writer_text(json, "name", column->name);
    write_if_any(json, "ttl", column->ttl);
    writer_text(json, "type", column->type);
    writer_close(json, '}');
}

static void write_elements(JsonWriter *json, const char *key, const Model *model, TablePart part)
{
    bool is_open = false;
    EACH(i, model->elements) {
        const TableElement *element = &model->elements.items[i];
        if (element->part != part)
            continue;
        if (!is_open)
            writer_open(json, key, '[');
        is_open = true;
        writer_open(json, NULL, '{');
        writer_text(json, "definition", element->definition);
        writer_text(json, "name", element->name);
        writer_close(json, '}');
    }
    if (is_open)
        writer_close(json, ']');
}

static void write_spec(JsonWriter *json, const Model *model)
{
    writer_open(json, "spec", '{');
    writer_open(json, "columns", '[');
    EACH(i, model->table_columns)
        write_column(json, &model->table_columns.items[i]);
    writer_close(json, ']');
    writer_text(json, "engine", model->engine);
    write_elements(json, "indexes", model, PART_INDEX);
    writer_texts(json, "order_by", &model->order_by);
    writer_text(json, "partition_by", model->partition_by);
    if (model->primary_key.count > 0)
        writer_texts(json, "primary_key", &model->primary_key);
    write_elements(json, "projections", model, PART_PROJECTION);
    write_if_any(json, "sample_by", model->sample_by);
    if (model->settings.count == 0) {
        writer_text(json, "settings", NULL);
    } else {
        writer_open(json, "settings", '{');
        EACH(i, model->settings)
            writer_text(json, model->settings.items[i].name, model->settings.items[i].value);
        writer_close(json, '}');
    }
    writer_text(json, "ttl", model->ttl);
    writer_close(json, '}');
}

static void write_model(JsonWriter *json, const Model *model)
{
    Arena *arena = json->out.arena;
    writer_open(json, model->name, '{');
    write_if_any(json, "into", model->into ? model->into->name : NULL);
    writer_text(json, "logical_key", text_format(arena, "model:%s", model->name));
    writer_text(json, "name", model->name);
    writer_text(json, "pipeline", model->pipeline->name);
    writer_text(json, "query_path", artifact_of_query(arena, model).path);
    writer_open(json, "refs", '[');
    EACH(i, model->inputs)
        writer_text(json, NULL, model->inputs.items[i].name);
    writer_close(json, ']');
    writer_text(json, "relation_name", model->relation);
    write_resources(json, artifacts_of_model(arena, model));
    writer_text(json, "source", model->kind->is_triggered ? model->driving->name : NULL);
    if (model->kind->has_table)
        write_spec(json, model);
    else
        writer_text(json, "spec", NULL);
    writer_close(json, '}');
}

static void write_pipeline(JsonWriter *json, const Manifest *manifest, const Pipeline *pipeline)
{
    const Source *source = pipeline->source;
    Strings names = model_names(json->out.arena, &pipeline->models);
    writer_open(json, pipeline->name, '{');
    writer_text(json, "file", pipeline->folder->path);
    writer_texts(json, "models", &names);
    writer_text(json, "name", pipeline->name);
    if (source)
        PUSH(json->out.arena, names, source->name);
    strings_sort(&names);
    writer_open(json, "relations", '{');
    EACH(i, names) {
        Input input = manifest_input(manifest, names.items[i]);
        writer_text(json, input.name, input.model ? input.model->relation : input.source->relation);
    }
    writer_close(json, '}');
    writer_text(json, "replay_lineage_mode", source ? boundary_mode_names[source->mode] : NULL);
    writer_text(json, "resolved_database", manifest->config->database);
    writer_text(json, "source_name", source ? source->name : NULL);
    writer_close(json, '}');
}

static const char *macro_fingerprint(Arena *arena, const Macro *macro)
{
    const Document *file = macro->span.document;
    Buf bytes = {.arena = arena};
    buf_bytes(&bytes, macro->name, strlen(macro->name) + 1);
    buf_bytes(&bytes, file->path, strlen(file->path) + 1);
    buf_add(&bytes, file->text);
    return hash_bytes(arena, bytes.data, bytes.length);
}

static void write_source(JsonWriter *json, const Source *source)
{
    Arena *arena = json->out.arena;
    const Macro *macro = source->naming_macro;
    writer_open(json, source->name, '{');
    writer_text(json, "logical_key", text_format(arena, "source:%s", source->name));
    writer_text(json, "name", source->name);
    writer_open(json, "name_origin", '{');
    writer_text(json, "kind", macro ? "derived" : "explicit");
    writer_text(json, "macro", macro ? macro->name : NULL);
    writer_text(json, "macro_fingerprint", macro ? macro_fingerprint(arena, macro) : NULL);
    writer_close(json, '}');
    writer_text(json, "relation_name", source->relation);
    writer_text(json, "replay_lineage_mode", boundary_mode_names[source->mode]);
    write_resources(json, artifacts_of_source(arena, source));
    writer_close(json, '}');
}

static void write_test(JsonWriter *json, const SqlTest *test)
{
    writer_open(json, test->name, '{');
    writer_text(json, "file", test->path);
    writer_text(json, "name", test->name);
    writer_text(json, "path", test->artifact);
    write_model_names(json, "targets", &test->targets);
    writer_close(json, '}');
}

const char *artifact_manifest_json(Arena *arena, const Manifest *manifest,
                                   const Artifacts *artifacts)
{
    JsonWriter json = {.out.arena = arena};
    Strings models = model_names(arena, &manifest->models);
    /* Room that stays unused costs nothing, whereas growing copies megabytes. */
    buf_reserve(&json.out, models.count * AMPLE_BYTES_A_MODEL);
    writer_open(&json, NULL, '{');
    writer_open(&json, "artifacts", '[');
    EACH(i, *artifacts)
        writer_text(&json, NULL, artifacts->items[i].path);
    writer_close(&json, ']');
    writer_open(&json, "audits", '{');
    EACH(i, manifest->audits)
        write_audit(&json, manifest->audits.items[i]);
    writer_close(&json, '}');
    write_macros(&json, manifest->macros);
    writer_open(&json, "metadata", '{');
    writer_integer(&json, "manifest_version", 1);
    writer_text(&json, "tool", manifest->config->tool);
    writer_close(&json, '}');
    writer_open(&json, "models", '{');
    EACH(i, models)
        write_model(&json, manifest_model(manifest, models.items[i]));
    writer_close(&json, '}');
    writer_open(&json, "pipelines", '{');
    EACH(i, manifest->pipelines)
        write_pipeline(&json, manifest, manifest->pipelines.items[i]);
    writer_close(&json, '}');
    writer_open(&json, "sources", '{');
    EACH(i, manifest->sources)
        write_source(&json, manifest->sources.items[i]);
    writer_close(&json, '}');
    writer_open(&json, "tests", '{');
    EACH(i, manifest->tests)
        write_test(&json, manifest->tests.items[i]);
    writer_close(&json, '}');
    writer_close(&json, '}');
    return buf_text(&json.out);
}
