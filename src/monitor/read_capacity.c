/* The server's own condition. The text of other people's queries is never read. */
#include "base/json.h"
#include "monitor/parts.h"
#include "sql/quote.h"

#include <stdlib.h>

/* Shares of a disk, of its inodes or of a memory limit that are still free. */
#define WARNING_BELOW 0.15
#define CRITICAL_BELOW 0.05

static const struct {
    const char *name;
    Sql sql;
} parts[] = {
    {"server",
     LITERAL("SELECT version() AS version, uptime() AS uptime_seconds, timezone() AS time_zone")},
    {"queries", LITERAL("SELECT query_id, user, query_kind AS kind, elapsed AS seconds, read_rows,"
                        " memory_usage AS memory FROM system.processes WHERE query_id != queryID()"
                        " AND user != '' ORDER BY elapsed DESC LIMIT 50")},
    {"merges", LITERAL("SELECT database, table, elapsed AS seconds, progress, num_parts AS parts"
                       " FROM system.merges ORDER BY elapsed DESC LIMIT 50")},
    {"mutations", LITERAL("SELECT database, table, mutation_id AS id, parts_to_do,"
                          " toBool(latest_fail_reason != '') AS is_failing FROM system.mutations"
                          " WHERE NOT is_done ORDER BY create_time LIMIT 50")},
};

/* The embedded engine has only the second. */
static const Sql metric_queries[] = {
    LITERAL(
        "SELECT metric, toInt64(least(value, 1e18)) AS amount FROM system.asynchronous_metrics"
        " WHERE metric IN ('FilesystemMainPathTotalINodes', 'FilesystemMainPathAvailableINodes',"
        " 'MemoryResident', 'OSMemoryTotal', 'CGroupMemoryTotal', 'CGroupMemoryUsed')"),
    LITERAL("SELECT metric, value AS amount FROM system.metrics WHERE metric = 'MemoryTracking'"),
};

typedef enum { HEALTH_UNKNOWN, HEALTH_HEALTHY, HEALTH_WARNING, HEALTH_CRITICAL } Health;

static const char *const health_names[] = {"unknown", "healthy", "warning", "critical"};

/* Also raises `*worst` to the result. */
static json_t *judge(Health *worst, int64_t free, int64_t total)
{
    double share = total > 0 ? (double)free / (double)total : 0;
    Health health = total <= 0               ? HEALTH_UNKNOWN
                    : share < CRITICAL_BELOW ? HEALTH_CRITICAL
                    : share < WARNING_BELOW  ? HEALTH_WARNING
                                             : HEALTH_HEALTHY;
    *worst = health > *worst ? health : *worst;
    return json_string(health_names[health]);
}

static json_t *known(const json_t *metrics, const char *name)
{
    return json_count(row_integer(metrics, name) > 0 ? row_integer(metrics, name) : -1);
}

/* By name. */
static json_t *read_metrics(JsonQueries *queries, json_t *errors)
{
    json_t *metrics = json_queries_keep(queries, json_object());
    for (size_t i = 0; i < COUNT(metric_queries); i++) {
        json_t *rows = json_queries_rows_if_any(queries, metric_queries[i]);
        if (!rows)
            json_object_set_new(errors, "metrics", json_text(json_queries_error(queries)));
        for (size_t j = 0; j < json_array_size(rows); j++)
            json_object_set(metrics, row_text(json_array_get(rows, j), "metric"),
                            json_object_get(json_array_get(rows, j), "amount"));
    }
    return metrics;
}

static void add_capacity(json_t *health, const json_t *metrics, Health *worst)
{
    int64_t inodes = row_integer(metrics, "FilesystemMainPathTotalINodes");
    int64_t free_inodes = row_integer(metrics, "FilesystemMainPathAvailableINodes");
    json_object_set_new(health, "inodes",
                        inodes <= 0 ? json_null()
                                    : JSON_OBJECT({"total", json_integer((json_int_t)inodes)},
                                                  {"free", json_integer((json_int_t)free_inodes)},
                                                  {"status", judge(worst, free_inodes, inodes)}));
    /* A cgroup without a limit reports none, or more than the host has. */
    int64_t limit = row_integer(metrics, "CGroupMemoryTotal");
    int64_t host = row_integer(metrics, "OSMemoryTotal");
    limit = host > 0 && limit >= host ? 0 : limit;
    bool has_resident = row_integer(metrics, "MemoryResident") > 0;
    json_object_set_new(
        health, "memory",
        JSON_OBJECT(
            {"server", known(metrics, has_resident ? "MemoryResident" : "MemoryTracking")},
            {"host", known(metrics, "OSMemoryTotal")},
            {"limit", json_count(limit > 0 ? limit : -1)},
            {"used", known(metrics, "CGroupMemoryUsed")},
            {"status", judge(worst, limit - row_integer(metrics, "CGroupMemoryUsed"), limit)}));
}

/* Of every node, since one that is full stalls its share of each source. */
static json_t *read_disks(JsonQueries *queries)
{
    Client *home = queries->client;
    json_t *disks = json_queries_keep(queries, json_array());
    for (size_t node = 0; disks && node < client_node_count(home); node++) {
        queries->client = client_node(home, node);
        const char *place = client_doing(queries->client, queries->diags->arena, "");
        json_t *rows = json_queries_rows(
            queries,
            SQL_FORMAT(
                queries->diags->arena,
                "SELECT concat(disks.name, ?) AS name, total_space AS total, free_space AS free,"
                " unreserved_space AS unreserved FROM system.disks AS disks"
                " WHERE total_space BETWEEN 1 AND 1e18 ORDER BY name",
                TEXT(place)));
        if (rows)
            json_array_extend(disks, rows);
        else
            disks = NULL;
    }
    queries->client = home;
    return disks;
}

/* `rows` is NULL if the reading's last query failed. */
static void add_rows(json_t *health, json_t *errors, const JsonQueries *queries, const char *name,
                     json_t *rows)
{
    json_object_set(health, name, rows ? rows : json_null());
    if (!rows)
        json_object_set_new(errors, name, json_text(json_queries_error(queries)));
}

json_t *capacity_read(JsonQueries *queries, json_t *consumers)
{
    json_t *health = json_object(), *errors = json_object();
    for (size_t i = 0; i < COUNT(parts); i++)
        add_rows(health, errors, queries, parts[i].name, json_queries_rows(queries, parts[i].sql));
    add_rows(health, errors, queries, "disks", read_disks(queries));
    Health worst = HEALTH_UNKNOWN;
    add_capacity(health, read_metrics(queries, errors), &worst);
    const json_t *disks = json_object_get(health, "disks");
    for (size_t i = 0; i < json_array_size(disks); i++) {
        json_t *disk = json_array_get(disks, i);
        json_object_set_new(
            disk, "status",
            judge(&worst, row_integer(disk, "unreserved"), row_integer(disk, "total")));
    }
    if (worst == HEALTH_HEALTHY && json_array_size(disks) == 0)
        worst = HEALTH_UNKNOWN;
    for (size_t i = 0; worst < HEALTH_WARNING && i < json_array_size(consumers); i++) {
        if (json_is_true(json_object_get(json_array_get(consumers, i), "is_stuck")))
            worst = HEALTH_WARNING;
    }
    const Cluster *cluster = client_connection(queries->client)->cluster;
    JSON_SET(health, {"first_node", json_text(cluster ? cluster->nodes.items[0].address : NULL)},
             {"status", json_text(health_names[worst])},
             {"consumers", json_or_null(json_incref(consumers))}, {"errors", errors});
    return health;
}
