/* letter_purge.h: `stb dead-letters purge`. */
#pragma once

#include "operation/operation.h"
#include "state/letter_listing.h"

typedef struct Purge Purge;

struct Purge {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    const Strings *selectors;
    /* Called only if there are letters. Reports and returns false to stop. */
    bool (*approve)(void *context, const Purge *purge);
    void *context;

    /* Set by purge_run. */
    Sql condition;
    LetterListing listing; /* of the letters that meet it */
    Workflow workflow;
};

/* Returns the exit code. */
int purge_run(Purge *purge);
