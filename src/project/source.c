#include "project/source.h"

#include "base/address.h"
#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/formats.h"
#include "project/landing.h"
#include "project/retention.h"
#include "sql/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const boundary_mode_names[] = {"offsets", "timestamp", "landed_at", "cursor", NULL};
const char *const role_columns[] = {"_replay_partition", "_replay_offset", "_replay_timestamp",
                                    "_replay_landed_at", "_replay_cursor"};

enum {
    KAFKA = 1 << SOURCE_KAFKA,
    ADOPTED = 1 << SOURCE_STREAM_TABLE,
    POSTGRES = 1 << SOURCE_POSTGRES,
    STREAMING = KAFKA | ADOPTED,
};

static const char *const kind_names[] = {"kafka", "stream_table", "postgres", NULL};

bool boundary_uses_role(BoundaryMode mode, Role role)
{
    static const Role main_roles[] = {ROLE_OFFSET, ROLE_TIMESTAMP, ROLE_LANDED_AT, ROLE_CURSOR,
                                      ROLE_COUNT};
    return role == main_roles[mode] || (mode == BOUNDARY_OFFSETS && role == ROLE_PARTITION);
}

static const char *check_loose_bool(Value *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT(words); i++) {
        value->integer = (int64_t)(i % 2);
        if (text_equal_any_case(value->text, words[i]))
            return NULL;
    }
    return "true or false";
}

static const char *check_bare_table(Value *table)
{
    return strchr(table->text, '.') ? "a table's name alone; its database goes in 'database'"
                                    : NULL;
}

static const Key role_keys[] = {
    {"_replay_partition", .kind = KEY_TEXT},
    {"_replay_offset", .kind = KEY_TEXT},
    {"_replay_timestamp", .kind = KEY_TEXT},
    {"_replay_cursor", .kind = KEY_TEXT},
    {0},
};

static const Key boundary_keys[] = {
    {"mode", KEY_CHOICE, .required = true, .choices = boundary_mode_names},
    {"columns", KEY_TABLE, .required = true, .only = ADOPTED, .keys = role_keys},
    {0},
};

#define FOR_POSTGRES .only = POSTGRES, .ignored = STREAMING

static const Key source_keys[] = {
    {"name", KEY_NAME, .interpolated = true},
    {"kind", .kind = KEY_ANY},
    {"renamed_from", KEY_NAME, .interpolated = true},
    {"freshness", KEY_TABLE, .keys = freshness_keys},
    {"replay_boundary", KEY_TABLE, .required = true, .optional = ADOPTED, .interpolated = true,
     .only = STREAMING, .keys = boundary_keys},
    {"sample_messages", KEY_LIST, .only = KAFKA, .each = &(const Key){.kind = KEY_TEXT}},
    {"topic", KEY_TEXT, .required = true, .interpolated = true, .only = KAFKA},
    {"broker_list", KEY_TEXT, .interpolated = true, .only = KAFKA},
    {"consumer_group", KEY_TEXT, .interpolated = true, .only = KAFKA},
    {"format", KEY_CHOICE, .interpolated = true, .only = KAFKA, .choices = message_format_names},
    {"schema_registry", KEY_TABLE, .interpolated = true, .only = KAFKA,
     .keys = schema_registry_keys},
    {"schema_file", KEY_TEXT, .interpolated = true, .only = KAFKA},
    {"message", KEY_TEXT, .interpolated = true, .only = KAFKA},
    {"confluent_framing", KEY_BOOL, .only = KAFKA},
    {"storage", KEY_TABLE, .interpolated = true, .only = KAFKA, .keys = landing_storage_keys},
    {"settings", KEY_MAP, .interpolated = true, .named = true, .only = KAFKA,
     .each = &setting_value_key},
    {"lookup_settings", KEY_MAP, .interpolated = true, .named = true, .only = KAFKA,
     .each = &setting_value_key},
    {"ttl", KEY_TEXT, .interpolated = true, .only = KAFKA},
    {"retention", KEY_TABLE, .interpolated = true, .allows_false = true, .only = KAFKA,
     .keys = landing_retention_keys},
    {"table_name", KEY_TEXT, .required = true, .interpolated = true, .only = ADOPTED,
     .check = check_bare_table},
    {"schema", KEY_MAP, .interpolated = true, .not_empty = true, .only = STREAMING,
     .each = &text_item_key},
    {"host", KEY_TEXT, .required = true, .interpolated = true, FOR_POSTGRES},
    {"port", KEY_PORT, FOR_POSTGRES},
    {"database", KEY_TEXT, .required = true, .optional = ADOPTED, .interpolated = true,
     .only = POSTGRES | ADOPTED, .ignored = KAFKA},
    {"table", KEY_TEXT, .required = true, .interpolated = true, FOR_POSTGRES},
    {"user", KEY_TEXT, .required = true, .interpolated = true, FOR_POSTGRES},
    {"password_env", KEY_TEXT, .interpolated = true, FOR_POSTGRES},
    {"refresh", KEY_TEXT, .required = true, .interpolated = true, FOR_POSTGRES,
     .check = schedule_check_of_source},
    {"append", KEY_SCALAR, .interpolated = true, FOR_POSTGRES, .check = check_loose_bool},
    {0},
};

/* Reports the mode that this kind of source cannot have. False if the mode is not usable. */
static bool read_mode(Diags *diags, Source *source, BoundaryMode refused, const char *allowed)
{
    const Value *mode = value_at(source->definition, "replay_boundary.mode");
    source->mode = (BoundaryMode)value_integer(mode, "", BOUNDARY_OFFSETS);
    if (source->mode == refused)
        diag_error(diags, CODE_BAD_VALUE, mode->span, "the mode of a %s source is %s, not '%s'",
                   kind_names[source->kind], allowed, mode->text);
    return value_is_valid(mode) && source->mode != refused;
}

static const char *consumer_group(Arena *arena, const Config *config, const Source *source)
{
    const char *project =
        value_text(config->layers[LAYER_PROJECT], "consumer_group_identity", config->name);
    const char *base =
        value_text(source->definition, "consumer_group",
                   text_format(arena, "streambuild_%s_%s_%s", project, config->target,
                               value_text(source->definition, "renamed_from", source->name)));
    return text_format(arena, "%s_%s", base, text_replace(arena, config->database, "-", "_"));
}

const char *consumer_group_key(Arena *arena, const char *group, const char *database)
{
    const char *end = text_format(arena, "_%s", text_replace(arena, database, "-", "_"));
    return text_ends_with(group, end) ? text_copy_bytes(arena, group, strlen(group) - strlen(end))
                                      : NULL;
}

static void refuse_fixed_settings(Diags *diags, const Value *settings, MessageFormat format)
{
    enum { ALL = -1 };
    static const struct {
        const char *name, *key;
        int format;
    } fixed[] = {
        {"kafka_broker_list", "broker_list", ALL},
        {"kafka_topic_list", "topic", ALL},
        {"kafka_group_name", "consumer_group", ALL},
        {"kafka_format", "format", ALL},
        {"format_avro_schema_registry_url", "schema_registry", FORMAT_AVRO},
        {"input_format_avro_allow_missing_fields", "schema", FORMAT_AVRO},
        {"input_format_protobuf_flatten_google_wrappers", "schema", FORMAT_PROTOBUF},
        {"kafka_schema", "schema_file", FORMAT_PROTOBUF},
        {"format_schema", "schema_file", FORMAT_PROTOBUF},
        {"format_schema_source", "schema_file", FORMAT_PROTOBUF},
        {"format_schema_message_name", "message", FORMAT_PROTOBUF},
        {"kafka_schema_registry_skip_bytes", "confluent_framing", FORMAT_PROTOBUF},
    };
    for (size_t i = 0; i < COUNT(fixed); i++) {
        const Entry *entry = value_entry(settings, fixed[i].name);
        if (entry && (fixed[i].format == ALL || fixed[i].format == (int)format))
            diag_hint(diag_error(diags, CODE_KEY_CONFLICT, entry->key_span,
                                 "'settings' cannot hold '%s'", entry->key),
                      "use the source's key '%s'", fixed[i].key);
    }
}

static void warn_of_early_commits(Diags *diags, const Value *map, const Settings *settings)
{
    const char *name = "kafka_commit_every_batch", *value = settings_find(settings, name);
    if (!value || text_equal(value, "0") || text_equal(text_lower(diags->arena, value), "false"))
        return;
    diag_hint(diag_warning(diags, CODE_EARLY_COMMIT, value_entry(map, name)->key_span,
                           "with %s, messages are committed before they are written, so a build or "
                           "a restart can lose some",
                           name),
              "remove the setting");
}

/* The names are librdkafka's with '_' for '.', as in a ClickHouse server's <kafka> section. */
static Settings read_lookup_settings(Arena *arena, const Config *config, const Value *map)
{
    Settings settings = settings_merge(arena, value_at(map, "lookup_settings"), NULL);
    EACH(i, settings) {
        Setting *setting = &settings.items[i];
        setting->name = text_replace(arena, setting->name, "_", ".");
        if (text_ends_with(setting->name, ".location"))
            setting->value = path_join(arena, config->root, setting->value);
    }
    return settings;
}

static void name_kafka_objects(Arena *arena, Source *source)
{
    source->relation = text_format(arena, "raw__%s", source->name);
    source->kafka.table = text_format(arena, "kafka__%s", source->name);
    source->kafka.view = text_format(arena, "mv__%s", source->name);
}

Source *source_under_name(Arena *arena, const Source *source, const char *name)
{
    Source *copy = NEW(arena, Source);
    *copy = *source;
    copy->name = name;
    name_kafka_objects(arena, copy);
    return copy;
}

static void read_kafka(Diags *diags, const Config *config, Source *source, bool needs_schema)
{
    Arena *arena = diags->arena;
    const Value *map = source->definition, *brokers = value_at(map, "broker_list");
    if (!brokers)
        brokers = config_setting(config, "defaults.kafka_broker_list");
    if (!brokers)
        diag_hint(diag_error(diags, CODE_MISSING_KEY, source->span,
                             "source '%s' needs 'broker_list'", source->name),
                  "give it here, or as 'kafka_broker_list' under [defaults] in the project file");
    read_mode(diags, source, BOUNDARY_CURSOR, "offsets, timestamp or landed_at");
    source->kafka.decoding = decoding_read(diags, config->root, map, needs_schema);
    refuse_fixed_settings(diags, value_at(map, "settings"), source->kafka.decoding.format);

    name_kafka_objects(arena, source);
    for (Role role = 0; role < ROLE_CURSOR; role++)
        source->roles[role] = role_columns[role];
    for (const LandingColumn *column = landing_columns; column->name; column++)
        PUSH(arena, source->columns, (Column){column->name, .type = sql_text(column->type)});
    source->kafka.broker_list = value_text(brokers, "", "");
    source->kafka.topic = value_text(map, "topic", "");
    source->kafka.samples = value_texts(arena, value_at(map, "sample_messages"));
    source->kafka.group = consumer_group(arena, config, source);
    source->kafka.settings = settings_merge(arena, value_at(map, "settings"), NULL);
    warn_of_early_commits(diags, value_at(map, "settings"), &source->kafka.settings);
    source->kafka.lookup_settings = read_lookup_settings(arena, config, map);

    const Value *own = expiry_read(diags, map);
    landing_check_ttl(diags, own);
    source->expiry = own ? own : config->landing_expiry;
    if (value_is(source->expiry, VALUE_MAP))
        source->kafka.ttl = retention_landing_ttl(arena, source->expiry);
    else if (value_is(source->expiry, VALUE_STRING))
        source->kafka.ttl = source->expiry->text;
    const Value *storage = value_at(map, "storage");
    source->kafka.partition_by = landing_partition_key(diags, storage, source->expiry);
    source->kafka.table_settings = landing_settings(arena, storage, source->expiry);
}

static void read_schema(Diags *diags, Source *source)
{
    const Entries *schema = value_entries(source->definition, "schema");
    EACH(i, *schema) {
        const Entry *entry = &schema->items[i];
        const SqlNode *type = value_is_valid(entry->value)
                                  ? sql_parse_type(diags, value_source(diags->arena, entry->value))
                                  : NULL;
        if (type)
            PUSH(diags->arena, source->columns,
                 (Column){entry->key, .type = span_text(diags->arena, type->span)});
    }
}

static void read_adopted(Diags *diags, const Config *config, Source *source)
{
    const Value *columns = value_at(source->definition, "replay_boundary.columns");
    const Value *schema = value_at(source->definition, "schema");
    source->relation = value_text(source->definition, "table_name", NULL);
    const char *database = value_text(source->definition, "database", config->database);
    if (source->relation && !text_equal(database, config->database)) {
        source->elsewhere.database = database;
        source->elsewhere.table = source->relation;
        source->relation = text_format(diags->arena, "%s.%s", database, source->relation);
    }
    read_schema(diags, source);
    if (!value_at(source->definition, "replay_boundary")) {
        source->mode = BOUNDARY_NONE;
        return;
    }
    if (!read_mode(diags, source, BOUNDARY_LANDED_AT, "offsets, timestamp or cursor") ||
        !value_is_valid(columns))
        return;
    const char *mode = boundary_mode_names[source->mode];
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const Entry *entry = value_entry(columns, role_columns[role]);
        bool is_needed = role == ROLE_TIMESTAMP || boundary_uses_role(source->mode, role);
        source->roles[role] = entry ? value_text(entry->value, "", NULL) : NULL;
        if (is_needed && !entry)
            diag_error(diags, CODE_MISSING_KEY, columns->span,
                       "mode '%s' needs the column that plays '%s'", mode, role_columns[role]);
        else if (!is_needed && source->roles[role])
            diag_error(diags, CODE_KEY_CONFLICT, entry->key_span, "mode '%s' has no role '%s'",
                       mode, role_columns[role]);
        else if (source->roles[role] && value_is_valid(schema) &&
                 !value_entry(schema, source->roles[role]))
            diag_error(diags, CODE_KEY_CONFLICT, entry->value->span,
                       "the source's 'schema' has no column '%s'", source->roles[role]);
    }
}

static void read_postgres(Arena *arena, Source *source)
{
    const Value *map = source->definition;
    source->postgres.address =
        address_text(arena, value_text(map, "host", ""), (int)value_integer(map, "port", 5432));
    source->postgres.database = value_text(map, "database", "");
    source->postgres.table = value_text(map, "table", "");
    source->postgres.user = value_text(map, "user", "");
    const char *variable = source->postgres.password_env = value_text(map, "password_env", NULL);
    source->postgres.password = variable ? getenv(variable) : NULL;
    source->schedule = schedule_read(arena, map, true);
}

/* Leaves the name NULL after a mistake. */
static void read_name(Diags *diags, const Config *config, Macros *macros, Source *source)
{
    const Value *name = value_at(source->definition, "name");
    const Value *topic = value_at(source->definition, "topic");
    const Value *setting = config_setting(config, "defaults.sources.kafka.naming_macro");
    source->name = value_text(name, "", NULL);
    source->span = name ? name->span : source->definition->span;
    if (!name && !(setting && topic)) {
        diag_error(diags, CODE_MISSING_KEY, source->span, "a %s source needs 'name'",
                   kind_names[source->kind]);
    } else if (!name && value_is_valid(setting) && value_is_valid(topic)) {
        source->span = topic->span;
        source->naming_macro = macros_find(macros, diags, setting);
        if (source->naming_macro)
            source->name = macros_name_source(macros, diags, source->naming_macro, topic);
    }
}

static Source *read_source(Diags *diags, const Config *config, Macros *macros, const Value *entry,
                           bool needs_schema)
{
    static const Key kind_key = {"kind", KEY_CHOICE, .interpolated = true, .choices = kind_names};
    Reader reader = {.diags = diags, .variables = config->variables};
    const Value *kind = key_read(&reader, value_at(entry, "kind"), &kind_key);
    if (!kind)
        diag_hint(diag_error(diags, CODE_MISSING_KEY, entry->span, "a source needs 'kind'"),
                  "it is kafka, stream_table or postgres");
    if (!kind || !value_is_valid(kind))
        return NULL;

    Source *source = NEW(diags->arena, Source);
    source->kind = (SourceKindId)kind->integer;
    reader.variant = 1U << source->kind;
    reader.subject = text_format(diags->arena, "a %s source", kind->text);
    source->definition = keys_read(&reader, entry, source_keys);
    read_name(diags, config, macros, source);
    if (!source->name)
        return NULL;

    const Value *freshness = value_at(source->definition, "freshness");
    source->freshness = freshness ? freshness_read(diags, freshness) : config->freshness;
    if (source->kind == SOURCE_KAFKA)
        read_kafka(diags, config, source, needs_schema);
    else if (source->kind == SOURCE_STREAM_TABLE)
        read_adopted(diags, config, source);
    else
        read_postgres(diags->arena, source);
    return source;
}

/* The list in a file, or NULL. */
static const Value *read_file(Diags *diags, const Config *config, const char *path)
{
    static const Key entry_key = {.kind = KEY_MAP};
    static const Key file_keys[] = {{"sources", KEY_LIST, .required = true, .each = &entry_key},
                                    {0}};
    const Document *document = files_read(diags, config->root, path);
    const Value *tree = document ? yaml_parse(diags, document) : NULL;
    Reader reader = {.diags = diags, .subject = "a source file"};
    if (!tree)
        return NULL;
    /* A bare `sources:` is null, and stands for an empty list. */
    if (value_entry(tree, "sources") && !value_at(tree, "sources") && tree->entries.count == 1)
        return value_new(diags->arena, VALUE_LIST, tree->span, NULL);
    return value_at(keys_read(&reader, tree, file_keys), "sources");
}

static Sources load(Diags *diags, const Config *config, Macros *macros, bool needs_schema)
{
    Sources sources = {0};
    Strings paths = files_below(diags, config->root, "sources");
    EACH(i, paths) {
        const char *path = paths.items[i];
        if (!files_match(diags, path, ".yml") && !files_match(diags, path, ".yaml"))
            continue;
        if (strchr(path, '/') != strrchr(path, '/')) {
            diag_about(path, diag_warning(diags, CODE_IGNORED_FILE, NOWHERE,
                                          "the file is ignored: source files are read only "
                                          "directly inside sources/"));
            continue;
        }
        const Value *list = read_file(diags, config, path);
        sources.is_partial |= !value_is_valid(list);
        for (size_t j = 0; list && j < list->entries.count; j++) {
            const Value *entry = list->entries.items[j].value;
            Source *source = value_is_valid(entry)
                                 ? read_source(diags, config, macros, entry, needs_schema)
                                 : NULL;
            if (source)
                PUSH(diags->arena, sources.list, source);
            sources.is_partial |= !source;
        }
    }
    return sources;
}

Sources sources_load(Diags *diags, const Config *config, Macros *macros)
{
    return load(diags, config, macros, true);
}

Sources sources_load_without_schemas(Diags *diags, const Config *config, Macros *macros)
{
    return load(diags, config, macros, false);
}

Subscription source_subscription(const Source *source)
{
    return (Subscription){source->kafka.broker_list, source->kafka.topic, source->kafka.group,
                          source->kafka.settings, source->kafka.lookup_settings};
}

TypeFamily role_type(Role role)
{
    return role == ROLE_TIMESTAMP || role == ROLE_LANDED_AT ? TYPE_DATETIME : TYPE_INTEGER;
}
