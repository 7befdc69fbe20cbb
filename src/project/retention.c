#include "project/retention.h"

#include "sql/quote.h"

/* `clock`, held back to `cap` if there is one, plus the duration in its largest whole unit. */
static Sql expires_at(Arena *arena, const Value *policy, Sql clock, const char *cap)
{
    static const struct {
        Sql name;
        int64_t seconds;
    } units[] = {{LITERAL("DAY"), 86400},
                 {LITERAL("HOUR"), 3600},
                 {LITERAL("MINUTE"), 60},
                 {LITERAL("SECOND"), 1}};
    int64_t seconds = value_integer(policy, "duration", 0);
    size_t unit = 0;
    while (unit + 1 < COUNT(units) && seconds % units[unit].seconds != 0)
        unit++;
    if (cap)
        clock = SQL_FORMAT(arena, "least(?, ?)", clock, NAME(cap));
    return SQL_FORMAT(arena, "? + INTERVAL ? ?", clock, NUMBER(seconds / units[unit].seconds),
                      units[unit].name);
}

const char *retention_landing_ttl(Arena *arena, const Value *policy)
{
    return sql_text(expires_at(arena, policy,
                               LITERAL("ifNull(_replay_timestamp, _replay_landed_at)"),
                               value_at(policy, "cap_at") ? "_replay_landed_at" : NULL));
}

const char *retention_model_ttl(Arena *arena, const Value *policy)
{
    Sql clock = SQL_FORMAT(arena, "?", NAME(value_text(policy, "timestamp_column", "")));
    return sql_text(expires_at(arena, policy, clock, value_text(policy, "cap_at_column", NULL)));
}
