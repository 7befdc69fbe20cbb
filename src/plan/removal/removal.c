#include "plan/removal/removal.h"

#include "base/hash.h"
#include "base/text.h"
#include "plan/codes.h"
#include "plan/removal/drop_order.h"
#include "plan/removal/removal_records.h"
#include "plan/removal/users.h"
#include "workflow/summary.h"

#include <inttypes.h>

Removal *removal_new(const Manifest *manifest, const Inventory *inventory)
{
    Removal *removal = NEW(inventory->arena, Removal);
    *removal = (Removal){inventory, owned_set(manifest, inventory->catalog),
                         .workflow.arena = inventory->arena};
    return removal;
}

static void check_sizes(const Removal *removal, Diags *diags)
{
    int64_t limit =
        removal->drop_limit ? removal->drop_limit : removal->inventory->catalog->drop_limit;
    for (size_t i = 0; limit > 0 && i < removal->doomed.list.count; i++) {
        const Relation *table = removal->doomed.list.items[i]->relation;
        if (table->node_bytes > limit && text_ends_with(table->engine, "MergeTree"))
            diag_error(diags, CODE_TOO_LARGE_TO_DROP, NOWHERE,
                       "'%s' holds %s bytes, and %s no table above %s", table->name,
                       text_grouped(diags->arena, (uint64_t)table->node_bytes),
                       removal->drop_limit ? "the target allows the drop of" : "the server drops",
                       text_grouped(diags->arena, (uint64_t)limit))
                ->hint = removal->hint_of_size;
    }
}

bool removal_plan(Removal *removal, Diags *diags)
{
    const Catalog *catalog = removal->inventory->catalog;
    Workflow *workflow = &removal->workflow;
    Relations relations = owned_relations(&removal->doomed);
    size_t errors = diags->errors;
    users_refuse(&removal->doomed, &removal->replaced, removal->hint_of_leftover, diags);
    check_sizes(removal, diags);
    ordered_drops_check(catalog, &relations, diags);
    if (diags->errors > errors)
        return false;

    Settings settings = {0};
    if (removal->drop_limit)
        PUSH(workflow->arena, settings,
             (Setting){"max_table_size_to_drop",
                       text_format(workflow->arena, "%" PRId64, removal->drop_limit)});
    add_ordered_drops(workflow, catalog, &relations, settings);

    /* The records come last, since they tell a rerun what is the project's. */
    add_unpublishing(workflow, removal->inventory, &removal->unpublished);
    add_removed_versions(workflow, removal->inventory, &removal->versions);
    if (!workflow_is_empty(workflow))
        add_removed_builds(workflow, &removal->doomed, &removal->models);
    return true;
}

bool removal_has_work(const Removal *removal)
{
    return removal && !workflow_is_empty(&removal->workflow);
}

/* Each refresh puts another table under that name. */
static bool is_replaced_by_refreshes(const Relation *table)
{
    EACH(i, table->writers) {
        if (table->writers.items[i]->replaces_target)
            return true;
    }
    return false;
}

static void put_field(Buf *out, const char *text)
{
    buf_add(out, text ? text : "");
    buf_byte(out, '\n');
}

const char *removal_fingerprint(const Removal *removal)
{
    const Inventory *inventory = removal->inventory;
    Buf state = {.arena = inventory->arena};
    EACH(i, removal->doomed.list) {
        const OwnedRelation *owned = removal->doomed.list.items[i];
        const Relation *relation = owned->relation;
        put_field(&state, relation->name);
        put_field(&state, is_replaced_by_refreshes(relation) ? NULL : owned->uuids);
        put_field(&state, relation->create_sql ? relation->create_sql : relation->definition);
        put_field(&state, relation->comment);
    }
    EACH(i, inventory->live.entries)
        put_field(&state, inventory->live.entries.items[i].value);
    return hash_text(inventory->arena, buf_text(&state));
}
