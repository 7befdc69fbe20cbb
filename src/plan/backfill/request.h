/* request.h: what a backfill is asked to do. */
#pragma once

#include "plan/backfill/history_file.h"
#include "plan/backfill/location.h"

typedef struct {
    const Source *source; /* a managed one */
    Location location;
    FileFormat format;                         /* unknown if each file's name is to tell */
    const char *timestamp_column, *key_column; /* each may be NULL */
    const char *topic;                         /* for the messages; may be "" */
    bool is_forced;                            /* a file may begin as another does */
} BackfillRequest;
