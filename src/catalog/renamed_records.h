/* renamed_records.h: records are never rewritten, so those from before a rename are read with the
 * new names. A build notes each rename for that. */
#pragma once

#include "catalog/ledger.h"

/* A note's relation is the old name, without any deployment's id, and its detail is the new one. */
#define NOTE_RELATION_RENAMED "relation_renamed"
#define NOTE_MODEL_RENAMED "model_renamed"

typedef struct {
    bool is_of_model;
    const char *from, *to;
    int64_t noted_at;
} RenameNote;

typedef LIST(RenameNote) RenameNotes; /* oldest first */

/* Each takes a record and when it was written. */
void object_record_rename(Arena *arena, const RenameNotes *notes, ObjectRecord *object,
                          int64_t written_at);
void binding_rename(Arena *arena, const RenameNotes *notes, Binding *binding, int64_t written_at);

/* A model's query, as records have it, with another name for one of its inputs. */
const char *recorded_query_renamed(Arena *arena, const char *query, const char *from,
                                   const char *to);
