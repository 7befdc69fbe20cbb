/* What ClickHouse says of its Kafka consumers. It lists two kinds of error together: its own, which
 * start with a code and block a source, and librdkafka's, which are about reaching the brokers. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "monitor/parts.h"
#include "plan/preconditions/deployed_views.h"
#include "sql/quote.h"

/* While librdkafka has no broker, it says so about every 10 s. */
#define BROKER_ERROR_LASTS "30"

/* A new consumer holds its partitions before its first poll is on record. */
json_t *consumers_read(JsonQueries *queries, const Catalog *catalog)
{
    Arena *arena = queries->diags->arena;
    json_t *rows = json_queries_rows(
        queries,
        SQL_FORMAT(
            arena,
            "WITH arrayFilter((text, time) -> time >= last_commit_time AND time > now() - 300\n"
            "    AND startsWith(text, 'Code: '), exceptions.text, exceptions.time) AS errors,\n"
            "  arrayLast((text, time) -> time > last_commit_time\n"
            "    AND time > now() - " BROKER_ERROR_LASTS " AND NOT startsWith(text, 'Code: '),\n"
            "    exceptions.text, exceptions.time) AS of_broker\n"
            "SELECT table, hostName() AS node, length(assignments.partition_id) AS partitions,\n"
            "  num_messages_read AS messages, errors[-1] AS error,\n"
            "  toInt64OrZero(extract(error, '[0-9]+')) AS error_code,\n"
            "  replaceRegexpOne(of_broker, ?, '') AS broker_error,\n"
            "  nullIf(1000 * toInt64(last_commit_time), 0) AS committed_at,\n"
            "  if(last_poll_time = 0, stirred_at, 1000 * toInt64(last_poll_time)) AS polled_at,\n"
            "  1000 * greatest(toInt64(last_rebalance_time), toInt64(last_commit_time),\n"
            "    toInt64(now()) - uptime()) AS stirred_at,\n"
            "  toBool(last_commit_time < now() - 300 AND length(errors) >= 3) AS is_stuck\n"
            "FROM ? WHERE database = ? ORDER BY table, node, consumer_id",
            TEXT("^\\[thrd:\\S*\\]: "),
            topology_system_table(arena, topology_everyone(&catalog->topology),
                                  LITERAL("kafka_consumers")),
            TEXT(catalog->database)));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *own = row_text(row, "error"), *of_broker = row_text(row, "broker_error");
        own = *own ? client_reason(queries->client, arena, own) : NULL;
        of_broker = *of_broker ? client_reason(queries->client, arena, of_broker) : NULL;
        JSON_SET(row, {"error", json_text(own ? own : of_broker)},
                 {"broker_error", json_text(of_broker)});
    }
    return rows;
}

/* All the consumers of one table, on all nodes. */
typedef struct {
    bool is_stuck;
    int64_t partitions, error_code;
    int64_t polled_at; /* the earliest of those that hold partitions */
    int64_t stirred_at;
    const char *error, *broker_error;
} Consumers;

static Consumers sum_up(const Survey *survey, const Relation *table)
{
    Consumers all = {.polled_at = survey->catalog->now, .stirred_at = survey->changed_at};
    for (size_t i = 0; i < json_array_size(survey->consumers); i++) {
        const json_t *row = json_array_get(survey->consumers, i);
        if (!text_equal(row_text(row, "table"), table->name))
            continue;
        all.is_stuck |= row_flag(row, "is_stuck");
        all.partitions += row_integer(row, "partitions");
        if (row_integer(row, "partitions") > 0 && row_integer(row, "polled_at") < all.polled_at)
            all.polled_at = row_integer(row, "polled_at");
        if (row_integer(row, "stirred_at") > all.stirred_at)
            all.stirred_at = row_integer(row, "stirred_at");
        if (row_integer(row, "error_code")) {
            all.error_code = row_integer(row, "error_code");
            all.error = row_text(row, "error");
        }
        if (row_text(row, "broker_error"))
            all.broker_error = row_text(row, "broker_error");
    }
    return all;
}

static json_t *blockage_json(const Survey *survey, const Source *source, const Relation *table,
                             int64_t code)
{
    const Relation *view = table->failing_view;
    const Model *model = view ? model_of_view(survey->arena, survey->manifest, view) : NULL;
    return JSON_OBJECT(
        {"view", json_text(view ? view->name : NULL)},
        {"model", json_text(model ? survey_name(survey, model->name) : NULL)},
        {"deployment", json_text(view ? deployment_of(view->name) : NULL)},
        {"is_of_commit", json_boolean(consumer_cannot_commit(table))},
        {"is_unreadable", json_boolean(table->cannot_parse)},
        {"message", json_or_null(view ? blocking_message_find(survey, source, view, code) : NULL)},
        {"hint", json_text(source_stuck_hint(survey->manifest, survey->catalog, source))});
}

json_t *consumer_read(const Survey *survey, const Source *source, const Relation *table)
{
    Consumers all = sum_up(survey, table);
    const char *state = relation_is_paused(table) ? "paused"
                        : all.is_stuck            ? "stuck"
                        : table->consumer_error   ? "failing"
                        : survey->consumers       ? "consuming"
                                                  : "unknown";
    json_t *consumer =
        JSON_OBJECT({"state", json_text(state)},
                    {"error", json_text(table->consumer_error ? table->consumer_error : all.error)},
                    {"group", json_text(settings_find(&table->settings, "kafka_group_name"))},
                    {"blockage", table->consumer_error || all.is_stuck
                                     ? blockage_json(survey, source, table, all.error_code)
                                     : NULL});
    if (survey->consumers)
        JSON_SET(consumer, {"partitions", json_integer(all.partitions)},
                 {"polled_at", json_integer(all.polled_at)},
                 {"stirred_at", json_integer(all.stirred_at)},
                 {"changed_at", json_integer(survey->changed_at)},
                 {"broker_error", json_text(all.broker_error)});
    return consumer;
}
