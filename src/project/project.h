/* project.h: a project's files, read and checked one by one, with their macros expanded. How they
 * fit together is left to the compiler. A file with mistakes stays in as far as it could be read,
 * so that what refers to it does not become a second mistake. */
#pragma once

#include "project/expand.h"
#include "project/seed.h"
#include "project/source.h"

typedef enum {
    MODEL_TABLE,
    MODEL_VIEW,
    MODEL_DICTIONARY,
    /* No header's `kind` names these. */
    MODEL_REFRESHABLE, /* it has `refresh` */
    MODEL_FEEDER,      /* it has `into` */
    MODEL_SEED,
} ModelKindId;

typedef enum { TEST_MODEL, TEST_MACRO } TestMode;

typedef struct {
    const char *name, *path;
    ModelKindId kind;
    const Value *header;  /* checked; NULL if it could not be read or its kind is unknown */
    Span body;            /* nowhere if it could not be read or expanded */
    const Seed *seed;     /* for that kind, if it has a body */
    const char *relation; /* optional: in place of the one that its name and header give */
} ModelFile;

typedef struct {
    const char *name, *path;
    const Value *settings; /* the checked pipeline.toml, or NULL */
    PipelineMode mode;
    bool is_mode_unknown;
    bool is_of_seeds; /* it is seeds/, and takes the mode of the models that read them */
    LIST(ModelFile) models;
} PipelineFolder;

/* One TEST or AUDIT block. */
typedef struct {
    const char *name, *path;
    const Value *header; /* checked */
    Expansion body;
} CheckBlock;

typedef LIST(CheckBlock) CheckBlocks;

typedef struct {
    const Config *config;
    const Map *macros;            /* name to Macro */
    Settings connection_settings; /* as far as they can be resolved without connecting */
    Sources sources;
    LIST(PipelineFolder) pipelines; /* sorted by name */
    CheckBlocks tests, audits;
    CheckBlocks templates; /* of generic audits; `header` is NULL if one could not be read */
    /* Optional: from a name that refs use to the one that its model or source has here. */
    const Map *aliases;
} Project;

/* Never NULL. */
const Project *project_load(const Config *config, const Expander *expander);

/* The keys that configure an audit, in its own header or where a model attaches it. */
extern const Key audit_keys[];

/* The parts of project_load. */
void project_load_pipelines(Project *project, const Expander *expander);
void project_load_seeds(Project *project, Diags *diags);
void project_load_blocks(Project *project, const Expander *expander);
