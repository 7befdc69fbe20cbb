/* import.h: a live database into the files of a project, and an account of each relation in it. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

/* What the records say about a model that this project has built. */
typedef struct {
    const char *name, *pipeline; /* the second may be NULL */
    const char *sql;             /* the author's, with names in place of its refs */
    const Relation *relation;    /* what readers name */
    const Relation *physical;    /* the same, or the published version behind it */
    const Relation *view;        /* its materialized view, or NULL */
    const TableSpec *declared;   /* NULL if only the live table says */
    const char *refresh;         /* "EVERY 1 HOUR APPEND"; NULL if only the live view says */
    bool is_feeder, is_seed, is_pulled, quarantines;
} BuiltModel;

typedef LIST(BuiltModel) BuiltModels;

/* The inserts that name a table, as the query log has them. */
typedef struct {
    const char *user; /* of the newest */
    int64_t days;     /* on how many different ones */
    bool brings_rows; /* one of them was no INSERT ... SELECT */
} SeenInserts;

typedef struct {
    const Catalog *catalog;   /* that has been through catalog_read_views */
    const char *project;      /* its name */
    const Manifest *existing; /* the project that the files are added to, or NULL */
    BuiltModels built;
    Map inserts;         /* SeenInserts, by the name of a relation */
    Map readers;         /* by the name of a materialized view: a user who selects from it */
    Strings functions;   /* those that users have defined on the server */
    Strings taken_paths; /* files that are in the project's folder */
    /* What earlier attempts have shown, by the name of a view or dictionary: that its casts must
     * stand around its query, and why its model was no good. */
    Map wrapped, refused;
} ImportRequest;

typedef enum {
    IMPORT_MODEL,    /* a model describes it */
    IMPORT_SOURCE,   /* a source does */
    IMPORT_PART,     /* it is a view or another helper of such a model or source */
    IMPORT_DECLARED, /* the project had it already */
    IMPORT_RECORDS,  /* it is one of stb's own */
    IMPORT_LEFT,     /* no file mentions it */
} ImportOutcome;

extern const char *const import_outcome_names[];

typedef struct {
    const char *relation; /* with its database, if that is another */
    const char *engine;
    ImportOutcome outcome;
    const char *name;   /* of the model or source, or NULL */
    const char *path;   /* of that one's file, or NULL */
    const char *reason; /* a clause: why it is no model; NULL if nobody would expect one */
    Strings notes;      /* clauses: what its owner should know */
} ImportLine;

typedef struct {
    const char *path, *text;
    /* Of a model that is still to be adopted: its live view or dictionary, and the table that it
     * fills or NULL. */
    const Relation *view, *table;
} ImportFile;

typedef struct {
    LIST(ImportFile) files; /* sorted by path; the project file is not among them */
    LIST(ImportLine) lines; /* one for each relation, sorted by name */
    Strings variables;      /* of the environment, which hold secrets that the files need */
    size_t adoptable;       /* how many models are still to be adopted */
} Import;

Import import_project(const ImportRequest *request);

/* The tables of other databases that the views read, as "database.table". */
Strings import_tables_elsewhere(const Catalog *catalog);

#define PASSWORD_VARIABLE "STREAMBUILD_CLICKHOUSE_PASSWORD"

/* The text of a new project's file. Its one target has this connection, less the password. */
const char *import_project_file(Arena *arena, const Config *config, const Connection *connection);

/* `text` as a name of letters, digits and '_'; or `otherwise`, if nothing is left of it. */
const char *import_name(Arena *arena, const char *text, const char *otherwise);
