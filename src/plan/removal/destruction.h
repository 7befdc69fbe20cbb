/* destruction.h: the removal of some pipelines, or of all that a project has in a target. */
#pragma once

#include "plan/removal/removal.h"

enum { DESTRUCTION_VALID_MINUTES = 15 };

typedef struct {
    bool resets_target; /* every pipeline and every managed source, declared or only recorded */
    Strings select;     /* otherwise: "pipeline:NAME" */
    bool includes_orphans;
} DestructionRequest;

typedef struct {
    DestructionRequest request;
    Removal *removal;
    Strings pipelines, models, sources; /* sorted; `sources` are the managed ones that go */
    Strings challenges;                 /* what the actor has to type, in order */
} Destruction;

/* Reports every reason to refuse and returns NULL. */
Destruction *plan_destruction(Diags *diags, const Manifest *manifest, const Inventory *inventory,
                              DestructionRequest request);

/* A hash of what a destruction depends on in the project. */
const char *destruction_project_fingerprint(Arena *arena, const Manifest *manifest);
