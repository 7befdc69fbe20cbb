/* staging.h: what a virtual build decides on top of a direct one: which models differ from what is
 * published, which are staged with them, and how much history each replays. docs/virtual.md has the
 * rules. */
#pragma once

#include "plan/plan.h"

typedef enum { STAGE_NOTHING, STAGE_NEW, STAGE_REPLACEMENT } StagingNeed;

/* The worst that happens to a table's columns. */
typedef enum { SCHEMA_SAME, SCHEMA_ADDED, SCHEMA_REMOVED, SCHEMA_RETYPED } SchemaChange;

/* A model of a virtual pipeline, beside what is published under its name. */
struct Candidate {
    const Model *model; /* the project's, with ordinary names */

    StagingNeed type;
    SchemaChange schema;
    Change change;     /* its baseline is what is published */
    const char *fault; /* what is wrong with the published version, if that is why it is rebuilt */

    bool is_selected, is_considered;
    bool is_forced;      /* named in --select, with --full-refresh or --start-time */
    bool is_affected;    /* changed, or downstream of a change */
    bool is_passed_over; /* unchanged, but a staged model below it cannot be replayed from it */
    bool is_staged;

    /* These matter where the driving input is not staged. */
    Window window;
    bool can_copy_history;
    FillMode fill;
};

struct Staging {
    const char *id;          /* NULL if no model is staged */
    const char *fingerprint; /* equal for two plans that stage the same thing in the same way */
    Candidate *candidates;   /* by Model.index; `model` is NULL for a direct one */
};

/* Fills in how a candidate that has only its model differs from what is published. */
void candidate_compare(Arena *arena, const Catalog *catalog, Candidate *candidate);

/* Whether it is staged and none of its inputs is. */
bool candidate_is_root(const Staging *staging, const Candidate *candidate);

/* The rule that the project has for this kind of change to the model's columns. */
ReplayRule candidate_rule(const Candidate *candidate);

/* The boundary mode of the staged models' sources; "mixed" if they differ. */
const char *staging_lineage_mode(const Plan *plan);

/* One step towards that: `mode`, which is NULL at first, with one more source. */
const char *lineage_mode_with(const char *mode, const Source *source);
