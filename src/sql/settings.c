#include "sql/settings.h"

#include "base/text.h"
#include "sql/quote.h"

static const char *as_number(const char *value)
{
    return text_equal_any_case(value, "true")    ? "1"
           : text_equal_any_case(value, "false") ? "0"
                                                 : value;
}

const char *settings_find(const Settings *settings, const char *name)
{
    EACH(i, *settings) {
        if (text_equal(settings->items[i].name, name))
            return settings->items[i].value;
    }
    return NULL;
}

bool setting_values_equal(const char *a, const char *b)
{
    return text_equal(as_number(a), as_number(b));
}

Sql settings_sql(Arena *arena, const Settings *settings)
{
    SqlBuf out = {.arena = arena};
    EACH(i, *settings) {
        const Setting *setting = &settings->items[i];
        SQL(&out, "?? = ?", LITERAL_IF(i, ", "), NAME(setting->name), sql_parsed(setting->value));
    }
    return sql_built(&out);
}
