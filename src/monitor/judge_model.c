/* Whether a model is built, whole, fed and as its file says. */
#include "base/json.h"
#include "base/text.h"
#include "monitor/rules.h"
#include "plan/history/repeats.h"
#include "resource/source_kind.h"

/* Models that break the same rule for the same cause share one problem. */
typedef struct ModelRule {
    const char *kind;
    Level level;
    const char *one, *many; /* what is said of one model, and of several */
    const char *hint;
} ModelRule;

#define REBUILD "run 'stb build --changed', or for a virtual pipeline build and promote"

static const ModelRule
    not_built = {"not_built", LEVEL_ERROR, "is not built", "are not built", REBUILD},
    unfinished = {"unfinished", LEVEL_ERROR, "is unfinished, and may lack rows",
                  "are unfinished, and may lack rows", "run 'stb build --changed'"},
    not_fed = {"not_fed", LEVEL_ERROR, "is not fed", "are not fed", REBUILD},
    view_failing = {"view_failing", LEVEL_ERROR, "fails on the rows that it gets",
                    "fail on the rows that they get",
                    "correct the query and build; until then, inserts above it fail"},
    refresh_failing =
        {"refresh_failing", LEVEL_ERROR, "failed to refresh", "failed to refresh",
         "ClickHouse tries again on the schedule; if the query is at fault, correct it and build"},
    refresh_stopped =
        {"refresh_stopped", LEVEL_ERROR, "is no longer refreshed", "are no longer refreshed",
         "somebody stopped its view; SYSTEM START VIEW starts it again, and so does a rebuild"},
    refresh_unreadable = {"refresh_unreadable", LEVEL_UNKNOWN, "has refreshes that cannot be seen",
                          "have refreshes that cannot be seen",
                          "this user needs SELECT ON system.view_refreshes"},
    repeated_rows = {"repeated_rows", LEVEL_ERROR, "may hold repeated rows",
                     "may hold repeated rows",
                     "'stb plan --changed' says whether a build would remove them"},
    needs_rebuild = {"needs_rebuild", LEVEL_WARNING, "needs a rebuild", "need a rebuild", REBUILD},
    changed = {"changed", LEVEL_WARNING, "differs from its file", "differ from their files",
               "'stb plan' shows how"},
    stale = {"model_stale", LEVEL_WARNING, "has had no rows lately", "have had no rows lately",
             "look at what the query, or one above it, filters out"};

/* `cause` may be NULL. */
static void breaks(Judging *judging, const Model *model, const ModelRule *rule, const char *cause)
{
    Problem *problem = NULL;
    EACH(i, judging->problems) {
        if (judging->problems.items[i]->rule == rule &&
            text_equal(judging->problems.items[i]->cause, cause))
            problem = judging->problems.items[i];
    }
    if (!problem)
        problem = problem_add(judging, rule->level, rule->kind, "%s", rule->one);
    problem->rule = rule;
    problem->cause = cause;
    problem->hint = rule->hint;
    problem->file = problem->models.count == 0 ? model->path : NULL;
    PUSH(judging->arena, problem->models, model->name);
}

void model_problems_finish(Judging *judging)
{
    EACH(i, judging->problems) {
        Problem *problem = judging->problems.items[i];
        bool is_one = problem->models.count == 1;
        if (problem->rule)
            problem->message = text_format(judging->arena, "%s %s %s", is_one ? "model" : "models",
                                           text_name_list(judging->arena, &problem->models),
                                           is_one ? problem->rule->one : problem->rule->many);
    }
}

static const json_t *verdict_on(const Judging *judging, const char *name)
{
    return map_get(&judging->verdicts, name);
}

static bool check_refresh(Judging *judging, const Model *model, const json_t *refresh)
{
    if (json_is_null(json_object_get(refresh, "is_stopped")))
        breaks(judging, model, &refresh_unreadable, NULL);
    else if (row_flag(refresh, "is_stopped"))
        breaks(judging, model, &refresh_stopped, NULL);
    else if (row_text(refresh, "error"))
        breaks(judging, model, &refresh_failing, row_text(refresh, "error"));
    return !row_flag(refresh, "is_stopped") && !row_text(refresh, "error");
}

/* Whether it would take the rows of its input. A run that is under way explains a gap in it. */
static bool check_objects(Judging *judging, const Model *model, const json_t *reading)
{
    const char *flaw = row_text(reading, "flaw");
    bool is_built = row_text(reading, "backing");
    if (!is_built || flaw) {
        if (!judging_sees_run(judging))
            breaks(judging, model, is_built ? &not_fed : &not_built, flaw);
        return false;
    }
    if (json_object_get(reading, "refresh"))
        return check_refresh(judging, model, json_object_get(reading, "refresh"));
    /* A Kafka source says so itself, and knows better which view is to blame. */
    const char *error = row_text(json_object_get(reading, "activity"), "error");
    if (!error || !source_is_adopted(model->source))
        return true;
    breaks(judging, model, &view_failing, error);
    return false;
}

static json_t *fed_json(const Judging *judging, const Model *model, bool is_whole)
{
    if (!model->kind->is_streamed)
        return json_null();
    if (!is_whole || model_is_pulled(model))
        return json_boolean(is_whole);
    return row_copy(verdict_on(judging, model->driving->name),
                    model->driving->model ? "fed" : "flowing");
}

static void check_drift(Judging *judging, const Model *model, const json_t *reading, Strings drift)
{
    if (strings_contain(&drift, "unfinished") && !judging_sees_run(judging))
        breaks(judging, model, &unfinished, NULL);
    strings_remove(&drift, "unfinished");
    strings_remove(&drift, "missing");
    strings_remove(&drift, "unknown");
    if (row_text(reading, "fault") && !row_text(reading, "flaw"))
        breaks(judging, model, &needs_rebuild, row_text(reading, "fault"));
    else if (drift.count > 0)
        breaks(judging, model, &changed, NULL);
}

static void check_rows(Judging *judging, const Model *model, const json_t *reading, bool is_fed)
{
    if (row_flag(reading, "has_repeats") && !repeats_are_allowed(judging->facts->manifest, model))
        breaks(judging, model, &repeated_rows,
               text_format(judging->arena, "messages of source '%s' have landed more than once",
                           model->source->name));
    const char *freshness = row_text(reading, "freshness");
    if (is_fed && freshness && !text_equal(freshness, "fresh") &&
        text_equal(row_text(verdict_on(judging, model->source->name), "freshness"), "fresh"))
        breaks(judging, model, &stale,
               text_format(judging->arena, "source '%s' is fresh", model->source->name));
}

json_t *judge_model(Judging *judging, const Model *model)
{
    const json_t *reading =
        judging_reading(judging, judging->facts->warehouse, "models", model->name);
    Strings drift = json_get_strings(judging->arena, reading, "drift");
    bool is_built = row_text(reading, "backing");
    json_t *fed =
        reading ? fed_json(judging, model, check_objects(judging, model, reading)) : json_null();
    if (is_built) {
        check_drift(judging, model, reading, drift);
        check_rows(judging, model, reading, json_is_true(fed));
    }
    const Strings *audits = map_get(&judging->failing_audits, model->name);
    return JSON_OBJECT(
        {"name", json_text(model->name)}, {"kind", json_text(model->kind->name)},
        {"built", reading ? json_boolean(is_built) : json_null()}, {"fed", fed},
        {"rows", row_copy(reading, "rows")}, {"newest_row_at", row_copy(reading, "newest")},
        {"freshness", row_copy(reading, "freshness")}, {"drift", row_copy(reading, "drift")},
        {"unfinished", reading ? json_boolean(strings_contain(&drift, "unfinished")) : json_null()},
        {"repeated_rows", row_copy(reading, "has_repeats")},
        {"last_refresh_at", row_copy(json_object_get(reading, "refresh"), "succeeded_at")},
        {"failing_audits", json_strings(audits ? audits : &(Strings){0})},
        {"dead_letters", judge_dead_letters(judging, model->name, false)});
}
