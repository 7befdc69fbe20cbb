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

const char *settings_sql(Arena *arena, const Settings *settings)
{
    Buf out = {.arena = arena};
    EACH(i, *settings) {
        const Setting *setting = &settings->items[i];
        SQL(&out, "?? = ?", RAW(i ? ", " : ""), NAME(setting->name), RAW(setting->value));
    }
    return buf_text(&out);
}
