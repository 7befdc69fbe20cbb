/* source_kind.h: what each kind of source is. A kind is a file of this folder, and a row in
 * source_kind.c. */
#pragma once

#include "project/source.h"
#include "resource/object.h"

/* How messages speak of a source that is pulled. */
typedef struct {
    const char *noun;          /* for what has the source's name */
    const char *not_appending; /* how it says that each pull replaces the rows, after its name */
    const char *why_no_replay;

    /* What a rebuild says of a table's rows, as a clause after its name, if each pull appends. */
    const char *loss_of_appended;
    /* The same if each pull is to replace them, and none has so far. NULL if nothing is lost. */
    const char *loss_of_replaced;
} PullWords;

typedef struct {
    const char *name; /* as a source file writes it */

    /* Exactly one of these holds. */
    bool is_managed; /* stb runs its consumer, which it can pause, and owns its landing table */
    bool is_adopted; /* somebody else's table: it can be read and given views, and no more */
    bool is_pulled;  /* it is read on a schedule, and has no relation and no history */
    PullWords pull;

    /* Each is optional. */
    Objects (*objects)(Arena *arena, const Source *source, bool is_sharded);
    /* What follows FROM, if that is not its relation; and what does to read it on all shards. */
    Sql (*read)(const Render *render, const Source *source);
    Sql (*read_all_shards)(const Render *render, const Source *source);
    /* For one that is pulled: what follows REFRESH in a view that it drives. */
    Sql (*refresh)(Arena *arena, const Source *source);
    /* Appends the values that must be masked in the server's messages. */
    void (*add_secrets)(Arena *arena, const Source *source, Strings *secrets);
    /* Reports and returns false if `read` lacks a secret. */
    bool (*check_secrets)(Diags *diags, const Source *source);
} SourceKind;

extern const SourceKind kafka_source_kind, adopted_source_kind, postgres_source_kind,
    schedule_source_kind;

const SourceKind *source_kind(const Source *source);

/* These are false for NULL, which is the source of an input that is a model. */
bool source_is_managed(const Source *source);
bool source_is_adopted(const Source *source);
bool source_is_pulled(const Source *source);

/* False for NULL, and for the schedule of a refreshable model, which no source file declares. */
bool source_is_declared(const Source *source);

Objects source_objects(Arena *arena, const Source *source, bool is_sharded);

/* True for NULL. */
bool source_check_secrets(Diags *diags, const Source *source);
