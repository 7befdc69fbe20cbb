/* What the warehouse knows of a source: its objects, its rows and their pace. */
#include "base/json.h"
#include "base/text.h"
#include "monitor/parts.h"
#include "plan/changes/flaws.h"
#include "plan/changes/source_state.h"
#include "resource/source_kind.h"

const char *freshness_name(Freshness policy, int64_t newest_ms, int64_t now_ms)
{
    int64_t age = (now_ms - newest_ms) / 1000;
    if (policy.warn_after < 0 && policy.error_after < 0)
        return NULL;
    if (newest_ms == 0 || (policy.error_after >= 0 && age > policy.error_after))
        return "stalled";
    return policy.warn_after >= 0 && age > policy.warn_after ? "lagging" : "fresh";
}

/* Why messages cannot get from the topic to the landing table, or NULL. */
static const char *flaw_of(const Catalog *catalog, const Source *source)
{
    const char *needed[] = {source->kafka.table, source->kafka.view};
    for (size_t i = 0; i < COUNT(needed); i++) {
        if (!catalog_relation(catalog, needed[i]))
            return text_format(catalog->arena, "'%s' is missing", needed[i]);
    }
    const char *flaw = inbox_flaw(catalog, source);
    return flaw ? flaw : cluster_source_flaw(catalog, source);
}

json_t *source_read(const Survey *survey, const Source *source)
{
    const Catalog *catalog = survey->catalog;
    const Relation *table = source->relation ? catalog_relation(catalog, source->relation) : NULL;
    json_t *state = JSON_OBJECT({"exists", json_boolean(table != NULL)});
    if (!table)
        return state;
    if (text_ends_with(table->engine, "MergeTree"))
        JSON_SET(state, {"rows", json_integer((json_int_t)table->rows)},
                 {"bytes", json_integer((json_int_t)table->bytes)});
    json_object_update(state, json_object_get(survey->arrivals, source->name));
    if (!source_is_managed(source))
        return state;
    const Relation *consumer = catalog_relation(catalog, source->kafka.table);
    Strings drift = consumer ? source_drifted_settings(catalog, source) : (Strings){0};
    return JSON_SET(state, {"flaw", json_text(flaw_of(catalog, source))},
                    {"drift", json_strings(&drift)},
                    {"consumer", consumer ? consumer_read(survey, source, consumer) : NULL});
}
