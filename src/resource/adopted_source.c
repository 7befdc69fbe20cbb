#include "resource/all_table.h"
#include "resource/render.h"
#include "resource/source_kind.h"

/* A table that somebody else owns and writes to. */
/* The name beside the table is not ours to take. */
static Sql read_all_shards(const Render *render, const Source *source)
{
    return shards_table_function(render->arena, render->cluster, render->database,
                                 source->relation);
}

const SourceKind adopted_source_kind = {
    .name = "stream_table",
    .is_adopted = true,
    .read_all_shards = read_all_shards,
};
