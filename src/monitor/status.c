#include "monitor/status.h"

#include "base/json.h"
#include "base/text.h"
#include "monitor/rules.h"
#include "plan/selection.h"

#include <inttypes.h>

static const char *const level_names[] = {"error", "unknown", "warning"};

Problem *problem_add(Judging *judging, Level level, const char *kind, const char *form, ...)
{
    Buf message = {.arena = judging->arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&message, form, args);
    va_end(args);
    Problem *problem = NEW(judging->arena, Problem);
    *problem = (Problem){level, kind, .message = buf_text(&message)};
    PUSH(judging->arena, judging->problems, problem);
    return problem;
}

const json_t *judging_reading(Judging *judging, const json_t *document, const char *part,
                              const char *name)
{
    const json_t *reading = json_object_get(json_object_get(document, part), name);
    judging->is_partial |= !reading;
    return reading;
}

bool judging_sees_run(const Judging *judging)
{
    const json_t *lock = json_object_get(judging->facts->warehouse, "lock");
    return json_is_object(lock) && !json_is_false(json_object_get(lock, "is_alive"));
}

json_t *judge_dead_letters(Judging *judging, const char *name, bool is_source)
{
    int64_t count = row_integer(map_get(&judging->dead_letters, name), "rows");
    if (count == 0)
        return json_is_object(json_object_get(judging->facts->warehouse, "dead_letters"))
                   ? json_integer(0)
                   : json_null();
    Problem *problem = problem_add(judging, LEVEL_WARNING, "dead_letters", "%s '%s' has %s",
                                   is_source ? "source" : "model", name,
                                   text_counted(judging->arena, (uint64_t)count, "dead letter"));
    problem->hint =
        text_format(judging->arena, "'stb dead-letters list --select %s' says why", name);
    if (is_source)
        problem->source = name;
    else
        PUSH(judging->arena, problem->models, name);
    return json_integer(count);
}

static void judge_readings(Judging *judging)
{
    static const Setting parts[] = {{"checks", "the results of audits"},
                                    {"dead_letters", "the dead letters"}};
    const StatusFacts *facts = judging->facts;
    if (facts->is_broken)
        problem_add(judging, LEVEL_UNKNOWN, "project_broken", "the project does not compile")
            ->hint = "'stb compile' shows its mistakes";
    if (facts->warehouse_error) {
        Problem *problem = problem_add(judging, LEVEL_UNKNOWN, "warehouse_unreadable",
                                       "the warehouse cannot be read");
        problem->cause = facts->warehouse_error->message;
        problem->hint = facts->warehouse_error->hint;
    }
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *error = row_text(json_object_get(facts->warehouse, "errors"), parts[i].name);
        if (error)
            problem_add(judging, LEVEL_UNKNOWN, "records_unreadable", "%s could not be read",
                        parts[i].value)
                ->cause = error;
    }
}

static void judge_lock(Judging *judging)
{
    const json_t *lock = json_object_get(judging->facts->warehouse, "lock");
    if (!json_is_false(json_object_get(lock, "is_alive")))
        return;
    Problem *problem = problem_add(judging, LEVEL_ERROR, "lock_abandoned",
                                   "the database is locked by a run that has ended");
    problem->cause =
        text_format(judging->arena, "'stb %s' of %s@%s gives no sign of life",
                    row_text(lock, "command"), row_text(lock, "user"), row_text(lock, "host"));
    problem->hint = "unless its guardian cleans up in the next few seconds, run 'stb unlock'";
}

static void judge_room(Judging *judging, const json_t *measure, const char *what)
{
    bool is_critical = text_equal(row_text(measure, "status"), "critical");
    if (is_critical || text_equal(row_text(measure, "status"), "warning"))
        problem_add(judging, is_critical ? LEVEL_ERROR : LEVEL_WARNING, "low_capacity",
                    "the server is %s out of %s", is_critical ? "almost" : "running", what)
            ->hint =
            "inserts fail once there is none; the Warehouse page of 'stb dev' has the figures";
}

static void judge_capacity(Judging *judging)
{
    const json_t *health = json_object_get(judging->facts->warehouse, "health"),
                 *disks = json_object_get(health, "disks");
    for (size_t i = 0; i < json_array_size(disks); i++)
        judge_room(judging, json_array_get(disks, i),
                   text_format(judging->arena, "space on disk %s",
                               row_text(json_array_get(disks, i), "name")));
    judge_room(judging, json_object_get(health, "inodes"), "inodes");
}

/* Where `stb dev` shows it. A topic's name has nothing that an address would need to escape. */
static json_t *kafka_message_json(Arena *arena, const Problem *problem)
{
    const json_t *message = problem->kafka_message;
    if (!json_is_object(message))
        return json_null();
    const char *page =
        text_format(arena, "/sources/%s/messages?topic=%s&partition=%" PRId64 "&offset=%" PRId64,
                    problem->source, row_text(message, "topic"), row_integer(message, "partition"),
                    row_integer(message, "offset"));
    return JSON_SET(json_deep_copy(message), {"page", json_text(page)});
}

static json_t *problems_json(const Judging *judging)
{
    json_t *list = json_array();
    for (Level level = 0; level < LEVELS; level++) {
        EACH(i, judging->problems) {
            const Problem *problem = judging->problems.items[i];
            if (problem->level == level)
                json_array_append_new(
                    list,
                    JSON_OBJECT(
                        {"severity", json_text(level_names[level])},
                        {"kind", json_text(problem->kind)},
                        {"message", json_text(problem->message)},
                        {"cause", json_text(problem->cause)}, {"hint", json_text(problem->hint)},
                        {"source", json_text(problem->source)},
                        {"models", json_strings(&problem->models)},
                        {"audit", json_text(problem->audit)}, {"file", json_text(problem->file)},
                        {"kafka_message", kafka_message_json(judging->arena, problem)}));
        }
    }
    return list;
}

static json_t *healthy_json(const Judging *judging)
{
    Level worst = judging->is_partial ? LEVEL_UNKNOWN : LEVEL_WARNING;
    EACH(i, judging->problems)
        worst =
            judging->problems.items[i]->level < worst ? judging->problems.items[i]->level : worst;
    return worst == LEVEL_UNKNOWN ? json_null() : json_boolean(worst != LEVEL_ERROR);
}

static json_t *staged_json(const json_t *warehouse)
{
    const json_t *deployments =
        json_object_get(json_object_get(warehouse, "inventory"), "deployments");
    json_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(deployments); i++) {
        if (text_equal(row_text(json_array_get(deployments, i), "state"), "staged"))
            json_array_append_new(ids, row_copy(json_array_get(deployments, i), "deployment_id"));
    }
    return ids;
}

static void add_verdict(Judging *judging, json_t *list, json_t *verdict)
{
    map_put(&judging->verdicts, row_text(verdict, "name"), verdict);
    json_array_append_new(list, verdict);
}

static void judge_project(Judging *judging, json_t *status)
{
    const Manifest *manifest = judging->facts->manifest;
    const Map *names = judging->facts->names;
    const json_t *letters =
        json_object_get(json_object_get(judging->facts->warehouse, "dead_letters"), "models");
    for (size_t i = 0; i < json_array_size(letters); i++)
        map_put(&judging->dead_letters, row_text(json_array_get(letters, i), "model_name"),
                json_array_get(letters, i));
    EACH(i, manifest->sources) {
        if (!names || map_get(names, manifest->sources.items[i]->name))
            add_verdict(judging, json_object_get(status, "sources"),
                        judge_source(judging, manifest->sources.items[i]));
    }
    json_object_set_new(status, "audits", judge_audits(judging));
    EACH(i, manifest->models) {
        if (!names || map_get(names, manifest->models.items[i]->name))
            add_verdict(judging, json_object_get(status, "models"),
                        judge_model(judging, manifest->models.items[i]));
    }
    model_problems_finish(judging);
}

json_t *status_json(Arena *arena, const StatusFacts *facts)
{
    Judging judging = {arena,
                       facts,
                       .verdicts.arena = arena,
                       .dead_letters.arena = arena,
                       .failing_audits.arena = arena,
                       .is_partial = !facts->manifest || !facts->warehouse};
    const Config *config = facts->manifest ? facts->manifest->config : &(Config){0};
    json_t *status =
        JSON_OBJECT({"project", json_text(config->name)}, {"target", json_text(config->target)},
                    {"database", json_text(config->database)},
                    {"checked_at", row_copy(facts->warehouse, "now")}, {"sources", json_array()},
                    {"models", json_array()}, {"audits", json_array()},
                    {"lock", row_copy(facts->warehouse, "lock")},
                    {"staged_deployments", staged_json(facts->warehouse)});
    judge_readings(&judging);
    if (facts->manifest)
        judge_project(&judging, status);
    judge_lock(&judging);
    judge_capacity(&judging);
    return JSON_SET(status, {"healthy", healthy_json(&judging)},
                    {"problems", problems_json(&judging)});
}

json_t *status_summary_json(const json_t *status)
{
    const json_t *problems = json_object_get(status, "problems");
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        json_array_append_new(list, JSON_OBJECT({"severity", row_copy(problem, "severity")},
                                                {"kind", row_copy(problem, "kind")},
                                                {"message", row_copy(problem, "message")}));
    }
    return JSON_OBJECT({"healthy", row_copy(status, "healthy")},
                       {"checked_at", row_copy(status, "checked_at")}, {"problems", list});
}

static void select_one(Diags *diags, const Manifest *manifest, const char *selector, Map *names)
{
    if (manifest_source(manifest, selector)) {
        map_put(names, selector, manifest);
        return;
    }
    size_t errors = diags->errors;
    const bool *chosen =
        selection_resolve_graph(diags, manifest, &(Strings){&selector, 1, 1}, true);
    Diag *refusal = diags->errors > errors ? diags->list.items[diags->list.count - 1] : NULL;
    if (refusal && !refusal->hint)
        diag_suggest_key(diags, refusal, selector, &manifest->sources_by_name);
    EACH(i, manifest->models) {
        if (chosen[i])
            map_put(names, manifest->models.items[i]->name, manifest);
    }
}

const Map *status_select(Diags *diags, const Manifest *manifest, const Strings *selectors)
{
    if (selectors->count == 0)
        return NULL;
    Map *names = NEW(diags->arena, Map);
    names->arena = diags->arena;
    EACH(i, *selectors)
        select_one(diags, manifest, selectors->items[i], names);
    /* The map grows meanwhile, so this reaches all that is above them. */
    EACH(i, names->entries) {
        const Model *model = manifest_model(manifest, names->entries.items[i].key);
        for (size_t j = 0; model && j < model->inputs.count; j++)
            map_put(names, model->inputs.items[j].name, manifest);
        for (size_t j = 0; model && j < model->feeders.count; j++)
            map_put(names, model->feeders.items[j]->name, manifest);
    }
    return names;
}

int64_t status_rest_ms(int64_t worked_ms, int64_t usual_ms)
{
    enum { REST_PER_WORK = 4 };
    return worked_ms * REST_PER_WORK > usual_ms ? worked_ms * REST_PER_WORK : usual_ms;
}
