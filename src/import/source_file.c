#include "import/source_file.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "import/boundary.h"
#include "import/spelling.h"
#include "project/formats.h"
#include "project/proto_schema.h"
#include "resource/inbox.h"
#include "resource/kafka_ddl.h"
#include "resource/message_sql.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void put(Buf *out, size_t depth, const char *key, const char *value)
{
    buf_repeat(out, "  ", depth + 2);
    buf_printf(out, "%s:%s%s\n", spell_yaml(out->arena, key), value ? " " : "", value ? value : "");
}

static void put_text(Buf *out, size_t depth, const char *key, const char *text)
{
    if (text)
        put(out, depth, key, spell_yaml(out->arena, text));
}

static Buf begin(Importer *importer, const char *name, const char *kind)
{
    Buf out = {.arena = importer->arena};
    buf_printf(&out, "sources:\n  - name: %s\n", spell_yaml(importer->arena, name));
    put_text(&out, 0, "kind", kind);
    return out;
}

static const char *finish(Importer *importer, const char *name, Buf *out)
{
    const char *path = text_format(importer->arena, "sources/%s.yml", name);
    for (int number = 2; strings_contain(&importer->request->taken_paths, path); number++)
        path = text_format(importer->arena, "sources/%s_%d.yml", name, number);
    importer_add_file(importer, (ImportFile){path, .text = buf_text(out)});
    return path;
}

/* The variable of the environment that is to hold a secret. */
static const char *variable_for(Importer *importer, const char *source, const char *what)
{
    char *name = text_format(importer->arena, "%s_%s", source, what);
    for (char *p = name; *p; p++)
        *p = (char)toupper((unsigned char)*p);
    strings_add_once(importer->arena, &importer->result.variables, name);
    return name;
}

static const char *secret_token(Importer *importer, const char *source, const char *what)
{
    return text_format(importer->arena, "${ENV:%s}", variable_for(importer, source, what));
}

static void put_boundary(Buf *out, Importer *importer, ImportEntry *source)
{
    BoundaryMode mode = boundary_choose(importer, source);
    if (mode == BOUNDARY_NONE)
        return;
    put(out, 0, "replay_boundary", NULL);
    put_text(out, 1, "mode", boundary_mode_names[mode]);
    put(out, 1, "columns", NULL);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (role == ROLE_TIMESTAMP || boundary_uses_role(mode, role))
            put_text(out, 2, role_columns[role], source->roles[role]);
    }
}

/* A file has no way to keep "${" from being a variable. */
static bool can_be_written(const Columns *columns)
{
    bool can = columns->count > 0;
    EACH(i, *columns)
        can &= !strstr(columns->items[i].name, "${") && !strstr(columns->items[i].type, "${");
    return can;
}

static void write_adopted(Importer *importer, ImportEntry *source)
{
    const Relation *table = source->relation;
    Buf out = begin(importer, source->name, "stream_table");
    if (!text_equal(table->database, importer->catalog->database))
        put_text(&out, 0, "database", table->database);
    put_text(&out, 0, "table_name", relation_public_name(table));
    put_boundary(&out, importer, source);
    if (can_be_written(&table->columns)) {
        put(&out, 0, "schema", NULL);
        EACH(i, table->columns)
            put_text(&out, 1, table->columns.items[i].name, table->columns.items[i].type);
    }
    if (source->is_driving && relation_is(table, "Null"))
        entry_note(importer, source,
                   "it keeps no rows, so a rebuild has no history for the models below it");
    source->path = finish(importer, source->name, &out);
}

/* Those that have a key of their own, or that stb adds. */
static bool is_implied(const Setting *setting)
{
    static const char *const names[] = {"kafka_broker_list",
                                        "kafka_topic_list",
                                        "kafka_group_name",
                                        "kafka_format",
                                        REGISTRY_SETTING,
                                        "input_format_avro_allow_missing_fields",
                                        "input_format_protobuf_flatten_google_wrappers",
                                        "format_schema_source",
                                        PROTO_SETTING,
                                        "format_schema_message_name",
                                        PREFIX_SETTING};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (text_equal(setting->name, names[i]))
            return true;
    }
    return text_equal(setting->name, ERROR_MODE_SETTING) && text_equal(setting->value, ERROR_MODE);
}

static void put_kafka_settings(Buf *out, Importer *importer, const char *name,
                               const Settings *settings)
{
    bool has_any = false;
    EACH(i, *settings) {
        const Setting *setting = &settings->items[i];
        if (is_implied(setting))
            continue;
        if (!has_any)
            put(out, 0, "settings", NULL);
        has_any = true;
        bool is_secret =
            strstr(setting->value, HIDDEN) ||
            (name_is_secret(setting->name) && !text_ends_with(setting->name, "_mechanism"));
        put(out, 1, setting->name,
            is_secret ? secret_token(importer, name, setting->name)
                      : spell_quoted(out->arena, setting->value));
    }
}

/* scheme://user:password@host */
static void put_registry(Buf *out, Importer *importer, const char *name, const char *url)
{
    const char *host = strstr(url, "//"), *at = strrchr(url, '@');
    put(out, 0, "schema_registry", NULL);
    if (!host || !at) {
        put_text(out, 1, "url", url);
        return;
    }
    host += strlen("//");
    put_text(out, 1, "url", text_format(out->arena, "%.*s%s", (int)(host - url), url, at + 1));
    Buf user = {.arena = out->arena};
    for (; host < at && *host != ':'; host++) {
        bool is_coded = *host == '%' && at - host > 2;
        buf_byte(&user, (char)(is_coded ? strtol((char[]){host[1], host[2], 0}, NULL, 16) : *host));
        host += is_coded ? 2 : 0;
    }
    put_text(out, 1, "username", buf_text(&user));
    put(out, 1, "password", secret_token(importer, name, "registry_password"));
}

/* Only the landing view tells bytes from text. */
static void put_fields(Buf *out, const Relation *consumer)
{
    const char *query = consumer->readers.count ? consumer->readers.items[0]->query : "";
    put(out, 0, "schema", NULL);
    EACH(i, consumer->columns) {
        const Column *column = &consumer->columns.items[i];
        Sql as_bytes =
            SQL_FORMAT(out->arena, "base64Encode(" MESSAGE_ALIAS ".?)", NAME(column->name));
        bool is_bytes = strstr(query, sql_text(as_bytes)) && !strstr(column->type, "FixedString");
        put_text(out, 1, column->name,
                 is_bytes ? text_replace(out->arena, column->type, "String", BYTES_TYPE)
                          : column->type);
    }
}

static const char *proto_on_lines(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    Strings words = text_split(arena, text, " ");
    size_t depth = 0;
    EACH(i, words) {
        const char *word = words.items[i];
        depth -= depth > 0 && text_equal(word, "}");
        if (out.length == 0 || out.data[out.length - 1] == '\n')
            buf_repeat(&out, "  ", depth);
        depth += text_equal(word, "{");
        buf_printf(&out, "%s%c", word, strchr(";{}", word[strlen(word) - 1]) ? '\n' : ' ');
    }
    return buf_text(&out);
}

/* The server has the types first, and the message last. The size of Confluent's prefix follows from
 * the message's place: one byte says that it is the first, and else one more for each level. */
static void put_proto(Buf *out, Importer *importer, const char *name, const Settings *settings)
{
    enum { OF_FIRST = 6, OF_TOP_LEVEL = 7 };
    Arena *arena = importer->arena;
    const char *text = settings_find(settings, PROTO_SETTING), *called = PROTO_MESSAGE_NAME;
    const char *types = strstr(text, "message "),
               *message = strstr(text, "message " PROTO_MESSAGE_NAME " {");
    int64_t prefix = text_integer(settings_find(settings, PREFIX_SETTING));
    if (message) {
        const char *head = text_copy_bytes(arena, text, (size_t)(types - text));
        types = text_copy_bytes(arena, types, (size_t)(message - types));
        for (int64_t size = OF_TOP_LEVEL; size < prefix; size++) {
            message = text_format(arena, "message Outer { %s }", message);
            called = text_format(arena, "Outer.%s", called);
        }
        text = text_format(arena, "%s %s %s %s", head, prefix > OF_FIRST ? "message First { }" : "",
                           message, types);
    }
    const char *path = text_format(arena, "protos/%s.proto", name);
    importer_add_file(importer, (ImportFile){path, .text = proto_on_lines(arena, text)});
    put_text(out, 0, "schema_file", path);
    put_text(out, 0, "message", called);
    if (prefix > 0)
        put(out, 0, "confluent_framing", "true");
}

static void put_format(Buf *out, Importer *importer, const char *name, const Relation *consumer)
{
    const char *format = settings_find(&consumer->settings, "kafka_format");
    const char *registry = settings_find(&consumer->settings, REGISTRY_SETTING);
    const char *proto = settings_find(&consumer->settings, PROTO_SETTING);
    put_text(out, 0, "format",
             text_equal(format, message_format_names[FORMAT_JSON]) ? NULL : format);
    if (registry)
        put_registry(out, importer, name, registry);
    if (proto)
        put_proto(out, importer, name, &consumer->settings);
    if (registry || proto)
        put_fields(out, consumer);
}

/* stb ends each group's name with the database. */
static const char *group_without_database(const Importer *importer, const char *group)
{
    const char *end =
        text_format(importer->arena, "_%s",
                    text_replace(importer->arena, importer->catalog->database, "-", "_"));
    return group && text_ends_with(group, end)
               ? text_copy_bytes(importer->arena, group, strlen(group) - strlen(end))
               : group;
}

/* No table says which it was, but the models keep its columns. */
static BoundaryMode mode_of_landing(const Relation *landing)
{
    static const Role roles[] = {[BOUNDARY_OFFSETS] = ROLE_OFFSET,
                                 [BOUNDARY_TIMESTAMP] = ROLE_TIMESTAMP,
                                 [BOUNDARY_LANDED_AT] = ROLE_LANDED_AT};
    for (BoundaryMode mode = 0; mode < COUNT(roles); mode++) {
        EACH(i, landing->readers) {
            const Relation *table = landing->readers.items[i]->target;
            if (table && !metadata_has_prefix(table->name) &&
                relation_column(table, role_columns[roles[mode]]))
                return mode;
        }
    }
    return BOUNDARY_OFFSETS;
}

static void write_managed(Importer *importer, ImportEntry *source)
{
    const Relation *landing = source->relation;
    const Relation *consumer = catalog_relation(
        importer->catalog, text_format(importer->arena, "kafka__%s", source->name));
    const char *brokers = settings_find(&consumer->settings, "kafka_broker_list");
    Buf out = begin(importer, source->name, "kafka");
    put_text(&out, 0, "topic", settings_find(&consumer->settings, "kafka_topic_list"));
    if (brokers && (strchr(brokers, '@') || strstr(brokers, HIDDEN)))
        put(&out, 0, "broker_list", secret_token(importer, source->name, "brokers"));
    else
        put_text(&out, 0, "broker_list", brokers);
    put_text(
        &out, 0, "consumer_group",
        group_without_database(importer, settings_find(&consumer->settings, "kafka_group_name")));
    put(&out, 0, "replay_boundary",
        text_format(importer->arena, "{mode: %s}", boundary_mode_names[mode_of_landing(landing)]));
    const char *ttl = stamp_ttl(importer->arena, landing);
    put_text(&out, 0, "ttl", !ttl ? landing->ttl : *ttl ? ttl : NULL);
    if (landing->partition_by) {
        put(&out, 0, "storage", NULL);
        put_text(&out, 1, "partition_by", landing->partition_by);
    }
    put_kafka_settings(&out, importer, source->name, &consumer->settings);
    put_format(&out, importer, source->name, consumer);
    source->path = finish(importer, source->name, &out);
}

void source_file_write(Importer *importer, ImportEntry *source)
{
    if (source->is_landing)
        write_managed(importer, source);
    else
        write_adopted(importer, source);
}

/* postgresql('host:port', 'database', 'table', 'user', 'password') */
void source_file_write_pull(Importer *importer, const Pull *pull)
{
    static const char *const keys[] = {"database", "table", "user"};
    Arena *arena = importer->arena;
    const SqlNode *argument = pull->call->first;
    const char *colon = strrchr(argument->text, ':');
    Buf out = begin(importer, pull->name, "postgres");
    put_text(&out, 0, "host",
             colon ? text_copy_bytes(arena, argument->text, (size_t)(colon - argument->text))
                   : argument->text);
    if (colon)
        put(&out, 0, "port", colon + 1);
    for (size_t i = 0; i < COUNT(keys); i++) {
        argument = argument->next;
        put_text(&out, 0, keys[i], argument->text);
    }
    if (*pull->call->last->text)
        put_text(&out, 0, "password_env", variable_for(importer, pull->name, "password"));
    const char *refresh = pull->refresh ? pull->refresh + strlen("EVERY ") : "1 HOUR";
    put(&out, 0, "refresh", text_replace(arena, refresh, " APPEND", ""));
    put(&out, 0, "append", text_ends_with(refresh, " APPEND") ? "true" : "false");
    const char *table = text_format(arena, "%s.%s", pull->call->first->next->text,
                                    pull->call->first->next->next->text);
    ImportLine line = {table, "PostgreSQL", IMPORT_SOURCE, pull->name,
                       .path = finish(importer, pull->name, &out)};
    PUSH(arena, importer->result.lines, line);
}
