/* The file is a run of fields, each of which ends in SEPARATOR: the spelling; for each relation its
 * FIELDS and then COLUMN_FIELDS for each column; and the spelling again. */
#include "clickhouse/definition_cache.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "project/state_folder.h"

#include <pthread.h>
#include <string.h>

#define SEPARATOR '\x1f'
#define LAYOUT "1"

enum { DATABASE, NAME, STAMP, DEFINITION, CREATE_SQL, COLUMN_COUNT, FIELDS };
enum { COLUMN_NAME, COLUMN_TYPE, COLUMN_KIND, COLUMN_DEFAULT, COLUMN_FIELDS };

/* Fewer than this take the server less time than a person notices. */
enum { FEWEST_RELATIONS = 100, MOST_BYTES = 1 << 30 };

static const char *spelling_of(Arena *arena, const Profile *profile, const char *version)
{
    if (!profile || profile->why_unknown ||
        text_integer(profile_value(profile, "format_display_secrets_in_show_and_select")))
        return NULL;
    Buf text = {.arena = arena};
    buf_printf(&text, LAYOUT " " STB_VERSION " %s", version);
    EACH(i, profile->changed)
        buf_printf(&text, "\n%s=%s", profile->changed.items[i].name,
                   profile->changed.items[i].value);
    return hash_text(arena, buf_text(&text));
}

DefinitionCache definition_cache_open(Arena *arena, const Client *client, const Config *config,
                                      const char *version)
{
    const Connection *connection = client_connection(client);
    const char *name =
        hash_text(arena, text_format(arena, "%s\n%d\n%s\n%s", connection->host, connection->port,
                                     connection->username, config->database));
    return (DefinitionCache){
        arena, text_format(arena, "%s/%.16s", state_folder(arena, config->root, "catalog"), name),
        spelling_of(arena, client_known_profile(client), version), .by_stamp.arena = arena};
}

typedef struct {
    char *next, *end;
} FieldCursor;

/* Cuts the next fields out of the text. False if it has fewer. */
static bool take_fields(FieldCursor *cursor, const char **fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *end = memchr(cursor->next, SEPARATOR, (size_t)(cursor->end - cursor->next));
        if (!end)
            return false;
        *end = '\0';
        fields[i] = cursor->next;
        cursor->next = end + 1;
    }
    return true;
}

static const char *unless_empty(const char *field)
{
    return *field ? field : NULL;
}

static CachedDefinition *take_definition(Arena *arena, FieldCursor *cursor)
{
    const char *fields[FIELDS], *column[COLUMN_FIELDS];
    if (!take_fields(cursor, fields, FIELDS))
        return NULL;
    CachedDefinition *cached = NEW(arena, CachedDefinition);
    *cached = (CachedDefinition){fields[DATABASE], fields[NAME], fields[STAMP], fields[DEFINITION],
                                 .create_sql = unless_empty(fields[CREATE_SQL])};
    for (int64_t left = text_integer(fields[COLUMN_COUNT]); left > 0; left--) {
        if (!take_fields(cursor, column, COLUMN_FIELDS))
            return NULL;
        PUSH(arena, cached->columns,
             (Column){column[COLUMN_NAME], column[COLUMN_TYPE],
                      (ColumnKind)text_integer(column[COLUMN_KIND]),
                      .default_sql = unless_empty(column[COLUMN_DEFAULT])});
    }
    return cached;
}

void definition_cache_load(DefinitionCache *cache)
{
    Buf file = {.arena = cache->arena};
    if (!cache->spelling || !file_read(&file, cache->path, MOST_BYTES))
        return;
    const char *edge = text_format(cache->arena, "%s%c", cache->spelling, SEPARATOR);
    char *text = buf_text(&file);
    if (file.length < 2 * strlen(edge) || !text_starts_with(text, edge) ||
        !text_ends_with(text, edge))
        return;
    FieldCursor cursor = {text + strlen(edge), text + file.length - strlen(edge)};
    Map found = {.arena = cache->arena};
    while (cursor.next < cursor.end) {
        const CachedDefinition *cached = take_definition(cache->arena, &cursor);
        if (!cached)
            return;
        map_put(&found, cached->stamp, cached);
    }
    cache->by_stamp = found;
}

/* A relation keeps its stamp when it is renamed, although its definition has the name. */
const CachedDefinition *definition_cache_find(const DefinitionCache *cache, const char *database,
                                              const char *name, const char *stamp)
{
    const CachedDefinition *cached = map_get(&cache->by_stamp, stamp);
    return cached && text_equal(cached->name, name) && text_equal(cached->database, database)
               ? cached
               : NULL;
}

/* ClickHouse hides the secrets that it knows of, but an address may have others. */
static bool is_plain(const char *text)
{
    return !text || (!strstr(text, "://") && !strchr(text, SEPARATOR));
}

/* Engines that reach outside have secrets among their settings too. A table without columns was
 * dropped or renamed while it was being read. */
static bool may_keep(const StampedRelation *one)
{
    const Relation *relation = one->relation;
    bool is_table = text_ends_with(relation->engine, "MergeTree") || relation_is(relation, "Null");
    bool is_view = relation_is(relation, "MaterializedView") || relation_is(relation, "View");
    bool may = *one->stamp && *relation->definition &&
               (is_view || (is_table && relation->columns.count > 0)) &&
               is_plain(relation->database) && is_plain(relation->name) &&
               is_plain(relation->definition) && is_plain(relation->create_sql);
    for (size_t i = 0; may && i < relation->columns.count; i++) {
        const Column *column = &relation->columns.items[i];
        may = is_plain(column->name) && is_plain(column->type) && is_plain(column->default_sql);
    }
    return may;
}

static void put_field(Buf *out, const char *text)
{
    buf_add(out, text ? text : "");
    buf_byte(out, SEPARATOR);
}

static void put_definition(Buf *out, const StampedRelation *one)
{
    const Relation *relation = one->relation;
    put_field(out, relation->database);
    put_field(out, relation->name);
    put_field(out, one->stamp);
    put_field(out, relation->definition);
    put_field(out, relation->create_sql);
    buf_printf(out, "%zu%c", relation->columns.count, SEPARATOR);
    EACH(i, relation->columns) {
        const Column *column = &relation->columns.items[i];
        put_field(out, column->name);
        put_field(out, column->type);
        buf_printf(out, "%d%c", (int)column->kind, SEPARATOR);
        put_field(out, column->default_sql);
    }
}

static bool has_news(const DefinitionCache *cache, const StampedRelations *relations)
{
    EACH(i, *relations) {
        const StampedRelation *one = &relations->items[i];
        if (!definition_cache_find(cache, one->relation->database, one->relation->name,
                                   one->stamp) &&
            may_keep(one))
            return true;
    }
    return false;
}

void definition_cache_save(const DefinitionCache *cache, const StampedRelations *relations)
{
    /* The threads of one process would share file_replace's draft. */
    static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
    if (!cache->spelling || relations->count < FEWEST_RELATIONS || !has_news(cache, relations))
        return;
    Arena scratch = {0};
    Buf out = {.arena = &scratch};
    put_field(&out, cache->spelling);
    EACH(i, *relations) {
        if (may_keep(&relations->items[i]))
            put_definition(&out, &relations->items[i]);
    }
    put_field(&out, cache->spelling);
    pthread_mutex_lock(&writing);
    if (state_folder_make(&scratch, path_parent(&scratch, cache->path)))
        file_replace(cache->path, buf_text(&out), 0600);
    pthread_mutex_unlock(&writing);
    arena_free(&scratch);
}
