#include "resource/all_table.h"

#include "base/text.h"
#include "sql/quote.h"

const char *shards_all_name(Arena *arena, const char *relation)
{
    return text_format(arena, "%s" ALL_SUFFIX, relation);
}

Sql shards_table_function(Arena *arena, const char *cluster, const char *database,
                          const char *table)
{
    return SQL_FORMAT(arena, "cluster(?, ?, ?)", TEXT(cluster), TEXT(database), TEXT(table));
}

/* It has no sharding key, so it takes no inserts: rows stay on the shard where they landed. */
Sql all_table_engine(Arena *arena, const char *cluster, const char *database, const char *table)
{
    return SQL_FORMAT(arena, "Distributed(?, ?, ?)", TEXT(cluster), TEXT(database), TEXT(table));
}

Sql all_table_sql(Arena *arena, const char *cluster, const char *database, const char *name,
                  const char *table)
{
    return SQL_FORMAT(arena, "CREATE OR REPLACE TABLE ?.? AS ?.?\nENGINE = ?", NAME(database),
                      NAME(shards_all_name(arena, name)), NAME(database), NAME(table),
                      all_table_engine(arena, cluster, database, table));
}

Object all_table_object(Arena *arena, const Object *table)
{
    return (Object){shards_all_name(arena, table->name), OBJECT_DISTRIBUTED_TABLE,
                    "distributed_table", .model = table->model, .source = table->source};
}
