#include "plan/changes/inherited_record.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "compile/statements.h"
#include "resource/render.h"
#include "sql/canonical.h"

/* Of "EVERY 15 MINUTE", "EVERY 1 HOUR 30 MINUTE APPEND" and the like. */
static int64_t period_seconds(Arena *arena, const char *clause)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"SECOND", 1}, {"MINUTE", 60}, {"HOUR", 3600}, {"DAY", 86400}, {"WEEK", 604800}};
    Strings words = text_split(arena, clause, " ");
    int64_t total = 0, count = 0;
    for (size_t i = 1; i < words.count; i++) {
        for (size_t j = 0; j < COUNT(units); j++) {
            if (text_equal(words.items[i], units[j].name) &&
                text_to_integer(words.items[i - 1], &count) && count < INT32_MAX)
                total += count * units[j].seconds;
        }
    }
    return total;
}

/* The view's schedule, in the project's spelling if the two mean the same. */
static const char *live_refresh(Arena *arena, const Model *model, const Relation *view)
{
    const char *live = text_format(arena, "%s%s", view->schedule ? view->schedule : "",
                                   view->replaces_target ? "" : " APPEND");
    const char *declared = sql_text(model_refresh(arena, model));
    bool is_same = declared && period_seconds(arena, live) == period_seconds(arena, declared) &&
                   text_ends_with(declared, " APPEND") != view->replaces_target;
    return is_same ? declared : live;
}

static const char *own_metadata(Arena *arena, const Model *model, const Relation *view,
                                const char *inherited)
{
    if (!view || !view->is_refreshable)
        return inherited;
    json_t *metadata = json_loads(inherited, 0, NULL);
    if (!metadata)
        return inherited;
    json_object_set_new(json_object_get(metadata, "storage"), "refresh",
                        json_text(live_refresh(arena, model, view)));
    return json_to_line(arena, metadata);
}

static bool reads(const Relation *view, const char *name)
{
    EACH(i, view->reads) {
        if (text_equal(view->reads.items[i]->name, name))
            return true;
    }
    return false;
}

/* A ref may be as it was, and yet stand for another table. */
static bool reads_its_inputs(const Model *model, const Relation *view)
{
    for (size_t i = 0; view && i < model->inputs.count; i++) {
        const char *relation = input_relation(&model->inputs.items[i]);
        if (relation && !reads(view, relation))
            return false;
    }
    return true;
}

static const char *own_query(Arena *arena, const Manifest *manifest, const Model *model,
                             const Relation *view, const char *inherited)
{
    Render how = {.arena = arena};
    if (!reads_its_inputs(model, view))
        return inherited;
    Diags ignored = {.arena = arena};
    Span text = span_of_text(arena, inherited);
    if (sql_statements_equal(span_text(arena, query_scan(&ignored, text).text),
                             span_text(arena, model->query.text)))
        return sql_text(render_query(&how, model));
    const char *rendered = sql_text(render_statement(&how, manifest, &ignored, text));
    return rendered ? rendered : inherited;
}

const Fingerprint *inherited_fingerprint(Arena *arena, const Manifest *manifest,
                                         const Catalog *catalog, const Model *model,
                                         const Fingerprint *inherited)
{
    const Relation *view = catalog_relation(catalog, model->view ? model->view : model->relation);
    Fingerprint *own = NEW(arena, Fingerprint);
    *own = *inherited;
    own->sql = own_query(arena, manifest, model, view, inherited->sql);
    own->hash = hash_text(arena, own->sql);
    own->metadata = own_metadata(arena, model, view, inherited->metadata);
    return own;
}
