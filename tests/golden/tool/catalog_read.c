#include "catalog_file.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "catalog/definition.h"
#include "catalog/dependants.h"
#include "catalog/ledger.h"
#include "catalog/markers.h"

#include <inttypes.h>

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int64_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* For what holds unless the document says otherwise. */
static bool is_not_denied(const json_t *object, const char *key)
{
    return !json_is_false(json_object_get(object, key));
}

/* A column is its type, or an object. */
static Column read_column(const char *name, const json_t *value)
{
    if (json_is_string(value))
        return (Column){name, .type = json_string_value(value)};
    const char *kind = text_at(value, "kind");
    return (Column){name, text_at(value, "type"),
                    text_equal(kind, "MATERIALIZED") ? COLUMN_MATERIALIZED
                    : text_equal(kind, "ALIAS")      ? COLUMN_ALIAS
                                                     : COLUMN_STORED,
                    .default_sql = text_at(value, "default")};
}

static void read_relation(Catalog *catalog, const char *key, const json_t *object)
{
    const char *database = text_at(object, "database"), *name = text_at(object, "name");
    Relation *relation =
        catalog_add(catalog, database ? database : catalog->database, name ? name : key,
                    text_at(object, "engine"), text_at(object, "definition"));
    relation->create_sql = text_at(object, "create_sql");
    relation->comment = text_at(object, "comment");
    relation->rows = number_at(object, "rows");
    relation->bytes = relation->node_bytes = number_at(object, "bytes");
    relation->is_detached = is_set(object, "detached");
    relation->is_stopped = is_set(object, "stopped");
    relation->cannot_parse = is_set(object, "cannot_parse");
    relation->consumer_error = text_at(object, "consumer_error");

    json_t *column;
    json_object_foreach(json_object_get(object, "columns"), name, column)
        PUSH(catalog->arena, relation->columns, read_column(name, column));
}

/* In the server's order. */
static void read_relations(Catalog *catalog, json_t *relations)
{
    Strings keys = {0};
    const char *key;
    json_t *object;
    json_object_foreach(relations, key, object)
        PUSH(catalog->arena, keys, key);
    strings_sort(&keys);
    EACH(i, keys)
        read_relation(catalog, keys.items[i], json_object_get(relations, keys.items[i]));

    json_object_foreach(relations, key, object) {
        const char *view = text_at(object, "failing_view");
        Relation *consumer = map_get(&catalog->relations, key);
        if (view)
            consumer->failing_view = catalog_relation(catalog, view);
    }
}

static void read_fingerprints(Catalog *catalog, json_t *fingerprints)
{
    const char *model;
    json_t *object;
    json_object_foreach(fingerprints, model, object) {
        const char *sql = text_at(object, "sql");
        Fingerprint *fingerprint = NEW(catalog->arena, Fingerprint);
        *fingerprint = (Fingerprint){sql,
                                     sql ? hash_text(catalog->arena, sql) : NULL,
                                     text_at(object, "metadata"),
                                     is_set(object, "unfinished"),
                                     is_set(object, "inherited"),
                                     number_at(object, "applied_at")};
        map_put(&catalog->fingerprints, model, fingerprint);
    }
    markers_apply(catalog);
}

static ObjectRecord *read_object(Arena *arena, const json_t *object)
{
    ObjectRecord *record = NEW(arena, ObjectRecord);
    *record = (ObjectRecord){text_at(object, "type"),     text_at(object, "name"),
                             text_at(object, "physical"), text_at(object, "model"),
                             is_set(object, "root"),      text_at(object, "fingerprint"),
                             text_at(object, "query")};
    return record;
}

static void read_deployment(Arena *arena, Ledger *ledger, const char *id, const json_t *object)
{
    DeploymentRecord *record = NEW(arena, DeploymentRecord);
    *record = (DeploymentRecord){id,
                                 text_at(object, "plan_fingerprint"),
                                 text_at(object, "lineage_mode"),
                                 number_at(object, "built_at"),
                                 is_set(object, "finished"),
                                 .run_id = text_at(object, "run_id")};
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(object, "objects"), i, item) {
        const ObjectRecord *member = read_object(arena, item);
        PUSH(arena, record->objects, member);
        map_put(&ledger->objects, member->physical, member);
    }
    map_put(&ledger->deployments, id, record);
}

static Publication read_publication(Arena *arena, const json_t *object)
{
    Publication publication = {text_at(object, "id"), text_at(object, "deployment"),
                               is_set(object, "lists_all"),
                               .published_at = number_at(object, "published_at")};
    const char *name;
    json_t *physical;
    json_object_foreach(json_object_get(object, "bindings"), name, physical)
        PUSH(arena, publication.bindings, (Binding){name, json_string_value(physical)});
    return publication;
}

static const Ledger *read_ledger(Arena *arena, const json_t *document)
{
    Ledger *ledger = NEW(arena, Ledger);
    ledger->deployments.arena = ledger->objects.arena = arena;
    const char *id;
    size_t i;
    json_t *item;
    json_object_foreach(json_object_get(document, "deployments"), id, item)
        read_deployment(arena, ledger, id, item);
    json_array_foreach(json_object_get(document, "reconciled"), i, item)
        map_put(&ledger->objects, text_at(item, "physical"), read_object(arena, item));
    json_array_foreach(json_object_get(document, "publications"), i, item)
        PUSH(arena, ledger->publications, read_publication(arena, item));
    json_array_foreach(json_object_get(document, "rollbacks"), i, item)
        PUSH(arena, ledger->rollbacks,
             (Rollback){text_at(item, "deployment"), number_at(item, "began_at")});
    return ledger;
}

static Catalog *read_node(Arena *arena, const json_t *node, const char *database, Topology topology)
{
    Catalog *catalog = catalog_new(arena, database);
    catalog->topology = topology;
    catalog->now = number_at(node, "now");
    catalog->database_exists = is_not_denied(node, "database_exists");
    catalog->sees_consumers = is_not_denied(node, "sees_consumers");
    catalog->sees_inserts = is_not_denied(node, "sees_inserts");
    catalog->sees_mutations = is_not_denied(node, "sees_mutations");
    catalog->stops_consumers = is_not_denied(node, "stops_consumers") &&
                               !topology_has_peers(&topology) && topology.kind == DATABASE_LOCAL;
    catalog->exchanges_tables = is_not_denied(node, "exchanges_tables");
    catalog->moves_parts = is_not_denied(node, "moves_parts");
    catalog->alters_storage = is_not_denied(node, "alters_storage");
    catalog->alters_views = is_not_denied(node, "alters_views");
    catalog->free_bytes = number_at(node, "free_bytes");
    catalog->drop_limit = number_at(node, "drop_limit");
    catalog->last_manifest = text_at(node, "last_manifest");
    catalog->fingerprints_error = text_at(node, "fingerprints_error");
    catalog->ledger = read_ledger(arena, node);
    read_relations(catalog, json_object_get(node, "relations"));
    read_fingerprints(catalog, json_object_get(node, "fingerprints"));

    const char *name;
    json_t *item;
    catalog->mutations.arena = arena;
    json_object_foreach(json_object_get(node, "mutations"), name, item)
        map_put(&catalog->mutations, name, json_string_value(item));
    json_object_foreach(json_object_get(node, "declared"), name, item)
        PUSH(
            arena, catalog->recorded,
            (DeclaredRelation){name, text_at(item, "owner_type"), .owner = text_at(item, "owner")});
    return catalog;
}

static void read_declarers(Arena *arena, Claims *claims, json_t *declarers)
{
    const char *name;
    json_t *list;
    json_object_foreach(declarers, name, list) {
        Strings *projects = NEW(arena, Strings);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const char *project = json_string_value(json_array_get(list, i));
            PUSH(arena, *projects, project);
            claims->has_manifest |= claims_name_this(claims, project);
            claims->is_shared |= !claims_name_this(claims, project);
        }
        map_put(&claims->declarers, name, projects);
    }
}

static const Claims *read_claims(Arena *arena, const json_t *document, const Config *config)
{
    Claims *claims = NEW(arena, Claims);
    *claims =
        (Claims){config->name,
                 value_text(config->layers[LAYER_PROJECT], "consumer_group_identity", config->name),
                 config->target,
                 .declarers.arena = arena,
                 .builds.arena = arena,
                 .deployments.arena = arena};
    read_declarers(arena, claims, json_object_get(document, "declarers"));

    const char *name;
    json_t *item;
    json_object_foreach(json_object_get(document, "builds"), name, item) {
        BuildClaim *build = NEW(arena, BuildClaim);
        *build = (BuildClaim){text_at(item, "model"), text_at(item, "project"),
                              is_set(item, "stamped"), number_at(item, "built_at")};
        map_put(&claims->builds, name, build);
    }
    json_object_foreach(json_object_get(document, "builders"), name, item)
        map_put(&claims->deployments, name, json_string_value(item));
    return claims;
}

static void read_times(Catalog *whole, const json_t *document)
{
    const char *name;
    json_t *item;
    json_object_foreach(json_object_get(document, "relations"), name, item) {
        Relation *relation = map_get(&whole->relations, name);
        if (relation)
            relation->modified_at = number_at(item, "modified_at") * 1000;
    }
}

static Dependants *read_dependants(Arena *arena, const json_t *document)
{
    Dependants *dependants = NEW(arena, Dependants);
    *dependants = (Dependants){.of.arena = arena,
                               .checks_loading = is_not_denied(document, "checks_loading"),
                               .checks_naming = is_set(document, "checks_naming")};
    const char *name;
    json_t *item;
    json_object_foreach(json_object_get(document, "dependants"), name, item) {
        DependantList *list = NEW(arena, DependantList);
        for (size_t i = 0; i < json_array_size(item); i++) {
            const json_t *dependant = json_array_get(item, i);
            PUSH(arena, *list,
                 (Dependant){text_at(dependant, "database"), text_at(dependant, "name"),
                             text_at(dependant, "engine"), is_set(dependant, "needs_it_to_load")});
        }
        map_put(&dependants->of, name, list);
    }
    return dependants;
}

Catalog *catalog_file_read(Arena *arena, const json_t *document, const Config *config,
                           const Cluster *cluster)
{
    const char *kind = text_at(document, "database_kind");
    Topology topology = {cluster,
                         text_equal(kind, "cloud")        ? DATABASE_CLOUD
                         : text_equal(kind, "replicated") ? DATABASE_REPLICATED
                                                          : DATABASE_LOCAL,
                         is_set(document, "has_replicas"), text_at(document, "unlisted_cluster"),
                         text_at(document, "macro_flaw")};
    size_t count = cluster ? cluster->nodes.count : 1;
    Catalog **nodes = NEW_ARRAY(arena, Catalog *, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *own = i ? json_array_get(json_object_get(document, "others"), i - 1) : NULL;
        nodes[i] = read_node(arena, own ? own : document, config->database, topology);
    }
    Catalog *whole = cluster ? agreement_merge(nodes) : nodes[0];
    whole->claims = read_claims(arena, document, config);
    whole->dependants = read_dependants(arena, document);
    read_times(whole, document);
    return whole;
}
