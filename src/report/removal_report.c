#include "report/removal_report.h"

#include "base/dates.h"
#include "base/grid.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "catalog/deployment_names.h"

static const char *kind_of(const Relation *relation)
{
    return relation_is(relation, "Kafka")         ? "kafka_table"
           : relation_is(relation, "Distributed") ? "distributed_table"
           : stable_view_target(relation)         ? "stable_view"
                                                  : relation_kind(relation);
}

static bool stores_rows(const Relation *relation)
{
    return text_ends_with(relation->engine, "MergeTree");
}

/* A Distributed table and a dictionary have sizes too, but of rows that are stored elsewhere. */
static int64_t stored_bytes(const Removal *removal)
{
    int64_t bytes = 0;
    EACH(i, removal->doomed.list) {
        const Relation *relation = removal->doomed.list.items[i]->relation;
        bytes += stores_rows(relation) ? relation->bytes : 0;
    }
    return bytes;
}

static const char *size_text(Arena *arena, const OwnedRelation *owned)
{
    const Relation *table = owned->relation;
    return !stores_rows(table) ? ""
                               : text_format(arena, "%s, %s in %s",
                                             text_counted(arena, (uint64_t)table->rows, "row"),
                                             text_size(arena, table->bytes),
                                             text_counted(arena, (uint64_t)owned->parts, "part"));
}

static void put_relations(Buf *out, const Removal *removal)
{
    Arena *arena = out->arena;
    Grid grid = {0};
    Strings names = map_sorted_keys(arena, &removal->doomed.by_name);
    EACH(i, names) {
        const OwnedRelation *owned = map_get(&removal->doomed.by_name, names.items[i]);
        const DeclaredRelation *origin = &owned->origin;
        GRID_ROW(arena, grid, text_format(arena, "- %s", names.items[i]),
                 text_replace(arena, kind_of(owned->relation), "_", " "),
                 origin->owner ? text_format(arena, "%s %s", origin->owner_type, origin->owner)
                               : "",
                 size_text(arena, owned));
    }
    Buf table = {.arena = arena};
    if (grid.count > 0)
        grid_put(&table, &grid, "", 0);
    Strings lines = text_split(arena, buf_text(&table), "\n");
    EACH(i, lines)
        buf_printf(out, "  %s\n", text_trim(arena, lines.items[i]));
}

static const char *total_text(const Removal *removal)
{
    Arena *arena = removal->inventory->arena;
    const char *count = text_counted(arena, removal->doomed.list.count, "relation");
    int64_t bytes = stored_bytes(removal);
    return bytes ? text_format(arena, "%s with about %s", count, text_size(arena, bytes)) : count;
}

const char *prune_text(const Removal *removal)
{
    Arena *arena = removal->inventory->arena;
    Buf out = {.arena = arena};
    if (removal_has_work(removal) || removal->held.count > 0)
        buf_add(&out, "\nLeftovers\n");
    put_relations(&out, removal);
    if (removal->unpublished.count > 0)
        buf_printf(&out,
                   "  a publication records that %s %s gone; the tables behind stay for a "
                   "rollback, until the janitor frees them\n",
                   text_name_list(arena, &removal->unpublished),
                   removal->unpublished.count == 1 ? "is" : "are");
    EACH(i, removal->held)
        buf_printf(&out,
                   "  source %s stays while deployment %s reads it; prune again once the janitor "
                   "has dropped that\n",
                   removal->held.items[i].source, removal->held.items[i].deployment_id);
    buf_printf(&out, "\nPrune: %s to drop.\n",
               removal->doomed.list.count ? total_text(removal) : "nothing");
    return term_printable(arena, buf_text(&out));
}

const char *prune_result_text(const Removal *removal)
{
    if (removal->doomed.list.count == 0)
        return removal_has_work(removal) ? "Recorded the publication.\n" : "";
    return text_format(removal->inventory->arena, "Pruned %s.\n", total_text(removal));
}

static void put_names(Buf *out, const char *label, const Strings *names, const char *none)
{
    buf_printf(out, "  %-14s%s\n", label,
               names->count ? strings_join(out->arena, names, ", ") : none);
}

static void put_terms(Buf *out, const Destruction *destruction)
{
    const Removal *removal = destruction->removal;
    const Catalog *catalog = removal->inventory->catalog;
    Arena *arena = out->arena;
    if (removal->drop_limit)
        buf_printf(out, "  %-14s%s a table\n", "Drop limit", text_size(arena, removal->drop_limit));
    buf_printf(out, "  %-14sproject %.12s, warehouse %.12s\n", "Fingerprints",
               destruction_project_fingerprint(arena, removal->doomed.manifest),
               removal_fingerprint(removal));
    put_names(out, "Challenges", &destruction->challenges, "none");
    buf_printf(out, "  %-14s%d minutes, until %.19s UTC\n", "Valid for", DESTRUCTION_VALID_MINUTES,
               utc_text(arena, catalog->now + (int64_t)DESTRUCTION_VALID_MINUTES * 60 * 1000));
}

const char *destruction_text(const Destruction *destruction)
{
    const Removal *removal = destruction->removal;
    const Config *config = removal->doomed.manifest->config;
    Buf out = {.arena = removal->inventory->arena};
    bool is_reset = destruction->request.resets_target;
    buf_printf(&out, "%s %starget '%s' in database '%s'\n\n",
               is_reset ? "Reset of" : "Destruction in", config->is_production ? "production " : "",
               config->target, config->database);
    if (!removal_has_work(removal)) {
        buf_printf(&out, "Nothing to drop. The database has no relation of %s.\n",
                   is_reset ? "this project" : "the selection");
        return term_printable(out.arena, buf_text(&out));
    }
    put_names(&out, "Pipelines", &destruction->pipelines, "none");
    put_names(&out, "Models", &destruction->models, "none");
    put_names(&out, "Sources", &destruction->sources,
              is_reset ? "none" : "none; they stay, with their rows");
    put_terms(&out, destruction);
    buf_add(&out, removal->doomed.list.count ? "\nRelations\n" : "");
    put_relations(&out, removal);
    if (destruction->sources.count > 0)
        buf_add(&out, "\nThe landed messages go too. A later build gets back only those that Kafka "
                      "still has.\n");
    if (removal->doomed.list.count > 0)
        buf_printf(&out, "\nPlan: %s to drop. This cannot be undone.\n", total_text(removal));
    else
        buf_add(&out, "\nPlan: nothing to drop, but the deployments' records still list what is "
                      "gone.\n");
    return term_printable(out.arena, buf_text(&out));
}

const char *destruction_result_text(const Destruction *destruction)
{
    const Removal *removal = destruction->removal;
    if (removal->doomed.list.count == 0)
        return removal_has_work(removal) ? "Put the records right.\n" : "";
    return text_format(removal->inventory->arena, "Dropped %s.\n", total_text(removal));
}

static json_t *relation_json(const OwnedRelation *owned)
{
    const Relation *relation = owned->relation;
    bool has_size = stores_rows(relation);
    return JSON_OBJECT({"relation_name", json_text(relation->name)},
                       {"resource_kind", json_text(kind_of(relation))},
                       {"owner_type", json_text(owned->origin.owner_type)},
                       {"owner_name", json_text(owned->origin.owner)},
                       {"rows", json_count(has_size ? relation->rows : -1)},
                       {"bytes", json_count(has_size ? relation->bytes : -1)},
                       {"parts", json_count(has_size ? owned->parts : -1)});
}

json_t *removal_json(const Removal *removal)
{
    json_t *relations = json_array(), *held = json_array();
    Strings names = map_sorted_keys(removal->inventory->arena, &removal->doomed.by_name);
    EACH(i, names)
        json_array_append_new(relations,
                              relation_json(map_get(&removal->doomed.by_name, names.items[i])));
    EACH(i, removal->held)
        json_array_append_new(
            held, JSON_OBJECT({"source_name", json_text(removal->held.items[i].source)},
                              {"deployment_id", json_text(removal->held.items[i].deployment_id)}));
    return JSON_OBJECT({"relations", relations}, {"bytes", json_count(stored_bytes(removal))},
                       {"unpublished_view_names", json_strings(&removal->unpublished)},
                       {"held_sources", held});
}

json_t *destruction_json(const Destruction *destruction)
{
    const Removal *removal = destruction->removal;
    const Manifest *manifest = removal->doomed.manifest;
    return JSON_SET(
        removal_json(removal), {"target", json_text(manifest->config->target)},
        {"pipelines", json_strings(&destruction->pipelines)},
        {"models", json_strings(&destruction->models)},
        {"sources", json_strings(&destruction->sources)},
        {"challenges", json_strings(&destruction->challenges)},
        {"max_table_size_to_drop", json_count(removal->drop_limit ? removal->drop_limit : -1)},
        {"project_fingerprint",
         json_text(destruction_project_fingerprint(removal->inventory->arena, manifest))},
        {"warehouse_fingerprint", json_text(removal_fingerprint(removal))});
}
