#include "project/decoding.h"

#include "base/text.h"
#include "project/codes.h"
#include "project/proto_schema.h"

#include <string.h>

const char *const message_format_names[] = {"JSONAsString", "RawBLOB", "AvroConfluent",
                                            "ProtobufSingle", NULL};

enum { AVRO = 1 << FORMAT_AVRO, PROTOBUF = 1 << FORMAT_PROTOBUF };

static bool is_one_address(const char *url)
{
    const char *rest = text_starts_with(url, "https://")  ? url + strlen("https://")
                       : text_starts_with(url, "http://") ? url + strlen("http://")
                                                          : "";
    return *rest && *rest != '/' && !strpbrk(rest, " \t\n?#,");
}

const Key schema_registry_keys[] = {
    {"url", KEY_TEXT, .required = true},
    {"username", .kind = KEY_SCALAR},
    {"password", .kind = KEY_STRING},
    {"subject", .kind = KEY_TEXT},
    {0},
};

/* Reports each key that the format needs and lacks, or has no use for. */
static void check_keys(Diags *diags, const Value *source, MessageFormat format, bool needs_schema)
{
    const struct {
        const char *name;
        unsigned formats;
        bool is_needed;
    } keys[] = {{"schema_registry", AVRO, true},
                {"schema_file", PROTOBUF, true},
                {"message", PROTOBUF, true},
                {"confluent_framing", PROTOBUF, false},
                {"schema", AVRO | PROTOBUF, needs_schema}};
    for (size_t i = 0; i < COUNT(keys); i++) {
        const Entry *entry = value_entry(source, keys[i].name);
        bool applies = keys[i].formats & 1U << format;
        if (entry && !applies)
            diag_hint(diag_error(diags, CODE_KEY_CONFLICT, entry->key_span,
                                 "the format %s has no '%s'", message_format_names[format],
                                 entry->key),
                      "set 'format' to %s",
                      keys[i].formats == AVRO       ? "AvroConfluent"
                      : keys[i].formats == PROTOBUF ? "ProtobufSingle"
                                                    : "AvroConfluent or ProtobufSingle");
        if (entry || !applies || !keys[i].is_needed)
            continue;
        Diag *diag =
            diag_error(diags, CODE_MISSING_KEY, value_at(source, "format")->span,
                       "the format %s needs '%s'", message_format_names[format], keys[i].name);
        if (text_equal(keys[i].name, "schema"))
            diag_hint(diag, "'stb source schema %s' prints one",
                      value_text(source, "name", "NAME"));
    }
}

/* No finding repeats it, since it may hold a password. */
static const char *read_url(Diags *diags, const Value *map)
{
    const Value *url = value_at(map, "url");
    if (!value_is_valid(url))
        return "";
    const char *wanted =
        strchr(url->text, '@')      ? "without a login, which goes in 'username' and 'password'"
        : is_one_address(url->text) ? NULL
                                    : "one address, such as \"https://registry.example.org\"";
    if (wanted)
        diag_error(diags, CODE_BAD_VALUE, url->span, "'url' must be %s", wanted);
    size_t length = strlen(url->text);
    while (length > 0 && url->text[length - 1] == '/')
        length--;
    return text_copy_bytes(diags->arena, url->text, length);
}

static SchemaRegistry read_registry(Diags *diags, const Value *source)
{
    Arena *arena = diags->arena;
    const Value *map = value_at(source, "schema_registry");
    SchemaRegistry registry = {read_url(diags, map), value_text(map, "username", NULL),
                               .password = value_text(map, "password", NULL)};
    if (value_is_valid(map) && !value_at(map, "username") != !value_at(map, "password"))
        diag_error(diags, CODE_MISSING_KEY, value_entry(source, "schema_registry")->key_span,
                   "'schema_registry' needs both 'username' and 'password', or neither");
    const char *subject = value_text(map, "subject", NULL);
    if (subject)
        PUSH(arena, registry.subjects, subject);
    Strings topics = text_split(arena, value_text(source, "topic", ""), ", ");
    for (size_t i = 0; !subject && i < topics.count; i++) {
        if (*topics.items[i] != '^')
            PUSH(arena, registry.subjects, text_format(arena, "%s-value", topics.items[i]));
    }
    return registry;
}

static void read_proto(Diags *diags, const char *root, const Value *source, Decoding *decoding)
{
    const Value *path = value_at(source, "schema_file"), *name = value_at(source, "message");
    if (!value_is_valid(path) || !value_is_valid(name))
        return;
    Strings parts = text_split(diags->arena, path->text, "/");
    if (*path->text == '/' || strings_contain(&parts, "..")) {
        diag_error(diags, CODE_BAD_VALUE, path->span,
                   "'schema_file' must be a path inside the project, such as \"protos/a.proto\"");
        return;
    }
    decoding->message = proto_read(diags, root, path, name);
    if (!decoding->message)
        return;
    decoding->proto_text = proto_schema_text(diags, decoding->message, &decoding->fields);
    if (value_integer(source, "confluent_framing", false))
        decoding->prefix_size = proto_confluent_prefix(decoding->message);
}

Decoding decoding_read(Diags *diags, const char *root, const Value *source, bool needs_schema)
{
    Decoding decoding = {.format = (MessageFormat)value_integer(source, "format", FORMAT_JSON)};
    if (value_is(value_at(source, "format"), VALUE_INVALID))
        return decoding;
    check_keys(diags, source, decoding.format, needs_schema);
    if (needs_schema && (decoding.format == FORMAT_AVRO || decoding.format == FORMAT_PROTOBUF))
        decoding.fields = message_fields_read(diags, value_at(source, "schema"));
    if (decoding.format == FORMAT_AVRO)
        decoding.registry = read_registry(diags, source);
    if (decoding.format == FORMAT_PROTOBUF)
        read_proto(diags, root, source, &decoding);
    return decoding;
}
