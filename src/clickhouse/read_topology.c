#include "clickhouse/read_topology.h"

#include "base/text.h"
#include "catalog/metadata.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"

/* Tells a server from any other, whether it is asked over HTTP or by another server. */
#define IDENTITY_SQL "concat(hostName(), ':', toString(tcpPort()))"

#define CLOUD_CLUSTER "default"
/* Before a cluster's name: with the replicas of the other groups, which on Cloud are the other
 * services of the warehouse. A server that is in no group has no such cluster. */
#define ALL_GROUPS "all_groups."

enum { SERVER_UNKNOWN_CLUSTER = 701 };

/* What one node says of itself. */
typedef struct {
    const char *identity, *shard_macro, *replica_macro;
    bool has_records;
} Account;

typedef struct {
    Client *client;
    Diags *diags;
    Arena *arena;
    const Config *config;
    Topology *topology;
    Account *accounts; /* by node */
} TopologyReading;

static Rows ask(const TopologyReading *reading, size_t node, const char *doing, Sql sql,
                size_t width)
{
    Client *client = client_node(reading->client, node);
    Reply reply;
    Rows rows = client_read_rows(client, reading->arena, sql, width, &reply);
    if (reply.failure)
        client_report(client, reading->diags, &reply, client_doing(client, reading->arena, doing));
    return rows;
}

static Diag *refuse(const TopologyReading *reading, const char *fact)
{
    const Value *shards = config_setting(reading->config, "cluster.shards");
    return diag_error(reading->diags, CODE_WRONG_CLUSTER, shards ? shards->span : NOWHERE, "%s",
                      fact);
}

static const char *address_of(const TopologyReading *reading, size_t node)
{
    return reading->topology->cluster->nodes.items[node].address;
}

static bool read_kind(const TopologyReading *reading, size_t node, DatabaseKind *kind)
{
    const char *database = reading->config->database;
    Rows rows = ask(reading, node, text_format(reading->arena, "read database '%s'", database),
                    SQL_FORMAT(reading->arena,
                               "SELECT (SELECT max(engine) FROM system.databases WHERE name = ?),"
                               " (SELECT countIf(value = '1') FROM system.settings"
                               " WHERE name = 'cloud_mode')",
                               TEXT(database)),
                    2);
    if (rows.count == 0)
        return false;
    const char **cells = rows.items[0].items;
    *kind = text_integer(cells[1]) || text_equal(cells[0], "Shared") ? DATABASE_CLOUD
            : text_equal(cells[0], "Replicated")                     ? DATABASE_REPLICATED
                                                                     : DATABASE_LOCAL;
    return true;
}

/* All are asked, so that one run names every node that is down. */
static bool read_kinds(const TopologyReading *reading)
{
    size_t errors = reading->diags->errors;
    for (size_t i = 0; i < client_node_count(reading->client); i++) {
        DatabaseKind kind;
        if (!read_kind(reading, i, &kind))
            continue;
        if (i == 0)
            reading->topology->kind = kind;
        else if (kind != reading->topology->kind && reading->diags->errors == errors)
            diag_hint(
                refuse(reading, text_format(reading->arena,
                                            "database '%s' is Replicated on only one of %s and %s",
                                            reading->config->database, address_of(reading, 0),
                                            address_of(reading, i))),
                "stb never creates a Replicated database; create it on every node");
    }
    return reading->diags->errors == errors;
}

static bool read_account(const TopologyReading *reading, size_t node)
{
    Rows rows = ask(reading, node, "read the server's name and macros",
                    SQL_FORMAT(reading->arena,
                               "SELECT " IDENTITY_SQL ", maxIf(substitution, macro = 'shard'),"
                               " maxIf(substitution, macro = 'replica'), (SELECT count()"
                               " FROM system.tables WHERE database = ? AND name IN (?, ?))"
                               " FROM system.macros",
                               TEXT(reading->config->database),
                               TEXT(metadata_name(ONLY_OWN, VERSIONS_TABLE)),
                               TEXT(metadata_name(ONLY_SQLTIDE, VERSIONS_TABLE))),
                    4);
    if (rows.count == 0)
        return false;
    const char **cells = rows.items[0].items;
    reading->accounts[node] = (Account){cells[0], cells[1], cells[2], text_integer(cells[3])};
    return true;
}

/* The first listed node that is the server `identity`, or NULL. */
static const Node *node_called(const TopologyReading *reading, const char *identity)
{
    const Cluster *cluster = reading->topology->cluster;
    EACH(i, cluster->nodes) {
        if (text_equal(reading->accounts[i].identity, identity))
            return &cluster->nodes.items[i];
    }
    return NULL;
}

/* The servers of the cluster, as `node` reaches them: all, or one of each shard. */
static Rows ask_members(const TopologyReading *reading, size_t node, Sql function)
{
    const char *name = reading->topology->cluster->name;
    return ask(reading, node, text_format(reading->arena, "reach the nodes of cluster '%s'", name),
               SQL_FORMAT(reading->arena,
                          "SELECT " IDENTITY_SQL ", _shard_num FROM ?(?, system.one) ORDER BY 2",
                          function, TEXT(name)),
               2);
}

static const char *find_member_mismatch(const TopologyReading *reading, const Rows *members)
{
    const Cluster *cluster = reading->topology->cluster;
    Strings identities = {0};
    EACH(i, *members)
        PUSH(reading->arena, identities, members->items[i].items[0]);
    EACH(i, cluster->nodes) {
        const Node *first = node_called(reading, reading->accounts[i].identity);
        if (first != &cluster->nodes.items[i])
            return text_format(reading->arena, "%s and %s are the same server", first->address,
                               address_of(reading, i));
        if (!strings_contain(&identities, reading->accounts[i].identity))
            return text_format(reading->arena, "%s is not a node of cluster '%s'",
                               address_of(reading, i), cluster->name);
    }
    EACH(i, identities) {
        if (!node_called(reading, identities.items[i]))
            return text_format(reading->arena,
                               "cluster '%s' has a server that 'shards' does not list: %s (by its "
                               "host name and native port)",
                               cluster->name, identities.items[i]);
    }
    return NULL;
}

static const char *find_shard_mismatch(const TopologyReading *reading, const Rows *members)
{
    const Cluster *cluster = reading->topology->cluster;
    if (members->count != cluster->shard_count)
        return text_format(reading->arena, "cluster '%s' has %s, and 'shards' lists %zu",
                           cluster->name, text_counted(reading->arena, members->count, "shard"),
                           cluster->shard_count);
    EACH(i, *members) {
        const Node *node = node_called(reading, members->items[i].items[0]);
        if (node && node->shard != i)
            return text_format(reading->arena,
                               "%s is in shard %zu of cluster '%s', but is listed in shard %zu",
                               node->address, i + 1, cluster->name, node->shard + 1);
    }
    return NULL;
}

/* Each node reads the others by its own definition of the cluster, so each is checked. */
static bool check_members(const TopologyReading *reading, size_t node)
{
    Rows all = ask_members(reading, node, LITERAL("clusterAllReplicas"));
    Rows shards = all.count ? ask_members(reading, node, LITERAL("cluster")) : all;
    if (shards.count == 0)
        return false;
    const char *mismatch = find_member_mismatch(reading, &all);
    mismatch = mismatch ? mismatch : find_shard_mismatch(reading, &shards);
    if (mismatch)
        diag_hint(refuse(reading, mismatch),
                  "list every node once, shard by shard, as system.clusters on %s has them",
                  address_of(reading, node));
    return !mismatch;
}

/* Runs with two homes would neither see each other's records nor lock each other out. */
static bool check_home(const TopologyReading *reading)
{
    EACH(i, reading->topology->cluster->nodes) {
        if (reading->accounts[0].has_records || !reading->accounts[i].has_records)
            continue;
        diag_hint(
            refuse(reading, text_format(reading->arena,
                                        "the records of database '%s' are on %s, and stb keeps "
                                        "them on the first node, which is now %s",
                                        reading->config->database, address_of(reading, i),
                                        address_of(reading, 0))),
            "list that node first, or move its " OWN_PREFIX " or " SQLTIDE_PREFIX " tables");
        return false;
    }
    return true;
}

static const char *find_macro_clash(const TopologyReading *reading, size_t a, size_t b)
{
    const Node *nodes = reading->topology->cluster->nodes.items;
    const Account *left = &reading->accounts[a], *right = &reading->accounts[b];
    bool are_replicas = nodes[a].shard == nodes[b].shard;
    if (text_equal(left->shard_macro, right->shard_macro) != are_replicas)
        return are_replicas ? "are replicas, but differ in the macro {shard}"
                            : "are in two shards, but have the same macro {shard}";
    return are_replicas && text_equal(left->replica_macro, right->replica_macro)
               ? "have the same macro {replica}"
               : NULL;
}

static const char *find_macro_flaw(const TopologyReading *reading)
{
    EACH(i, reading->topology->cluster->nodes) {
        const Account *account = &reading->accounts[i];
        if (!*account->shard_macro || !*account->replica_macro)
            return text_format(reading->arena, "%s does not define the macro {%s}",
                               address_of(reading, i), *account->shard_macro ? "replica" : "shard");
        for (size_t j = 0; j < i; j++) {
            const char *clash = find_macro_clash(reading, j, i);
            if (clash)
                return text_format(reading->arena, "%s and %s %s", address_of(reading, j),
                                   address_of(reading, i), clash);
        }
    }
    return NULL;
}

static bool read_listed(TopologyReading *reading)
{
    Topology *topology = reading->topology;
    const Cluster *cluster = topology->cluster;
    reading->accounts = NEW_ARRAY(reading->arena, Account, cluster->nodes.count);
    EACH(i, cluster->nodes) {
        if (!read_account(reading, i))
            return false;
    }
    EACH(i, cluster->nodes) {
        if (!check_members(reading, i))
            return false;
    }
    topology->has_replicas = cluster->nodes.count > cluster->shard_count;
    if (topology->kind != DATABASE_LOCAL)
        return true;
    topology->macro_flaw = find_macro_flaw(reading);
    return check_home(reading);
}

static Reply try_cluster(const TopologyReading *reading, const char *name)
{
    Reply reply;
    client_read_rows(reading->client, reading->arena,
                     SQL_FORMAT(reading->arena, "SELECT count() FROM ?",
                                topology_system_table(reading->arena, name, LITERAL("one"))),
                     1, &reply);
    return reply;
}

/* Makes the widest form of the cluster the one that drains watch, and says whether it answers. */
static Reply choose_unlisted(const TopologyReading *reading, const char *name)
{
    Topology *topology = reading->topology;
    topology->unlisted = text_format(reading->arena, ALL_GROUPS "%s", name);
    Reply reply = try_cluster(reading, topology->unlisted);
    if (reply.code != SERVER_UNKNOWN_CLUSTER)
        return reply;
    topology->unlisted = name;
    return try_cluster(reading, name);
}

/* A cluster of the server's configuration that answers and has just the servers of `name`. */
static const char *find_equal_cluster(const TopologyReading *reading, const char *name)
{
    Reply reply;
    Rows rows = client_read_rows(
        reading->client, reading->arena,
        SQL_FORMAT(reading->arena,
                   "WITH clusters AS (SELECT cluster, arraySort(groupArray((host_address, port)))"
                   " AS servers FROM system.clusters GROUP BY cluster)"
                   " SELECT cluster FROM clusters WHERE cluster != ?"
                   " AND servers IN (SELECT servers FROM clusters WHERE cluster = ?) ORDER BY 1",
                   TEXT(name), TEXT(name)),
        1, &reply);
    EACH(i, rows) {
        if (!try_cluster(reading, rows.items[i].items[0]).failure)
            return rows.items[i].items[0];
    }
    return NULL;
}

/* The login that failed is not ours: the database's own cluster logs in as the user 'default',
 * without a password, unless the database names a collection. */
static bool reach_replicas(const TopologyReading *reading, const char *doing)
{
    Topology *topology = reading->topology;
    const char *database = reading->config->database;
    Reply reply = choose_unlisted(reading, database);
    if (!reply.failure)
        return true;
    if (reply.failure != FAILURE_LOGIN) {
        client_report(reading->client, reading->diags, &reply, doing);
        return false;
    }
    topology->unlisted = find_equal_cluster(reading, topology->unlisted);
    if (topology->unlisted)
        return true;
    Diag *diag = diag_error(reading->diags, CODE_REPLICAS_REFUSE_LOGIN, NOWHERE,
                            "could not %s: they refuse each other's login", doing);
    diag_note(diag, NOWHERE,
              "a Replicated database logs in as 'default' without a password, unless it was "
              "created with the setting collection_name");
    diag_hint(diag, "define a cluster of the same servers under <remote_servers>, with a <secret>; "
                    "stb then uses that");
    return false;
}

/* Where the replicas cannot be reached, no insert is seen, and the plan promises less. */
static void read_cloud(const TopologyReading *reading)
{
    reading->topology->has_replicas = true;
    Reply reply = choose_unlisted(reading, CLOUD_CLUSTER);
    if (!reply.failure || reply.code == SERVER_ACCESS_DENIED)
        return;
    Diag *diag = diag_warning(
        reading->diags, CODE_REPLICAS_UNREACHED, NOWHERE, "could not reach all of cluster '%s': %s",
        reading->topology->unlisted, message_without_echo(reading->arena, reply.message));
    diag_hint(diag, "inserts there cannot be waited for; wake every service of the warehouse "
                    "before a build");
}

/* A Replicated database is also a cluster, under its own name. */
static bool read_database(const TopologyReading *reading)
{
    Topology *topology = reading->topology;
    const char *database = reading->config->database;
    const char *doing =
        text_format(reading->arena, "reach the replicas of database '%s'", database);
    Rows rows = ask(reading, 0, doing,
                    SQL_FORMAT(reading->arena,
                               "SELECT uniqExact(shard_num), count() FROM system.clusters"
                               " WHERE cluster = ?",
                               TEXT(database)),
                    2);
    if (rows.count == 0)
        return false;
    int64_t shards = text_integer(rows.items[0].items[0]);
    int64_t nodes = text_integer(rows.items[0].items[1]);
    if (topology->cluster ? nodes != (int64_t)topology->cluster->nodes.count : shards > 1) {
        diag_hint(refuse(reading,
                         text_format(reading->arena,
                                     "database '%s' has %s in %s, and target '%s' lists %zu",
                                     database, text_counted(reading->arena, nodes, "node"),
                                     text_counted(reading->arena, shards, "shard"),
                                     reading->config->target, client_node_count(reading->client))),
                  "list them all as 'shards' under [targets.%s.cluster]", reading->config->target);
        return false;
    }
    if (topology->cluster)
        return true;
    /* A replica that is alone in its group may still have others. */
    if (nodes < 2 &&
        try_cluster(reading, text_format(reading->arena, ALL_GROUPS "%s", database)).failure)
        return true;
    topology->has_replicas = true;
    return reach_replicas(reading, doing);
}

bool topology_read(Client *client, Diags *diags, const Config *config, Topology *topology)
{
    *topology = (Topology){.cluster = client_connection(client)->cluster};
    TopologyReading reading = {client, diags, diags->arena, config, .topology = topology};
    if (!read_kinds(&reading) || (topology->cluster && !read_listed(&reading)))
        return false;
    if (topology->kind == DATABASE_CLOUD && !topology->cluster)
        read_cloud(&reading);
    return topology->kind != DATABASE_REPLICATED || read_database(&reading);
}
