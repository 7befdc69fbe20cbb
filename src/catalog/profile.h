/* profile.h: the settings under which a connection's statements run, and what must be sent along so
 * that none of them spoils a result. Only settings that the server has named are ever sent. */
#pragma once

#include "base/map.h"
#include "project/query_settings.h"

/* A violated safeguard that the user may not put wholly right. */
typedef struct {
    const Safeguard *guard;
    const char *value;
    const char *trigger; /* one that is not 0 and has to stay so, or NULL */
    bool is_silent;      /* otherwise the mode is overridden, and reaching `trigger` is an error */
} UnsafeSetting;

typedef struct {
    Arena *arena;
    Map settings;                   /* by name */
    Settings changed;               /* those that are not ClickHouse's defaults */
    Settings for_reads, for_writes; /* the overrides */
    LIST(UnsafeSetting) unsafe;
    const char *why_unknown; /* NULL, unless the server would not list its settings */
    bool is_mute;            /* that query ended well, but without its answer */
} Profile;

/* The query that profile_read takes the answer of. */
Sql profile_query(Arena *arena);

/* What to send that query with. Later tries turn off more of what can keep it from an answer. */
enum { PROFILE_TRIES = 3 };
Settings profile_query_aids(size_t try);

/* Fills in a profile that has only its arena, from the answer to such a try. False if the answer is
 * not a whole one. */
bool profile_read(Profile *profile, const char *answer, size_t try);

/* The server does not show the value of `limit`, so one that is set is taken to be above 0. This
 * records that it is not. */
void profile_clear_limit(Profile *profile);

/* Has reads prefer an error to a replica that is far behind, if the user may. */
void profile_shun_stale_replicas(Profile *profile);

/* The value before any override, or NULL if it is neither changed nor one that stb looks for. */
const char *profile_value(const Profile *profile, const char *name);

/* False if a constraint, or a read-only profile, is known to forbid it. */
bool profile_allows(const Profile *profile, const char *name, const char *value);

/* Whether reaching the limit `name` would end a statement early without an error. */
bool profile_cuts_at(const Profile *profile, const char *name);

/* Whether a statement had better go without one of the settings that stb adds to it. */
bool profile_spares(const Profile *profile, const Setting *setting);

/* The first reason why a query, or with `is_write` a change, may go wrong without an error, as a
 * fact about `user` and a hint. The fact is NULL if there is none. */
typedef struct {
    const char *fact, *hint;
} ProfileRisk;

ProfileRisk profile_risk(const Profile *profile, Arena *arena, const char *user, bool is_write);
