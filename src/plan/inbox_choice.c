#include "plan/inbox_choice.h"

#include "base/text.h"
#include "catalog/ownership.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "resource/inbox.h"
#include "resource/message_sql.h"

#include <string.h>

/* Why the live consumer cannot be replaced by an equal one, or NULL. */
static const char *why_irreplaceable(Arena *arena, const SourcePlan *source_plan)
{
    EACH(i, source_plan->kafka_table->settings) {
        const Setting *live = &source_plan->kafka_table->settings.items[i];
        if (text_equal(live->name, "kafka_keeper_path"))
            return "it keeps its offsets in Keeper";
        if (strstr(live->value, HIDDEN) && !text_equal(live->name, "kafka_broker_list") &&
            !text_equal(live->name, REGISTRY_SETTING) &&
            !settings_find(&source_plan->source->kafka.settings, live->name))
            return text_format(arena, "its %s is hidden, and the project does not give it",
                               live->name);
    }
    return NULL;
}

static bool feeds_scope(const Plan *plan, const Source *source)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->model->source == source)
            return true;
    }
    return false;
}

void inbox_choose(Plan *plan, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (!source_wants_inbox(source))
        return;
    bool is_new = !source_plan->kafka_table || source_plan->is_recreated;
    const char *mode = is_new
                           ? ERROR_MODE
                           : settings_find(&source_plan->kafka_table->settings, ERROR_MODE_SETTING);
    source_plan->has_inbox = source_plan->created.count > 0 ? text_equal_any_case(mode, ERROR_MODE)
                                                            : inbox_is_fed(plan->catalog, source);
    /* A working consumer is left alone by a build that has no other business with it. */
    if (source_plan->has_inbox ||
        (!feeds_scope(plan, source) && !inbox_is_urgent(plan->catalog, source)))
        return;
    if (owner_of_source_object(plan->catalog, source_plan->kafka_table, source).kind !=
        OWNER_THIS_PROJECT)
        return;
    const char *reason = why_irreplaceable(plan->arena, source_plan);
    source_plan->is_upgraded = !reason;
    if (reason)
        plan_warn(plan, NULL, CODE_CONSUMER_OUTDATED, source->kafka.table,
                  "a message that is not JSON would stop source '%s', and '%s' cannot be replaced "
                  "by a consumer that sets it aside: %s",
                  source->name, source->kafka.table, reason)
            ->hint = text_format(
            plan->arena, "'stb source apply %s' makes it as the project declares it", source->name);
}
