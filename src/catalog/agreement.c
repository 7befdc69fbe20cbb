#include "catalog/agreement.h"

#include "base/text.h"
#include "catalog/definition.h"
#include "catalog/metadata.h"
#include "resource/all_table.h"
#include "sql/table_engine.h"

#include <string.h>

static bool lives_at_home(const char *name)
{
    return metadata_has_prefix(name) && !text_starts_with(name, WORK_PREFIX) &&
           !text_starts_with(name, metadata_name(ONLY_OWN, DEAD_LETTERS_TABLE)) &&
           !text_starts_with(name, metadata_name(ONLY_SQLTIDE, DEAD_LETTERS_TABLE));
}

/* Adds the relations of one node's map that are not in `own` yet. */
static void adopt_missing(Catalog *whole, const Map *own, const Map *others, bool is_home)
{
    EACH(i, others->entries) {
        const Relation *other = others->entries.items[i].value;
        const Relation *known = map_get(own, others->entries.items[i].key);
        if (!other->engine || (known && known->engine) || (!is_home && lives_at_home(other->name)))
            continue;
        Relation *copy =
            catalog_add(whole, other->database, other->name, other->engine, other->definition);
        copy->columns = other->columns;
        copy->comment = other->comment;
        copy->create_sql = other->create_sql;
        copy->modified_at = other->modified_at;
        copy->is_detached = other->is_detached;
    }
    EACH(i, others->entries) {
        const Relation *table = others->entries.items[i].value;
        if (table->holder)
            catalog_tie_inner_table(whole, table->holder->name, table->name);
    }
}

static bool have_same_columns(const Relation *a, const Relation *b)
{
    if (a->columns.count != b->columns.count)
        return false;
    EACH(i, a->columns) {
        if (!text_equal(a->columns.items[i].name, b->columns.items[i].name) ||
            !text_equal(a->columns.items[i].type, b->columns.items[i].type))
            return false;
    }
    return true;
}

/* The catalog spells a detached table in another way, and has none of its columns. */
static void compare(Arena *arena, Relation *merged, const Relation *own, const char *address)
{
    if (merged->is_detached || own->is_detached)
        return;
    bool columns_differ = !have_same_columns(merged, own);
    merged->columns_differ |= columns_differ;
    if (columns_differ || !text_equal(merged->definition, own->definition))
        PUSH(arena, merged->differs_on, address);
}

static void take_state(const Catalog *whole, Relation *merged, const Relation *own)
{
    merged->is_detached |= own->is_detached;
    merged->has_dependants |= own->has_dependants;
    merged->refresh_error = own->refresh_error ? own->refresh_error : merged->refresh_error;
    merged->node_bytes = own->bytes > merged->node_bytes ? own->bytes : merged->node_bytes;
    /* An index or a codec may have been added on one node only. */
    if (own->create_sql && merged->create_sql &&
        strlen(own->create_sql) > strlen(merged->create_sql))
        merged->create_sql = own->create_sql;
    if (own->consumer_error && !merged->consumer_error) {
        merged->consumer_error = own->consumer_error;
        merged->cannot_parse = own->cannot_parse;
        merged->failing_view =
            own->failing_view ? catalog_relation(whole, own->failing_view->name) : NULL;
    }
}

/* A database that replicates its DDL is in agreement, though a replica may be a moment behind. */
static void merge_relation(const Catalog *whole, Catalog *const *catalogs, Relation *merged)
{
    const Cluster *cluster = whole->topology.cluster;
    bool may_differ = whole->topology.kind == DATABASE_LOCAL;
    int64_t rows = 0, bytes = 0;
    EACH(i, cluster->nodes) {
        const Relation *own = catalog_relation(catalogs[i], relation_key(merged));
        const char *address = cluster->nodes.items[i].address;
        /* Only one node refreshes. */
        if (!own && may_differ && !merged->is_refreshable)
            PUSH(whole->arena, merged->absent_on, address);
        if (!own)
            continue;
        if (may_differ)
            compare(whole->arena, merged, own, address);
        take_state(whole, merged, own);
        rows += cluster_leads_shard(cluster, i) ? own->rows : 0;
        bytes += cluster_leads_shard(cluster, i) ? own->bytes : 0;
    }
    merged->rows = rows;
    merged->bytes = bytes;
    if (text_ends_with(merged->engine, "MergeTree"))
        merged->everywhere =
            shards_table_function(whole->arena, cluster->name, merged->database, merged->name);
}

/* The table that `<table>_all` is named after. A stable one stands for its stable view. */
static Relation *table_behind(const Catalog *whole, Relation *read)
{
    if (!relation_is(read, "Distributed") || !text_ends_with(read->name, ALL_SUFFIX))
        return read;
    const char *name =
        text_copy_bytes(whole->arena, read->name, strlen(read->name) - strlen(ALL_SUFFIX));
    Relation *table = map_get(&whole->relations, name);
    return table && map_get(&whole->relations, read->name) == read ? table : read;
}

static void see_through_distributed(const Catalog *whole, const Map *relations)
{
    EACH(i, relations->entries) {
        Relation *view = relations->entries.items[i].value;
        Relations written = view->reads;
        view->reads = (Relations){0};
        EACH(j, written)
            relation_add_read(whole->arena, view, table_behind(whole, written.items[j]));
    }
}

static void merge_abilities(Catalog *whole, const Catalog *own)
{
    whole->release = own->release < whole->release ? own->release : whole->release;
    whole->sees_consumers &= own->sees_consumers;
    whole->sees_inserts &= own->sees_inserts;
    whole->sees_mutations &= own->sees_mutations;
    whole->exchanges_tables &= own->exchanges_tables;
    whole->moves_parts &= own->moves_parts;
    whole->alters_storage &= own->alters_storage;
    whole->alters_views &= own->alters_views;
    if (own->free_bytes > 0 && (whole->free_bytes == 0 || own->free_bytes < whole->free_bytes))
        whole->free_bytes = own->free_bytes;
    for (size_t i = 0; own != whole && i < own->mutations.entries.count; i++)
        map_put(&whole->mutations, own->mutations.entries.items[i].key,
                own->mutations.entries.items[i].value);
    whole->database_is_partial |= !own->database_exists;
    if (own->drop_limit > 0 && (whole->drop_limit == 0 || own->drop_limit < whole->drop_limit))
        whole->drop_limit = own->drop_limit;
}

Catalog *agreement_merge(Catalog *const *catalogs)
{
    const Catalog *home = catalogs[0];
    Catalog *whole = NEW(home->arena, Catalog);
    *whole = *home;
    whole->relations = whole->elsewhere = whole->adopted = (Map){.arena = home->arena};
    EACH(i, home->topology.cluster->nodes) {
        adopt_missing(whole, &whole->relations, &catalogs[i]->relations, i == 0);
        adopt_missing(whole, &whole->elsewhere, &catalogs[i]->elsewhere, i == 0);
        merge_abilities(whole, catalogs[i]);
    }
    EACH(i, whole->relations.entries) {
        Relation *relation = whole->relations.entries.items[i].value;
        if (relation->engine && !lives_at_home(relation->name))
            merge_relation(whole, catalogs, relation);
    }
    EACH(i, home->adopted.entries) {
        Relation *table = catalog_mention_adopted(whole, home->adopted.entries.items[i].key);
        if (table->engine)
            merge_relation(whole, catalogs, table);
    }
    see_through_distributed(whole, &whole->relations);
    see_through_distributed(whole, &whole->elsewhere);
    return whole;
}

const char *agreement_flaw(Arena *arena, const Relation *relation)
{
    if (relation && relation->absent_on.count > 0)
        return text_format(arena, "'%s' is missing on %s", relation->name,
                           strings_join(arena, &relation->absent_on, ", "));
    if (relation && relation->differs_on.count > 0)
        return text_format(arena, "'%s' is defined differently on %s", relation->name,
                           strings_join(arena, &relation->differs_on, ", "));
    return NULL;
}

const Relation *agreement_all_table(const Catalog *catalog, const char *name)
{
    if (!catalog->topology.cluster)
        return NULL;
    const Relation *all = catalog_relation(catalog, shards_all_name(catalog->arena, name));
    return relation_is(all, "Distributed") ? all : NULL;
}

const char *agreement_all_flaw(const Catalog *catalog, const char *name, const char *table)
{
    Arena *arena = catalog->arena;
    const char *cluster = topology_cluster(&catalog->topology);
    if (!cluster)
        return NULL;
    const Relation *all = agreement_all_table(catalog, name);
    if (!all)
        return text_format(arena, "'%s' is missing", shards_all_name(arena, name));
    if (!text_equal(all->spread.cluster, cluster) || !text_equal(all->spread.table, table))
        return text_format(arena, "'%s' does not read '%s' on cluster '%s'", all->name, table,
                           cluster);
    return agreement_flaw(arena, all);
}

const char *agreement_replication_flaw(const Catalog *catalog, const Relation *table)
{
    return table && catalog->topology.has_replicas && !engine_is_replicated(table->engine) &&
                   !relation_is(table, "Null")
               ? text_format(catalog->arena, "'%s' is not replicated", table->name)
               : NULL;
}

const char *agreement_model_flaw(const Catalog *catalog, const Relation *relation)
{
    const char *flaw = agreement_flaw(catalog->arena, relation);
    if (flaw || !relation || text_ends_with(relation->engine, "View") ||
        relation_is_query(relation))
        return flaw;
    flaw = agreement_replication_flaw(catalog, relation);
    return flaw ? flaw : agreement_all_flaw(catalog, relation->name, relation->name);
}
