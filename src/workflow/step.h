/* step.h: what a run will do, as plain data. A step is a small header and one struct for each
 * kind. Its text is fixed when it is planned: what is known only later reaches a statement as a
 * parameter or through a work table, or decides through a condition whether a block runs. */
#pragma once

#include "catalog/topology.h"
#include "project/source.h"

typedef enum {
    PHASE_PREFLIGHT,
    PHASE_PREPARATION,
    PHASE_TEARDOWN,
    PHASE_REALIZATION,
    PHASE_STABILIZATION,
    PHASE_BOUNDARY,
    PHASE_REPLAY,
    PHASE_AUDIT,
    PHASE_FINALIZATION,
} Phase;

extern const char *const phase_names[];

typedef enum {
    /* Each of these begins with a Statement. */
    STEP_STATEMENT,
    STEP_DROP,
    STEP_ATTEMPT,
    STEP_TEST,
    STEP_ASSERTION,
    STEP_QUERY, /* a plain Statement, whose answer is kept for the result */
    STEP_PAUSE,
    STEP_RESUME,
    STEP_DRAIN,
    STEP_CAPTURE,
    STEP_FILL,
    STEP_PULL,

    STEP_BROKER,
    STEP_AUDIT, /* a plain Step: the audits, over the tables that are not live yet */

    /* These hold other steps. */
    STEP_IF,
    STEP_RETRY,
    STEP_MODEL_STATE,
    STEP_SWAP,
} StepKind;

typedef struct {
    StepKind kind;
    const char *id;             /* unique in its workflow; NULL for one that holds others */
    const char *verb, *subject; /* what the id is made of; the second may be NULL */
    Phase phase;
    const char *doing; /* completes "could not ..." */
} Step;

typedef LIST(Step *) Steps;

/* Something that the run finds out. It starts false, and once true it stays so, unless a RetryStep
 * tries again because of it. */
typedef struct Condition {
    const char *name;
    size_t index;
    const struct Condition *implies; /* optional: becomes true with this one */
    bool is_expected;                /* it becomes true in an ordinary run; only summaries ask */
} Condition;

/* A query parameter, `{name:Type}`, whose value an earlier step has read. */
typedef struct {
    const char *name;
    bool is_per_node;
} Parameter;

#define PARAMETER_RUN_ID "run_id"
#define PARAMETER_SHARD "shard" /* on a cluster, every statement has it: its shard, from 1 */

extern const Parameter run_id_parameter;

/* Where a step runs. On a single server these are all the same place. */
typedef enum {
    NODES_ALL,   /* DDL: every node, or only the first where the database passes it on */
    NODES_EVERY, /* every node, whatever the database */
    NODES_ONE_PER_SHARD,
    NODES_HOME, /* where the metadata and the lock are */
} Nodes;

typedef enum {
    MAY_SELECT = 1 << 0,
    MAY_INSERT = 1 << 1,
    MAY_CREATE_TABLE = 1 << 2,
    MAY_CREATE_VIEW = 1 << 3,
    MAY_DROP_TABLE = 1 << 4,
    MAY_DROP_VIEW = 1 << 5,
    MAY_SYNC_REPLICA = 1 << 6,
    MAY_CREATE_DICTIONARY = 1 << 7,
    MAY_DROP_DICTIONARY = 1 << 8,
    MAY_USE_TABLE = MAY_SELECT | MAY_INSERT | MAY_CREATE_TABLE,
} Privilege;

/* What the preflight makes sure of. A statement declares what would be missed only after a model
 * had been dropped; without the rest, the run fails in time by itself. */
typedef struct {
    unsigned privileges;
    const char *relation;
    Sql engine; /* of a table that it creates, as SQL; or NULL */
} Grants;

/* What recovery does for a statement if the run does not end well. Work objects need none: they are
 * found by their prefix. */
typedef enum {
    CLEANUP_NONE,
    CLEANUP_ATTACH, /* the relation */
    CLEANUP_START,
    CLEANUP_SEND,  /* the statement itself, if the relation is absent */
    CLEANUP_DRAIN, /* waits for this consumer, as 'database.table', before it drops work tables */
} CleanupKind;

typedef struct {
    CleanupKind kind;
    const char *relation;
} Cleanup;

/* SQL for ClickHouse. Unless its kind says otherwise, a failure ends the run. */
typedef struct {
    Step step;
    Sql sql;        /* as it is shown and stored, with secrets masked */
    Sql secret_sql; /* as it is sent, or NULL for the same */
    Nodes nodes;
    Strings only_on; /* if it has any: the addresses of the only nodes that it is for */
    const Parameter *parameter;
    Settings settings;
    Grants grants;
    Cleanup cleanup;
    Sql dropped_work;    /* if it only drops this work table or view; see joined_drops.h */
    bool is_long;        /* its time grows with the data: no timeout, and Ctrl-C stops it */
    bool is_bookkeeping; /* it touches no model or source */
    bool must_finish;    /* half of it would do harm, so recovery does not kill it */
} Statement;

/* The drop of a relation that others may depend on. */
typedef struct {
    Statement statement;
    const char *relation;
} DropStep;

/* A statement that the server may refuse without ending the run. */
typedef struct {
    Statement statement;
    const Condition *refused;
    const char *warning; /* the consequence, if it is worth one */
    /* If set, only a missing grant is tolerated, and any other refusal ends the run with this. */
    const char *hint_unless_denied;
} AttemptStep;

/* A query for one row. */
typedef struct {
    Statement statement;
    const Condition *holds; /* optional: true if the first cell is not 0 on some node */
    const Parameter *keeps; /* optional: gets each node's last cell */
} TestStep;

/* A query that ends the run if its value is not 0 on some node. */
typedef struct {
    Statement statement;
    const char *refusal, *hint;
} AssertionStep;

/* STEP_PAUSE or STEP_RESUME of a source's consumer. */
typedef struct {
    Statement statement;
    const char *source;
} PauseStep;

/* A query of drain_sql.h, repeated until it has nothing left to wait for. */
typedef struct {
    Statement statement;
    Strings consumers; /* the Kafka tables that it watches, as 'database.table' */
} DrainStep;

/* Reads how far the history in a snapshot of `table` reaches; see execute/capture.h. */
typedef struct {
    Statement statement;
    const char *table;
    Strings models; /* that are replayed from it */
    const char *boundary_mode;
    const Condition *has_history;
    const Parameter *ranges; /* optional: gets the boundaries */
} CaptureStep;

typedef enum {
    ROWS_REPLAYED,  /* the model's query over history */
    ROWS_COPIED,    /* older ones, from the table that it replaces */
    ROWS_REJECTED,  /* those that a replay left out, as dead letters */
    ROWS_CAUGHT_UP, /* the model's query over what has arrived during the build */
    ROWS_COUNTED,   /* figures of what the input still gives, for a work table */
    ROWS_LINKED,    /* all parts of the table that it replaces, as hard links */
    ROWS_LOADED,    /* those of a seed, or of the first refresh of a shadow */
} FilledRows;

/* An insert of a model's history. It is sent with a deduplication token of its own. */
typedef struct {
    Statement statement;
    FilledRows rows;
    const char *model, *from;
    bool has_authored_settings;
    /* If set, it is sent once for each chunk of the parts that this lists; see chunks.h. */
    const Parameter *parts;
    int64_t chunk_rows;
    /* If set, the rows are those of this local file, which is sent after the statement. */
    const struct Upload *upload;
} FillStep;

/* Waits for the first refresh of a model that pulls its rows. */
typedef struct {
    Statement statement;
    const char *model;
} PullStep;

typedef enum {
    BROKER_REWIND,            /* moves the group back to the oldest retained messages */
    BROKER_AWAIT_BACKLOG,     /* waits until the group has read what the topic holds now */
    BROKER_READ_UNCOMMITTED,  /* what is still to be delivered, as UNCOMMITTED_TYPE */
    BROKER_READ_REDELIVERIES, /* the same, with the first messages of each partition */
} BrokerTask;

/* For each partition: topic, partition, from, to, and for some messages their offset, timestamp and
 * the first STAMP_DIGITS of their SHA-256. */
#define UNCOMMITTED_TYPE                                                                           \
    "Array(Tuple(String, Int32, Int64, Int64, Array(Tuple(Int64, Int64, String))))"
#define STAMP_DIGITS "8"

/* A request to Kafka. A broker that cannot be asked does not end the run. */
typedef struct {
    Step step;
    BrokerTask task;
    const char *source;
    Subscription subscription;
    const Parameter *keeps; /* gets what is read */
    const Condition *failed;
    const char *warning; /* the consequence, if it is worth one */
} BrokerStep;

typedef enum {
    IF_TRUE,
    IF_FALSE,
    IF_TRUE_ON_NODE, /* only on the nodes where the last test of the condition held */
} Branch;

typedef struct {
    Step step;
    Branch branch;
    const Condition *condition; /* NULL for a block that always runs */
    Steps body;
} IfStep;

/* Runs `body`. While `again` is then true and `given_up` is not, it runs `undo`, makes `again`
 * false and runs `body` once more. After `tries` in the whole run, `given_up` becomes true. */
typedef struct {
    Step step;
    const Condition *again, *given_up;
    size_t tries;
    Steps undo, body;
} RetryStep;

/* Records that models are about to be dropped, or have been refilled. Ctrl-C does not split it, so
 * what a failed run reports as unfinished is what it has recorded so. */
typedef struct {
    Step step;
    Strings models;
    bool are_finished;
    Steps body;
    const Condition *refused;
    Steps fallback; /* runs after `body` if that is true; it is not counted among the statements */
} ModelStateStep;

/* Makes filled tables the live ones. `opening` stores `body` on the server, and `closing` removes
 * it. If the run ends between the two, recovery runs `body` again from its start, with `resumed`
 * set, so it must be right from any state that it can leave. Ctrl-C does not split it. */
typedef struct {
    Step step;
    Strings models;
    const Condition *resumed;
    const Condition *spoiled; /* the tables are fed, but may lack rows */
    Steps opening, body, closing;
} SwapStep;

/* The step as the struct of its kind, or NULL if it is of another. */
const void *step_as(const Step *step, StepKind kind);

/* NULL for a step that sends no SQL itself. */
const Statement *step_statement(const Step *step);

/* Whether the statement changes nothing and its answer is needed. */
bool statement_is_query(const Statement *statement);

/* "assertion", "query", "mutation" or "wait", as run history stores it. */
const char *statement_intent(const Statement *statement);

bool statement_runs_on(const Statement *statement, const Topology *topology, size_t node);

/* As it is sent; and with a final ';', as artifacts and history show it. */
Sql statement_sent_sql(const Statement *statement);
const char *statement_text(Arena *arena, const Statement *statement);
