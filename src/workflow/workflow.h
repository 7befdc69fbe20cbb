/* workflow.h: what a run will do, as plain data. The text of every step is fixed when it is
 * planned. What is known only later reaches a statement as a query parameter or through a work
 * table, or decides through a flag whether the step runs at all. */
#pragma once

#include "base/map.h"
#include "catalog/topology.h"
#include "resource/object.h"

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
    STEP_STATEMENT,
    STEP_ATTEMPT, /* if the server refuses it, raises the flag, warns if it has `warning`, goes on
                   */
    STEP_TEST,    /* a query; if its value is not 0, raises the flag or fails with `refusal` */
    STEP_QUERY,   /* its answer is kept for the result */
    STEP_PAUSE,   /* stops or detaches the Kafka table of the source `subject` */
    STEP_RESUME,
    STEP_DRAIN,   /* see warehouse/drain.h */
    STEP_CAPTURE, /* reads a handover's boundaries, and sets `parameter` to them; raises the flag if
                     there is any history */
    STEP_REPLAY,
    STEP_QUARANTINE,   /* records the bad rows that a replay left out */
    STEP_COPY_HISTORY, /* copies a model's older rows from its published table */
    STEP_WAIT,         /* a statement that only waits */

    /* These send no statement. */
    STEP_REPEAT, /* goes back to an earlier step; when out of tries, raises the flag */
    /* A broker that cannot be asked raises the flag and gives the `warning`. */
    STEP_REWIND,           /* moves the group back to the oldest retained messages */
    STEP_AWAIT_BACKLOG,    /* waits until the group has read what the topic holds now */
    STEP_READ_UNCOMMITTED, /* sets `parameter` to what is still to be delivered: UNCOMMITTED_TYPE */
    STEP_READ_REDELIVERIES, /* the same, with the first messages of each partition */
} StepKind;

/* Where a step runs. On a single server these are all the same place. */
typedef enum {
    NODES_ALL,   /* DDL: every node, or only the first where the database passes it on */
    NODES_EVERY, /* every node, whatever the database */
    NODES_ONE_PER_SHARD,
    NODES_HOME, /* where the metadata and the lock are */
} Nodes;

typedef struct Handover Handover;

typedef struct Step Step;

struct Step {
    const char *id;
    StepKind kind;
    Phase phase;
    Nodes nodes;
    Strings only_on;   /* if it has any: the addresses of the only nodes that it is for */
    const char *doing; /* completes "could not ..." */

    const char *sql;        /* as it is shown and stored, with secrets masked */
    const char *secret_sql; /* as it is sent, where that differs */
    Settings settings;
    const char *parameter; /* the name of the query parameter that it takes or sets, or NULL */
    /* The same for parameters with a value for each node. One is set to an answer's last cell. */
    const char *sets_on_node, *takes_on_node;

    /* Names of flags, each optional. All flags start lowered. */
    const char *only_if, *unless, *raises, *lowers;
    bool asks_own_node;  /* `only_if` counts only on the nodes whose answers raised it */
    const char *warning; /* the consequence of a failure that is tolerated */
    const char *refusal, *hint;
    bool only_denial_passes; /* STEP_ATTEMPT: any other refusal than of a grant ends the run */
    LIST(Step *) fallbacks;  /* run after it if its flag is raised, even if it is skipped */

    bool is_long;        /* its time grows with the data: no timeout, and Ctrl-C stops it */
    bool precedes_lock;  /* the lock needs its database first */
    bool is_bookkeeping; /* touches no model or source */
    size_t back_to;      /* STEP_REPEAT: the position of the step to go back to */
    size_t tries;
    const char *subject; /* the source that is paused, resumed or asked about */
    const Subscription *subscription;
    const Handover *handover;     /* STEP_CAPTURE, STEP_REPLAY, STEP_COPY_HISTORY */
    Strings unfinishes, finishes; /* the models whose state changes here, even if it is skipped */
    const Model *model;           /* STEP_REPLAY, STEP_COPY_HISTORY */
};

/* For each partition: topic, partition, from, to, and for some messages their offset, timestamp and
 * the first STAMP_DIGITS of their SHA-256. */
#define UNCOMMITTED_TYPE                                                                           \
    "Array(Tuple(String, Int32, Int64, Int64, Array(Tuple(Int64, Int64, String))))"
#define STAMP_DIGITS "8"

#define PARAMETER_RUN_ID "run_id"
#define PARAMETER_SHARD "shard" /* on a cluster, every step has it: its node's shard, from 1 */

typedef struct {
    Arena *arena;
    LIST(Step *) steps;
    Strings paused;    /* every Kafka table that a step may detach */
    Strings stopped;   /* those of them that a step may stop instead */
    Strings consumers; /* every Kafka table that a drain watches, as 'database.table' */
    Strings dropped;   /* the relations that it drops, in order */
    /* What finishes the replacement of a consumer if the run cannot: in order, a relation, and the
     * statement to send if that is absent. */
    Settings completions;
    Strings metadata_tables; /* those that workflow_add_record has had to create */
    const char *aftermath;   /* the state after a failure, unless that is a direct build's */
    Map ids;
} Workflow;

/* Appends a step with the id `<verb>_<subject>`, made unique; `subject` may be NULL. */
Step *workflow_add(Workflow *workflow, Phase phase, const char *verb, const char *subject,
                   const char *sql);

bool step_runs_on(const Step *step, const Topology *topology, size_t node);

/* "assertion", "query", "mutation" or "wait". */
const char *step_intent(const Step *step);

/* The step as a statement that ends in ';', as artifacts and history show it. */
const char *step_text(Arena *arena, const Step *step);

/* How many statements it sends if nothing has to fall back or be repeated. */
size_t workflow_statement_count(const Workflow *workflow);

const char *workflow_hash(const Workflow *workflow);

/* Whether the two would do the same to models and sources. */
bool workflow_same_work(const Workflow *a, const Workflow *b);

/* What a statement that drops a work table is sent with. */
extern const Settings work_drop_settings;
