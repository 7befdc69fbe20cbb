/* render.h: a model's query with its refs replaced. Statements have no final ';', and queries never
 * end in a line comment, so both can be wrapped and extended. */
#pragma once

#include "resource/model.h"

typedef enum { SECRETS_MASKED, SECRETS_REVEALED } Secrets;

struct Render {
    Arena *arena;
    const char *database; /* NULL leaves names unqualified */
    Secrets secrets;

    /* Optional. Returns a table name, table function or parenthesised subquery to read in place
     * of the input's own relation, or NULL for no change. It stands for the physical table: an
     * adopted source's role columns are still added around it. Where the author gave the ref no
     * alias, the relation's name becomes one, so that qualified columns still resolve. Only a table
     * takes FINAL or SAMPLE, so after the other two those are left out. */
    Sql (*stand_in)(const Input *input, void *context);
    void *context;
    bool has_no_dictionaries; /* one that has a stand-in is a table, and is looked up as such */
    Sql driver;               /* optional: a fixed stand-in for the driving input */

    /* Optional, and needs `database`. All but a driving input are then read on all its shards. */
    const char *cluster;
    Sql engine;               /* optional: what a table is created with, in place of its own */
    const char *dead_letters; /* optional: that table's name, if not as in a new database */
    const char *comment;    /* optional: for a model's or a landing table, a view or a dictionary */
    const char *letters_to; /* optional: a table that takes bad rows in place of that one */
    Sql filter;             /* optional: a condition that the rows of a model's table must meet */
    const Login *login;     /* optional: as whom a dictionary runs its query */
    bool replaces;          /* a view takes the place of whatever has its name */
    bool is_filled;         /* a refreshable view waits for its schedule before it first pulls */
};

/* The author's text, with only the refs replaced. */
Sql render_query(const Render *render, const Model *model);

/* Reports and returns false if revealing the secrets in the model's query needs an environment
 * variable that is not set. Unchecked, it would be rendered as an empty password. */
bool render_check_secrets(Diags *diags, const Model *model);

/* What a secret looks like under SECRETS_MASKED. */
#define MASK "***"

/* A table or view of the target, quoted, with the database if there is one. */
Sql render_name(const Render *render, const char *name);

/* What follows FROM to read an input on this node. */
Sql render_relation(const Render *render, const Input *input);

/* `sql`, which takes a ref's place, under the name of the input's relation unless the author gave
 * the ref an alias. */
Sql render_aliased(Arena *arena, Sql sql, const Ref *ref, const Input *input);

typedef struct {
    Sql sql;
    bool is_table; /* otherwise the ref's FINAL and SAMPLE are left out */
    Sql closing;   /* if set, these two replace the `opening` and `closing` of the ref's lookup */
} Replacement;

typedef Replacement (*Replacer)(const Ref *ref, const Input *input, const void *context);

/* Appends `query` with its refs replaced. `inputs` has an Input for the name of each. */
void render_splice(Splice *splice, const Query *query, const Map *inputs, Replacer replace,
                   const void *context);

/* Such a map for a model's own query. */
Map render_inputs_of(Arena *arena, const Model *model);

/* What a ref becomes. An input that does not drive is read on all shards. */
Replacement render_ref(const Render *render, const Ref *ref, const Input *input, bool is_driving);

/* What a ref in dictGet(...) becomes where `table` has the dictionary's rows; see lookup.h. */
Replacement render_lookup_in(Arena *arena, const Ref *ref, const Input *input, Sql table);

/* ClickHouse refuses to join one Distributed table to another unless it is told how. A view has to
 * say so itself, since its readers and the inserts that fire it do not have our settings. */
#define JOIN_ACROSS_SHARDS "distributed_product_mode = 'global'"

bool render_joins_across_shards(const Render *render, const Model *model);

/* The model's query with that setting, if it needs it. */
Sql render_standing_query(const Render *render, const Model *model);

/* CREATE TABLE, with the render's engine and comment. */
Sql render_table(const Render *render, const char *name, TableSpec spec);
