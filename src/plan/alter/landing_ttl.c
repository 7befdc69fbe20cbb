/* A landing table's stamp says which TTL the project declared. That tells an edit of the project
 * from an ALTER by hand, which is not undone. */
#include "plan/alter/landing_ttl.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/ownership.h"
#include "plan/codes.h"
#include "resource/source_kind.h"
#include "schema/table_alter.h"
#include "sql/canonical.h"

/* What would let a build apply the project's TTL; NULL if nothing stands in the way. */
static const char *find_remedy(const Plan *plan, const Source *source, const Relation *table)
{
    Arena *arena = plan->arena;
    const char *ttl = source->kafka.ttl, *declared = stamp_ttl(arena, table);
    bool is_edit = declared ? !sql_ttls_equal(declared, ttl) : ttl != NULL;
    if (!plan->catalog->alters_storage || table->absent_on.count > 0 ||
        owner_of_source_object(plan->catalog, table, source).kind != OWNER_THIS_PROJECT)
        return text_format(arena, "to change it: ALTER TABLE %s %s%s", source->relation,
                           ttl ? "MODIFY TTL " : "REMOVE TTL", ttl ? ttl : "");
    if (!is_edit)
        return "it was altered by hand; give the source the retention that it should have";
    bool is_as_declared = declared && sql_ttls_equal(declared, table->ttl);
    if (ttl_may_shorten(arena, table->ttl, ttl) && !is_as_declared &&
        !plan->request.allows_history_loss)
        return "someone may have lengthened it by hand; to shorten it, add --allow-history-loss";
    return NULL;
}

bool landing_ttl_differs(const Catalog *catalog, const Source *source)
{
    const Relation *table =
        source_is_managed(source) ? catalog_relation(catalog, source->relation) : NULL;
    return table && !sql_ttls_equal(table->ttl, source->kafka.ttl);
}

void landing_ttl_choose(Plan *plan, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    const Relation *table = source_plan->landing_table;
    const char *ttl = source->kafka.ttl;
    if (!landing_ttl_differs(plan->catalog, source))
        return;
    const char *remedy = find_remedy(plan, source, table);
    if (remedy) {
        plan_warn(plan, NULL, CODE_LANDING_TTL_DIFFERS, source->relation,
                  "the TTL of '%s' is %s, and the project says %s; a build leaves it as it is",
                  source->relation, table->ttl ? table->ttl : "none", ttl ? ttl : "none")
            ->hint = remedy;
        return;
    }
    TableDifference *change = NEW(plan->arena, TableDifference);
    *change = (TableDifference){PART_TTL, NULL, table->ttl, ttl};
    source_plan->ttl_change = change;
    if (table->rows > 0 && ttl_may_shorten(plan->arena, table->ttl, ttl))
        plan_warn(plan, NULL, CODE_RETENTION_SHORTENED, source->relation,
                  "'%s' loses the rows that are past its new TTL, and no later rebuild can replay "
                  "them",
                  source->relation);
}
