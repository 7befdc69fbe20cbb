#include "plan/preconditions/drops.h"

#include "base/text.h"
#include "catalog/dependants.h"
#include "plan/codes.h"
#include "sql/quote.h"
#include "workflow/summary.h"

typedef struct {
    const char *relation;
    const Dependant *dependant;
} Dependency;

typedef LIST(Dependency) Dependencies;

/* Those whose dependant is still there when its relation is dropped. For a Kafka table it is
 * enough that the dependant goes later; see add_drop. */
static Dependencies find_broken(const Workflow *workflow, const Catalog *catalog)
{
    Dependencies broken = {0};
    Strings dropped = workflow_dropped(workflow);
    Map gone = {.arena = workflow->arena};
    EACH(i, dropped) {
        const char *name = dropped.items[i];
        const DependantList *list =
            map_get(&gone, name) ? NULL : map_get(&catalog->dependants->of, name);
        map_put(&gone, name, name);
        bool is_consumer = relation_is(catalog_relation(catalog, name), "Kafka");
        for (size_t j = 0; list && j < list->count; j++) {
            const Dependant *dependant = &list->items[j];
            bool goes_too = is_consumer ? strings_contain(&dropped, dependant->name)
                                        : map_get(&gone, dependant->name) != NULL;
            if (!text_equal(dependant->database, catalog->database) || !goes_too)
                PUSH(workflow->arena, broken, (Dependency){name, dependant});
        }
    }
    return broken;
}

/* The setting by which the server refuses the drop, or NULL. The second covers both kinds. */
static const char *refusing_setting(const Catalog *catalog, const Dependant *dependant)
{
    if (catalog->dependants->checks_naming)
        return "check_referential_table_dependencies";
    return dependant->needs_it_to_load && catalog->dependants->checks_loading
               ? "check_table_dependencies"
               : NULL;
}

bool drops_check(const Workflow *workflow, const Catalog *catalog, Diags *diags)
{
    size_t errors = diags->errors;
    Dependencies broken = find_broken(workflow, catalog);
    EACH(i, broken) {
        const Dependant *dependant = broken.items[i].dependant;
        const char *setting = refusing_setting(catalog, dependant);
        if (!setting)
            continue;
        Diag *diag = diag_error(diags, CODE_HAS_DEPENDANTS, NOWHERE,
                                "'%s' cannot be dropped, since %s depends on it",
                                broken.items[i].relation, dependant_text(diags->arena, dependant));
        diag_hint(diag,
                  "drop '%s.%s' first and create it again afterwards; or, to leave it in place "
                  "while '%s' is gone, set %s = 0 in the connection's settings",
                  dependant->database, dependant->name, broken.items[i].relation, setting);
    }
    return diags->errors == errors;
}

void drops_warn(Plan *plan)
{
    Dependencies broken = find_broken(&plan->workflow, plan->catalog);
    EACH(i, broken) {
        const Dependant *dependant = broken.items[i].dependant;
        if (!dependant->needs_it_to_load)
            continue;
        const char *relation = broken.items[i].relation;
        PlanWarning *warning =
            plan_warn(plan, NULL, CODE_DEPENDANT_DISTURBED, relation,
                      "%s depends on '%s', and may find it missing or half filled during the build",
                      dependant_text(plan->arena, dependant), relation);
        if (text_equal(dependant->engine, "Dictionary"))
            warning->hint =
                text_format(plan->arena, "afterwards, run SYSTEM RELOAD DICTIONARY %s",
                            sql_text(SQL_FORMAT(plan->arena, "?.?", NAME(dependant->database),
                                                NAME(dependant->name))));
    }
}
