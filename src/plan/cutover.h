/* cutover.h: how filled tables become the ones that readers get. Direct and virtual builds differ
 * in that, and the other stages of planning ask here. Each cutover is a file in cutover/. */
#pragma once

#include "plan/plan.h"

struct Cutover {
    /* Chooses the models, gives them the names of what is to be created, and closes the scope. */
    void (*choose_scope)(Plan *plan, Diags *diags);

    /* What has those names now is dropped, so no earlier version stays attached to a source. */
    bool replaces_in_place;
    /* Each bounded root has a window of its own, which its input must reach. */
    bool has_windows;
    /* It builds only the models that changed, as if --changed were given. */
    bool skips_unchanged;

    /* How a cluster's nodes disagree about a model of this mode, or NULL. */
    const char *(*flaw_of)(const Plan *plan, const Model *model);

    /* Its own steps, in the order of a build. Each is optional. */
    void (*add_record_tables)(Plan *plan);
    void (*add_opening)(Plan *plan);       /* after the first checks, before any object is made */
    void (*add_before_models)(Plan *plan); /* after the last checks */
    void (*add_before_replacing)(Plan *plan, const PlanEntries *entries);
    void (*add_after_capture)(Plan *plan, const Handover *handover, CaptureStep *capture);
    void (*add_after_filling)(Plan *plan, const PlanEntries *entries);
    void (*add_closing)(Plan *plan);

    /* Optional. Adds its last warnings to a plan that is complete. */
    void (*review)(Plan *plan);

    /* What a person can do so that a model keeps the history that it would lose. */
    const char *(*keeping_hint)(const Plan *plan, const PlanEntry *entry);

    /* Parts of other findings. */
    struct {
        const char *mend_nodes;
        const char *repeats_go, *repeats_would_go;
        const char *force_rebuild; /* follows "select 'x' too" */
        const char *alterations_go, *alterations_stay;
    } words;
};

extern const Cutover in_place_cutover, stable_view_cutover;

#define HINT_OTHER_MODE                                                                            \
    "if its pipeline's mode has changed, 'stb convert' moves it without a replay"
