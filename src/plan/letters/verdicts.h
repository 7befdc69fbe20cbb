/* verdicts.h: what follows from the facts at each place; see row_retry.h. */
#pragma once

#include "plan/letters/row_retry.h"

/* A row for each version and place. `owed` has the ids of the rows that its table is to get. The
 * version that `tells` has the rows that still fail, and if it `rewrites`, they take the place of
 * the letters, which were `set_aside_at`. */
#define VERDICT_COLUMNS                                                                            \
    "version UInt64, p Int64, o Int64, owed Array(UUID), tells UInt8, rewrites UInt8,\n"           \
    "  set_aside_at DateTime64(3), fate UInt8, letters UInt64, said UInt64, landed UInt64,\n"      \
    "  failing UInt64, failing_columns Array(String)"

/* `facts` has a query for each of the model's versions. Facts of the kind 'input' are from before
 * the table was read. If `is_recounted`, those of the kind 'recount' are from afterwards. */
Sql verdicts_sql(Arena *arena, const ModelRetry *model, const SqlList *facts, bool is_recounted);

/* The same straight from the live tables, for a preview. */
Sql verdicts_ahead_sql(const RowRetry *retry, const ModelRetry *model);

/* A query that adds up `verdicts`, a table or subquery, in rows of TALLY_WIDTH cells. */
enum { TALLY_WIDTH = 15 };
Sql verdicts_tally_sql(Arena *arena, const ModelRetry *model, Sql verdicts);

/* Adds one of those rows to the model's tally, and sets the figures of its version. */
void verdicts_add_to_tally(Arena *arena, ModelRetry *model, const char *const *cells);
