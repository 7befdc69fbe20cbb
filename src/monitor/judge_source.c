/* Whether messages get from a topic, or rows from a table, to the models. */
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "monitor/rules.h"
#include "resource/source_kind.h"

enum {
    MOVING_FOR_MS = 2 * 60 * 1000,
    POLL_PATIENCE_MS = 30 * 1000,
    JOINING_MS = 10 * 1000,
    /* Longer than a group takes to give up on a member and hand its partitions to another. */
    WAIT_PATIENCE_MS = 2 * 60 * 1000,
};

typedef struct {
    Judging *judging;
    Arena *arena;
    const Source *source;
    const json_t *table, *consumer, *topic; /* its readings; each may be NULL */
    int64_t now;
} SourceCase;

#define ADD(c, ...) of_source(c, problem_add((c)->judging, __VA_ARGS__))

static Problem *of_source(const SourceCase *c, Problem *problem)
{
    problem->source = c->source->name;
    return problem;
}

/* Nothing has stopped if nothing has been built, and without the warehouse that is unknown. */
static Level level_of_outage(const SourceCase *c)
{
    return !c->table ? LEVEL_UNKNOWN : row_flag(c->table, "exists") ? LEVEL_ERROR : LEVEL_WARNING;
}

static bool has_no_lag(const SourceCase *c)
{
    return json_is_integer(json_object_get(c->topic, "lag")) && row_integer(c->topic, "lag") == 0;
}

static int64_t unpolled_ms(const SourceCase *c)
{
    return c->now - row_integer(c->consumer, "polled_at");
}

static bool is_in_touch(const SourceCase *c)
{
    return row_integer(c->consumer, "partitions") > 0 && !row_text(c->consumer, "broker_error") &&
           unpolled_ms(c) < POLL_PATIENCE_MS;
}

static const char *apply_hint(const SourceCase *c)
{
    return text_format(c->arena, "run 'stb source apply %s'", c->source->name);
}

static const char *unreachable_hint(const SourceCase *c)
{
    if (row_flag(c->topic, "is_refused"))
        return text_format(c->arena,
                           "correct the credentials in the source's settings or lookup_settings, "
                           "and %s",
                           apply_hint(c));
    return text_format(c->arena,
                       "%scheck that they are running, and the source's broker_list; the consumer "
                       "goes on by itself once they answer",
                       c->source->kafka.samples.count > 0
                           ? "its sample messages need no broker; for new ones, "
                           : "");
}

/* Each check adds a problem and returns the source's state, or returns NULL. */

static const char *check_broker(const SourceCase *c)
{
    if (!c->topic || row_flag(c->topic, "is_reachable"))
        return NULL;
    bool is_only_us = is_in_touch(c);
    Problem *problem =
        is_only_us ? ADD(c, LEVEL_UNKNOWN, "broker_out_of_reach",
                         "stb cannot reach the brokers of source '%s', though ClickHouse seems to",
                         c->source->name)
                   : ADD(c, level_of_outage(c), "broker_unreachable",
                         "the brokers of source '%s' cannot be reached", c->source->name);
    problem->cause =
        text_format(c->arena, "%s: %s", row_text(c->topic, "address"), row_text(c->topic, "error"));
    problem->hint = is_only_us ? "to see its lag and topics, run stb where it can reach them"
                               : unreachable_hint(c);
    return is_only_us ? NULL : "unreachable";
}

static const char *similar_topic(const SourceCase *c, const char *name)
{
    const json_t *topics = json_object_get(json_object_get(c->judging->facts->brokers, "clusters"),
                                           row_text(c->topic, "address"));
    Strings names = {0};
    for (size_t i = 0; i < json_array_size(topics); i++)
        PUSH(c->arena, names, row_text(json_array_get(topics, i), "name"));
    strings_remove(&names, name);
    return text_closest(name, &names);
}

static const char *check_topics(const SourceCase *c)
{
    Strings missing = json_get_strings(c->arena, c->topic, "missing_topics");
    if (missing.count == 0)
        return NULL;
    Problem *problem =
        ADD(c, level_of_outage(c), "topic_missing", "the brokers of source '%s' have no %s %s",
            c->source->name, missing.count == 1 ? "topic" : "topics",
            text_name_list(c->arena, &missing));
    const char *similar = similar_topic(c, missing.items[0]);
    problem->hint =
        text_format(c->arena, "%s the source's file and run 'stb source apply %s'",
                    similar ? text_format(c->arena, "if you meant '%s', correct", similar)
                            : "create the topic, or correct",
                    c->source->name);
    return "no_topic";
}

static const char *check_objects(const SourceCase *c)
{
    if (!row_text(c->table, "flaw"))
        return NULL;
    if (judging_sees_run(c->judging))
        return "paused";
    Problem *problem = ADD(c, LEVEL_ERROR, "source_incomplete",
                           "source '%s' lacks a part, so messages do not land", c->source->name);
    problem->cause = row_text(c->table, "flaw");
    problem->hint = "'stb build --changed' restores it, and so does any build of one of its models";
    return "incomplete";
}

static const char *check_pause(const SourceCase *c)
{
    if (!text_equal(row_text(c->consumer, "state"), "paused"))
        return NULL;
    if (!judging_sees_run(c->judging))
        ADD(c, LEVEL_ERROR, "source_paused", "source '%s' is paused, and no build is running",
            c->source->name)
            ->hint = json_is_object(json_object_get(c->judging->facts->warehouse, "lock"))
                         ? "'stb unlock' resumes what the lost run paused"
                         : text_format(c->arena, "to resume it, %s", apply_hint(c));
    return "paused";
}

static const char *culprit_text(const SourceCase *c, const json_t *blockage)
{
    const char *model = row_text(blockage, "model"), *view = row_text(blockage, "view");
    const char *deployment = row_text(blockage, "deployment");
    if (model && deployment)
        return text_format(c->arena, " by model '%s' of deployment %s", model, deployment);
    return model                                 ? text_format(c->arena, " by model '%s'", model)
           : view                                ? text_format(c->arena, " by the view '%s'", view)
           : row_flag(blockage, "is_unreadable") ? " by a message that it cannot read"
                                                 : "";
}

/* An error that the consumer has committed past, or that only reports a lost broker, is none. */
static const char *check_blockage(const SourceCase *c)
{
    const json_t *blockage = json_object_get(c->consumer, "blockage");
    bool is_cut_off = c->topic && !row_flag(c->topic, "is_reachable") && !is_in_touch(c);
    if (!blockage || has_no_lag(c) || (is_cut_off && !*culprit_text(c, blockage)))
        return NULL;
    bool is_of_commit = row_flag(blockage, "is_of_commit");
    Problem *problem =
        is_of_commit
            ? ADD(c, LEVEL_ERROR, "commit_failing",
                  "the brokers of source '%s' have not taken its last commit", c->source->name)
            : ADD(c, LEVEL_ERROR, "source_blocked", "source '%s' is blocked%s", c->source->name,
                  culprit_text(c, blockage));
    problem->cause = row_text(c->consumer, "error");
    problem->hint = row_text(blockage, "hint");
    problem->kafka_message = json_object_get(blockage, "message");
    const char *name = row_text(blockage, "model");
    const Model *model = name ? manifest_model(c->judging->facts->manifest, name) : NULL;
    if (model) {
        PUSH(c->arena, problem->models, model->name);
        problem->file = model->path;
    }
    return is_of_commit ? "disconnected" : "blocked";
}

static const char *check_connection(const SourceCase *c)
{
    if (row_integer(c->consumer, "partitions") > 0 || !row_text(c->consumer, "broker_error"))
        return NULL;
    Problem *problem =
        ADD(c, LEVEL_ERROR, "consumer_disconnected",
            "ClickHouse is not connected to the brokers of source '%s'", c->source->name);
    problem->cause = row_text(c->consumer, "broker_error");
    problem->hint =
        json_array_size(json_object_get(c->table, "drift")) > 0
            ? text_format(c->arena, "its consumer still has earlier settings; %s", apply_hint(c))
            : "if they have just come back, it reconnects by itself; otherwise check that "
              "the server can reach the addresses that they advertise";
    return "disconnected";
}

/* A build restarts the consumer, which then has to join its group again. */
static bool may_be_joining(const SourceCase *c)
{
    return c->now - row_integer(c->consumer, "changed_at") < JOINING_MS;
}

static const char *check_progress(const SourceCase *c)
{
    bool holds_none = row_integer(c->consumer, "partitions") == 0;
    if (!json_object_get(c->consumer, "partitions") || has_no_lag(c) || may_be_joining(c) ||
        (!holds_none && unpolled_ms(c) < POLL_PATIENCE_MS))
        return NULL;
    int64_t waited_ms =
        holds_none ? c->now - row_integer(c->consumer, "stirred_at") : unpolled_ms(c);
    Problem *problem =
        ADD(c, waited_ms < WAIT_PATIENCE_MS ? LEVEL_WARNING : LEVEL_ERROR, "consumer_waiting",
            "the consumer of source '%s' is not reading", c->source->name);
    problem->cause = holds_none ? "its group has given it no partition"
                                : text_format(c->arena, "it last asked for messages %s ago",
                                              duration_text(c->arena, waited_ms));
    problem->hint = holds_none ? "joining a group can take a minute; if this lasts, look for "
                                 "another consumer with the same group"
                               : "it is waiting for an insert or a commit; if this lasts, look at "
                                 "the server's running queries and log";
    return "waiting";
}

/* Any of the first four can be so at once. The others would only repeat them. */
static const char *kafka_trouble(const SourceCase *c)
{
    const char *states[] = {check_broker(c), NULL, NULL, NULL};
    states[1] = check_objects(c);
    states[2] = check_pause(c);
    if (!states[2])
        states[2] = check_blockage(c);
    states[3] = check_topics(c);
    for (size_t i = 0; i < COUNT(states); i++) {
        if (states[i])
            return states[i];
    }
    const char *state = check_connection(c);
    return state ? state : check_progress(c);
}

static void note_unknowns(const SourceCase *c)
{
    const char *name = c->source->name;
    if (text_equal(row_text(c->consumer, "state"), "unknown"))
        ADD(c, LEVEL_UNKNOWN, "consumer_unreadable",
            "whether source '%s' is being consumed cannot be seen", name)
            ->hint = "this user needs SELECT ON system.kafka_consumers";
    if (row_text(c->table, "error"))
        ADD(c, LEVEL_UNKNOWN, "source_unreadable", "the rows of source '%s' could not be read",
            name)
            ->cause = row_text(c->table, "error");
    if (row_flag(c->topic, "is_reachable") && row_text(c->topic, "error"))
        ADD(c, LEVEL_WARNING, "lag_unreadable", "the lag of source '%s' could not be read", name)
            ->cause = row_text(c->topic, "error");
}

static void check_drift(const SourceCase *c)
{
    Strings drift = json_get_strings(c->arena, c->table, "drift");
    if (drift.count == 0)
        return;
    Problem *problem = ADD(c, LEVEL_WARNING, "source_changed",
                           "the consumer of source '%s' differs from its file", c->source->name);
    problem->cause = text_format(c->arena, "it differs in %s", text_name_list(c->arena, &drift));
    problem->hint = apply_hint(c);
}

static void check_freshness(const SourceCase *c, bool is_explained)
{
    const char *freshness = row_text(c->table, "freshness");
    if (!freshness || text_equal(freshness, "fresh"))
        return;
    bool is_stalled = text_equal(freshness, "stalled");
    int64_t newest = row_integer(c->table, "newest");
    int64_t limit = is_stalled ? c->source->freshness.error_after : c->source->freshness.warn_after;
    Problem *problem = ADD(c, is_stalled ? LEVEL_ERROR : LEVEL_WARNING, "source_stale",
                           "source '%s' is %s", c->source->name, freshness);
    problem->cause = newest ? text_format(c->arena, "its newest row is %s old, and its %s is %s",
                                          duration_text(c->arena, c->now - newest),
                                          is_stalled ? "error_after" : "warn_after",
                                          period_text(c->arena, limit))
                            : "it has no rows";
    problem->hint =
        is_explained
            ? "this follows from its other problem"
            : "check what writes to it; if it may be quiet for so long, raise its freshness limits";
}

static const char *state_of(const SourceCase *c)
{
    if (source_is_pulled(c->source))
        return "pulled";
    const char *trouble = source_is_managed(c->source) ? kafka_trouble(c) : NULL;
    if (c->table && !row_flag(c->table, "exists") && source_is_managed(c->source))
        return "not_built";
    if (c->table && !row_flag(c->table, "exists")) {
        ADD(c, LEVEL_ERROR, "source_missing", "the table '%s' of source '%s' is missing",
            c->source->relation, c->source->name)
            ->hint = "create it or grant SELECT on it, or correct the source's table_name";
        return "missing";
    }
    note_unknowns(c);
    check_drift(c);
    check_freshness(c, trouble != NULL);
    if (trouble || !json_object_get(c->table, "newest"))
        return trouble ? trouble : "unknown";
    return c->now - row_integer(c->table, "newest") <= MOVING_FOR_MS ? "moving" : "idle";
}

/* Null where that cannot be told. */
static json_t *flow_json(const SourceCase *c, const char *state)
{
    if (text_equal(state, "pulled"))
        return json_true();
    if (!c->table || text_equal(row_text(c->consumer, "state"), "unknown"))
        return text_equal(state, "unreachable") ? json_false() : json_null();
    /* With one of several topics missing, the others flow. */
    return json_boolean(
        text_equal(state, "moving") || text_equal(state, "idle") || text_equal(state, "unknown") ||
        (text_equal(state, "no_topic") && row_integer(c->consumer, "partitions") > 0));
}

json_t *judge_source(Judging *judging, const Source *source)
{
    const StatusFacts *facts = judging->facts;
    const json_t *table = judging_reading(judging, facts->warehouse, "sources", source->name);
    SourceCase c = {judging,
                    judging->arena,
                    source,
                    table,
                    json_object_get(table, "consumer"),
                    source_is_managed(source)
                        ? judging_reading(judging, facts->brokers, "sources", source->name)
                        : NULL,
                    row_integer(facts->warehouse, "now")};
    size_t first = judging->problems.count;
    const char *state = state_of(&c);
    bool is_blocked = false;
    for (size_t i = first; i < judging->problems.count; i++)
        is_blocked |= text_equal(judging->problems.items[i]->kind, "source_blocked");
    bool sees_consumer = json_object_get(c.consumer, "partitions");
    bool has_topics = json_array_size(json_object_get(c.topic, "missing_topics")) == 0;
    return JSON_OBJECT(
        {"name", json_text(source->name)}, {"kind", json_text(source_kind(source)->name)},
        {"state", json_text(state)}, {"flowing", flow_json(&c, state)},
        {"broker_reachable", row_copy(c.topic, "is_reachable")},
        {"topic_present",
         row_flag(c.topic, "is_reachable") ? json_boolean(has_topics) : json_null()},
        {"blocked", sees_consumer ? json_boolean(is_blocked) : json_null()},
        {"partitions_held", row_copy(c.consumer, "partitions")}, {"lag", row_copy(c.topic, "lag")},
        {"rows", row_copy(table, "rows")}, {"newest_row_at", row_copy(table, "newest")},
        {"freshness", row_copy(table, "freshness")},
        {"dead_letters", judge_dead_letters(judging, source->name, true)});
}
