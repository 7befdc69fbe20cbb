/* plan.h: what a build will do, and why. planner.h makes one; README.md in this folder says how. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"
#include "plan/changes/change.h"
#include "workflow/workflow.h"

typedef struct Repeats Repeats;

/* What a look at the data has shown, as far as it changes what a plan does. */
typedef struct {
    const Repeats *repeats; /* see history/repeats.h; may be NULL */
    Strings backlogged;     /* the sources that are about to start on messages that are waiting */
    Strings losing;         /* the models whose tables hold history that a rebuild would lose */
} DataFindings;

typedef struct {
    Strings select;
    bool changed;
    bool include_missing_upstream;
    const char *start_time; /* as start_time_parse returns it, or NULL */
    PipelineMode mode;      /* whose models to plan; the rest of the selection is another plan's */
    bool full_refresh;
    const char *deployment_id;
    const char *rebuild;     /* one of rebuild_mode_names, or NULL for the project's */
    const char *keep_before; /* as `start_time` */
    bool no_replay, allows_history_loss;
    bool prunes;             /* the leftovers go too; see removal/prune.h */
    bool is_changed_implied; /* `changed` is set because --prune came without a selection */
    bool is_embedded;        /* only the embedded engine gets sample messages */
    int64_t planned_at; /* 0 for the snapshot's time; a plan that is made again keeps the first */
    bool is_build;      /* limits apply to builds, not to previews */
    DataFindings findings; /* a plan that is made again keeps these too */
} PlanRequest;

typedef enum {
    REASON_ALL_MODELS,
    REASON_SELECTED,
    REASON_CHANGED,
    REASON_SOURCE_DRIFT,
    REASON_REPEATS,
    REASON_MISSING_UPSTREAM,
    REASON_DOWNSTREAM,
    REASON_SAME_TABLE,     /* it fills a table together with a model in scope */
    REASON_STORES_NOTHING, /* a model in scope cannot be replayed from it */
} Reason;

/* A source behind the scope. */
typedef struct SourcePlan SourcePlan;
struct SourcePlan {
    const Source *source;

    /* For a managed source: its live objects, each NULL if absent. */
    const Relation *kafka_table, *landing_table, *landing_view;
    Subscription subscription; /* the live table's, else the project's */
    Strings drifted_settings;
    const char *flaw; /* how a cluster's nodes disagree about it, or NULL */
    bool is_recreated, loads_samples;
    const TableDifference *ttl_change; /* that the run applies to its landing table, or NULL */
    bool has_inbox;    /* from the moment that it flows in this run; see resource/inbox.h */
    bool is_upgraded;  /* it has none, and gets one at the end of the run */
    bool is_paused;    /* at some point of the run */
    bool leaves_group; /* that pause is known to end its consumers */
    Strings created;   /* the names of the objects that the run creates */

    /* A source that is not flowing starts to, after the DDL of this wave. If a later wave joins
     * what it feeds, the run waits for its backlog first. */
    size_t start_wave;
    bool is_awaited;
    /* It lands its backlog with no model attached, and is then handed over like one that was
     * flowing. Only a replay may write to any number of partitions at once. */
    bool lands_first;

    /* What the run finds out about a managed source. */
    const Condition *stuck, *offsets_unknown, *broker_silent;
    const Condition *failed_lately; /* a batch threw, even if a later one was committed */
    const Parameter *uncommitted;

    SourcePlan
        *leader; /* sources that are joined to each other share one, and are paused together */
};

typedef enum {
    HANDOVER_NONE,    /* the table is new, so there is no history */
    HANDOVER_STILL,   /* nothing is being written to it yet */
    HANDOVER_PAUSE,   /* its Kafka table is detached for a moment */
    HANDOVER_WITNESS, /* the rows that the new views see are recorded and left out of history */
    HANDOVER_CUTOFF,  /* attach, then replay all: rows in between arrive twice */
} HandoverMethod;

typedef enum {
    FILL_FULL,
    FILL_WINDOW_AND_COPY, /* a window is replayed, and older rows are copied from the published
                             table */
    FILL_WINDOW,          /* a window is replayed, and older rows are left out */
} FillMode;

/* How far back a replay is asked to reach. Of two bounds, the earlier counts. */
typedef struct {
    bool is_full;
    const char *start_time;   /* or NULL */
    int64_t lookback_seconds; /* or 0 */
} Window;

/* Something that costs a handover its exactness if it turns out to be so. */
typedef struct {
    const Condition *condition;
    const char *reason;
} ExactnessRisk;

/* The table that a replay reads. */
typedef struct {
    const char *name;
    const char *family;                  /* of its engine */
    Sql settings_sql;                    /* or NULL */
    const char *order_by, *partition_by; /* as the table has them; each may be NULL */
    Columns columns;
    const char *roles[ROLE_COUNT]; /* its columns that play them, or NULL */
    bool is_landing;
    bool is_rebuilt; /* in an earlier wave of this run */
} Anchor;

typedef struct Cutover Cutover;
typedef struct KeptHistory KeptHistory; /* see history/kept_history.h */

/* For virtual builds; see cutover/staging.h. */
typedef struct Candidate Candidate;
typedef struct Staging Staging;

typedef struct Handover Handover;
typedef LIST(Handover *) Handovers;
typedef struct PlanEntry PlanEntry;
typedef LIST(PlanEntry *) PlanEntries;

/* Splits one table's rows between a replay and the live views of the roots that it drives. */
struct Handover {
    size_t index, wave;
    HandoverMethod method;
    const Input *input;
    Anchor anchor;
    SourcePlan *source_plan;
    PlanEntries roots;
    const char *inexact; /* why it cannot be exact, or NULL */
    /* Its rows reach one table on two ways, so a receipt does not say which view an insert saw. */
    bool ignores_query_ids;
    LIST(ExactnessRisk) risks;

    /* What the run finds out about its snapshot; see replay/snapshot.c. */
    const Condition *snapshot_refused, *cutoff_missed;
    const Parameter *rows_before;
    const Parameter *version; /* see replay/mutations.h */
    const Parameter *parts;   /* of the snapshot, for its chunks; NULL if it is read whole */

    Sql start;         /* SQL for the time from which it replays, or NULL for all history */
    Sql planned_start; /* the same as it is now, for use before the run */
    Handover *copied;  /* freezes the published table that supplies the older rows, or NULL */
};

/* A model in scope. */
struct PlanEntry {
    const Model *model;
    Reason reason;
    Change change;
    const Relation *live, *live_view; /* what has the names of its relation and view now, or NULL */
    const Candidate *candidate;       /* NULL in a direct build */
    bool is_kept;                     /* its table stays, since it is altered or reconciled */

    size_t wave; /* one that is not streamed is loaded at its start, which may be after the last */

    /* Streamed models only. */
    SourcePlan *source_plan;
    Window window; /* this and `fill` matter where its driving input is outside the scope */
    FillMode fill;
    bool can_copy_history;
    PlanEntry *root;        /* the model through which its history arrives; itself for a root */
    PlanEntries propagated; /* for a root: the models below it that its replay fills */
    Handover *handover;     /* for a root, unless it is pulled */
    const char *loss;       /* what history it loses or may lose; see history/loss.h */
    bool has_older_rows;    /* that is because it reaches further back than its input */
    bool needs_drain;     /* inserts that no pause can stop may be running through its live view */
    bool spares_readers;  /* it only gains columns, so the models below it need no rebuild */
    bool is_linked;       /* its parts are hard links to the published table's, not a replay */
    bool is_frozen;       /* the split clones its live table, for a `history` */
    KeptHistory *history; /* if it copies its older rows from the live table */
    const char *kept_as;  /* the name under which the displaced table is kept, or NULL */
};

/* Something outside the scope that a model in scope reads. */
typedef struct {
    const Input *input;
    const char *relation; /* NULL for Postgres */
    bool is_present;
} Prerequisite;

/* The pipeline that joined the scope because its source drifted. */
typedef struct {
    const Source *source;
    const Pipeline *pipeline;
    Strings readers; /* the names of all direct pipelines that read the source */
    Strings settings;
} DriftSelection;

typedef struct {
    const char *code;
    const char *name; /* "mutable_ref_replay_not_guaranteed" */
    const char *message, *hint;
    const char *relation; /* what it is about */
    const char *other;    /* a second relation, or NULL */
} PlanWarning;

typedef struct {
    const char *relation;
    const char *kind; /* "table", "materialized_view" or "view" */
    const Model *model;

} ObjectAction;

typedef LIST(ObjectAction) ObjectActions;

typedef struct {
    Arena *arena;
    const Manifest *project;
    const Manifest *manifest; /* the same, but with the names of a virtual build's relations */
    const Catalog *catalog;
    PlanRequest request;
    const Cutover *cutover;
    Staging *staging; /* NULL in a direct build */

    /* Tables are filled beside the live ones and swapped in; see fill_first/order.c. Otherwise the
     * live ones are dropped first, and the new ones attached before they are filled. */
    bool fills_first;
    const char *why_no_swap; /* where the plan would have preferred that; else NULL */
    const Manifest *shadows; /* `manifest` with the names of those tables, if it fills first */

    PlanEntries altered;  /* models that ALTER changes in place; they are not in scope */
    Strings expired;      /* kept tables that it drops */
    PlanEntries entries;  /* dependencies first */
    PlanEntry **entry_of; /* by Model.index; NULL outside the scope */
    /* By Model.index: the models that the plan vouches for, which are those in scope and those that
     * it has found unchanged. NULL for the rest. */
    const Change **compared;
    LIST(const Source *)
    watched; /* sources that it looks after though no model in scope reads them */
    LIST(Prerequisite) prerequisites;
    LIST(const Pipeline *) pipelines; /* those with a model in scope */
    LIST(SourcePlan *) sources;
    LIST(DriftSelection) drift_selections;
    Handovers handovers;
    size_t wave_count;
    size_t snapshot_count; /* handovers and copies, which are numbered together */

    ObjectActions teardown, creation;
    Models
        rebound; /* virtual models whose stable views are made again, as the first node has them */
    Strings leftovers;     /* relations whose model or source is gone from the project */
    Relations early_drops; /* those that it drops itself; see removal/early_drops.h */
    bool has_added_early_drops;
    LIST(PlanWarning) warnings;
    Workflow workflow;
    /* By MetadataTable: the server has refused a write to it. Each is made when it is first needed.
     */
    const Condition *write_refused[METADATA_TABLE_LIMIT];
    const Condition *markers_refused;
    Steps *closing_notes; /* a block before the last record, for what only the data can show */
} Plan;

/* Whether there is a plan, and running it would change anything. */
bool plan_has_work(const Plan *plan);

/* The entry of the model that an input names, or NULL if it is a source or outside the scope. */
PlanEntry *plan_entry(const Plan *plan, const Input *input);

/* The entry of a model that a step names. */
PlanEntry *plan_entry_named(const Plan *plan, const char *model);

/* The entry of a model that is altered, or NULL. */
PlanEntry *plan_altered(const Plan *plan, const Model *model);

/* The root, in whichever wave, whose driving input is outside the scope. */
PlanEntry *plan_first_root(const Plan *plan, const PlanEntry *entry);

/* That one, and then those of the other streams that reach the model's table. */
PlanEntries plan_first_roots(const Plan *plan, const PlanEntry *entry);

/* The entry itself, or for a feeder that of the model whose table it fills. */
const PlanEntry *plan_table_owner(const Plan *plan, const PlanEntry *entry);

/* Whether a dictionary is in scope. */
bool plan_has_dictionaries(const Plan *plan);

/* The handover through which a table model's history enters this run, in whichever wave. NULL if
 * Postgres feeds it. */
const Handover *plan_first_handover(const Plan *plan, const PlanEntry *entry);

bool handover_has_history(const Handover *handover);

/* Whether nothing is written to its table while the snapshot is taken. */
bool handover_is_still(const Handover *handover);

/* Whether the source starts in this run, and feeds a model with a partition key. */
bool source_plan_starts_partitioned(const Plan *plan, const SourcePlan *source_plan);

/* The names of the pipelines that get no new rows while `source` is paused, but are not rebuilt. */
Strings plan_delayed_pipelines(const Plan *plan, const Source *source);

extern const char *const reason_names[];

/* `name` in the target database, quoted. */
Sql plan_table(const Plan *plan, const char *name);

/* As statement_new, for the plan's workflow. */
Statement plan_statement(Plan *plan, Phase phase, const char *verb, const char *subject, Sql sql);

/* NULL if the plan does not reach the source. */
SourcePlan *source_plan_of(const Plan *plan, const Source *source);

SourcePlan *source_plan_leader(SourcePlan *source_plan);
void source_plan_join(SourcePlan *a, SourcePlan *b);

/* Whether its landing table may hold rows by the time of its first handover. */
bool source_plan_has_history(const SourcePlan *source_plan);
bool source_plan_is_flowing(const SourcePlan *source_plan, size_t wave);
bool source_plan_meets_partition_limit(const SourcePlan *source_plan);

/* Whether the project, or `model`, which may be NULL, silences the warning with that code. */
bool plan_allows(const Plan *plan, const Model *model, const char *code);

/* Whether it says that running the plan takes history away. */
bool plan_warning_is_of_loss(const Plan *plan, const PlanWarning *warning);

/* Returns the warning, for a hint; it is dropped if the project silences its code. */
PlanWarning *plan_warn(Plan *plan, const Model *model, const char *code, const char *relation,
                       const char *form, ...) PRINTF_LIKE(5, 6);
