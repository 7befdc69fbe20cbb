#include "plan/upkeep/source_apply.h"

#include "base/text.h"
#include "catalog/ownership.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/preconditions/drops.h"
#include "plan/scope.h"
#include "plan/sources.h"
#include "plan/steps/dead_letter_table.h"
#include "plan/steps/source_objects.h"
#include "resource/inbox.h"
#include "resource/kafka_ddl.h"
#include "resource/message_sql.h"
#include "schema/table_alter.h"

/* Without a landing table the topic is read again, which is a matter for the models too. */
static bool check_source(Diags *diags, const Catalog *catalog, const Source *source)
{
    const Relation *landing = catalog_relation(catalog, source->relation);
    if (!landing) {
        diag_hint(diag_error(diags, CODE_ABSENT_PREREQUISITE, source->span,
                             "source '%s' has no landing table in database '%s'", source->name,
                             catalog->database),
                  "a build of its models creates the source as the project declares it");
        return false;
    }
    Owner owner = owner_of_source_object(catalog, landing, source);
    if (owner.kind != OWNER_THIS_PROJECT)
        owner_refuse(diags, source->span, catalog, landing, owner,
                     "this would replace its consumer", "run the command in that project");
    return owner.kind == OWNER_THIS_PROJECT;
}

static Strings settings_that_go(Arena *arena, const SourcePlan *source_plan)
{
    static const char *const fixed[] = {"kafka_broker_list", "kafka_topic_list", "kafka_group_name",
                                        "kafka_format", ERROR_MODE_SETTING};
    const Strings always = {(const char **)fixed, .count = COUNT(fixed)};
    const Settings of_format = consumer_format_settings(arena, source_plan->source, NULL);
    Strings names = {0};
    for (size_t i = 0; source_plan->kafka_table && i < source_plan->kafka_table->settings.count;
         i++) {
        const char *name = source_plan->kafka_table->settings.items[i].name;
        if (!strings_contain(&always, name) && !settings_find(&of_format, name) &&
            !settings_find(&source_plan->source->kafka.settings, name))
            PUSH(arena, names, name);
    }
    return names;
}

static void add_landing_settings(Plan *plan, SourceUpdate *update, const Relation *landing)
{
    Strings names = source_landing_drift(plan->arena, update->source, landing);
    EACH(i, names) {
        TableDifference difference = {
            PART_SETTING, names.items[i], settings_find(&landing->settings, names.items[i]),
            settings_find(&update->source->kafka.table_settings, names.items[i])};
        if (!table_difference_is_alterable(&difference))
            continue;
        PUSH(plan->arena, update->landing_settings, difference.name);
        workflow_add(&plan->workflow,
                     plan_statement(plan, PHASE_PREPARATION, "alter", landing->name,
                                    SQL_FORMAT(plan->arena, "ALTER TABLE ? ?",
                                               plan_table(plan, landing->name),
                                               table_alter_command(plan->arena, &difference))));
    }
}

SourceUpdate *plan_source_update(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                                 const Source *source)
{
    size_t errors = diags->errors;
    if (!check_source(diags, catalog, source))
        return NULL;
    Plan *plan = plan_new(diags->arena, &in_place_cutover, manifest, catalog,
                          &(PlanRequest){.changed = true});
    SourcePlan *source_plan = source_plan_for_renewal(plan, diags, source);
    if (diags->errors > errors)
        return NULL;
    SourceUpdate *update = NEW(plan->arena, SourceUpdate);
    *update =
        (SourceUpdate){source, source_plan->drifted_settings,
                       settings_that_go(plan->arena, source_plan), .workflow = &plan->workflow};
    add_dead_letter_table(plan);
    add_landing_settings(plan, update, source_plan->landing_table);
    add_consumer_renewal(plan, source_plan);
    plan->workflow.aftermath = "the landed rows and the committed offsets are as they were";
    return drops_check(&plan->workflow, catalog, diags) ? update : NULL;
}
