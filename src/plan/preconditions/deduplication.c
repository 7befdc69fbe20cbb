/* ClickHouse drops an inserted block that a table has seen recently. Each table decides that for
 * itself, so an adopted table and a model below it can disagree about the same insert. */
#include "plan/preconditions/deduplication.h"

#include "base/text.h"
#include "plan/codes.h"
#include "plan/steps/placement.h"
#include "resource/source_kind.h"
#include "sql/table_engine.h"

#include <stdlib.h>
#include <string.h>

/* A server may be configured otherwise, and older ones have a smaller window. */
enum { DEFAULT_REPLICATED_WINDOW = 10000 };
enum { VIEWS_DEDUPLICATE_BY_DEFAULT = 2602 };

static const char *window_setting(bool is_replicated)
{
    return is_replicated ? "replicated_deduplication_window"
                         : "non_replicated_deduplication_window";
}

/* How many blocks a table remembers. */
static int64_t window_of(const Settings *settings, bool is_replicated)
{
    const char *value = settings_find(settings, window_setting(is_replicated));
    if (!value)
        return is_replicated ? DEFAULT_REPLICATED_WINDOW : 0;
    return strtoll(value + strspn(value, "'"), NULL, 10);
}

static bool will_be_replicated(const Plan *plan, const Model *model)
{
    return plan->catalog->topology.kind == DATABASE_CLOUD ||
           engine_is_replicated(sql_text(placement_engine(plan, model->engine)));
}

static void warn(Plan *plan, const Model *model, const Relation *table, int64_t window,
                 bool model_drops)
{
    PlanWarning *warning = plan_warn(
        plan, model, CODE_DEDUPLICATION_DIFFERS, model->relation,
        model_drops
            ? "model '%s' may drop an insert that equals an earlier one, though '%s' keeps it"
            : "model '%s' takes an insert that equals an earlier one, though '%s' drops it",
        model->name, table->name);
    warning->other = table->name;
    int release = plan->catalog->release;
    bool needs_setting = !model_drops && release > 0 && release < VIEWS_DEDUPLICATE_BY_DEFAULT;
    warning->hint = text_format(
        plan->arena, "to treat repeats as '%s' does, %sgive the model: settings (%s %lld)",
        table->name,
        needs_setting
            ? "have its writers set deduplicate_blocks_in_dependent_materialized_views = 1, and "
            : "",
        window_setting(will_be_replicated(plan, model)), (long long)window);
}

void deduplication_check(Plan *plan)
{
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        if (!model_stores_rows(model) || !source_is_adopted(model->source))
            continue;
        const Relation *table = catalog_relation(plan->catalog, model->source->relation);
        int64_t adopted = window_of(&table->settings, engine_is_replicated(table->engine));
        int64_t own = window_of(&model->settings, will_be_replicated(plan, model));
        if (own > adopted || (own == 0 && adopted > 0))
            warn(plan, model, table, adopted, own > adopted);
    }
}
