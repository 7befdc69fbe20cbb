#include "base/json.h"
#include "base/text.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "server/documents.h"

#include <string.h>

json_t *findings_json(Diags *diags)
{
    json_t *findings = diags_json(diags);
    EACH(i, diags->list) {
        /* Rendered alone, a finding is its first line and then the excerpt. */
        Diag bare = {diags->arena, .span = diags->list.items[i]->span, .message = ""};
        Buf text = {.arena = diags->arena};
        diag_render(&text, &bare, false);
        const char *excerpt = strchr(buf_text(&text), '\n');
        json_object_set_new(json_array_get(findings, i), "excerpt",
                            json_text(excerpt && excerpt[1] ? excerpt + 1 : NULL));
    }
    return findings;
}

static json_t *names_json(Arena *arena, const Models *models)
{
    Strings names = models_names(arena, models);
    return json_strings(&names);
}

static const char *anchor_status(const Model *model)
{
    if (!model->kind->is_streamed)
        return "view";
    if (model->mixes_streams || model->stores_nothing || model_is_scheduled(model))
        return model->mixes_streams    ? "several_streams"
               : model->stores_nothing ? "stores_nothing"
                                       : "refreshed";
    if (model->is_anchor || model->is_aggregate)
        return model->is_anchor ? "eligible" : "aggregate";
    EACH(i, model->inputs) {
        if (model->inputs.items[i].kind == EDGE_MUTABLE)
            return "mutable_ref";
    }
    return model->keeps_lineage ? "never" : "lineage_loss";
}

static json_t *model_outline(const Model *model)
{
    static const char *const edge_names[] = {"driving", "reference", "mutable"};
    json_t *inputs = json_array();
    bool is_scheduled = model->source && model_is_scheduled(model);
    bool has_source = model->source && source_is_declared(model->source);
    EACH(i, model->inputs)
        json_array_append_new(
            inputs, JSON_OBJECT({"name", json_text(model->inputs.items[i].name)},
                                {"kind", json_text(edge_names[model->inputs.items[i].kind])}));
    return JSON_OBJECT(
        {"name", json_text(model->name)}, {"pipeline", json_text(model->pipeline->name)},
        {"kind", json_text(model->kind->name)}, {"relation", json_text(model->relation)},
        {"view", json_text_if_any(model->kind->has_view ? model->view : NULL)},
        {"path", json_text(model->path)},
        {"source", json_text(has_source ? model->source->name : NULL)},
        {"into", json_text_if_any(model->into ? model->into->name : NULL)},
        {"refresh", json_text_if_any(is_scheduled ? model->source->schedule.interval : NULL)},
        {"engine", json_text(model->engine)}, {"anchor", json_text(anchor_status(model))},
        {"description", json_text(value_text(model->header, "description", NULL))},
        {"inputs", inputs});
}

/* What follows a column's type, but for its comment; or NULL. */
static const char *column_storage(Arena *arena, const Column *column)
{
    Strings parts = {0};
    if (column->default_sql)
        PUSH(arena, parts,
             text_format(arena, "%s %s", column_kind_words[column->kind], column->default_sql));
    if (column->codec)
        PUSH(arena, parts, column->codec);
    if (column->ttl)
        PUSH(arena, parts, text_format(arena, "TTL %s", column->ttl));
    return parts.count ? strings_join(arena, &parts, " ") : NULL;
}

/* `described` is the `columns` of a model's header, or NULL. */
static json_t *columns_json(Arena *arena, const Columns *columns, const Value *described)
{
    json_t *array = json_array();
    EACH(i, *columns) {
        const Column *column = &columns->items[i];
        const Entry *entry = value_entry(described, column->name);
        const char *description = entry ? value_text(entry->value, "description", NULL) : NULL;
        json_array_append_new(
            array, JSON_OBJECT({"name", json_text(column->name)}, {"type", json_text(column->type)},
                               {"storage", json_text_if_any(column_storage(arena, column))},
                               {"description", json_text(description)}));
    }
    return array;
}

static json_t *source_outline(Arena *arena, const Revision *revision, const Source *source)
{

    bool is_postgres = source_is_pulled(source);
    const char *address = is_postgres ? source->postgres.address : source->kafka.broker_list;
    return JSON_OBJECT(
        {"name", json_text(source->name)}, {"kind", json_text(source_kind(source)->name)},
        {"boundary_mode", json_text(is_postgres ? NULL : boundary_mode_names[source->mode])},
        {"relation", json_text(is_postgres ? source->postgres.table : source->relation)},
        {"path", json_text(source->span.document->path)},
        {"address", json_text(address ? revision_mask(revision, arena, address) : NULL)},
        {"view", json_text_if_any(source->kafka.view)}, {"topic", json_text(source->kafka.topic)},
        {"group", json_text(source->kafka.group)}, {"ttl", json_text(source->kafka.ttl)},
        {"refresh", json_text(source->schedule.interval)},
        {"warn_after", json_count(source->freshness.warn_after)},
        {"error_after", json_count(source->freshness.error_after)},
        {"columns", columns_json(arena, &source->columns, NULL)});
}

static json_t *pipeline_outline(const Pipeline *pipeline)
{
    return JSON_OBJECT({"name", json_text(pipeline->name)},
                       {"mode", json_text(pipeline_mode_names[pipeline->mode])},
                       {"source", json_text(pipeline->source ? pipeline->source->name : NULL)},
                       {"is_protected", json_boolean(pipeline->protection_confirmation != NULL)});
}

static json_t *checks_outline(Arena *arena, const Manifest *manifest)
{
    json_t *checks = json_array();
    EACH(i, manifest->tests) {
        const SqlTest *test = manifest->tests.items[i];
        json_array_append_new(checks, JSON_OBJECT({"kind", json_text("test")},
                                                  {"name", json_text(test->name)},
                                                  {"path", json_text(test->path)},
                                                  {"models", names_json(arena, &test->targets)}));
    }
    EACH(i, manifest->audits) {
        const Audit *audit = manifest->audits.items[i];
        json_array_append_new(
            checks, JSON_OBJECT({"kind", json_text("audit")}, {"name", json_text(audit->name)},
                                {"path", json_text(audit->path)},
                                {"models", names_json(arena, &audit->models)},
                                {"severity", json_text(audit_severity_names[audit->severity])},
                                {"description", json_text(audit->description)},
                                {"every", json_integer((json_int_t)audit->every_seconds)}));
    }
    return checks;
}

json_t *project_json(const Revision *revision)
{
    Arena scratch = {0};
    const Manifest *manifest = revision->manifest;
    const Config *config = manifest->config;
    json_t *sources = json_array(), *pipelines = json_array(), *models = json_array();
    EACH(i, manifest->sources)
        json_array_append_new(sources,
                              source_outline(&scratch, revision, manifest->sources.items[i]));
    EACH(i, manifest->pipelines)
        json_array_append_new(pipelines, pipeline_outline(manifest->pipelines.items[i]));
    EACH(i, manifest->models)
        json_array_append_new(models, model_outline(manifest->models.items[i]));
    json_t *document = JSON_OBJECT(
        {"name", json_text(config->name)}, {"target", json_text(config->target)},
        {"database", json_text(config->database)},
        {"is_production", json_boolean(config->is_production)},
        {"time_zone", json_text(value_text(config_setting(config, "ui.timezone"), "", NULL))},
        {"sources", sources}, {"pipelines", pipelines}, {"models", models},
        {"checks", checks_outline(&scratch, manifest)});
    arena_free(&scratch);
    return document;
}

static const char *definition_sql(const Render *render, const Model *model)
{
    Objects objects = model_objects(render->arena, model, false);
    const char *relation = sql_text(objects.items[0].create(render, &objects.items[0]));
    if (!model->kind->has_view || model->into)
        return relation;
    return text_format(render->arena, "%s;\n\n%s;", relation,
                       sql_text(objects.items[1].create(render, &objects.items[1])));
}

static void add_detail(json_t *details, const char *label, const char *text)
{
    if (text)
        json_array_append_new(details,
                              JSON_OBJECT({"label", json_text(label)}, {"text", json_text(text)}));
}

static json_t *details_json(Arena *arena, const Model *model)
{
    json_t *details = json_array();
    add_detail(details, "Primary key",
               model->primary_key.count ? strings_join(arena, &model->primary_key, ", ") : NULL);
    add_detail(details, "Sample by", model->sample_by);
    add_detail(details, "Layout", model->layout);
    add_detail(details, "Lifetime",
               model->layout ? text_counted(arena, (uint64_t)model->lifetime_seconds, "second")
                             : NULL);
    add_detail(details, "Refresh",
               sql_text(model_is_scheduled(model) ? model_refresh(arena, model) : NULL));
    EACH(i, model->elements) {
        const TableElement *element = &model->elements.items[i];
        add_detail(details,
                   text_format(arena, "%s %s", element->part == PART_INDEX ? "Index" : "Projection",
                               element->name),
                   element->definition);
    }
    return details;
}

json_t *model_json(Arena *arena, const Manifest *manifest, const Model *model)
{
    Render render = {arena, .database = manifest->config->database};
    json_t *settings = json_object();
    EACH(i, model->settings)
        json_object_set_new(settings, model->settings.items[i].name,
                            json_text(model->settings.items[i].value));
    return JSON_OBJECT(
        {"name", json_text(model->name)},
        {"columns", columns_json(arena, &model->table_columns, value_at(model->header, "columns"))},
        {"order_by", json_strings(&model->order_by)},
        {"partition_by", json_text(model->partition_by)}, {"ttl", json_text(model->ttl)},
        {"details", details_json(arena, model)}, {"settings", settings},
        {"quarantines", json_boolean(model->quarantine != NULL)},
        {"file",
         highlight_json(arena, model->seed ? "" : span_authored(model->span).document->text)},
        {"compiled",
         highlight_json(arena, model->seed ? "" : sql_text(render_query(&render, model)))},
        {"definition", highlight_json(arena, definition_sql(&render, model))});
}
