/* object.h: the tables and views that a model or a source owns. Whatever names, records, creates
 * or drops them walks these lists, and so needs to know no kind. */
#pragma once

#include "project/source.h"

typedef struct Model Model;
typedef struct Render Render;

typedef struct {
    const char *user, *password;
} Login;

typedef enum {
    OBJECT_TABLE,
    OBJECT_VIEW,
    OBJECT_MATERIALIZED_VIEW, /* rows start to flow when it is created */
    OBJECT_DICTIONARY,
    OBJECT_KAFKA_TABLE,
    OBJECT_DISTRIBUTED_TABLE, /* `<table>_all`, on a cluster */
} ObjectType;

typedef struct Object Object;

struct Object {
    const char *name;
    ObjectType type;
    const char *role; /* as the table of manifests stores it */
    /* Its file under target/compiled/resources/, without ".sql"; NULL if it has none. */
    const char *artifact;
    /* Its CREATE statement. NULL for a Distributed table and for the parts of an inbox, whose
     * statements depend on the server; see all_table.h and inbox.h. */
    Sql (*create)(const Render *render, const Object *object);
    const Model *model; /* its owner is one of these two */
    const Source *source;
};

typedef LIST(Object) Objects;

/* As documents and records spell it: "table", "view", "materialized_view", "dictionary" or
 * "kafka_table". */
const char *object_type_name(ObjectType type);
