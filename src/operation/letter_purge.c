#include "operation/letter_purge.h"

#include "clickhouse/codes.h"
#include "operation/row_queries.h"
#include "plan/letters/purge.h"
#include "report/letters_report.h"
#include "state/read_catalog.h"

static bool read_listing(const Purge *purge, LetterListing *listing)
{
    const Operation *operation = &purge->operation;
    return letter_listing_read(operation->client, operation->diags, operation->run_log.catalog,
                               purge->manifest, purge->condition, listing);
}

static bool find_letters(Purge *purge, const Catalog *catalog, const Strings *owners)
{
    RowQueries queries = {purge->operation.client, purge->operation.diags, &catalog->topology,
                          .doing = "read the dead letters"};
    Rows rows = row_queries_send(&queries, QUERY_HOME, purge_stamps_sql(catalog, owners), 1);
    Strings stamps = {0};
    EACH(i, rows)
        PUSH(catalog->arena, stamps, rows.items[i].items[0]);
    purge->condition = purge_condition(catalog, owners, &stamps);
    return !queries.has_failed && read_listing(purge, &purge->listing);
}

static const Workflow *plan(Operation *operation)
{
    Purge *purge = (Purge *)operation;
    const Catalog *catalog =
        catalog_read_for(operation->client, operation->diags, purge->manifest, MODE_DIRECT);
    operation->run_log.catalog = catalog;
    Strings owners = {0};
    if (!catalog ||
        !letter_owners_read(operation->client, operation->diags, catalog, purge->manifest,
                            purge->selectors, &owners) ||
        (owners.count > 0 && !find_letters(purge, catalog, &owners)))
        return NULL;
    purge->workflow = (Workflow){
        catalog->arena, .aftermath = "some of the letters may be gone; no model was changed"};
    if (purge->listing.total > 0)
        add_letter_deletion(&purge->workflow, catalog, PHASE_FINALIZATION, "purge",
                            purge->condition);
    return &purge->workflow;
}

static bool approve(Operation *operation)
{
    const Purge *purge = (const Purge *)operation;
    return purge->listing.total == 0 || purge->approve(purge->context, purge);
}

/* A build or a retry that has come between may have added letters with earlier stamps. */
static bool is_current(Operation *operation)
{
    const Purge *purge = (const Purge *)operation;
    LetterListing again = {0};
    if (!read_listing(purge, &again))
        return false;
    if (again.total == purge->listing.total)
        return true;
    diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
               "the dead letters are no longer those that were shown, so none was deleted");
    return false;
}

static json_t *summary(const Operation *operation)
{
    return letters_purge_json(&((const Purge *)operation)->listing);
}

int purge_run(Purge *purge)
{
    static const OperationKind kind = {"dead-letters purge", plan,
                                       .approve = approve,   .is_current = is_current,
                                       .summary = summary,   .records_are_changes = true};
    purge->operation.config = purge->manifest->config;
    return operation_run(&purge->operation, &kind);
}
