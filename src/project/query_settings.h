/* query_settings.h: what stb knows about ClickHouse's query settings: which of them spoil a result
 * without an error, and which change what a query means. docs/settings.md lists both. */
#pragma once

#include "sql/settings.h"

typedef enum {
    HARM_CUTS_ROWS,   /* leaves rows out, and has no sound use in a model's query either */
    HARM_ALTERS_ROWS, /* a model may want it, but only for its own query */
    HARM_TO_WRITES,   /* spoils a statement that changes something */
    HARM_TO_ANSWERS,  /* spoils only the text of an answer */
} Harm;

enum { MOST_TRIGGERS = 2 };

/* A setting that stb's statements need at one value. */
typedef struct {
    const char *name, *safe_value;
    Harm harm;
    /* If there are any, another value does no harm while these settings are all 0. */
    const char *triggers[MOST_TRIGGERS];
} Safeguard;

/* Ends with a zeroed row. */
extern const Safeguard safeguards[];

/* The safeguard that this value of a setting violates, or NULL. */
const Safeguard *safeguard_against(const char *name, const char *value);

/* The safeguard that has this setting among its triggers, or NULL. */
const Safeguard *safeguard_triggered_by(const char *name);

/* `settings` without those that violate a safeguard, and without the triggers of those. */
Settings settings_without_harm(Arena *arena, const Settings *settings);

/* A materialized view takes this one from the insert that feeds it, whatever its SETTINGS say. */
#define TIME_ZONE_SETTING "session_timezone"

/* Whether a query's rows may depend on the setting; and whether this value is not its default. */
bool setting_is_meaningful(const char *name);
bool setting_changes_meaning(const char *name, const char *value);

/* A view keeps the meaning that such a setting gave it when it was created. */
bool setting_is_fixed_at_creation(const char *name);

bool setting_follows_compatibility(const char *name);
bool setting_chooses_analyzer(const char *name);

/* What to do so that live rows and replays both get a setting that changes meaning. */
const char *setting_advice(Arena *arena, const char *name, const char *value);
