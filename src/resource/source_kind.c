#include "resource/source_kind.h"

const SourceKind *source_kind(const Source *source)
{
    static const SourceKind *const kinds[] = {[SOURCE_KAFKA] = &kafka_source_kind,
                                              [SOURCE_STREAM_TABLE] = &adopted_source_kind,
                                              [SOURCE_POSTGRES] = &postgres_source_kind,
                                              [SOURCE_SCHEDULE] = &schedule_source_kind};
    return kinds[source->kind];
}

bool source_is_managed(const Source *source)
{
    return source && source_kind(source)->is_managed;
}

bool source_is_adopted(const Source *source)
{
    return source && source_kind(source)->is_adopted;
}

bool source_is_pulled(const Source *source)
{
    return source && source_kind(source)->is_pulled;
}

bool source_is_declared(const Source *source)
{
    return source && source->kind != SOURCE_SCHEDULE;
}

Objects source_objects(Arena *arena, const Source *source, bool is_sharded)
{
    const SourceKind *kind = source_kind(source);
    return kind->objects ? kind->objects(arena, source, is_sharded) : (Objects){0};
}

bool source_check_secrets(Diags *diags, const Source *source)
{
    return !source || !source_kind(source)->check_secrets ||
           source_kind(source)->check_secrets(diags, source);
}
