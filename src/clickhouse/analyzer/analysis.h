/* analysis.h: ClickHouse's own analyzer checks SQL before anything is built. It needs no database,
 * leaves nothing behind and runs no table function that reaches outside the server. Mistakes go to
 * `diags`, at the author's own line and column; what cannot be checked goes to `skipped`. */
#pragma once

#include "clickhouse/client.h"
#include "compile/manifest.h"

typedef enum { SUBJECT_MODEL, SUBJECT_TEST, SUBJECT_AUDIT, SUBJECT_KINDS } SubjectKind;

extern const char *const subject_kind_names[SUBJECT_KINDS]; /* "model", ... */

/* What is being checked. */
typedef struct {
    SubjectKind kind;
    const char *name;
    Span span; /* where it is declared */
} Subject;

typedef struct {
    Subject subject;
    Span span;
    const char *reason; /* "it calls dictGet(), which ..." */
    bool is_partial;    /* the rest of the subject was checked */
} Skip;

typedef struct AcceptedTables AcceptedTables;

/* Fill in the first group of fields and leave the others zero. */
typedef struct {
    Client *client;
    const Manifest *manifest;
    Diags *diags;
    /* The server is not the one that will run the SQL, so it lacks the user's dictionaries, disks
     * and tables, and SQL that names those is skipped. */
    bool is_offline;

    /* Optional. Whether the input's table is in `database` and will stay as it is. If so it is
     * analysed in place of a stand-in made from the declared columns. Several threads call it. */
    bool (*exists)(const Input *input, void *context);
    void *context;
    const char *database;

    /* Optional. Once it says so of `context`, no more is sent, and `is_cut_off` is set without a
     * report. Several threads call it. */
    bool (*is_unwanted)(void *context);

    LIST(Skip) skipped;
    size_t checked[SUBJECT_KINDS]; /* those that were not skipped whole */
    bool is_cut_off;               /* the server stopped answering, which has been reported */

    Settings settings;          /* sent with every statement */
    Map types, table_functions; /* what the server has said so far */
    Map pulled_columns;         /* Columns, by the name of a Postgres source */
    const char *tables_problem;
    AcceptedTables *accepted_tables; /* or NULL */
} Analysis;

/* Checks each model's query, column types, engine, keys, TTL and table settings: two or three
 * statements for a sound model. The server also signs in to their Postgres sources, to learn the
 * columns. Returns whether no error was reported. */
bool analysis_check_models(Analysis *analysis, const Models *models);

/* The same for all models, tests and audits, on a server that is not the project's own, under those
 * of the project's connection settings that bear on what SQL means. */
bool analysis_check_project(Analysis *analysis);

/* The same for one test, with the models that it runs. */
bool analysis_check_test(Analysis *analysis, const SqlTest *test);

/* The connection's settings that bear on what SQL means, less those that this server lacks. */
Settings analysis_settings_of(Client *client, Arena *arena, const Config *config);
