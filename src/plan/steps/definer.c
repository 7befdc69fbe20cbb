#include "plan/steps/definer.h"

#include "base/text.h"

/* The server takes `limit` and `offset` only as numbers. */
static Sql value_sql(Arena *arena, const char *value)
{
    return *value >= '0' && *value <= '9' ? SQL_FORMAT(arena, "?", NUMBER(text_integer(value)))
                                          : SQL_FORMAT(arena, "?", TEXT(value));
}

Definer definer_if(Arena *arena, const Catalog *catalog, bool has_definer)
{
    if (!has_definer)
        return (Definer){LITERAL(""), LITERAL("")};
    SqlBuf settings = {.arena = arena};
    EACH(i, catalog->overrides) {
        const Setting *setting = &catalog->overrides.items[i];
        SQL(&settings, "?? = ?", i == 0 ? LITERAL("\nSETTINGS ") : LITERAL(", "),
            NAME(setting->name), value_sql(arena, setting->value));
    }
    return (Definer){LITERAL(" DEFINER = CURRENT_USER SQL SECURITY DEFINER"), sql_built(&settings)};
}
