/* The effective configuration, for reading. A value is masked if its name suggests a secret, or
 * where it holds one that the project uses. */
#include "base/json.h"
#include "base/text.h"
#include "project/formats.h"
#include "resource/render.h"
#include "server/documents.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Revision *revision;
    json_t *rows;
    const char *origin;
} Listing;

/* A value with a token is shown as it was written, since the environment is where secrets are. */
static const char *shown_text(const Listing *listing, const char *key, const Value *value)
{
    if (name_is_secret(key))
        return MASK;
    const char *written = value->span.document ? span_text(listing->arena, value->span) : "";
    const char *shown = !strstr(written, "${") ? value->text
                        : strchr("\"'", *written)
                            ? text_copy_bytes(listing->arena, written + 1, strlen(written) - 2)
                            : written;
    return revision_mask(listing->revision, listing->arena, shown);
}

/* Adds a row for each scalar, unless a stronger layer has given its key one. */
static void list_value(Listing *listing, const char *key, const Value *value)
{
    if (value_is_scalar(value) && !json_object_get(listing->rows, key))
        json_object_set_new(listing->rows, key,
                            JSON_OBJECT({"value", json_text(shown_text(listing, key, value))},
                                        {"origin", json_text(listing->origin)}));
    for (size_t i = 0; value && i < value->entries.count; i++) {
        const Entry *entry = &value->entries.items[i];
        list_value(listing,
                   entry->key
                       ? text_format(listing->arena, "%s%s%s", key, *key ? "." : "", entry->key)
                       : text_format(listing->arena, "%s[%zu]", key, i),
                   entry->value);
    }
}

static json_t *configuration_json(Arena *arena, const Revision *revision)
{
    static const char *const origins[LAYER_COUNT] = {"local file", "local file, this target",
                                                     "this target", "project file"};
    Listing listing = {arena, revision, .rows = json_object()};
    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        const Value *table = revision->manifest->config->layers[layer];
        listing.origin = origins[layer];
        for (size_t i = 0; table && i < table->entries.count; i++) {
            const Entry *entry = &table->entries.items[i];
            if (!text_equal(entry->key, "targets") && !text_equal(entry->key, "vars"))
                list_value(&listing, entry->key, entry->value);
        }
    }
    return listing.rows;
}

static json_t *macros_json(Arena *arena, const Map *macros)
{
    json_t *array = json_array();
    Strings names = map_sorted_keys(arena, macros);
    EACH(i, names) {
        const Macro *macro = map_get(macros, names.items[i]);
        json_array_append_new(
            array,
            JSON_OBJECT({"name", json_text(macro->name)},
                        {"description", json_text(macro->description)},
                        {"path", json_text(macro->span.document->path)},
                        {"line", json_integer((json_int_t)span_position(macro->span).line)}));
    }
    return array;
}

json_t *settings_json(Arena *arena, const Revision *revision)
{
    const Config *config = revision->manifest->config;
    Listing variables = {arena, revision, .rows = json_object()};
    list_value(&variables, "", variables_all(config->variables));
    return JSON_OBJECT(
        {"root", json_text(config->root)}, {"configuration", configuration_json(arena, revision)},
        {"variables", variables.rows}, {"macros", macros_json(arena, revision->manifest->macros)});
}
