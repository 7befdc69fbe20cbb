#include "project/formats.h"
#include "resource/all_table.h"
#include "resource/inbox.h"
#include "resource/kafka_ddl.h"
#include "resource/message_sql.h"
#include "resource/render.h"
#include "resource/source_kind.h"

#include <string.h>

/* A topic that stb consumes into a landing table. */
static Sql create_consumer(const Render *render, const Object *object)
{
    return render_kafka_table(render, object->source);
}

static Sql create_landing_table(const Render *render, const Object *object)
{
    return render_landing_table(render, object->source);
}

static Sql create_landing_view(const Render *render, const Object *object)
{
    return render_landing_view(render, object->source);
}

static Objects objects(Arena *arena, const Source *source, bool is_sharded)
{
    const char *consumer = source->kafka.table, *view = source->kafka.view;
    Object landing = {source->relation, OBJECT_TABLE,         "landing_table",
                      source->relation, create_landing_table, .source = source};
    Objects list = {0};
    PUSH(arena, list,
         (Object){consumer, OBJECT_KAFKA_TABLE, "kafka_table", consumer, create_consumer,
                  .source = source});
    PUSH(arena, list, landing);
    PUSH(arena, list,
         (Object){view, OBJECT_MATERIALIZED_VIEW, "landing_view", view, create_landing_view,
                  .source = source});
    if (is_sharded)
        PUSH(arena, list, all_table_object(arena, &landing));
    for (InboxPart part = 0; source_wants_inbox(source) && part < INBOX_PARTS; part++)
        PUSH(arena, list,
             (Object){inbox_name(arena, source, part),
                      part == INBOX_TABLE ? OBJECT_TABLE : OBJECT_MATERIALIZED_VIEW, "inbox",
                      .source = source});
    return list;
}

static Sql read_all_shards(const Render *render, const Source *source)
{
    return render_name(render, shards_all_name(render->arena, source->relation));
}

static void add_secret_settings(Arena *arena, Strings *secrets, const Settings *settings)
{
    EACH(i, *settings) {
        if (name_is_secret(settings->items[i].name) && *settings->items[i].value)
            PUSH(arena, *secrets, settings->items[i].value);
    }
}

static void add_secrets(Arena *arena, const Source *source, Strings *secrets)
{
    if (strchr(source->kafka.broker_list, '@'))
        PUSH(arena, *secrets, source->kafka.broker_list);
    const char *password = source->kafka.decoding.registry.password;
    if (password && *password) {
        PUSH(arena, *secrets, message_url_part(arena, password));
        PUSH(arena, *secrets, password);
    }
    add_secret_settings(arena, secrets, &source->kafka.settings);
    add_secret_settings(arena, secrets, &source->kafka.lookup_settings);
}

const SourceKind kafka_source_kind = {
    .name = "kafka",
    .is_managed = true,
    .objects = objects,
    .read_all_shards = read_all_shards,
    .add_secrets = add_secrets,
};
