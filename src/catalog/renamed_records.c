#include "catalog/renamed_records.h"

#include "base/text.h"
#include "catalog/deployment_names.h"

/* A ref becomes a name in backquotes, which authors seldom write. Where one has, the model only
 * looks edited. */
const char *recorded_query_renamed(Arena *arena, const char *query, const char *from,
                                   const char *to)
{
    return text_replace(arena, query, sql_text(SQL_FORMAT(arena, "?", NAME(from))),
                        sql_text(SQL_FORMAT(arena, "?", NAME(to))));
}

static const char *renamed(Arena *arena, const RenameNote *note, const char *relation)
{
    const char *id = deployment_of(relation);
    if (note->is_of_model || !text_equal(ordinary_name(arena, relation), note->from))
        return relation;
    return id ? physical_name(arena, note->to, id) : note->to;
}

void object_record_rename(Arena *arena, const RenameNotes *notes, ObjectRecord *object,
                          int64_t written_at)
{
    EACH(i, *notes) {
        const RenameNote *note = &notes->items[i];
        if (note->noted_at < written_at)
            continue;
        object->name = renamed(arena, note, object->name);
        object->physical = renamed(arena, note, object->physical);
        if (!note->is_of_model)
            object->query = recorded_query_renamed(arena, object->query, note->from, note->to);
        else if (text_equal(object->model, note->from))
            object->model = note->to;
    }
}

void binding_rename(Arena *arena, const RenameNotes *notes, Binding *binding, int64_t written_at)
{
    EACH(i, *notes) {
        if (notes->items[i].noted_at < written_at)
            continue;
        binding->name = renamed(arena, &notes->items[i], binding->name);
        binding->physical = renamed(arena, &notes->items[i], binding->physical);
    }
}
