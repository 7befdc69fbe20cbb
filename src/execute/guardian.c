#include "execute/guardian.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/platform.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/recover.h"
#include "state/lock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GOODBYE "goodbye\n"

enum { PATIENCE_MS = 2 * 60 * 1000 };

static json_t *cluster_json(const Cluster *cluster)
{
    json_t *nodes = json_array();
    for (size_t i = 0; cluster && i < cluster->nodes.count; i++)
        json_array_append_new(
            nodes, JSON_OBJECT({"address", json_text(cluster->nodes.items[i].address)},
                               {"shard", json_integer((json_int_t)cluster->nodes.items[i].shard)}));
    return nodes;
}

/* Without its name, which recovery does not need. */
static const Cluster *read_cluster(Arena *arena, const json_t *nodes)
{
    Cluster *cluster = NEW(arena, Cluster);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        cluster_add_node(arena, cluster, json_get_text(arena, node, "address"),
                         (size_t)json_integer_value(json_object_get(node, "shard")));
    }
    return cluster->nodes.count > 0 ? cluster : NULL;
}

static json_t *completions_json(const Completions *completions)
{
    json_t *list = json_array();
    EACH(i, *completions)
        json_array_append_new(list,
                              JSON_OBJECT({"name", json_text(completions->items[i].relation)},
                                          {"sql", json_text(sql_text(completions->items[i].sql))}));
    return list;
}

/* The orders travel through the pipe, where no other process can read the password. */
static const char *write_orders(Arena *arena, const Connection *connection, const char *database,
                                const LockOwner *owner)
{
    json_t *settings = json_object();
    EACH(i, connection->settings)
        json_object_set_new(settings, connection->settings.items[i].name,
                            json_text(connection->settings.items[i].value));
    json_t *orders = JSON_OBJECT(
        {"host", json_text(connection->host)}, {"port", json_integer(connection->port)},
        {"username", json_text(connection->username)},
        {"password", json_text(connection->password)}, {"secure", json_boolean(connection->secure)},
        {"ca_file", json_text(connection->ca_file)}, {"settings", settings},
        {"database", json_text(database)}, {"owner", json_text(lock_owner_to_json(arena, owner))});
    json_object_set_new(orders, "completions", completions_json(&owner->recovery.completions));
    json_object_set_new(orders, "secrets", completions_json(&owner->recovery.secrets));
    json_object_set_new(orders, "nodes", cluster_json(connection->cluster));
    return text_format(arena, "%s\n", json_to_line(arena, orders));
}

static Connection read_connection(Arena *arena, json_t *orders)
{
    Connection connection = {.host = json_get_text(arena, orders, "host"),
                             .port = (int)json_integer_value(json_object_get(orders, "port")),
                             .username = json_get_text(arena, orders, "username"),
                             .password = json_get_text(arena, orders, "password"),
                             .secure = json_is_true(json_object_get(orders, "secure")),
                             .ca_file = json_get_text(arena, orders, "ca_file")};
    json_t *settings = json_object_get(orders, "settings"), *value;
    const char *name;
    json_object_foreach(settings, name, value)
        PUSH(arena, connection.settings,
             (Setting){text_copy(arena, name), json_get_text(arena, settings, name)});
    connection.cluster = read_cluster(arena, json_object_get(orders, "nodes"));
    return connection;
}

static Completions read_completions(Arena *arena, const json_t *list)
{
    Completions completions = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        PUSH(arena, completions,
             (Completion){json_get_text(arena, json_array_get(list, i), "name"),
                          sql_parsed(json_get_text(arena, json_array_get(list, i), "sql"))});
    return completions;
}

bool guardian_start(Process *guardian, Diags *diags, const Connection *connection,
                    const char *database, const LockOwner *owner)
{
    const char *argv[] = {platform_own_path(diags->arena), GUARDIAN_COMMAND, NULL};
    ProcessSpec spec = {argv, "/", STREAM_PIPE, STREAM_NULL, STREAM_NULL, .own_session = true};
    const char *orders = write_orders(diags->arena, connection, database, owner);
    if (process_start(guardian, &spec) && descriptor_write(guardian->input, orders, strlen(orders)))
        return true;
    diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE,
               "could not start the process that cleans up if this one dies: %s", strerror(errno));
    return false;
}

void guardian_dismiss(Process *guardian)
{
    descriptor_write(guardian->input, GOODBYE, strlen(GOODBYE));
    process_finish(guardian);
}

void guardian_hand_over(Process *guardian)
{
    close(guardian->input);
}

int guardian_watch(Arena *arena)
{
    /* A service manager that stops the run signals all of its processes. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    Buf input = {.arena = arena};
    descriptor_read(&input, STDIN_FILENO);
    if (text_ends_with(buf_text(&input), GOODBYE))
        return EXIT_SUCCESS;
    signal(SIGTERM, SIG_DFL);

    json_t *orders = json_loads(buf_text(&input), JSON_DISABLE_EOF_CHECK, NULL);
    Connection connection = read_connection(arena, orders);
    const char *database = json_get_text(arena, orders, "database");
    const char *owner_json = json_get_text(arena, orders, "owner");
    Completions completions = read_completions(arena, json_object_get(orders, "completions"));
    Completions secrets = read_completions(arena, json_object_get(orders, "secrets"));
    json_decref(orders);
    if (!owner_json)
        return EXIT_FAILURE;
    LockOwner owner = lock_owner_from_json(arena, owner_json);
    owner.recovery.completions = completions;
    owner.recovery.secrets = secrets;

    Client *client = client_open(arena, &connection);
    client_name_queries(
        client, text_format(arena, "%s-guardian", lock_clean_up_prefix(arena, owner.run_id)));
    bool is_done;
    for (Poll poll = poll_start(PATIENCE_MS);;) {
        Arena scratch = {0};
        Failure failure =
            recover_run(client, &scratch, database, &owner, &(FinishedSwap){0}).failure;
        arena_free(&scratch);
        is_done = !failure;
        if (is_done || failure == FAILURE_LOGIN || !poll_again(&poll))
            break;
    }
    client_close(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
