/* The status in Prometheus's text format. Every metric is a gauge. */
#include "base/json.h"
#include "base/text.h"
#include "monitor/rules.h"

#include <inttypes.h>

/* A member of each entry of a list in the status, labelled with the entry's name. A flag is 0 or 1,
 * a list counts, and a word is 1 with the word as a second label. */
typedef struct {
    const char *name, *key, *help;
} Gauge;

static const Gauge source_gauges[] = {
    {"state", "state", "The source's state, as a label."},
    {"flowing", "flowing", "Whether what arrives at the source reaches its models."},
    {"broker_reachable", "broker_reachable", "Whether stb can reach the source's brokers."},
    {"topic_present", "topic_present", "Whether the brokers have all of the source's topics."},
    {"blocked", "blocked", "Whether the consumer fails on the same messages again and again."},
    {"lag_messages", "lag", "Messages that the consumer's group has yet to commit."},
    {"rows", "rows", "Rows in the source's table."},
    {"newest_row_timestamp_seconds", "newest_row_at", "When the source's newest row arrived."},
    {"freshness", "freshness", "The source's freshness, as a label."},
    {"dead_letters", "dead_letters", "Messages that could not be decoded."},
    {0},
};

static const Gauge model_gauges[] = {
    {"built", "built", "Whether the model's relation exists."},
    {"fed", "fed", "Whether new rows of its source would reach the model."},
    {"rows", "rows", "Rows in the model's table."},
    {"newest_row_timestamp_seconds", "newest_row_at", "When the model last got rows."},
    {"freshness", "freshness", "The model's freshness, as a label."},
    {"drift", "drift", "In how many ways the model differs from its file."},
    {"unfinished", "unfinished", "Whether a build has left the model unfinished."},
    {"repeated_rows", "repeated_rows", "Whether the model may hold a message's rows twice."},
    {"last_refresh_timestamp_seconds", "last_refresh_at",
     "When the model's last refresh succeeded."},
    {"dead_letters", "dead_letters", "Rows that the model has quarantined."},
    {0},
};

static const Gauge audit_gauges[] = {
    {"failing", "failing", "Whether the audit's last run failed."},
    {0},
};

static void put_heading(Buf *out, const char *name, const char *help)
{
    buf_printf(out, "# HELP stb_%s %s\n# TYPE stb_%s gauge\n", name, help, name);
}

static const char *label(Arena *arena, const char *name, const char *value)
{
    value = text_replace(arena, value ? value : "", "\\", "\\\\");
    value = text_replace(arena, text_replace(arena, value, "\"", "\\\""), "\n", "\\n");
    return text_format(arena, "%s=\"%s\"", name, value);
}

static void put_sample(Buf *out, const char *name, const char *labels, int64_t value)
{
    buf_printf(out, "stb_%s%s%s%s %" PRId64 "\n", name, *labels ? "{" : "", labels,
               *labels ? "}" : "", value);
}

static void put_single(Buf *out, const char *name, const char *help, int64_t value)
{
    put_heading(out, name, help);
    put_sample(out, name, "", value);
}

static void put_member(Buf *out, const char *name, const char *labels, const char *key,
                       const json_t *value)
{
    if (json_is_string(value))
        put_sample(out, name,
                   text_format(out->arena, "%s,%s", labels,
                               label(out->arena, key, json_string_value(value))),
                   1);
    else if (json_is_integer(value))
        put_sample(out, name, labels,
                   json_integer_value(value) / (text_ends_with(key, "_at") ? 1000 : 1));
    else if (!json_is_null(value))
        put_sample(out, name, labels, json_is_true(value) + (int64_t)json_array_size(value));
}

static void put_gauges(Buf *out, const json_t *status, const char *noun, const Gauge *gauges)
{
    const json_t *entries = json_object_get(status, text_format(out->arena, "%ss", noun));
    for (const Gauge *gauge = gauges; gauge->name; gauge++) {
        const char *name = text_format(out->arena, "%s_%s", noun, gauge->name);
        put_heading(out, name, gauge->help);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const json_t *entry = json_array_get(entries, i);
            put_member(out, name, label(out->arena, noun, row_text(entry, "name")), gauge->key,
                       json_object_get(entry, gauge->key));
        }
    }
}

/* A problem that several models share has a sample for each, so that an alert names one. */
static void put_problems(Buf *out, const json_t *problems)
{
    Arena *arena = out->arena;
    Map seen = {.arena = arena};
    put_heading(out, "problem", "A problem that stb status lists.");
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        const char *own = row_text(problem, row_text(problem, "audit") ? "audit" : "source");
        Strings subjects = own ? (Strings){0} : json_get_strings(arena, problem, "models");
        if (subjects.count == 0)
            PUSH(arena, subjects, own);
        EACH(j, subjects) {
            const char *labels =
                text_format(arena, "%s,%s,%s", label(arena, "kind", row_text(problem, "kind")),
                            label(arena, "severity", row_text(problem, "severity")),
                            label(arena, "subject", subjects.items[j]));
            if (!map_get(&seen, labels))
                put_sample(out, "problem", labels, 1);
            map_put(&seen, labels, problem);
        }
    }
}

const char *status_metrics(Arena *arena, const json_t *status)
{
    Buf out = {.arena = arena};
    int64_t checked_at = row_integer(status, "checked_at");
    put_heading(&out, "info", "The project that this process serves.");
    put_sample(&out, "info",
               text_format(arena, "%s,%s,%s,%s",
                           label(arena, "project", row_text(status, "project")),
                           label(arena, "target", row_text(status, "target")),
                           label(arena, "database", row_text(status, "database")),
                           label(arena, "version", STB_VERSION)),
               1);
    put_single(&out, "healthy", "1 if stb status would exit with 0.", row_flag(status, "healthy"));
    put_single(&out, "warehouse_up", "Whether the warehouse could be read.", checked_at > 0);
    if (checked_at) {
        put_single(&out, "checked_timestamp_seconds",
                   "When the warehouse was last read, by its own clock.", checked_at / 1000);
        put_single(&out, "locked", "Whether a run holds the database's lock.",
                   json_is_object(json_object_get(status, "lock")));
        put_single(&out, "staged_deployments", "Deployments that are built and not published.",
                   (int64_t)json_array_size(json_object_get(status, "staged_deployments")));
    }
    put_problems(&out, json_object_get(status, "problems"));
    put_gauges(&out, status, "source", source_gauges);
    put_gauges(&out, status, "model", model_gauges);
    put_gauges(&out, status, "audit", audit_gauges);
    return buf_text(&out);
}
