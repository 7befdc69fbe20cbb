#include "project/outside_needs.h"

#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/formats.h"

#include <string.h>

#define ENVIRONMENT_TOKEN "${ENV:"

static const Value *read_project_file(Diags *diags, const char *root)
{
    const char *name = path_exists(path_join(diags->arena, root, "sqltide_project.toml"))
                           ? "sqltide_project.toml"
                           : "streambuild_project.toml";
    const Document *document = files_read(diags, root, name);
    return document ? toml_parse(diags, document) : NULL;
}

static const Value *connection_key(const Value *file, const Value *target, const char *key)
{
    const Value *own = value_at(value_at(target, "connection"), key);
    return own ? own : value_at(value_at(file, "connection"), key);
}

static bool is_embedded(const Value *file, const Value *target)
{
    return value_integer(connection_key(file, target, "embedded"), "", false) &&
           !value_at(target, "connection.host") && !value_at(target, "cluster");
}

static int fitness(const Value *file, const Entry *target)
{
    bool is_production = value_integer(target->value, "production", false) ||
                         text_equal(target->key, "prod") || text_equal(target->key, "production");
    bool is_default = text_equal(target->key, value_text(file, "default_target", NULL));
    return 4 * is_production + 2 * !is_embedded(file, target->value) + is_default;
}

static const Entry *choose_target(Diags *diags, const Value *file, const char *wanted)
{
    const Entries *targets = value_entries(file, "targets");
    const Entry *best = NULL;
    EACH(i, *targets) {
        const Entry *target = &targets->items[i];
        if (target->key && (wanted ? text_equal(target->key, wanted)
                                   : !best || fitness(file, target) > fitness(file, best)))
            best = target;
    }
    if (best)
        return best;
    Diag *diag = diag_error(diags, CODE_UNKNOWN_TARGET, NOWHERE, "the project file has no target%s",
                            wanted ? text_format(diags->arena, " '%s'", wanted) : "");
    Strings known = value_keys(diags->arena, value_at(file, "targets"));
    if (wanted && known.count > 0 && !diag_suggest(diag, wanted, &known))
        diag_hint(diag, "the targets are %s", text_name_list(diags->arena, &known));
    return NULL;
}

static void add_variables(Arena *arena, Strings *names, const Value *value)
{
    const char *rest = value_is(value, VALUE_STRING) ? value->text : "";
    while ((rest = strstr(rest, ENVIRONMENT_TOKEN)) && strchr(rest, '}')) {
        rest += strlen(ENVIRONMENT_TOKEN);
        strings_add_once(arena, names, text_copy_bytes(arena, rest, strcspn(rest, "}")));
    }
    EACH(i, value->entries) {
        const Entry *entry = &value->entries.items[i];
        if (text_equal(entry->key, "password_env") && value_is(entry->value, VALUE_STRING) &&
            text_is_identifier(entry->value->text))
            strings_add_once(arena, names, entry->value->text);
        add_variables(arena, names, entry->value);
    }
}

/* What the files leave out of a connection has to come from the environment. */
static void add_connection(Arena *arena, Strings *names, const Value *file, const Value *target)
{
    static const struct {
        const char *key, *variable;
        bool is_address;
    } essentials[] = {
        {"host", "STREAMBUILD_CLICKHOUSE_HOST", true},
        {"port", "STREAMBUILD_CLICKHOUSE_PORT", true},
        {"username", "STREAMBUILD_CLICKHOUSE_USERNAME", false},
        {"password", "STREAMBUILD_CLICKHOUSE_PASSWORD", false},
    };
    for (size_t i = 0; i < COUNT(essentials); i++) {
        if (!connection_key(file, target, essentials[i].key) &&
            !(essentials[i].is_address && value_at(target, "cluster")))
            strings_add_once(arena, names, essentials[i].variable);
    }
}

static void add_sources(Diags *diags, const char *root, Strings *names)
{
    Strings paths = files_below(diags, root, "sources");
    EACH(i, paths) {
        if (!text_ends_with(paths.items[i], ".yml") && !text_ends_with(paths.items[i], ".yaml"))
            continue;
        const Document *document = files_read(diags, root, paths.items[i]);
        const Value *tree = document ? yaml_parse(diags, document) : NULL;
        if (tree)
            add_variables(diags->arena, names, tree);
    }
}

bool outside_needs_read(Diags *diags, const char *root, const char *target, OutsideNeeds *needs)
{
    Arena *arena = diags->arena;
    size_t errors = diags->errors;
    const Value *file = read_project_file(diags, root);
    const Entry *chosen = file ? choose_target(diags, file, target) : NULL;
    if (!chosen)
        return false;
    *needs = (OutsideNeeds){chosen->key, .is_embedded = is_embedded(file, chosen->value)};
    EACH(i, file->entries) {
        const Entry *entry = &file->entries.items[i];
        add_variables(arena, &needs->environment,
                      text_equal(entry->key, "targets") ? chosen->value : entry->value);
    }
    if (!needs->is_embedded)
        add_connection(arena, &needs->environment, file, chosen->value);
    add_sources(diags, root, &needs->environment);
    strings_sort(&needs->environment);
    return diags->errors == errors;
}
