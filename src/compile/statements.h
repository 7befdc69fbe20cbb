/* statements.h: queries that may name anything in a manifest: audits, tests and a person's own. */
#pragma once

#include "compile/manifest.h"
#include "resource/object.h"

/* For render_splice: what each ref of the query names. */
Map manifest_inputs_of(Arena *arena, const Manifest *manifest, const Query *query);

/* An audit's query with its refs replaced, as a derived document, so that findings in it point into
 * the author's file. */
Document *render_document(const Render *render, const Manifest *manifest, const Query *query);

/* Any statement at all, with its refs replaced. It need not be one that we can parse.
 * Reports bad refs and returns NULL. */
Sql render_statement(const Render *render, const Manifest *manifest, Diags *diags, Span text);

/* Every secret value that SECRETS_REVEALED would put in a statement, so that it can be masked in
 * the server's messages. */
Strings render_secret_values(Arena *arena, const Manifest *manifest);

/* A test as one read-only query. It returns no rows if the test passes, and otherwise, in order:
 *
 *     expectation UInt32                    a position in test->expectations
 *     difference  String                    'missing', 'unexpected' or 'assertion'
 *     row_values  Array(Nullable(String))   the compared columns; for an assertion, the row as JSON
 *     row_count   UInt64                    how many such rows */
Document *render_test(Arena *arena, const Manifest *manifest, const SqlTest *test);
