/* The connection: flags, the environment and four tables, merged key by key. */
#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/config.h"

#include <stdlib.h>
#include <string.h>

enum { TO_SERVER = 1, TO_EMBEDDED = 2, ADDRESS_ESSENTIALS = 2 };

static const char *check_host(Value *host)
{
    const char *colon = strchr(host->text, ':');
    bool has_port = (colon && colon == strrchr(host->text, ':')) || strstr(host->text, "]:");
    return has_port || strpbrk(host->text, "/@?# \t\n")
               ? "a host name or address alone, without a scheme, a port or a path"
               : NULL;
}

static const char *check_not_empty(Value *value)
{
    return *value->text ? NULL : "text that is not empty";
}

static const Key connection_keys[] = {
    {"host", KEY_TEXT, .interpolated = true, .ignored = TO_EMBEDDED, .check = check_host},
    {"port", KEY_PORT, .interpolated = true, .ignored = TO_EMBEDDED},
    {"username", KEY_STRING, .interpolated = true, .ignored = TO_EMBEDDED,
     .check = check_not_empty},
    {"password", KEY_STRING, .interpolated = true, .ignored = TO_EMBEDDED},
    {"secure", KEY_BOOL, .interpolated = true, .ignored = TO_EMBEDDED},
    {"ca_file", KEY_TEXT, .interpolated = true, .ignored = TO_EMBEDDED},
    {"settings", KEY_MAP, .interpolated = true, .named = true, .each = &setting_value_key},
    {"embedded", .kind = KEY_ANY},
    {"environment", .kind = KEY_ANY},
    {0},
};

/* The four keys that flags and the environment can supply. The address comes first. */
static const struct {
    const char *key, *variable;
    size_t flag;
} essentials[] = {
    {"host", "CLICKHOUSE_HOST", offsetof(Overrides, host)},
    {"port", "CLICKHOUSE_PORT", offsetof(Overrides, port)},
    {"username", "CLICKHOUSE_USERNAME", offsetof(Overrides, username)},
    {"password", "CLICKHOUSE_PASSWORD", offsetof(Overrides, password)},
};

static const char *from_outside(Arena *arena, const Config *config, size_t essential,
                                bool reads_environment)
{
    static const char *const prefixes[] = {"SQLTIDE_", "STREAMBUILD_"};
    const char *text =
        *(const char *const *)((const char *)&config->overrides + essentials[essential].flag);
    for (size_t i = 0; !text && reads_environment && i < COUNT(prefixes); i++) {
        text = getenv(text_format(arena, "%s%s", prefixes[i], essentials[essential].variable));
        text = text && *text ? text : NULL;
    }
    return text;
}

static bool read_switch(const Reader *reader, const Value *merged, const char *name, bool fallback)
{
    Key key = {name, KEY_BOOL, .interpolated = true};
    return value_integer(key_read(reader, value_at(merged, name), &key), "", fallback);
}

static void forget(Arena *arena, Value *table, const char *key)
{
    value_add(arena, table, (Entry){key, NOWHERE, value_new(arena, VALUE_NULL, NOWHERE, "null")});
}

/* The four tables as one. `*host_is_stronger` says whether a host overrules `embedded`. */
static Value *merge_tables(Arena *arena, const Config *config, bool *host_is_stronger)
{
    Value *merged = value_new(arena, VALUE_MAP, NOWHERE, NULL);
    for (size_t layer = LAYER_COUNT; layer-- > 0;) {
        const Value *table = value_at(config->layers[layer], "connection");
        for (size_t i = 0; table && i < table->entries.count; i++)
            value_add(arena, merged, table->entries.items[i]);
        if (value_entry(table, "host") || value_entry(table, "embedded"))
            *host_is_stronger = !value_entry(table, "embedded");
        /* The default server is for the targets that name none of their own. */
        if (layer == LAYER_PROJECT && config->cluster) {
            forget(arena, merged, "host");
            forget(arena, merged, "port");
            *host_is_stronger = true;
        }
    }
    return merged;
}

static void check_complete(Diags *diags, const Config *config, const Value *checked)
{
    Arena *arena = diags->arena;
    Strings keys = {0}, flags = {0}, variables = {0};
    for (size_t i = 0; i < COUNT(essentials); i++) {
        if (value_at(checked, essentials[i].key) || (config->cluster && i < ADDRESS_ESSENTIALS))
            continue;
        PUSH(arena, keys, essentials[i].key);
        PUSH(arena, flags, text_format(arena, "--%s", essentials[i].key));
        PUSH(arena, variables, text_format(arena, "STREAMBUILD_%s", essentials[i].variable));
    }
    if (keys.count == 0)
        return;
    Diag *diag = diag_error(diags, CODE_INCOMPLETE_CONNECTION, NOWHERE,
                            "the connection of target '%s' has no %s", config->target,
                            strings_join(arena, &keys, ", "));
    diag_hint(diag, "set %s under [targets.%s.connection], pass %s, or set %s",
              keys.count == 1 ? "it" : "them", config->target, strings_join(arena, &flags, ", "),
              strings_join(arena, &variables, ", "));
    if (keys.count == COUNT(essentials))
        diag_note(diag, NOWHERE, "with 'embedded = true' in that table, no server is needed");
}

bool config_has_connection(const Config *config, Arena *arena)
{
    Diags ignored = {.arena = arena};
    Reader reader = {&ignored, config->variables, TO_SERVER, "the connection"};
    bool host_is_stronger = false;
    const Value *merged = merge_tables(arena, config, &host_is_stronger);
    bool reads_environment = read_switch(&reader, merged, "environment", true);
    for (size_t i = 0; i < COUNT(essentials); i++) {
        if (value_entry(merged, essentials[i].key) ||
            from_outside(arena, config, i, reads_environment))
            return true;
    }
    return config->cluster || value_entry(merged, "embedded");
}

static bool names_a_node(const Connection *connection, const Cluster *cluster)
{
    EACH(i, cluster->nodes) {
        const Node *node = &cluster->nodes.items[i];
        if ((!connection->host || text_equal_any_case(connection->host, node->host)) &&
            (!connection->port || connection->port == node->port))
            return true;
    }
    return false;
}

/* Whoever points the connection at another server must not end up building on the cluster. */
static void refuse_other_server(Diags *diags, const Config *config, const Value *checked)
{
    const Value *host = value_at(checked, "host");
    const Value *place = host ? host : value_at(checked, "port");
    place = place ? place : value_at(checked, "embedded");
    Diag *diag = diag_error(diags, CODE_KEY_CONFLICT, place ? place->span : NOWHERE,
                            "target '%s' is a cluster, and its connection names a server that is "
                            "none of the nodes",
                            config->target);
    diag_note(diag, config_setting(config, "cluster.shards")->span, "these are the nodes");
    diag_hint(diag, "give it no host, port or 'embedded', in a file, a flag or the environment; "
                    "for another server, use another target");
}

static void join_cluster(Diags *diags, const Config *config, const Value *checked,
                         Connection *connection)
{
    /* Without the first, ClickHouse refuses to join two Distributed tables. */
    static const Setting defaults[] = {{"distributed_product_mode", "global"},
                                       {"skip_unavailable_shards", "0"}};
    const Cluster *cluster =
        cluster_read(diags, config->variables, config->cluster, config_setting(config, "cluster"));
    if (!cluster)
        return;
    if (connection->embedded || !names_a_node(connection, cluster))
        refuse_other_server(diags, config, checked);
    connection->cluster = cluster;
    connection->host = cluster->nodes.items[0].host;
    connection->port = cluster->nodes.items[0].port;
    for (size_t i = 0; i < COUNT(defaults); i++) {
        if (!settings_find(&connection->settings, defaults[i].name))
            PUSH(diags->arena, connection->settings, defaults[i]);
    }
}

bool config_connection(const Config *config, Diags *diags, Connection *connection)
{
    Arena *arena = diags->arena;
    size_t errors = diags->errors;
    Reader reader = {diags, config->variables, TO_SERVER, "the connection"};
    bool host_is_stronger = false;
    Value *merged = merge_tables(arena, config, &host_is_stronger);
    bool reads_environment = read_switch(&reader, merged, "environment", true);
    bool embedded = read_switch(&reader, merged, "embedded", false) && !host_is_stronger &&
                    !from_outside(arena, config, 0, reads_environment);
    reader.variant = embedded ? TO_EMBEDDED : TO_SERVER;

    /* What comes from outside hides the file's value, and is taken literally. */
    Value *outside = value_new(arena, VALUE_MAP, NOWHERE, NULL);
    for (size_t i = 0; i < COUNT(essentials); i++) {
        const char *key = essentials[i].key;
        const char *text = from_outside(arena, config, i, reads_environment);
        if (!text)
            continue;
        value_add(arena, outside,
                  (Entry){key, NOWHERE, value_new(arena, VALUE_STRING, NOWHERE, text)});
        forget(arena, merged, key);
    }
    const Value *written = keys_read(&reader, merged, connection_keys);
    reader.variables = NULL;
    Value *all = (Value *)keys_read(&reader, outside, connection_keys);
    EACH(i, written->entries) {
        if (!value_entry(all, written->entries.items[i].key))
            value_add(arena, all, written->entries.items[i]);
    }
    if (!embedded && !value_is(value_at(all, "embedded"), VALUE_INVALID))
        check_complete(diags, config, all);

    const char *ca_file = value_text(all, "ca_file", NULL);
    *connection = (Connection){
        .embedded = embedded,
        .host = value_text(all, "host", NULL),
        .port = (int)value_integer(all, "port", 0),
        .username = value_text(all, "username", NULL),
        .password = value_text(all, "password", NULL),
        .ca_file = ca_file ? path_join(arena, config->root, ca_file) : NULL,
        .settings = settings_merge(arena, value_at(all, "settings"), NULL),
    };
    if (config->cluster)
        join_cluster(diags, config, all, connection);
    connection->secure =
        value_integer(all, "secure", connection->port == 443 || connection->port == 8443);
    return diags->errors == errors;
}
