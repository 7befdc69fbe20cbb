/* analyzer_error.h: an analyzer's error message, made fit for the author. ClickHouse gives no
 * position, only names and a copy of the query, so the place is found again in our own tree. */
#pragma once

#include "base/diag.h"
#include "sql/tree.h"

/* The analyzer's error codes that we tell apart. */
enum {
    SERVER_ARGUMENT_COUNT = 42,
    SERVER_ARGUMENT_TYPE = 43,
    SERVER_UNKNOWN_FUNCTION = 46,
    SERVER_UNKNOWN_COLUMN = 47,
    SERVER_UNKNOWN_TYPE = 50,
    SERVER_FILTER_TYPE = 59,
    SERVER_UNKNOWN_AGGREGATE = 63,
    SERVER_UNKNOWN_SETTING = 115,
    SERVER_ILLEGAL_FINAL = 181,
    SERVER_MISPLACED_AGGREGATE = 184,
    SERVER_ALIAS_REQUIRED = 206,
    SERVER_NOT_AGGREGATED = 215,
    SERVER_NO_COMMON_TYPE = 386,
};

typedef struct {
    int code;             /* ClickHouse's; 0 if it had no error */
    const char *text;     /* the fact alone */
    Strings suggestions;  /* the names that it thinks were meant */
    const char *name;     /* the column, type or setting that it is about, or NULL */
    const char *function; /* the function that it is about, or NULL */
    const char *scope;    /* its copy of the SELECT at fault, or NULL */
} AnalyzerError;

AnalyzerError analyzer_error_read(Arena *arena, int code, const char *message);

/* The nodes in `root` that the error may be about, in the order of a walk. */
SqlNodes analyzer_error_candidates(Arena *arena, const AnalyzerError *error, const SqlNode *root);

/* Adds the suggestions, or other advice, as the hint of `diag`. */
void analyzer_error_hint(const AnalyzerError *error, Diag *diag);
