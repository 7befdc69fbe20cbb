/* source.h: where rows come from: a Kafka topic, a table that the user owns, or Postgres. */
#pragma once

#include "project/config.h"
#include "project/decoding.h"
#include "project/macros.h"
#include "project/schedule.h"
#include "schema/table_spec.h"
#include "sql/type_facts.h"

typedef enum {
    BOUNDARY_OFFSETS,
    BOUNDARY_TIMESTAMP,
    BOUNDARY_LANDED_AT,
    BOUNDARY_CURSOR,
    BOUNDARY_NONE, /* an adopted table whose rows have no positions; its name is NULL */
} BoundaryMode;

/* The parts that a column can play in a replay. */
typedef enum {
    ROLE_PARTITION,
    ROLE_OFFSET,
    ROLE_TIMESTAMP,
    ROLE_LANDED_AT,
    ROLE_CURSOR,
    ROLE_COUNT,
} Role;

extern const char *const boundary_mode_names[]; /* "offsets", ... */
extern const char *const role_columns[];        /* "_replay_partition", ... */

typedef enum {
    SOURCE_KAFKA,
    SOURCE_STREAM_TABLE,
    SOURCE_POSTGRES,
    SOURCE_SCHEDULE, /* no file declares it: it stands for what drives a refreshable model */
} SourceKindId;

typedef struct {
    const char *name;
    Span span; /* its name in the source file */
    SourceKindId kind;
    BoundaryMode mode;
    const char *relation; /* raw__<name>, or the adopted table; NULL for Postgres */
    struct {
        const char *database, *table;
    } elsewhere; /* of an adopted table outside the target's; its relation is "database.table" */
    const char *roles[ROLE_COUNT]; /* the physical column that plays each role, or NULL */
    Columns columns;               /* of the landing table, or as declared; empty if unknown */
    struct {
        const char *table, *view; /* kafka__<name>, mv__<name> */
        const char *broker_list, *topic;
        Decoding decoding;
        const char *group;        /* the whole name, with the database */
        Settings settings;        /* the extra ones, sorted; plain values, not SQL literals */
        Settings lookup_settings; /* librdkafka's properties, for our own client alone */
        const char *ttl;          /* of the landing table, or NULL */
        const char *partition_by; /* of a new landing table, or NULL */
        Settings table_settings;  /* the same; each value is SQL */
        Strings samples;          /* messages for a new landing table on the embedded engine */
    } kafka;
    struct {
        const char *address; /* host:port */
        const char *database, *table, *user;
        const char *password_env; /* NULL for an empty password */
        const char *password;     /* its value, or NULL if it is not set */
    } postgres;
    Schedule schedule; /* of one that is pulled */
    Freshness freshness;
    const Macro *naming_macro; /* what derived its name, or NULL */
    const Value *definition;   /* its checked entry, for the places of its values */
    const Value *expiry;       /* what `kafka.ttl` was made from, or NULL */
} Source;

typedef struct {
    LIST(Source *) list; /* in the order of their files; one with mistakes has what was readable */
    bool is_partial;     /* some could not even be named, so an unknown name may be no mistake */
} Sources;

/* Reads the files in sources/. */
Sources sources_load(Diags *diags, const Config *config, Macros *macros);

/* The same for someone who has yet to write a Kafka source's `schema`: none is needed or read. */
Sources sources_load_without_schemas(Diags *diags, const Config *config, Macros *macros);

/* The `consumer_group` that gives this whole name in the target's database, or NULL if none does.
 */
const char *consumer_group_key(Arena *arena, const char *group, const char *database);

/* A copy of a Kafka source, with that name and the objects that go with it. */
Source *source_under_name(Arena *arena, const Source *source, const char *name);

/* Whether the rows of a source in this mode are located by this role. */
bool boundary_uses_role(BoundaryMode mode, Role role);

/* As in a Kafka table's settings. */
typedef struct {
    const char *broker_list, *topic_list, *group;
    Settings settings;   /* for kafka_security_protocol and kafka_sasl_* */
    Settings properties; /* librdkafka's own, which override those */
} Subscription;

/* As the project declares it. */
Subscription source_subscription(const Source *source);

/* What a column must hold to play the role. */
TypeFamily role_type(Role role);
