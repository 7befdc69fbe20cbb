#include "catalog/catalog.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

Catalog *catalog_new(Arena *arena, const char *database)
{
    Catalog *catalog = NEW(arena, Catalog);
    *catalog = (Catalog){.arena = arena,
                         .database = database,
                         .relations.arena = arena,
                         .elsewhere.arena = arena,
                         .adopted.arena = arena,
                         .fingerprints.arena = arena};
    return catalog;
}

Relation *catalog_mention(Catalog *catalog, const char *database, const char *name)
{
    bool is_local = text_equal(database, catalog->database);
    Map *map = is_local ? &catalog->relations : &catalog->elsewhere;
    const char *key =
        is_local ? name : sql_text(SQL_FORMAT(catalog->arena, "?.?", NAME(database), NAME(name)));
    Relation *relation = map_get(map, key);
    if (!relation) {
        relation = NEW(catalog->arena, Relation);
        *relation = (Relation){.database = database, .name = name};
        map_put(map, key, relation);
    }
    return relation;
}

/* The table's own name has no dot. */
Relation *catalog_mention_adopted(Catalog *catalog, const char *relation)
{
    const char *dot = strrchr(relation, '.');
    Relation *table = catalog_mention(
        catalog, text_copy_bytes(catalog->arena, relation, (size_t)(dot - relation)), dot + 1);
    table->adopted_as = relation;
    map_put(&catalog->adopted, relation, table);
    return table;
}

static void add_once(Arena *arena, Relations *relations, Relation *relation)
{
    EACH(i, *relations) {
        if (relations->items[i] == relation)
            return;
    }
    PUSH(arena, *relations, relation);
}

bool relation_reads(const Relation *view, const Relation *table)
{
    for (size_t i = 0; view && table && i < view->reads.count; i++) {
        if (view->reads.items[i] == table)
            return true;
    }
    return false;
}

void relation_add_read(Arena *arena, Relation *view, Relation *table)
{
    add_once(arena, &view->reads, table);
    if (relation_is(view, "MaterializedView"))
        add_once(arena, &table->readers, view);
}

const Relation *catalog_mentioned(const Catalog *catalog, const char *name)
{
    const Relation *adopted = name ? map_get(&catalog->adopted, name) : NULL;
    return adopted || !name ? adopted : map_get(&catalog->relations, name);
}

const Relation *catalog_relation(const Catalog *catalog, const char *name)
{
    const Relation *relation = catalog_mentioned(catalog, name);
    return relation && relation->engine ? relation : NULL;
}

const char *catalog_metadata_name(const Catalog *catalog, MetadataTable table)
{
    return metadata_name(catalog->prefixes, table);
}

const Relation *catalog_metadata(const Catalog *catalog, MetadataTable table)
{
    return catalog_relation(catalog, catalog_metadata_name(catalog, table));
}

const Relation *catalog_lock(const Catalog *catalog)
{
    const Relation *own = catalog_relation(catalog, metadata_name(ONLY_OWN, LOCK_TABLE));
    return own ? own : catalog_relation(catalog, metadata_name(ONLY_SQLTIDE, LOCK_TABLE));
}

const Column *relation_column(const Relation *relation, const char *name)
{
    return columns_find(&relation->columns, name);
}

bool relation_is(const Relation *relation, const char *engine)
{
    return relation && text_equal(relation->engine, engine);
}

const char *relation_key(const Relation *relation)
{
    return relation->adopted_as ? relation->adopted_as : relation->name;
}

bool relation_is_query(const Relation *relation)
{
    return relation_is(relation, "View") || relation_is(relation, "Dictionary");
}

bool relation_is_paused(const Relation *consumer)
{
    return consumer->is_detached || consumer->is_stopped;
}

bool relation_has_role(Arena *arena, const Relation *relation, Role role)
{
    const Column *column = relation_column(relation, role_columns[role]);
    TypeFacts type = column ? sql_type_facts(arena, column->type) : (TypeFacts){0};
    return type.family == role_type(role) && !type.function;
}

Sql relation_everywhere(Arena *arena, const Relation *relation)
{
    return relation->everywhere
               ? relation->everywhere
               : SQL_FORMAT(arena, "?.?", NAME(relation->database), NAME(relation->name));
}

const char *relation_kind(const Relation *relation)
{
    return relation_is(relation, "MaterializedView") ? "materialized_view"
           : relation_is(relation, "Dictionary")     ? "dictionary"
           : relation_is(relation, "View")           ? "view"
                                                     : "table";
}

static void add_unseen(Arena *arena, Relations *found, Map *seen, const Relations *more)
{
    EACH(i, *more) {
        Relation *relation = more->items[i];
        const char *key =
            sql_text(SQL_FORMAT(arena, "?.?", NAME(relation->database), NAME(relation->name)));
        if (!map_get(seen, key)) {
            map_put(seen, key, relation);
            PUSH(arena, *found, relation);
        }
    }
}

Relations relation_upstream(Arena *arena, const Relation *relation)
{
    Relations found = {0};
    Map seen = {.arena = arena};
    add_unseen(arena, &found, &seen, &(Relations){(Relation *[]){(Relation *)relation}, 1, 1});
    EACH(i, found) {
        const Relation *next = found.items[i];
        add_unseen(arena, &found, &seen, &next->writers);
        add_unseen(arena, &found, &seen, &next->reads);
    }
    return found;
}

static Relation place_of(const Catalog *catalog, const char *name)
{
    const Relation *adopted = map_get(&catalog->adopted, name);
    return adopted ? *adopted : (Relation){catalog->database, .name = name};
}

Sql target_table(const Catalog *catalog, const char *name)
{
    Relation table = place_of(catalog, name);
    return SQL_FORMAT(catalog->arena, "?.?", NAME(table.database), NAME(table.name));
}

Sql target_table_filter(const Catalog *catalog, Sql column, const char *name)
{
    Relation table = place_of(catalog, name);
    return SQL_FORMAT(catalog->arena, "database = ? AND ? = ?", TEXT(table.database), column,
                      TEXT(table.name));
}

Sql metadata_table(const Catalog *catalog, MetadataTable table)
{
    return target_table(catalog, catalog_metadata_name(catalog, table));
}
