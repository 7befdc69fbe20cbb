/* schedule.h: the keys `refresh` and `append`, of a PostgreSQL source or a refreshable model. */
#pragma once

#include "project/keys.h"

typedef struct {
    const char *interval; /* "15 MINUTE" */
    bool appends;
} Schedule;

/* Checks for the key `refresh`. */
const char *schedule_check_of_source(Value *refresh);
const char *schedule_check_of_model(Value *refresh);

/* From a map whose keys have been checked. */
Schedule schedule_read(Arena *arena, const Value *map, bool appends_by_default);
