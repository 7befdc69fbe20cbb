/* catalog.h: what a warehouse holds right now, as far as planning needs to know. Plain data:
 * state/read_catalog.h fills it from a server, and the golden tests from a file. */
#pragma once

#include "base/map.h"
#include "catalog/metadata.h"
#include "catalog/topology.h"
#include "project/source.h"
#include "resource/object.h"
#include "schema/table_spec.h"
#include "sql/settings.h"

typedef struct Relation Relation;
typedef LIST(Relation *) Relations;

struct Relation {
    const char *database, *name;
    const char
        *adopted_as;    /* "database.name" for a source's table in another database; else NULL */
    const char *engine; /* NULL if it is only mentioned by a view and was not seen itself */
    const char *definition, *comment;
    const char *create_sql; /* of a MergeTree table: the whole statement, or NULL */
    const char *engine_sql, *order_by, *partition_by, *primary_key, *sample_by,
        *ttl;          /* each may be NULL */
    Settings settings; /* of its engine; plain values */
    const char *settings_sql;
    int64_t rows, bytes; /* 0 if unknown */
    int64_t modified_at; /* its definition's last change: milliseconds, but to the second */
    Columns columns;

    /* For a materialized view or a Buffer table: where it sends rows. */
    Relation *target;
    Relations reads; /* for any view or a dictionary: the tables that its query names, and then the
                        dictionaries */
    const char *query; /* of any view, as the server spells it */
    bool is_refreshable;
    const char *schedule;      /* of a refreshable view: "EVERY 1 HOUR 30 MINUTE" */
    Strings awaited;           /* the names after its DEPENDS ON */
    const char *refresh_error; /* why its last refresh failed, or NULL */
    bool replaces_target;      /* a refreshable view without APPEND */

    /* These two are set by clickhouse/read_views.h, which few commands need. */
    Columns selected; /* what the query of a view or a dictionary gives; empty if that is unknown */
    Relation *holder; /* for an inner table: the materialized view that has it as its `target` */

    Relations readers, writers; /* the materialized views and Buffer tables on either side */

    bool has_dependants;          /* something cannot be loaded without it; see dependants.h */
    bool is_detached;             /* a paused Kafka table */
    bool is_stopped;              /* one that is paused by SYSTEM STOP, to all appearances */
    bool cannot_parse;            /* one that is stuck on a message's format, before any view */
    const char *consumer_error;   /* for a Kafka table that is stuck: why */
    const Relation *failing_view; /* and the view that threw, if it is known and still there */

    struct {
        const char *cluster, *table;
    } spread; /* for a Distributed table: what it reads */

    /* On a cluster, where `rows` and `bytes` are those of all shards. See agreement.h. */
    Strings absent_on, differs_on; /* the addresses of nodes */
    bool columns_differ;
    int64_t node_bytes; /* the most that one node holds */
    Sql everywhere;     /* for a MergeTree table: SQL that reads it on all shards */
};

/* What the last builds recorded about a model. */
typedef struct {
    const char *sql, *hash; /* of its last finished build; NULL if there was none */
    const char *metadata;   /* JSON */
    bool is_unfinished;     /* it was dropped since then and not refilled */
    bool is_inherited;      /* the Python StreamBuild made that build */
    int64_t applied_at;     /* when it ended */
} Fingerprint;

/* The hash in the row which says that a model has been removed, and so has no fingerprint. */
#define HASH_OF_REMOVED "removed"

/* A relation that some build of this project has declared. */
typedef struct {
    const char *relation;
    const char *owner_type, *owner; /* "model" or "source", and its name */
    const char *pipeline;           /* of a model */
} DeclaredRelation;

/* A pattern for the commands of mutations that change no value that a SELECT reads. */
#define MUTATION_KEEPS_VALUES                                                                      \
    "^[(]?(MATERIALIZE|APPLY|REWRITE|(DROP|CLEAR) (INDEX|PROJECTION|STATISTICS))"

typedef struct Ledger Ledger;
typedef struct Claims Claims;
typedef struct Dependants Dependants;

typedef struct {
    Arena *arena;
    const char *database;
    bool database_exists;
    bool database_is_partial; /* some node of the cluster lacks it */
    Topology topology;
    Prefixes prefixes;
    int64_t now;        /* by the warehouse's clock, in milliseconds since 1970 */
    Map relations;      /* this database's, by name; see catalog_relation */
    Map elsewhere;      /* other databases', by quoted and qualified name */
    Map adopted;        /* those of them that sources adopt, by `adopted_as` */
    Login login;        /* the connection's */
    Settings overrides; /* of settings of that user's that would spoil a write; see profile.h */

    Map fingerprints;               /* by model name */
    const char *fingerprints_error; /* why they could not be read, or NULL */
    const Ledger *ledger;           /* NULL unless it was asked for */
    const Claims *claims;
    Dependants *dependants;
    LIST(DeclaredRelation) recorded;
    const char *last_manifest; /* the fingerprint of the newest manifest, or NULL */

    int release; /* the oldest node's version, such as 2508 for 25.8; 0 if unknown */
    bool sees_consumers, sees_inserts; /* system.kafka_consumers, system.processes */
    bool sees_mutations;               /* system.mutations */
    Map mutations;                     /* by table: the oldest command that is unfinished */
    bool stops_consumers;              /* SYSTEM STOP can pause a source */
    int64_t drop_limit;                /* the server drops no larger table; 0 for no limit */
    int64_t free_bytes;                /* on the fullest node's default disk; 0 if unknown */
    bool exchanges_tables;             /* the database has EXCHANGE TABLES */
    bool moves_parts;                  /* the user may move and truncate those of work tables */
    bool alters_storage, alters_views; /* the user has the grants for that; see inspect.c */
} Catalog;

Catalog *catalog_new(Arena *arena, const char *database);

/* The relation of that name, which is added without an engine if it is new. */
Relation *catalog_mention(Catalog *catalog, const char *database, const char *name);

/* The same for a source's relation "database.name", which is found under that from then on. */
Relation *catalog_mention_adopted(Catalog *catalog, const char *relation);

/* A relation that exists in the catalog's database, or is adopted from another; or NULL. */
const Relation *catalog_relation(const Catalog *catalog, const char *name);

/* What one of stb's own tables is called in this database; and that table, or NULL. */
const char *catalog_metadata_name(const Catalog *catalog, MetadataTable table);
const Relation *catalog_metadata(const Catalog *catalog, MetadataTable table);

/* The lock table of whoever holds the database, with either prefix, or NULL. */
const Relation *catalog_lock(const Catalog *catalog);

/* As catalog_relation, but also one that is absent while some view still names it. */
const Relation *catalog_mentioned(const Catalog *catalog, const char *name);

const Column *relation_column(const Relation *relation, const char *name);
bool relation_is(const Relation *relation, const char *engine);

/* What catalog_relation finds it by. */
const char *relation_key(const Relation *relation);

/* Whether it is a view or a dictionary, and so is the same on every shard. */
bool relation_is_query(const Relation *relation);

/* Whether a Kafka table is detached or stopped. */
bool relation_is_paused(const Relation *consumer);

/* Whether it has the column of this role, with a type that suits the role and that no merge folds.
 */
bool relation_has_role(Arena *arena, const Relation *relation, Role role);

/* What follows FROM to read all of its rows, on whichever shard they are. */
Sql relation_everywhere(Arena *arena, const Relation *relation);

/* False if either is NULL. */
bool relation_reads(const Relation *view, const Relation *table);

/* Notes, once, that the view's query names the table. */
void relation_add_read(Arena *arena, Relation *view, Relation *table);

/* "table", "materialized_view", "view" or "dictionary". */
const char *relation_kind(const Relation *relation);

/* `relation` and everything that sends rows to it, directly or not. */
Relations relation_upstream(Arena *arena, const Relation *relation);

/* For a row of system.kafka_consumers: the newest error of ClickHouse's own since its last commit,
 * or ''. (librdkafka's errors, such as a broker being down, do not start with "Code".) A consumer
 * with one is stuck: it has written a batch that Kafka will deliver again. */
#define CONSUMER_ERROR_SQL                                                                         \
    "arrayLast((text, time) -> num_messages_read > 0 AND time >= last_commit_time"                 \
    " AND startsWith(text, 'Code: '), exceptions.text, exceptions.time)"

/* `name`, or one of stb's own tables, in the catalog's database, quoted. */
Sql target_table(const Catalog *catalog, const char *name);

/* "database = '...' AND <column> = '...'" for the same, as a system table is asked about it. */
Sql target_table_filter(const Catalog *catalog, Sql column, const char *name);

Sql metadata_table(const Catalog *catalog, MetadataTable table);
