/* manifest.h: a compiled project. Everything in it has been checked, and nothing in it depends on
 * the state of a warehouse. */
#pragma once

#include "compile/query.h"
#include "project/project.h"

typedef struct Model Model;
typedef struct Quarantine Quarantine;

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
} ChangeRule;

/* An entry of one of the SETTINGS clauses in a model's query. */
typedef struct {
    const char *name, *value; /* the value is plain, as it would be sent over HTTP */
    Span span;
    bool is_outermost;
} QuerySetting;

struct Model {
    const char *name;
    size_t index;     /* its position in Manifest.models */
    const char *path; /* of its file, from the project's root */
    const Pipeline *pipeline;
    ModelKind kind;
    const char *relation; /* tbl__<name>, view__<name> or relation_name */
    const char *alias; /* in a deployment's copy of the model, its ordinary relation; else NULL */
    Columns columns;
    LIST(Input) inputs;  /* each name once */
    Span span;           /* the word MODEL */
    const Value *header; /* checked; see value_at, and value_source for the places of SQL in it */
    Query query;         /* with macros expanded */
    Strings ctes;        /* the names that the query defines, at any depth */
    LIST(QuerySetting) query_settings;
    bool ends_in_settings;

    /* Tables only. Expressions are SQL that is safe to put in a statement as it is. */
    const char *view;             /* mv__<name> */
    const char *dead_letter_view; /* mv__<name>__dead_letters; NULL unless it quarantines */
    const Input *driving;         /* one of `inputs` */
    const Source *source;         /* where the driving inputs lead */
    const char *engine;
    Strings order_by;
    const char *partition_by, *ttl; /* may be NULL; `ttl` is the effective one */
    Settings settings;              /* sorted; each value is one SQL value */
    Settings replay_settings;       /* merged and sorted; plain values, as sent over HTTP */
    bool is_aggregate, keeps_lineage, is_anchor;
    const Quarantine *quarantine; /* set together with `dead_letter_view` */
    ChangeRule on_breaking_change, on_non_breaking_change;
    ReplayFallback replay_fallback;

    /* The storage expressions above, as texts whose findings point at what the author wrote. One
     * that is a default points at the word MODEL; one that is absent is nowhere. */
    struct {
        Span engine, partition_by, ttl;
        Spans order_by;
    } written;
};

#define MACRO_ACTUAL "__macro_actual__"
#define MACRO_EXPECTED "__macro_expected__"

/* One thing that a test verifies. */
typedef struct {
    const char *label;  /* the expected model's name, the assertion's label, or "macro" */
    Span span;          /* the CTE that states it */
    const char *cte;    /* that CTE's name */
    const Model *model; /* NULL for an assertion or a macro test */
    Strings columns;    /* those that are compared; empty for an assertion */
} Expectation;

/* A CTE of a test. Only an assertion's has refs. */
typedef struct {
    const char *name;
    Query query; /* `name AS (...)` */
    bool is_assertion;
    bool is_shadowed; /* a model that the test runs has a CTE of the same name */
} TestPart;

typedef struct {
    const char *name, *path;
    Span span; /* the word TEST */
    TestMode mode;
    Models targets;                 /* expected or asserted on, sorted by name */
    Models chain;                   /* whose queries it runs, each after its inputs */
    LIST(Expectation) expectations; /* the models in that order, then the assertions */
    LIST(TestPart) parts;
    Map mocks; /* from the name of a source or model to the CTE's name */
    bool is_recursive;
    bool is_analysed;     /* false under sql_analysis false */
    const char *artifact; /* its path below target/ */
} SqlTest;

typedef struct {
    const char *name, *path;
    Span span;               /* the word AUDIT, or where a model attaches it */
    bool is_named;           /* false if the name is only its file's stem */
    const char *description; /* or NULL */
    bool is_analysed;        /* false under sql_analysis false */
    Severity severity;
    int64_t every_seconds; /* 0 if it is not scheduled */
    int64_t warmup_seconds;
    Models models;            /* that it reads, sorted by name */
    const Model *attached_to; /* of a generic audit, else NULL */
    const char *column;       /* that it is attached to, or NULL */
    Query query;              /* with macros and placeholders expanded */
    const char *artifact;     /* its path below target/ */
} Audit;

typedef struct {
    const Config *config;
    LIST(const Source *) sources;     /* sorted by name */
    LIST(const Pipeline *) pipelines; /* sorted by name */
    Models models;                    /* every model after all of its inputs; deterministic */
    LIST(const SqlTest *) tests;      /* sorted by name */
    LIST(const Audit *) audits;       /* sorted by name */
    const Map *macros;                /* name to Macro */
    Map sources_by_name, pipelines_by_name, models_by_name;
} Manifest;

/* Each returns NULL for an unknown name. */
const Source *manifest_source(const Manifest *manifest, const char *name);
const Pipeline *manifest_pipeline(const Manifest *manifest, const char *name);
const Model *manifest_model(const Manifest *manifest, const char *name);

/* What `name` stands for in a ref. Neither `source` nor `model` is set if it is unknown. */
Input manifest_input(const Manifest *manifest, const char *name);

/* The relation that an input names; NULL for Postgres. */
const char *input_relation(const Input *input);

/* Reports that a ref names nothing, with what it may have meant. */
void manifest_report_unknown(const Manifest *manifest, Diags *diags, const Ref *ref);

/* Whether the project, or the header of `model`, which may be NULL, silences a warning's code. */
bool manifest_allows(const Manifest *manifest, const Model *model, const char *code);

/* Drops the warnings that the project silences, and those in a model's file that its header does.
 * Loading has done this for the warnings up to then. */
void manifest_silence_warnings(const Manifest *manifest, Diags *diags);

/* Whether the model is a table whose query takes this setting from the statement that runs it. */
bool model_inherits_setting(const Model *model, const char *name);

/* Sorts by name, for lists that people and artifacts see. */
void models_sort(Models *models);

Strings models_names(Arena *arena, const Models *models);
