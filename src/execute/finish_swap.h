/* finish_swap.h: taking the steps of a swap that its own run did not see through. */
#pragma once

#include "catalog/lock_owner.h"
#include "clickhouse/client.h"

/* What recovery has found of a swap. Start with a zeroed one. */
typedef struct {
    Strings models;  /* empty if none had begun */
    bool is_spoiled; /* they are fed, but may lack rows, and stay marked as unfinished */
} FinishedSwap;

typedef struct {
    Client *client; /* of one node */
    Arena *arena;
    const char *database;
    const LockOwner *owner;
    bool is_home;
    bool (*holds_lock)(void *context); /* asked before each step */
    void *context;
    FinishedSwap *outcome; /* shared by the nodes, of which the first is to come last */
    int barrier; /* if not 0: it stops at that SWAP_BARRIER or a later one, and skips a swap without
                    any */
} SwapFinishing;

/* Whether the node has the record of a swap. The first node gets its record last and loses it
 * last, so a swap has begun exactly if it is there. */
Reply swap_is_recorded(Client *client, Arena *arena, const char *database, bool *is_recorded);

/* Takes the steps that the node has on record, if any, and leaves the record there. */
Reply swap_finish(const SwapFinishing *finishing);

/* Drops the record on every node without taking its steps, if a swap `has_begun`. */
Reply swap_abandon(Client *client, Arena *arena, const char *database, bool *has_begun);
