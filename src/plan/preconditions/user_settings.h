/* user_settings.h: what the user's settings mean for a plan. */
#pragma once

#include "catalog/profile.h"
#include "plan/plan.h"

/* Reports and returns false if a model's own SETTINGS would cut its rows short. */
bool profile_check_models(const Plan *plan, Diags *diags);

/* Reports and returns false if a limit that has to stay would fail the build after its drops. */
bool profile_check_limits(const Plan *plan, Diags *diags, const Profile *profile, const char *user);

/* Warns if the answers that the plan rests on may have been cut short. */
void profile_warn_of_risk(Plan *plan, const Profile *profile, const char *user);

/* The profile's settings that may change what a model in scope means. Those of `connection` are
 * left out, since the compiler has warned of them where they are written. */
Settings profile_meaningful_settings(const Plan *plan, const Profile *profile,
                                     const Settings *connection);

/* What live rows are computed under, as far as the user may see. */
typedef struct {
    bool is_known;
    Settings settings; /* of the server's default profile, strongest first */
    const char *time_zone;
} LiveSettings;

/* Warns of those among such settings that replays and live rows do not share. */
void profile_warn_of_meaning(Plan *plan, const Settings *settings, const LiveSettings *live,
                             const char *user);
