/* manifest.h: a compiled project. Everything in it has been checked, and nothing in it depends on
 * the state of a warehouse. */
#pragma once

#include "project/project.h"
#include "resource/model.h"
#include "resource/query.h"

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

/* A model or a Kafka source that the database still has under another name. */
typedef struct {
    const char *from, *to;                   /* equal if only its relation has a new name */
    const char *from_relation, *to_relation; /* NULL for a model with `into` */
    const Pipeline *pipeline;                /* NULL for a source */
} Rename;

typedef LIST(Rename) Renames;

typedef struct Manifest {
    const Config *config;
    LIST(const Source *) sources;     /* sorted by name */
    LIST(const Pipeline *) pipelines; /* sorted by name */
    Models models;                    /* every model after all of its inputs; deterministic */
    LIST(const SqlTest *) tests;      /* sorted by name */
    LIST(const Audit *) audits;       /* sorted by name */
    const Map *macros;                /* name to Macro */
    Map sources_by_name, pipelines_by_name, models_by_name;
    const Project *project;

    /* For one that compile/renames.h has made: what is still to be renamed, and into what. */
    Renames renames;
    const struct Manifest *renamed;
} Manifest;

/* Each returns NULL for an unknown name. */
const Source *manifest_source(const Manifest *manifest, const char *name);
const Pipeline *manifest_pipeline(const Manifest *manifest, const char *name);
const Model *manifest_model(const Manifest *manifest, const char *name);

/* What `name` stands for in a ref. Neither `source` nor `model` is set if it is unknown. */
Input manifest_input(const Manifest *manifest, const char *name);

/* Reports that a ref names nothing, with what it may have meant. */
void manifest_report_unknown(const Manifest *manifest, Diags *diags, const Ref *ref);

/* Whether the project, or the header of `model`, which may be NULL, silences a warning's code. */
bool manifest_allows(const Manifest *manifest, const Model *model, const char *code);

/* Drops the warnings that the project silences, and those in a model's file that its header does.
 * Loading has done this for the warnings up to then. */
void manifest_silence_warnings(const Manifest *manifest, Diags *diags);
