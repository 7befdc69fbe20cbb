/* drop_order.h: the order in which relations can go while rows arrive. */
#pragma once

#include "base/diag.h"
#include "catalog/catalog.h"
#include "workflow/workflow.h"

/* Drops the Kafka tables, then the materialized views, waits for the inserts that began before,
 * and drops the rest, each after what reads it. Otherwise the order of `relations` is kept.
 * Each statement declares its grant, and is sent with `settings`. */
void add_ordered_drops(Workflow *workflow, const Catalog *catalog, const Relations *relations,
                       Settings settings);

/* The wait alone, for a workflow that has dropped views and goes on to replace their tables. */
void add_wait_for_inserts(Workflow *workflow, const Catalog *catalog, const Relations *relations);

/* Reports and returns false if one of them is a table, and the user cannot see what to wait for. */
bool ordered_drops_check(const Catalog *catalog, const Relations *relations, Diags *diags);
