#include "operation/known_secrets.h"

#include "base/text.h"
#include "compile/statements.h"
#include "project/formats.h"

#include <string.h>
#include <unistd.h>

enum { SHORTEST_SECRET = 6 };

static void add_variables(Arena *arena, Strings *secrets, const Value *value, bool is_secret)
{
    if (is_secret && value_is_scalar(value))
        PUSH(arena, *secrets, value->text);
    EACH(i, value->entries) {
        const Entry *entry = &value->entries.items[i];
        add_variables(arena, secrets, entry->value,
                      is_secret || (entry->key && name_is_secret(entry->key)));
    }
}

static void add_environment(Arena *arena, Strings *secrets, const char *host)
{
    for (char **entry = environ; *entry; entry++) {
        const char *sign = strchr(*entry, '=');
        if (sign && (name_is_secret(text_copy_bytes(arena, *entry, (size_t)(sign - *entry))) ||
                     text_equal(sign + 1, host)))
            PUSH(arena, *secrets, sign + 1);
    }
}

Strings known_secrets(Arena *arena, const Config *config, const Manifest *manifest,
                      const Connection *connection)
{
    Strings all = manifest ? render_secret_values(arena, manifest) : (Strings){0}, secrets = {0};
    if (config)
        add_variables(arena, &all, variables_all(config->variables), false);
    if (connection && connection->password)
        PUSH(arena, all, connection->password);
    add_environment(arena, &all, connection ? connection->host : NULL);
    EACH(i, all) {
        /* A text is indented line by line, so a secret of several lines is not in it whole. */
        Strings lines = text_split(arena, all.items[i], "\r\n");
        EACH(j, lines) {
            if (strlen(lines.items[j]) >= SHORTEST_SECRET)
                PUSH(arena, secrets, lines.items[j]);
        }
    }
    return secrets;
}
