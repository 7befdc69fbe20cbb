/* build_view.h: a build as a person sees it: a line for each thing that matters, and a progress
 * bar on a terminal while a step takes long. */
#pragma once

#include "operation/build.h"

typedef struct {
    const Build *build; /* may be NULL if it is quiet */
    bool is_quiet;      /* stdout is for JSON, so only the progress bar is shown */
    bool has_bar;
    const Step *explained; /* the long wait that has been explained without a terminal */
    Map paused_ms;         /* by source: when its pause began */
    int64_t logged_ms;     /* when a line of progress last went to a log that is no terminal */
} BuildView;

Observer build_view_observer(BuildView *view, Arena *arena);

void build_view_clear_bar(BuildView *view);

void build_view_print_summary(const BuildView *view);

/* The part of that which says how the audits went. */
void build_view_print_audits(const BuildView *view);

/* An operation's `on_event` under --events. */
void build_view_print_event(const char *line);
