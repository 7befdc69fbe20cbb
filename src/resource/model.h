/* model.h: a compiled model. Its kind is a table of traits and functions; see model_kinds.h. */
#pragma once

#include "project/project.h"
#include "resource/object.h"
#include "resource/query.h"

typedef struct {
    const char *name;
    const char *noun;                        /* for messages */
    const char *prefix_key, *default_prefix; /* what names its relation; NULL if it has none */
    bool has_table;    /* its relation is a table of its own, which has storage keys */
    bool has_view;     /* the materialized view mv__<name> fills a table */
    bool is_streamed;  /* it has a driving input or a schedule, and its rows flow on from there */
    bool is_triggered; /* it is streamed, and inserts into a ref run its query */
    bool is_loaded;    /* it is not streamed, and gets its rows from the build */
    bool is_looked_up; /* it is a dictionary */
    /* Any relation first, then any view. Materialized views are created last, from the end. */
    Objects (*objects)(Arena *arena, const Model *model, bool is_sharded);
} ModelKind;

typedef LIST(const Model *) Models;

typedef struct {
    const char *name;
    PipelineMode mode;
    const Source *source;                /* NULL for a pipeline of views */
    Models models;                       /* in the order of Manifest.models */
    const char *protection_confirmation; /* NULL unless the pipeline is protected */
    const char *protection_warning;      /* may be NULL */
    const PipelineFolder *folder;
} Pipeline;

/* Something that a query reads: exactly one of `source` and `model` is set. */
typedef struct {
    const char *name;
    const Source *source;
    const Model *model;
    EdgeKind kind; /* every input of a view is a reference */
    Span span;     /* the first ref to it */
} Input;

/* How much history a change to a virtual model replays. */
typedef struct {
    bool is_set;
    int64_t lookback_seconds; /* 0 for all of it */
} ReplayRule;

/* An entry of one of the SETTINGS clauses in a model's query. */
typedef struct {
    const char *name, *value; /* the value is plain, as it would be sent over HTTP */
    Span span;
    bool is_outermost;
} QuerySetting;

/* The option of a table that lists the models with `into` it. */
#define FEEDERS_OPTION "also filled by"

#define DEAD_LETTERS_SUFFIX "__dead_letters"

/* The checks and conditions are SQL over the columns of `values`, one for each of the model's. */
typedef struct {
    Query values;       /* each output before its cast, under the name quarantine_value */
    SqlList checks;     /* the cast would throw */
    SqlList is_unknown; /* it is made from another output that is bad; NULL if it uses none */
    Sql settings;       /* the query's own, which bear on casts too; or NULL */
} Quarantine;

Sql quarantine_value(Arena *arena, size_t column);

struct Model {
    const char *name;
    size_t index;     /* its position in Manifest.models */
    const char *path; /* of its file, from the project's root */
    const Pipeline *pipeline;
    const ModelKind *kind;
    const char *relation; /* tbl__<name>, view__<name> or relation_name */
    const char *alias; /* in a deployment's copy of the model, its ordinary relation; else NULL */
    Columns columns;   /* that its query selects */
    Columns table_columns;   /* those, and then the derived ones; what its readers see */
    const char *description; /* or NULL */
    LIST(Input) inputs;      /* each name once */
    Span span;               /* the word MODEL */
    const Value *header; /* checked; see value_at, and value_source for the places of SQL in it */
    Query query;         /* with macros expanded */
    Strings ctes;        /* the names that the query defines, at any depth */
    LIST(QuerySetting) query_settings;
    bool ends_in_settings;

    /* As far as its kind has them. Expressions are SQL that is safe to put in a statement as it is.
     */
    const char *view;             /* mv__<name> */
    const char *dead_letter_view; /* mv__<name>__dead_letters; NULL unless it quarantines */
    const Input *driving;         /* one of `inputs`, or its schedule */
    const Model *into;            /* the model whose table it fills, if not its own */
    Models feeders;               /* those that have it as their `into` */
    bool mixes_streams;           /* it is one of several into a table, or below such a table */
    const Seed *seed;
    const char *layout; /* of a dictionary, as is the next */
    int64_t lifetime_seconds;
    const Source *source; /* where the driving inputs lead */
    const char *engine;
    bool stores_nothing; /* that is Null, and so it has no keys */
    Strings order_by, primary_key;
    const char *sample_by;          /* or NULL */
    TableElements elements;         /* its indexes and projections */
    Settings options;               /* see TableSpec */
    const char *partition_by, *ttl; /* may be NULL; `ttl` is the effective one */
    Settings settings;              /* sorted; each value is one SQL value */
    Settings replay_settings;       /* merged and sorted; plain values, as sent over HTTP */
    bool is_aggregate, keeps_lineage, is_anchor;
    bool can_be_replayed_whole;   /* it is an anchor, or would be one with the replay columns */
    const char *history_column;   /* the `time_column` of its keep_history, or NULL */
    const Quarantine *quarantine; /* set together with `dead_letter_view` */
    ReplayRule on_breaking_change, on_non_breaking_change;
    ReplayFallback replay_fallback;

    /* The storage expressions above, as texts whose findings point at what the author wrote. One
     * that is a default points at the word MODEL; one that is absent is nowhere. */
    struct {
        Span engine, partition_by, ttl;
        Spans order_by;
    } written;
};

Objects model_objects(Arena *arena, const Model *model, bool is_sharded);

/* The one of those that has this name, which must be its relation's or a view's. */
const Object *model_object_named(Arena *arena, const Model *model, const char *name);

/* Whether its relation is a table that keeps its rows. */
bool model_stores_rows(const Model *model);

/* The table that it declares; without clauses, if its kind has no table. */
TableSpec model_table_spec(Arena *arena, const Model *model);

/* Its relation's name outside any deployment. */
const char *model_ordinary_name(const Model *model);

/* "EVERY 15 MINUTE APPEND" if its view pulls its rows on a schedule, else NULL. */
Sql model_refresh(Arena *arena, const Model *model);

/* What a refreshable model waits for: the pulled models that it reads, itself or through views. */
Models model_refreshed_inputs(Arena *arena, const Model *model);

/* Whether a refreshable view fills it: its driving input is PostgreSQL, or a schedule. */
bool model_is_pulled(const Model *model);

/* Whether each refresh then replaces its rows, which passes none on to the views below it. */
bool model_is_replaced_whole(const Model *model);

/* Whether it has `refresh`. */
bool model_is_scheduled(const Model *model);

/* Whether any input is PostgreSQL. Only then does its query hold a secret. */
bool model_reads_pulled_source(const Model *model);

/* Whether the statement that creates the object holds one. */
bool object_has_secret(const Object *object);

/* The models that write to its table: the table's own, and then that one's feeders. */
Models model_streams(Arena *arena, const Model *model);

/* The relation that an input names; NULL for Postgres. */
const char *input_relation(const Input *input);

/* Whether the model is a table whose query takes this setting from the statement that runs it. */
bool model_inherits_setting(const Model *model, const char *name);

/* Sorts by name, for lists that people and artifacts see. */
void models_sort(Models *models);

Strings models_names(Arena *arena, const Models *models);
