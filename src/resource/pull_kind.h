/* pull_kind.h: how the two kinds of pulled source differ, which are PostgreSQL and a schedule. */
#pragma once

#include "project/source.h"

typedef struct {
    const char *noun;          /* for what has the source's name */
    const char *not_appending; /* how it says that each pull replaces the rows, after its name */
    const char *why_no_replay;

    /* What a rebuild says of a table's rows, as a clause after its name, if each pull appends. */
    const char *loss_of_appended;
    /* The same if each pull is to replace them, and none has so far. NULL if nothing is lost. */
    const char *loss_of_replaced;
} PullKind;

/* For a source that is pulled. */
const PullKind *pull_kind(const Source *source);

/* False for NULL, and for the schedule of a refreshable model, which no source file declares. */
bool source_is_declared(const Source *source);
