#include "catalog/catalog.h"

#include "base/text.h"
#include "sql/quote.h"

Catalog *catalog_new(Arena *arena, const char *database)
{
    Catalog *catalog = NEW(arena, Catalog);
    *catalog = (Catalog){.arena = arena,
                         .database = database,
                         .relations.arena = arena,
                         .elsewhere.arena = arena,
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

static void add_once(Arena *arena, Relations *relations, Relation *relation)
{
    EACH(i, *relations) {
        if (relations->items[i] == relation)
            return;
    }
    PUSH(arena, *relations, relation);
}

void relation_add_read(Arena *arena, Relation *view, Relation *table)
{
    add_once(arena, &view->reads, table);
    if (relation_is(view, "MaterializedView"))
        add_once(arena, &table->readers, view);
}

const Relation *catalog_mentioned(const Catalog *catalog, const char *name)
{
    return name ? map_get(&catalog->relations, name) : NULL;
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

Sql target_table(const Catalog *catalog, const char *name)
{
    return SQL_FORMAT(catalog->arena, "?.?", NAME(catalog->database), NAME(name));
}

Sql metadata_table(const Catalog *catalog, MetadataTable table)
{
    return target_table(catalog, catalog_metadata_name(catalog, table));
}
