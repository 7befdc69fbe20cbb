/* check.h: the inside of analysis.h: the check of one model, test or audit. */
#pragma once

#include "clickhouse/analyzer/analysis.h"
#include "clickhouse/analyzer/analyzer_error.h"

#include <pthread.h>

/* The trial tables that the server has made, for several threads. */
struct AcceptedTables {
    pthread_mutex_t mutex;
    Map statements;
};

typedef struct {
    Analysis *analysis;
    Arena *arena; /* freed when the subject is done */
    Subject subject;
    const Model *model; /* NULL unless the subject is one */
    const SqlNode *query;
} AnalyzerCheck;

/* Sends a statement and returns what the server has against it. */
AnalyzerError check_send(const AnalyzerCheck *check, Sql sql);

/* Whether an error is about the server's state, limits or grants, and not about the SQL. */
bool check_is_inconclusive(const AnalyzerCheck *check, const AnalyzerError *error);

/* What the server has against a column of this type. Asked once a type. */
AnalyzerError check_type(const AnalyzerCheck *check, const char *type);

/* If `node` needs something that the analysis must not touch or does not have, says what: "calls
 * url(), which ...". Otherwise NULL. */
const char *check_outside_need(const AnalyzerCheck *check, const SqlNode *node);

Diag *check_report(const AnalyzerCheck *check, const char *code, Span span,
                   const AnalyzerError *error);
void check_skip(const AnalyzerCheck *check, Span span, bool is_partial, const char *form, ...)
    PRINTF_LIKE(4, 5);

/* Returns false if the query was skipped whole. */
bool check_query(const AnalyzerCheck *check);

void check_materialized_view(const AnalyzerCheck *check);

/* Reads a seed's rows, and reports the first cell of each column that does not fit its type. */
void check_seed_rows(const AnalyzerCheck *check);

/* `are_types_reported` keeps it from repeating what check_query said about a column's type. */
void check_table(const AnalyzerCheck *check, bool are_types_reported);

/* All of a model's checks. Returns whether no error was reported. */
bool check_model(Analysis *analysis, const Model *model);

/* For each model, whether check_model is known to have nothing to say of it. Reports nothing. */
const bool *check_ahead(const Analysis *analysis, const Models *models);
