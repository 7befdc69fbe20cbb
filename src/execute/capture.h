/* capture.h: the answer to history_capture_query. */
#pragma once

#include "base/list.h"

enum { RANGE_PARTITION, RANGE_LOWEST, RANGE_HIGHEST, RANGE_PARTS };

typedef struct {
    bool has_history;
    const char *time;
    LIST(Strings) ranges; /* each with the parts above; NULL for one that it lacks */
} Capture;

/* False, with `capture` unchanged, if `body` is no such answer. */
bool capture_read(Arena *arena, const char *body, Capture *capture);

/* The answers of several shards, as one server with all their rows would have given it. */
const char *capture_merge(Arena *arena, const Strings *bodies);
