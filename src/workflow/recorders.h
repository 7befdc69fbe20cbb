/* recorders.h: the work tables that other people's inserts write to while a run lasts. Each name is
 * WORK_PREFIX, one of these purposes, "_" and a suffix. Whoever drops such a table must first wait
 * for the running inserts, which would otherwise fail. */
#pragma once

#define JOURNAL_PURPOSE "journal"
#define WITNESS_PURPOSE "seen"
