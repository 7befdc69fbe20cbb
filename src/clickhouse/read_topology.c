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

static Rows ask(const TopologyReading *survey, size_t node, const char *doing, Sql sql,
                size_t width)
{
    Client *client = client_node(survey->client, node);
    Reply reply;
    Rows rows = client_read_rows(client, survey->arena, sql, width, &reply);
    if (reply.failure)
        client_report(client, survey->diags, &reply, client_doing(client, survey->arena, doing));
    return rows;
}

static Diag *refuse(const TopologyReading *survey, const char *fact)
{
    const Value *shards = config_setting(survey->config, "cluster.shards");
    return diag_error(survey->diags, CODE_WRONG_CLUSTER, shards ? shards->span : NOWHERE, "%s",
                      fact);
}

static const char *address_of(const TopologyReading *survey, size_t node)
{
    return survey->topology->cluster->nodes.items[node].address;
}

static bool read_kind(const TopologyReading *survey, size_t node, DatabaseKind *kind)
{
    const char *database = survey->config->database;
    Rows rows = ask(survey, node, text_format(survey->arena, "read database '%s'", database),
                    SQL_FORMAT(survey->arena,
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
static bool read_kinds(const TopologyReading *survey)
{
    size_t errors = survey->diags->errors;
    for (size_t i = 0; i < client_node_count(survey->client); i++) {
        DatabaseKind kind;
        if (!read_kind(survey, i, &kind))
            continue;
        if (i == 0)
            survey->topology->kind = kind;
        else if (kind != survey->topology->kind && survey->diags->errors == errors)
            diag_hint(
                refuse(survey, text_format(survey->arena,
                                           "database '%s' is Replicated on only one of %s and %s",
                                           survey->config->database, address_of(survey, 0),
                                           address_of(survey, i))),
                "stb never creates a Replicated database; create it on every node");
    }
    return survey->diags->errors == errors;
}

static bool read_account(const TopologyReading *survey, size_t node)
{
    Rows rows = ask(survey, node, "read the server's name and macros",
                    SQL_FORMAT(survey->arena,
                               "SELECT " IDENTITY_SQL ", maxIf(substitution, macro = 'shard'),"
                               " maxIf(substitution, macro = 'replica'), (SELECT count()"
                               " FROM system.tables WHERE database = ? AND name IN (?, ?))"
                               " FROM system.macros",
                               TEXT(survey->config->database),
                               TEXT(metadata_name(ONLY_OWN, VERSIONS_TABLE)),
                               TEXT(metadata_name(ONLY_SQLTIDE, VERSIONS_TABLE))),
                    4);
    if (rows.count == 0)
        return false;
    const char **cells = rows.items[0].items;
    survey->accounts[node] = (Account){cells[0], cells[1], cells[2], text_integer(cells[3])};
    return true;
}

/* The first listed node that is the server `identity`, or NULL. */
static const Node *node_called(const TopologyReading *survey, const char *identity)
{
    const Cluster *cluster = survey->topology->cluster;
    EACH(i, cluster->nodes) {
        if (text_equal(survey->accounts[i].identity, identity))
            return &cluster->nodes.items[i];
    }
    return NULL;
}

/* The servers of the cluster, as `node` reaches them: all, or one of each shard. */
static Rows ask_members(const TopologyReading *survey, size_t node, Sql function)
{
    const char *name = survey->topology->cluster->name;
    return ask(survey, node, text_format(survey->arena, "reach the nodes of cluster '%s'", name),
               SQL_FORMAT(survey->arena,
                          "SELECT " IDENTITY_SQL ", _shard_num FROM ?(?, system.one) ORDER BY 2",
                          function, TEXT(name)),
               2);
}

static const char *find_member_mismatch(const TopologyReading *survey, const Rows *members)
{
    const Cluster *cluster = survey->topology->cluster;
    Strings identities = {0};
    EACH(i, *members)
        PUSH(survey->arena, identities, members->items[i].items[0]);
    EACH(i, cluster->nodes) {
        const Node *first = node_called(survey, survey->accounts[i].identity);
        if (first != &cluster->nodes.items[i])
            return text_format(survey->arena, "%s and %s are the same server", first->address,
                               address_of(survey, i));
        if (!strings_contain(&identities, survey->accounts[i].identity))
            return text_format(survey->arena, "%s is not a node of cluster '%s'",
                               address_of(survey, i), cluster->name);
    }
    EACH(i, identities) {
        if (!node_called(survey, identities.items[i]))
            return text_format(survey->arena,
                               "cluster '%s' has a server that 'shards' does not list: %s (by its "
                               "host name and native port)",
                               cluster->name, identities.items[i]);
    }
    return NULL;
}

static const char *find_shard_mismatch(const TopologyReading *survey, const Rows *members)
{
    const Cluster *cluster = survey->topology->cluster;
    if (members->count != cluster->shard_count)
        return text_format(survey->arena, "cluster '%s' has %s, and 'shards' lists %zu",
                           cluster->name, text_counted(survey->arena, members->count, "shard"),
                           cluster->shard_count);
    EACH(i, *members) {
        const Node *node = node_called(survey, members->items[i].items[0]);
        if (node && node->shard != i)
            return text_format(survey->arena,
                               "%s is in shard %zu of cluster '%s', but is listed in shard %zu",
                               node->address, i + 1, cluster->name, node->shard + 1);
    }
    return NULL;
}

/* Each node reads the others by its own definition of the cluster, so each is checked. */
static bool check_members(const TopologyReading *survey, size_t node)
{
    Rows all = ask_members(survey, node, LITERAL("clusterAllReplicas"));
    Rows shards = all.count ? ask_members(survey, node, LITERAL("cluster")) : all;
    if (shards.count == 0)
        return false;
    const char *mismatch = find_member_mismatch(survey, &all);
    mismatch = mismatch ? mismatch : find_shard_mismatch(survey, &shards);
    if (mismatch)
        diag_hint(refuse(survey, mismatch),
                  "list every node once, shard by shard, as system.clusters on %s has them",
                  address_of(survey, node));
    return !mismatch;
}

/* Runs with two homes would neither see each other's records nor lock each other out. */
static bool check_home(const TopologyReading *survey)
{
    EACH(i, survey->topology->cluster->nodes) {
        if (survey->accounts[0].has_records || !survey->accounts[i].has_records)
            continue;
        diag_hint(
            refuse(survey, text_format(survey->arena,
                                       "the records of database '%s' are on %s, and stb keeps "
                                       "them on the first node, which is now %s",
                                       survey->config->database, address_of(survey, i),
                                       address_of(survey, 0))),
            "list that node first, or move its " OWN_PREFIX " or " SQLTIDE_PREFIX " tables");
        return false;
    }
    return true;
}

static const char *find_macro_clash(const TopologyReading *survey, size_t a, size_t b)
{
    const Node *nodes = survey->topology->cluster->nodes.items;
    const Account *left = &survey->accounts[a], *right = &survey->accounts[b];
    bool are_replicas = nodes[a].shard == nodes[b].shard;
    if (text_equal(left->shard_macro, right->shard_macro) != are_replicas)
        return are_replicas ? "are replicas, but differ in the macro {shard}"
                            : "are in two shards, but have the same macro {shard}";
    return are_replicas && text_equal(left->replica_macro, right->replica_macro)
               ? "have the same macro {replica}"
               : NULL;
}

static const char *find_macro_flaw(const TopologyReading *survey)
{
    EACH(i, survey->topology->cluster->nodes) {
        const Account *account = &survey->accounts[i];
        if (!*account->shard_macro || !*account->replica_macro)
            return text_format(survey->arena, "%s does not define the macro {%s}",
                               address_of(survey, i), *account->shard_macro ? "replica" : "shard");
        for (size_t j = 0; j < i; j++) {
            const char *clash = find_macro_clash(survey, j, i);
            if (clash)
                return text_format(survey->arena, "%s and %s %s", address_of(survey, j),
                                   address_of(survey, i), clash);
        }
    }
    return NULL;
}

static bool survey_listed(TopologyReading *survey)
{
    Topology *topology = survey->topology;
    const Cluster *cluster = topology->cluster;
    survey->accounts = NEW_ARRAY(survey->arena, Account, cluster->nodes.count);
    EACH(i, cluster->nodes) {
        if (!read_account(survey, i))
            return false;
    }
    EACH(i, cluster->nodes) {
        if (!check_members(survey, i))
            return false;
    }
    topology->has_replicas = cluster->nodes.count > cluster->shard_count;
    if (topology->kind != DATABASE_LOCAL)
        return true;
    topology->macro_flaw = find_macro_flaw(survey);
    return check_home(survey);
}

static Reply try_cluster(const TopologyReading *survey, const char *name)
{
    Reply reply;
    client_read_rows(survey->client, survey->arena,
                     SQL_FORMAT(survey->arena, "SELECT count() FROM ?",
                                topology_system_table(survey->arena, name, LITERAL("one"))),
                     1, &reply);
    return reply;
}

/* Makes the widest form of the cluster the one that drains watch, and says whether it answers. */
static Reply choose_unlisted(const TopologyReading *survey, const char *name)
{
    Topology *topology = survey->topology;
    topology->unlisted = text_format(survey->arena, ALL_GROUPS "%s", name);
    Reply reply = try_cluster(survey, topology->unlisted);
    if (reply.code != SERVER_UNKNOWN_CLUSTER)
        return reply;
    topology->unlisted = name;
    return try_cluster(survey, name);
}

/* A cluster of the server's configuration that answers and has just the servers of `name`. */
static const char *find_equal_cluster(const TopologyReading *survey, const char *name)
{
    Reply reply;
    Rows rows = client_read_rows(
        survey->client, survey->arena,
        SQL_FORMAT(survey->arena,
                   "WITH clusters AS (SELECT cluster, arraySort(groupArray((host_address, port)))"
                   " AS servers FROM system.clusters GROUP BY cluster)"
                   " SELECT cluster FROM clusters WHERE cluster != ?"
                   " AND servers IN (SELECT servers FROM clusters WHERE cluster = ?) ORDER BY 1",
                   TEXT(name), TEXT(name)),
        1, &reply);
    EACH(i, rows) {
        if (!try_cluster(survey, rows.items[i].items[0]).failure)
            return rows.items[i].items[0];
    }
    return NULL;
}

/* The login that failed is not ours: the database's own cluster logs in as the user 'default',
 * without a password, unless the database names a collection. */
static bool reach_replicas(const TopologyReading *survey, const char *doing)
{
    Topology *topology = survey->topology;
    const char *database = survey->config->database;
    Reply reply = choose_unlisted(survey, database);
    if (!reply.failure)
        return true;
    if (reply.failure != FAILURE_LOGIN) {
        client_report(survey->client, survey->diags, &reply, doing);
        return false;
    }
    topology->unlisted = find_equal_cluster(survey, topology->unlisted);
    if (topology->unlisted)
        return true;
    Diag *diag = diag_error(survey->diags, CODE_REPLICAS_REFUSE_LOGIN, NOWHERE,
                            "could not %s: they refuse each other's login", doing);
    diag_note(diag, NOWHERE,
              "a Replicated database logs in as 'default' without a password, unless it was "
              "created with the setting collection_name");
    diag_hint(diag, "define a cluster of the same servers under <remote_servers>, with a <secret>; "
                    "stb then uses that");
    return false;
}

/* Where the replicas cannot be reached, no insert is seen, and the plan promises less. */
static void survey_cloud(const TopologyReading *survey)
{
    survey->topology->has_replicas = true;
    Reply reply = choose_unlisted(survey, CLOUD_CLUSTER);
    if (!reply.failure || reply.code == SERVER_ACCESS_DENIED)
        return;
    Diag *diag = diag_warning(survey->diags, CODE_REPLICAS_UNREACHED, NOWHERE,
                              "could not reach all of cluster '%s': %s", survey->topology->unlisted,
                              message_without_echo(survey->arena, reply.message));
    diag_hint(diag, "inserts there cannot be waited for; wake every service of the warehouse "
                    "before a build");
}

/* A Replicated database is also a cluster, under its own name. */
static bool survey_database(const TopologyReading *survey)
{
    Topology *topology = survey->topology;
    const char *database = survey->config->database;
    const char *doing = text_format(survey->arena, "reach the replicas of database '%s'", database);
    Rows rows = ask(survey, 0, doing,
                    SQL_FORMAT(survey->arena,
                               "SELECT uniqExact(shard_num), count() FROM system.clusters"
                               " WHERE cluster = ?",
                               TEXT(database)),
                    2);
    if (rows.count == 0)
        return false;
    int64_t shards = text_integer(rows.items[0].items[0]);
    int64_t nodes = text_integer(rows.items[0].items[1]);
    if (topology->cluster ? nodes != (int64_t)topology->cluster->nodes.count : shards > 1) {
        diag_hint(
            refuse(survey, text_format(survey->arena,
                                       "database '%s' has %s in %s, and target '%s' lists %zu",
                                       database, text_counted(survey->arena, nodes, "node"),
                                       text_counted(survey->arena, shards, "shard"),
                                       survey->config->target, client_node_count(survey->client))),
            "list them all as 'shards' under [targets.%s.cluster]", survey->config->target);
        return false;
    }
    if (topology->cluster)
        return true;
    /* A replica that is alone in its group may still have others. */
    if (nodes < 2 &&
        try_cluster(survey, text_format(survey->arena, ALL_GROUPS "%s", database)).failure)
        return true;
    topology->has_replicas = true;
    return reach_replicas(survey, doing);
}

bool topology_read(Client *client, Diags *diags, const Config *config, Topology *topology)
{
    *topology = (Topology){.cluster = client_connection(client)->cluster};
    TopologyReading survey = {client, diags, diags->arena, config, .topology = topology};
    if (!read_kinds(&survey) || (topology->cluster && !survey_listed(&survey)))
        return false;
    if (topology->kind == DATABASE_CLOUD && !topology->cluster)
        survey_cloud(&survey);
    return topology->kind != DATABASE_REPLICATED || survey_database(&survey);
}
