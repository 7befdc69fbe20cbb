/* settings.h: ClickHouse's settings, of a query or of a table, as names and values. */
#pragma once

#include "base/list.h"
#include "sql/quote.h"

typedef struct {
    const char *name, *value;
} Setting;

typedef LIST(Setting) Settings;

/* The value of a setting, or NULL. */
const char *settings_find(const Settings *settings, const char *name);

/* Whether ClickHouse would take the two for one value: "true" and "1", say. */
bool setting_values_equal(const char *a, const char *b);

/* `a = 1, b = 'x'`, for settings whose values are SQL. */
Sql settings_sql(Arena *arena, const Settings *settings);
