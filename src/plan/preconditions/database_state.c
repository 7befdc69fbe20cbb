#include "plan/preconditions/database_state.h"

#include "base/text.h"
#include "catalog/lock_owner.h"
#include "plan/codes.h"

static void warn_of_paused_sources(Plan *plan)
{
    EACH(i, plan->manifest->sources) {
        const Source *source = plan->manifest->sources.items[i];
        const Relation *table = catalog_relation(plan->catalog, source->kafka.table);
        if (table && relation_is_paused(table))
            plan_warn(plan, NULL, CODE_SOURCE_PAUSED, table->name,
                      "source '%s' is paused: '%s' is %s, so no messages land", source->name,
                      table->name, table->is_detached ? "detached" : "stopped")
                ->hint = text_format(plan->arena,
                                     "'stb source apply %s' resumes it, and so does 'stb unlock' "
                                     "if a lost run paused it",
                                     source->name);
    }
}

static void warn_of_lock(Plan *plan)
{
    const Relation *lock = catalog_lock(plan->catalog);
    if (!lock)
        return;
    LockOwner owner = lock_owner_from_json(plan->arena, lock->comment ? lock->comment : "");
    const char *holder = owner.run_id ? text_format(plan->arena, "'stb %s' of %s@%s", owner.command,
                                                    owner.user, owner.host)
                                      : "another tool";
    plan_warn(plan, NULL, CODE_TARGET_LOCKED, lock->name, "the database is locked by %s", holder)
        ->hint = "this plan may be out of date when that run ends; if it is lost, run 'stb unlock'";
}

static void warn_of_both_prefixes(Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    if (!catalog->prefixes.has_own || !catalog->prefixes.has_sqltide)
        return;
    plan_warn(plan, NULL, CODE_BOTH_PREFIXES, catalog_metadata_name(catalog, VERSIONS_TABLE),
              "database '%s' has both " OWN_PREFIX " and " SQLTIDE_PREFIX
              " tables; stb uses the " OWN_PREFIX
              " ones and heeds both locks, but does not know what SQLTide has built",
              catalog->database)
        ->hint = "once SQLTide no longer builds here, build every model with stb and then drop "
                 "the " SQLTIDE_PREFIX " tables";
}

void database_state_warn(Plan *plan)
{
    warn_of_lock(plan);
    warn_of_both_prefixes(plan);
    warn_of_paused_sources(plan);
}
