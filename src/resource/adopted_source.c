#include "resource/all_table.h"
#include "resource/render.h"
#include "resource/source_kind.h"

/* A table that somebody else owns and writes to. */
static Sql read_table(const Render *render, const Source *source)
{
    return source->elsewhere.database
               ? SQL_FORMAT(render->arena, "?.?", NAME(source->elsewhere.database),
                            NAME(source->elsewhere.table))
               : render_name(render, source->relation);
}

/* The name beside the table is not ours to take. */
static Sql read_all_shards(const Render *render, const Source *source)
{
    bool is_elsewhere = source->elsewhere.database != NULL;
    return shards_table_function(render->arena, render->cluster,
                                 is_elsewhere ? source->elsewhere.database : render->database,
                                 is_elsewhere ? source->elsewhere.table : source->relation);
}

const SourceKind adopted_source_kind = {
    .name = "stream_table",
    .is_adopted = true,
    .read = read_table,
    .read_all_shards = read_all_shards,
};
