#include "plan/upkeep/detach.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/driver.h"
#include "plan/codes.h"
#include "plan/preconditions/drops.h"
#include "plan/steps/common.h"
#include "resource/model.h"

#include <string.h>

/* The model that a deployment's relation is a materialized view of, by its name; or NULL. */
static const char *model_of_view(Arena *arena, const char *physical)
{
    const char *name = ordinary_name(arena, physical);
    if (!text_starts_with(name, "mv__"))
        return NULL;
    name += strlen("mv__");
    size_t suffix = text_ends_with(name, DEAD_LETTERS_SUFFIX) ? strlen(DEAD_LETTERS_SUFFIX) : 0;
    return text_copy_bytes(arena, name, strlen(name) - suffix);
}

const char *detachment_command(Arena *arena, const Relation *view)
{
    const char *model = model_of_view(arena, view->name);
    return text_format(arena, "stb deployment detach %s%s%s", deployment_of(view->name),
                       model ? " --select " : "", model ? model : "");
}

/* A model whose view is gone already counts, so that the command can be run again. */
static bool check_models(Diags *diags, const Deployment *deployment, const Strings *selected)
{
    size_t errors = diags->errors;
    const Strings *lists[] = {&deployment->relations, &deployment->missing};
    Strings known = {0};
    for (size_t i = 0; i < COUNT(lists); i++) {
        EACH(j, *lists[i]) {
            const char *model = model_of_view(diags->arena, lists[i]->items[j]);
            if (model)
                PUSH(diags->arena, known, model);
        }
    }
    EACH(i, *selected) {
        if (!strings_contain(&known, selected->items[i]))
            diag_suggest(diag_error(diags, CODE_BAD_SELECTOR, NOWHERE,
                                    "deployment '%s' has no materialized view of a model '%s'",
                                    deployment->id, selected->items[i]),
                         selected->items[i], &known);
    }
    return diags->errors == errors;
}

static void note_unfed(const Inventory *inventory, Detachment *detachment, const Relation *view)
{
    Arena *arena = inventory->arena;
    const Relation *table = view->target;
    if (!table || !deployment_of(table->name) || strings_contain(&detachment->tables, table->name))
        return;
    PUSH(arena, detachment->tables, table->name);
    const char *name = ordinary_name(arena, table->name);
    if (text_equal(map_get(&inventory->live, name), table->name))
        PUSH(arena, detachment->published, name);
    EACH(i, table->readers) {
        const Relation *reader = table->readers.items[i];
        if (view_leftmost_table(arena, reader) == table)
            note_unfed(inventory, detachment, reader);
    }
}

Detachment *plan_detachment(const Inventory *inventory, Diags *diags, const char *id,
                            const Strings *models)
{
    Arena *arena = inventory->arena;
    const Deployment *deployment = inventory_find(inventory, diags, id);
    if (!deployment || !check_models(diags, deployment, models))
        return NULL;
    Detachment *detachment = NEW(arena, Detachment);
    *detachment = (Detachment){deployment->id, .workflow.arena = arena};
    EACH(i, deployment->relations) {
        const Relation *view = catalog_relation(inventory->catalog, deployment->relations.items[i]);
        const char *model = model_of_view(arena, view->name);
        if (!model || !relation_is(view, "MaterializedView") ||
            (models->count > 0 && !strings_contain(models, model)))
            continue;
        PUSH(arena, detachment->views, view->name);
        note_unfed(inventory, detachment, view);
        add_drop(&detachment->workflow, inventory->catalog, PHASE_TEARDOWN, view->name)->grants =
            (Grants){MAY_DROP_VIEW, .relation = view->name};
    }
    detachment->workflow.aftermath = "every table is readable, but only some may be detached";
    return drops_check(&detachment->workflow, inventory->catalog, diags) ? detachment : NULL;
}
