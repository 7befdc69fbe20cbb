/* survey.h: what the parts of an import share. Each relation has a Holding, and each model that
 * may be written has a Draft. */
#pragma once

#include "import/import.h"
#include "import/named_tables.h"

typedef struct Holding Holding;
typedef struct Draft Draft;
typedef LIST(Draft *) Drafts;

struct Holding {
    const Relation *relation;
    Fate fate;
    const char *reason;
    Strings notes;
    const char *name, *path;
    Holding *whole;     /* of a part: whose it is */
    Drafts drafts;      /* of a model: its own, and then those that also fill its table */
    Draft *draft;       /* of a materialized view that is a part */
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

struct Draft {
    const char *name, *pipeline;
    Holding *holding;     /* of its table, view or dictionary */
    const Relation *view; /* whose query it has; NULL for a seed */
    const BuiltModel *built;
    const char *sql; /* with a cast on each column, and the live names of its inputs */
    const SqlNode *tree;
};

typedef struct {
    Arena *arena;
    const ImportRequest *request;
    const Catalog *catalog;
    LIST(Holding *) holdings; /* those of the database by name, and then others' */
    Map by_relation;
    LIST(Pull *) pulls;
    Map names; /* that are taken, in lower case */
    Import result;
} Survey;

/* Made, with FATE_LEFT, if the relation has none yet. NULL for NULL. */
Holding *holding_of(Survey *survey, const Relation *relation);
Holding *holding_named(Survey *survey, const char *name);

/* The public name, and before it the database if that is not the catalog's. */
const char *survey_label(const Survey *survey, const Relation *relation);

void holding_note(Survey *survey, Holding *holding, const char *form, ...) PRINTF_LIKE(3, 4);
void survey_add_file(Survey *survey, ImportFile file);

/* Whether a model describes it, be that a new one or one of the project's. */
bool holding_is_model(const Holding *holding);

/* Whether inserts into its driving input run its query. */
bool draft_is_triggered(const Draft *draft);

/* A place where a draft's query names a relation. */
typedef struct {
    const SqlNode *node;
    NamedTable named;
    Holding *input; /* whose rows it reads; NULL if the catalog has no such relation */
    bool is_driving;
    bool is_spread; /* it reads them on all shards */
} Use;

typedef LIST(Use) Uses;

/* In the order of the text. */
Uses draft_uses(Survey *survey, const Draft *draft);

/* Whether the use becomes a ref. What only its name can reach does not, such as a Join table. */
bool use_is_ref(const Use *use);
