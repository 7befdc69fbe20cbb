#include "plan/fill_first/choice.h"

#include "base/text.h"
#include "plan/steps/common.h"
#include "resource/source_kind.h"
#include "sql/table_engine.h"

RebuildMode rebuild_mode_of(const Manifest *manifest, const PlanRequest *request)
{
    for (RebuildMode mode = 0; rebuild_mode_names[mode]; mode++) {
        if (text_equal(request->rebuild, rebuild_mode_names[mode]))
            return mode;
    }
    return manifest->config->rebuild;
}

static bool is_replayed(const PlanEntry *entry)
{
    return entry->source_plan && (source_is_adopted(entry->source_plan->source) ||
                                  source_plan_has_history(entry->source_plan));
}

bool swap_is_worthwhile(const Plan *plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->live || is_replayed(plan->entries.items[i]))
            return true;
    }
    return false;
}

/* Of other disks nothing is known. */
int64_t swap_bytes_needed(const Plan *plan)
{
    int64_t bytes = 0;
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        const Relation *table = entry->change.baseline.relation;
        if (table && entry->model->kind->has_table && !entry->is_linked &&
            !settings_find(&entry->model->settings, "storage_policy") &&
            !settings_find(&entry->model->settings, "disk"))
            bytes += table->node_bytes;
    }
    return bytes;
}

SwapObstacle swap_obstacle_in_database(const Catalog *catalog)
{
    const Topology *topology = &catalog->topology;
    if (topology->kind != DATABASE_LOCAL || (topology->has_replicas && !topology->cluster))
        return (SwapObstacle){"the database passes its changes on to replicas", NULL};
    if (!catalog->exchanges_tables)
        return (SwapObstacle){"the database cannot exchange tables", "use an Atomic database"};
    return (SwapObstacle){0};
}

SwapObstacle swap_obstacle_in_sight(const Catalog *catalog, bool has_consumers)
{
    if (!catalog->sees_inserts)
        return (SwapObstacle){"this user cannot see when inserts end",
                              "GRANT SELECT ON system.processes"};
    if (!catalog->sees_consumers && has_consumers)
        return (SwapObstacle){"this user cannot see when a consumer's batch ends",
                              "GRANT SELECT ON system.kafka_consumers"};
    return (SwapObstacle){0};
}

static SwapObstacle obstacle_in_disk(const Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    int64_t needed = plan->staging ? 0 : swap_bytes_needed(plan);
    if (catalog->free_bytes > 0 && needed > catalog->free_bytes)
        return (SwapObstacle){
            text_format(plan->arena, "both versions need about %s more, and the disk has %s free",
                        text_size(plan->arena, needed),
                        text_size(plan->arena, catalog->free_bytes)),
            "free some space, or select fewer models"};
    return (SwapObstacle){0};
}

static SwapObstacle obstacle_in_grants(const Plan *plan, const Source *source)
{
    const Catalog *catalog = plan->catalog;
    Strings consumers = {0};
    consumers_above(plan->arena, &consumers, catalog_relation(catalog, source->relation));
    if (!catalog->moves_parts)
        return (SwapObstacle){
            "this user may not move the parts of work tables",
            sql_text(SQL_FORMAT(plan->arena, "GRANT ALTER DELETE, TRUNCATE ON ?." WORK_PREFIX "*",
                                NAME(catalog->database)))};
    return swap_obstacle_in_sight(catalog, consumers.count > 0 || source_is_managed(source));
}

static SwapObstacle obstacle_in_source(const Plan *plan, const PlanEntry *entry)
{
    const SourcePlan *source_plan = entry->source_plan;
    const Source *source = source_plan->source;
    if (source_is_adopted(source) &&
        (plan->catalog->topology.has_replicas || engine_is_replicated(entry->model->engine)))
        return (SwapObstacle){
            text_format(plan->arena, "'%s' is replicated, and its source '%s' cannot be paused",
                        entry->model->name, source->name),
            NULL};
    if (source_plan->lands_first && entry->live_view)
        return (SwapObstacle){
            text_format(plan->arena, "source '%s' must land its backlog without the view of '%s'",
                        source->name, entry->model->name),
            NULL};
    return obstacle_in_grants(plan, source);
}

/* ClickHouse replaces a dictionary only with another. */
static SwapObstacle obstacle_in_kind(const Plan *plan, const PlanEntry *entry)
{
    if (!entry->live || relation_is(entry->live, "Dictionary") == entry->model->kind->is_looked_up)
        return (SwapObstacle){0};
    return (SwapObstacle){text_format(plan->arena, "'%s' is a %s, and becomes a %s",
                                      entry->live->name, relation_kind(entry->live),
                                      entry->model->kind->noun),
                          "give the model another relation_name"};
}

SwapObstacle swap_obstacle(const Plan *plan)
{
    SwapObstacle obstacle = swap_obstacle_in_database(plan->catalog);
    if (!obstacle.reason)
        obstacle = obstacle_in_disk(plan);
    for (size_t i = 0; !obstacle.reason && i < plan->entries.count; i++) {
        obstacle = obstacle_in_kind(plan, plan->entries.items[i]);
        if (!obstacle.reason && is_replayed(plan->entries.items[i]))
            obstacle = obstacle_in_source(plan, plan->entries.items[i]);
    }
    return obstacle;
}
