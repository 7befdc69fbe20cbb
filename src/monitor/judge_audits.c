/* The audits, by their last recorded results. None is run for this. */
#include "base/json.h"
#include "base/text.h"
#include "monitor/rules.h"

static bool is_in_scope(const Judging *judging, const Audit *audit)
{
    const Map *names = judging->facts->names;
    bool is_in = !names;
    for (size_t i = 0; !is_in && i < audit->models.count; i++)
        is_in = map_get(names, audit->models.items[i]->name);
    return is_in;
}

static void note_failure(Judging *judging, const char *model, const char *audit)
{
    Strings *names = map_get(&judging->failing_audits, model);
    if (!names)
        map_put(&judging->failing_audits, model, names = NEW(judging->arena, Strings));
    PUSH(judging->arena, *names, audit);
}

/* A result from before an edit says less of the audit as it stands. */
static void add_problem(Judging *judging, const Audit *audit, const json_t *last, bool is_outdated)
{
    Arena *arena = judging->arena;
    bool is_error = text_equal(row_text(last, "status"), "error");
    bool is_mild = is_outdated || audit->severity == SEVERITY_WARNING;
    Problem *problem =
        problem_add(judging, is_mild ? LEVEL_WARNING : LEVEL_ERROR, "audit_failing",
                    "audit '%s' %s%s", audit->name, is_error ? "could not run" : "failed",
                    is_outdated ? ", though it or its models have been edited since" : "");
    problem->audit = audit->name;
    problem->file = audit->path;
    problem->models = models_names(arena, &audit->models);
    problem->cause =
        is_error ? row_text(last, "error_message")
                 : text_format(arena, "%s at %.19s UTC",
                               text_counted(arena, (uint64_t)row_integer(last, "failure_count"),
                                            "failing row"),
                               row_text(last, "completed_at"));
    problem->hint = text_format(arena, "'stb audit --select %s' runs it again, and shows the rows",
                                problem->models.count > 0 ? problem->models.items[0] : "MODEL");
    EACH(i, problem->models)
        note_failure(judging, problem->models.items[i], audit->name);
}

json_t *judge_audits(Judging *judging)
{
    const json_t *results =
        json_object_get(json_object_get(judging->facts->warehouse, "checks"), "audits");
    Map by_name = {.arena = judging->arena};
    for (size_t i = 0; i < json_array_size(results); i++)
        map_put(&by_name, row_text(json_array_get(results, i), "name"), json_array_get(results, i));
    json_t *entries = json_array();
    EACH(i, judging->facts->manifest->audits) {
        const Audit *audit = judging->facts->manifest->audits.items[i];
        if (!is_in_scope(judging, audit))
            continue;
        const json_t *history = map_get(&by_name, audit->name),
                     *last = json_object_get(history, "last");
        const char *status = row_text(last, "status");
        bool is_failing = status && !text_equal(status, "passed");
        if (is_failing)
            add_problem(judging, audit, last,
                        json_array_size(json_object_get(history, "drift")) > 0);
        json_array_append_new(
            entries, JSON_OBJECT({"name", json_text(audit->name)}, {"status", json_text(status)},
                                 {"failing", status ? json_boolean(is_failing) : json_null()}));
    }
    return entries;
}
