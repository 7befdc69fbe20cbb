/* render.h: a manifest's objects as SQL. Statements have no final ';', and queries never end in
 * a line comment, so both can be wrapped and extended. */
#pragma once

#include "compile/manifest.h"

typedef enum { SECRETS_MASKED, SECRETS_REVEALED } Secrets;

typedef struct {
    Arena *arena;
    const char *database; /* NULL leaves names unqualified */
    Secrets secrets;

    /* Optional. Returns a table name, table function or parenthesised subquery to read in place
     * of the input's own relation, or NULL for no change. It stands for the physical table: an
     * adopted source's role columns are still added around it. Where the author gave the ref no
     * alias, the relation's name becomes one, so that qualified columns still resolve. Only a table
     * takes FINAL or SAMPLE, so after the other two those are left out. */
    const char *(*stand_in)(const Input *input, void *context);
    void *context;

    /* Optional, and needs `database`. All but a driving input are then read on all its shards. */
    const char *cluster;
    const char *engine;       /* optional: what a table is created with, in place of its own */
    const char *dead_letters; /* optional: that table's name, if not as in a new database */
    const char *comment;      /* optional: for a model's or a landing table, or a terminal view */
} Render;

/* A `stand_in` for the driving input alone. The context is the SQL to read instead. */
const char *render_in_place_of_driver(const Input *input, void *sql);

/* The author's text, with only the refs replaced. */
char *render_query(const Render *render, const Model *model);

/* The same for an audit's query, as a derived document, so that findings in it point into the
 * author's file. */
Document *render_document(const Render *render, const Manifest *manifest, const Query *query);

/* What goes into the model's table: its query, less the bad rows if it quarantines. */
char *render_kept_rows(const Render *render, const Model *model);

/* For a model that quarantines: its bad rows, in the columns of the dead letters' table. The second
 * form, if a replay runs it, leaves out those that the table has already. */
char *render_bad_rows(const Render *render, const Model *model);
char *render_dead_letters(const Render *render, const Model *model);

/* The name of the dead letters' table, quoted and qualified. */
const char *render_dead_letter_target(const Render *render);

char *render_dead_letter_table(const Render *render);
char *render_dead_letter_view(const Render *render, const Model *model);

char *render_model_table(const Render *render, const Model *model);
char *render_model_materialized_view(const Render *render, const Model *model);
char *render_terminal_view(const Render *render, const Model *model);

/* The Distributed table `<name>_all` over `table`, which is created or replaced. */
char *render_all_table(const Render *render, const char *name, const char *table);

char *render_kafka_table(const Render *render, const Source *source);
char *render_landing_table(const Render *render, const Source *source);
char *render_landing_view(const Render *render, const Source *source);

/* The table function through which a Postgres source is read. */
char *render_postgres_table(const Render *render, const Source *source);

/* Any statement at all, with its refs replaced. It need not be one that we can parse.
 * Reports bad refs and returns NULL. */
char *render_statement(const Render *render, const Manifest *manifest, Diags *diags, Span text);

/* Every secret value that SECRETS_REVEALED would put in a statement, so that it can be masked in
 * the server's messages. */
Strings render_secret_values(Arena *arena, const Manifest *manifest);

/* Reports and returns false if revealing the secrets in the model's query needs an environment
 * variable that is not set. Unchecked, it would be rendered as an empty password. */
bool render_check_secrets(Diags *diags, const Model *model);

/* A test as one read-only query. It returns no rows if the test passes, and otherwise, in order:
 *
 *     expectation UInt32                    a position in test->expectations
 *     difference  String                    'missing', 'unexpected' or 'assertion'
 *     row_values  Array(Nullable(String))   the compared columns; for an assertion, the row as JSON
 *     row_count   UInt64                    how many such rows */
Document *render_test(Arena *arena, const Manifest *manifest, const SqlTest *test);
