/* importer.h: what the parts of an import share. Each relation has an ImportEntry, and each
 * model that may be written has a ModelDraft. */
#pragma once

#include "import/import.h"
#include "import/named_tables.h"

typedef struct ImportEntry ImportEntry;
typedef struct ModelDraft ModelDraft;
typedef LIST(ModelDraft *) ModelDrafts;

struct ImportEntry {
    const Relation *relation;
    ImportOutcome outcome;
    const char *reason;
    Strings notes;
    const char *name, *path;
    ImportEntry *whole; /* of a part: whose it is */
    ModelDrafts drafts; /* of a model: its own, and then those that also fill its table */
    ModelDraft *draft;  /* of a materialized view that is a part */
    const Model *model; /* as the project has it already */
    bool is_landing;    /* it is the landing table of a managed source */
    bool is_driving;    /* it is the driving input of a draft */
    const char *roles[ROLE_COUNT]; /* of a source: the column that plays each, or NULL */
};

/* A table in PostgreSQL that a built model pulls. */
typedef struct {
    const SqlNode *call;
    const char *refresh; /* as in BuiltModel, or NULL */
    const char *name;
} Pull;

struct ModelDraft {
    const char *name, *pipeline;
    ImportEntry *entry;   /* of its table, view or dictionary */
    const Relation *view; /* whose query it has; NULL for a seed */
    const BuiltModel *built;
    const char *sql; /* with a cast on each column, and the live names of its inputs */
    const SqlNode *tree;
};

typedef struct {
    Arena *arena;
    const ImportRequest *request;
    const Catalog *catalog;
    LIST(ImportEntry *) entries; /* those of the database by name, and then others' */
    Map by_relation;
    LIST(Pull *) pulls;
    Map names; /* that are taken, in lower case */
    Import result;
} Importer;

/* Made, with IMPORT_LEFT, if the relation has none yet. NULL for NULL. */
ImportEntry *entry_of(Importer *importer, const Relation *relation);
ImportEntry *entry_named(Importer *importer, const char *name);

/* The public name, and before it the database if that is not the catalog's. */
const char *importer_label(const Importer *importer, const Relation *relation);

void entry_note(Importer *importer, ImportEntry *entry, const char *form, ...) PRINTF_LIKE(3, 4);
void importer_add_file(Importer *importer, ImportFile file);

/* Whether a model describes it, be that a new one or one of the project's. */
bool entry_is_model(const ImportEntry *entry);

/* Whether inserts into its driving input run its query. */
bool draft_is_triggered(const ModelDraft *draft);

/* A place where a draft's query names a relation. */
typedef struct {
    const SqlNode *node;
    NamedTable named;
    ImportEntry *input; /* whose rows it reads; NULL if the catalog has no such relation */
    bool is_driving;
    bool is_spread; /* it reads them on all shards */
} RelationUse;

typedef LIST(RelationUse) RelationUses;

/* In the order of the text. */
RelationUses draft_uses(Importer *importer, const ModelDraft *draft);

/* Whether the use becomes a ref. What only its name can reach does not, such as a Join table. */
bool use_is_ref(const RelationUse *use);
