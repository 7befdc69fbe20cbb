/* compiler.h: the steps of compile_project, in their order. Each copes with what earlier mistakes
 * left unset: a model without a header or a query, an input that leads nowhere. */
#pragma once

#include "compile/manifest.h"

typedef struct {
    Arena *arena;
    Diags *diags;
    const Project *project;
    const Config *config;
    Manifest *manifest;
    LIST(Model *) models; /* by file, until graph_build has put each after its inputs */
    Map unsound;          /* the names of the models whose columns are not all known */
    Arena scratch;        /* for parse trees; emptied after each model, test and audit */
} Compiler;

/* names.c: creates the sources, pipelines and models, and gives them their relations. */
void names_declare(Compiler *compiler);

/* What a ref stands for. Reports an unknown name. */
Input names_resolve(Compiler *compiler, const Ref *ref);

/* Names the second view of a model that quarantines. Reports if that name is taken. */
void names_add_dead_letter_view(Compiler *compiler, Model *model);

/* The names and artifact paths that the tests, or the audits, have taken; each to a Span. */
typedef struct {
    const char *noun;
    Map names, paths;
} CheckNames;

/* Reports a name or path that is taken. `path` is NULL if it could not be worked out. */
void names_claim_check(Compiler *compiler, CheckNames *taken, const char *name, const char *path,
                       const Span *span);

/* graph.c: resolves the inputs, orders the models, leads each to its source, and checks the rules
 * about who may read whom. */
void graph_build(Compiler *compiler);

/* contract.c: checks a model's query and fills in its columns. False if they are not all known. */
bool contract_check(Compiler *compiler, Model *model, const SqlNode *tree);

/* storage.c: a table's engine, keys, TTL and settings. */
void storage_resolve(Compiler *compiler, Model *model);

/* feeders.c. The first is for graph_build: it ties a model with `into` to its table's model. The
 * last takes the place of storage_resolve. */
void feeder_find_table(Compiler *compiler, Model *model);
Input feeder_edge(const Model *feeder);
void feeder_resolve(Compiler *compiler, Model *feeder);

/* dictionaries.c: a dictionary's key, layout and lifetime. */
void dictionary_resolve(Compiler *compiler, Model *model);

/* inputs.c: whether each ref names something that can be read in that way. `model` is NULL for the
 * query of a test or an audit. */
void inputs_check(Compiler *compiler, const Model *model, const Query *query);

/* tests.c and audits.c */
void tests_compile(Compiler *compiler);
void audits_compile(Compiler *compiler);
