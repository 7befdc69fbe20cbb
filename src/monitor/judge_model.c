/* Whether a model is built, whole, fed and as its file says. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "monitor/rules.h"
#include "plan/history/repeats.h"
#include "resource/source_kind.h"

/* Models that break the same rule for the same cause, with the same remedy, share one problem. */
typedef struct ModelRule {
    const char *kind;
    Level level;
    const char *one, *many; /* what is said of one model, and of several */
    const char *hint;       /* NULL if it depends on the model */
} ModelRule;

static const ModelRule
    not_built = {"not_built", LEVEL_ERROR, "is not built", "are not built", NULL},
    not_published = {"not_built", LEVEL_ERROR, "is staged, but not published",
                     "are staged, but not published", NULL},
    unfinished = {"unfinished", LEVEL_ERROR, "is unfinished, and may lack rows",
                  "are unfinished, and may lack rows", "run 'stb build --changed'"},
    not_fed = {"not_fed", LEVEL_ERROR, "is not fed", "are not fed", NULL},
    view_failing = {"view_failing", LEVEL_ERROR, "fails on the rows that it gets",
                    "fail on the rows that they get",
                    "correct the query and build; until then, inserts above it fail"},
    refresh_failing =
        {"refresh_failing", LEVEL_ERROR, "failed to refresh", "failed to refresh",
         "ClickHouse tries again on the schedule; if the query is at fault, correct it and build"},
    refresh_stopped = {"refresh_stopped", LEVEL_ERROR, "is no longer refreshed",
                       "are no longer refreshed", NULL},
    reload_failing = {"refresh_failing", LEVEL_ERROR, "failed to reload", "failed to reload",
                      "ClickHouse tries again by itself; after a change of the password or the "
                      "query, build the dictionary again"},
    refresh_unreadable = {"refresh_unreadable", LEVEL_UNKNOWN, "has refreshes that cannot be seen",
                          "have refreshes that cannot be seen",
                          "this user needs SELECT ON system.view_refreshes"},
    repeated_rows = {"repeated_rows", LEVEL_ERROR, "may hold repeated rows",
                     "may hold repeated rows",
                     "'stb plan --changed' says whether a build would remove them"},
    needs_rebuild = {"needs_rebuild", LEVEL_WARNING, "needs a rebuild", "need a rebuild", NULL},
    changed = {"changed", LEVEL_WARNING, "differs from its file", "differ from their files",
               "'stb plan' shows how"},
    stale = {"model_stale", LEVEL_WARNING, "has had no rows lately", "have had no rows lately",
             "look at what the query, or one above it, filters out"};

/* `cause` may be NULL. */
static void breaks_until(Judging *judging, const Model *model, const ModelRule *rule,
                         const char *cause, const char *hint)
{
    Problem *problem = NULL;
    EACH(i, judging->problems) {
        if (judging->problems.items[i]->rule == rule &&
            text_equal(judging->problems.items[i]->cause, cause) &&
            text_equal(judging->problems.items[i]->hint, hint))
            problem = judging->problems.items[i];
    }
    if (!problem)
        problem = problem_add(judging, rule->level, rule->kind, "%s", rule->one);
    problem->rule = rule;
    problem->cause = cause;
    problem->hint = hint;
    problem->file = problem->models.count == 0 ? model->path : NULL;
    PUSH(judging->arena, problem->models, model->name);
}

static const char *rebuild_hint(Arena *arena, const Model *model)
{
    if (model->pipeline->mode != MODE_VIRTUAL)
        return "run 'stb build --changed'";
    return text_format(arena, "run 'stb build --select %s', and promote the deployment",
                       model->pipeline->name);
}

/* A rule without a hint is one that a build puts right. */
static void breaks(Judging *judging, const Model *model, const ModelRule *rule, const char *cause)
{
    breaks_until(judging, model, rule, cause,
                 rule->hint ? rule->hint : rebuild_hint(judging->arena, model));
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
        breaks_until(judging, model, &refresh_stopped, "somebody has stopped its view",
                     text_format(judging->arena,
                                 "'SYSTEM START VIEW %s' starts it again, and so does a rebuild",
                                 row_text(refresh, "view")));
    else if (row_text(refresh, "error"))
        breaks(judging, model, &refresh_failing, row_text(refresh, "error"));
    return !row_flag(refresh, "is_stopped") && !row_text(refresh, "error");
}

/* The id of the newest staged deployment that has it, or NULL. */
static const char *staged_in(const Judging *judging, const Model *model)
{
    const json_t *deployments =
        json_object_get(json_object_get(judging->facts->warehouse, "inventory"), "deployments");
    for (size_t i = 0; i < json_array_size(deployments); i++) {
        const json_t *deployment = json_array_get(deployments, i);
        if (!text_equal(row_text(deployment, "state"), "staged"))
            continue;
        Strings names = json_get_strings(judging->arena, deployment, "physical_relation_names");
        EACH(j, names) {
            if (text_equal(ordinary_name(judging->arena, names.items[j]), model->relation))
                return row_text(deployment, "deployment_id");
        }
    }
    return NULL;
}

static void note_absence(Judging *judging, const Model *model)
{
    const char *id = model->pipeline->mode == MODE_VIRTUAL ? staged_in(judging, model) : NULL;
    if (id)
        breaks_until(judging, model, &not_published, NULL,
                     text_format(judging->arena, "run 'stb deployment promote %s'", id));
    else
        breaks(judging, model, &not_built, NULL);
}

/* Whether it would take the rows of its input. A run that is under way explains a gap in it. */
static bool check_objects(Judging *judging, const Model *model, const json_t *reading)
{
    const char *flaw = row_text(reading, "flaw");
    bool is_built = row_text(reading, "backing");
    if (!is_built && !judging_sees_run(judging))
        note_absence(judging, model);
    else if (flaw && !judging_sees_run(judging))
        breaks(judging, model, &not_fed, flaw);
    if (!is_built || flaw)
        return false;
    if (row_text(reading, "reload_error"))
        breaks(judging, model, &reload_failing, row_text(reading, "reload_error"));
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
