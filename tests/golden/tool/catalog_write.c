/* Keys that have their usual value are left out, so that a document stays short. */
#include "catalog_file.h"

#include "base/json.h"
#include "catalog/claims.h"
#include "catalog/dependants.h"
#include "catalog/ledger.h"
#include "catalog/live_table.h"

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_text(text));
}

static void set_number(json_t *object, const char *key, int64_t number)
{
    if (number)
        json_object_set_new(object, key, json_integer(number));
}

static void set_if(json_t *object, const char *key, bool holds)
{
    if (holds)
        json_object_set_new(object, key, json_true());
}

static void deny_unless(json_t *object, const char *key, bool holds)
{
    if (!holds)
        json_object_set_new(object, key, json_false());
}

static json_t *child(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *list_at(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

static json_t *next_item(json_t *object, const char *key)
{
    json_t *item = json_object();
    json_array_append_new(list_at(object, key), item);
    return item;
}

static void write_column(json_t *columns, const Column *column)
{
    static const char *const kinds[] = {NULL, "MATERIALIZED", "ALIAS"};
    if (!column->default_sql) {
        set_text(columns, column->name, column->type);
        return;
    }
    json_t *object = child(columns, column->name);
    set_text(object, "type", column->type);
    set_text(object, "kind", kinds[column->kind]);
    set_text(object, "default", column->default_sql);
}

static bool has_more_than_columns(const Relation *relation)
{
    Arena scratch = {0};
    TableSpec whole = live_table_spec(&scratch, relation, &(TableSpec){0});
    TableSpec plain = table_with_details(&scratch, &whole, &(TableSpec){0});
    bool has_more = table_diff(&scratch, &plain, &whole).count > 0;
    arena_free(&scratch);
    return has_more;
}

static void write_relation(json_t *object, const Relation *relation)
{
    set_text(object, "engine", relation->engine);
    set_text(object, "definition", relation->definition);
    set_text(object, "comment", relation->comment && *relation->comment ? relation->comment : NULL);
    set_text(object, "create_sql", has_more_than_columns(relation) ? relation->create_sql : NULL);
    set_number(object, "rows", relation->rows);
    set_number(object, "bytes", relation->bytes);
    set_if(object, "detached", relation->is_detached);
    set_if(object, "stopped", relation->is_stopped);
    set_if(object, "cannot_parse", relation->cannot_parse);
    set_text(object, "consumer_error", relation->consumer_error);
    set_text(object, "failing_view", relation->failing_view ? relation->failing_view->name : NULL);
    EACH(i, relation->columns)
        write_column(child(object, "columns"), &relation->columns.items[i]);
}

static void write_relations(json_t *document, const Map *relations, bool are_elsewhere)
{
    EACH(i, relations->entries) {
        const Relation *relation = relations->entries.items[i].value;
        if (!relation->engine)
            continue;
        json_t *object = child(child(document, "relations"), relations->entries.items[i].key);
        set_text(object, "database", are_elsewhere ? relation->database : NULL);
        set_text(object, "name", are_elsewhere ? relation->name : NULL);
        write_relation(object, relation);
    }
}

static void write_fingerprint(json_t *object, const Fingerprint *fingerprint)
{
    set_text(object, "sql", fingerprint->sql);
    set_text(object, "metadata", fingerprint->metadata);
    set_if(object, "unfinished", fingerprint->is_unfinished);
    set_if(object, "inherited", fingerprint->is_inherited);
    set_number(object, "applied_at", fingerprint->applied_at);
}

static void write_object(json_t *object, const ObjectRecord *record)
{
    set_text(object, "type", record->type);
    set_text(object, "name", record->name);
    set_text(object, "physical", record->physical);
    set_text(object, "model", record->model);
    set_if(object, "root", record->is_root);
    set_text(object, "fingerprint", record->fingerprint);
    set_text(object, "query", record->query);
}

static void write_deployment(json_t *document, const Ledger *ledger, const DeploymentRecord *record)
{
    json_t *object = child(child(document, "deployments"), record->id);
    set_text(object, "plan_fingerprint", record->plan_fingerprint);
    set_text(object, "lineage_mode", record->lineage_mode);
    set_number(object, "built_at", record->built_at);
    set_if(object, "finished", record->is_finished);
    set_text(object, "run_id", record->run_id);
    EACH(i, record->objects) {
        const ObjectRecord *built = record->objects.items[i];
        const ObjectRecord *newest = map_get(&ledger->objects, built->physical);
        write_object(next_item(object, "objects"), built);
        if (newest && newest != built)
            write_object(next_item(document, "reconciled"), newest);
    }
}

static void write_ledger(json_t *document, const Ledger *ledger)
{
    EACH(i, ledger->deployments.entries)
        write_deployment(document, ledger, ledger->deployments.entries.items[i].value);
    EACH(i, ledger->publications) {
        const Publication *publication = &ledger->publications.items[i];
        json_t *object = next_item(document, "publications");
        set_text(object, "id", publication->id);
        set_text(object, "deployment", publication->deployment_id);
        set_if(object, "lists_all", publication->lists_all);
        set_number(object, "published_at", publication->published_at);
        EACH(j, publication->bindings)
            set_text(child(object, "bindings"), publication->bindings.items[j].name,
                     publication->bindings.items[j].physical);
    }
    EACH(i, ledger->rollbacks) {
        json_t *object = next_item(document, "rollbacks");
        set_text(object, "deployment", ledger->rollbacks.items[i].deployment_id);
        set_number(object, "began_at", ledger->rollbacks.items[i].began_at);
    }
}

json_t *catalog_file_of_node(const Catalog *node)
{
    json_t *document = json_object();
    set_number(document, "now", node->now);
    deny_unless(document, "database_exists", node->database_exists);
    deny_unless(document, "sees_consumers", node->sees_consumers);
    deny_unless(document, "sees_inserts", node->sees_inserts);
    deny_unless(document, "sees_mutations", node->sees_mutations);
    deny_unless(document, "stops_consumers", node->stops_consumers);
    deny_unless(document, "exchanges_tables", node->exchanges_tables);
    deny_unless(document, "moves_parts", node->moves_parts);
    deny_unless(document, "alters_storage", node->alters_storage);
    deny_unless(document, "alters_views", node->alters_views);
    set_number(document, "drop_limit", node->drop_limit);
    set_text(document, "last_manifest", node->last_manifest);
    set_text(document, "fingerprints_error", node->fingerprints_error);
    write_relations(document, &node->relations, false);
    write_relations(document, &node->elsewhere, true);
    EACH(i, node->fingerprints.entries) {
        const MapEntry *entry = &node->fingerprints.entries.items[i];
        write_fingerprint(child(child(document, "fingerprints"), entry->key), entry->value);
    }
    EACH(i, node->mutations.entries)
        set_text(child(document, "mutations"), node->mutations.entries.items[i].key,
                 node->mutations.entries.items[i].value);
    EACH(i, node->recorded) {
        json_t *object = child(child(document, "declared"), node->recorded.items[i].relation);
        set_text(object, "owner_type", node->recorded.items[i].owner_type);
        set_text(object, "owner", node->recorded.items[i].owner);
    }
    if (node->ledger)
        write_ledger(document, node->ledger);
    return document;
}

static void write_claims(json_t *document, const Claims *claims)
{
    EACH(i, claims->declarers.entries)
        json_object_set_new(child(document, "declarers"), claims->declarers.entries.items[i].key,
                            json_strings(claims->declarers.entries.items[i].value));
    EACH(i, claims->builds.entries) {
        const BuildClaim *build = claims->builds.entries.items[i].value;
        json_t *object = child(child(document, "builds"), claims->builds.entries.items[i].key);
        set_text(object, "model", build->model);
        set_text(object, "project", build->project);
        set_if(object, "stamped", build->is_stamped);
        set_number(object, "built_at", build->built_at);
    }
    EACH(i, claims->deployments.entries)
        set_text(child(document, "builders"), claims->deployments.entries.items[i].key,
                 claims->deployments.entries.items[i].value);
}

static void write_dependants(json_t *document, const Catalog *whole)
{
    const Dependants *dependants = whole->dependants;
    deny_unless(document, "checks_loading", dependants->checks_loading);
    set_if(document, "checks_naming", dependants->checks_naming);
    EACH(i, dependants->of.entries) {
        const DependantList *list = dependants->of.entries.items[i].value;
        EACH(j, *list) {
            json_t *object =
                next_item(child(document, "dependants"), dependants->of.entries.items[i].key);
            set_text(object, "database", list->items[j].database);
            set_text(object, "name", list->items[j].name);
            set_text(object, "engine", list->items[j].engine);
            set_if(object, "needs_it_to_load", list->items[j].needs_it_to_load);
        }
    }
    const char *name;
    json_t *object;
    json_object_foreach(json_object_get(document, "relations"), name, object) {
        const Relation *relation = catalog_relation(whole, name);
        set_number(object, "modified_at", relation ? relation->modified_at / 1000 : 0);
    }
}

void catalog_file_add_shared(json_t *document, const Catalog *whole)
{
    static const char *const kinds[] = {NULL, "replicated", "cloud"};
    set_text(document, "database_kind", kinds[whole->topology.kind]);
    set_if(document, "has_replicas", whole->topology.has_replicas);
    set_text(document, "unlisted_cluster", whole->topology.unlisted);
    set_text(document, "macro_flaw", whole->topology.macro_flaw);
    write_claims(document, whole->claims);
    write_dependants(document, whole);
}
