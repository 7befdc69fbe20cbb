#include "plan/changes/source_state.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "resource/inbox.h"
#include "resource/model.h"
#include "resource/source_kind.h"

#include <string.h>

/* The server hides secrets, so a hidden value has to count as equal. */
static bool setting_differs(const Relation *table, const char *name, const char *declared)
{
    const char *live = settings_find(&table->settings, name);
    return !live || !(setting_values_equal(live, declared) || strstr(live, "[HIDDEN]"));
}

Strings source_drifted_settings(const Catalog *catalog, const Source *source)
{
    Strings drifted = {0};
    const Relation *table = catalog_relation(catalog, source->kafka.table);
    if (!source_is_managed(source) || !relation_is(table, "Kafka"))
        return drifted;
    const Setting fixed[] = {{"kafka_broker_list", source->kafka.broker_list},
                             {"kafka_topic_list", source->kafka.topic},
                             {"kafka_format", source->kafka.format}};
    for (size_t i = 0; i < COUNT(fixed) + source->kafka.settings.count; i++) {
        Setting setting =
            i < COUNT(fixed) ? fixed[i] : source->kafka.settings.items[i - COUNT(fixed)];
        if (setting_differs(table, setting.name, setting.value))
            PUSH(catalog->arena, drifted, setting.name);
    }
    return drifted;
}

bool source_lacks_objects(const Catalog *catalog, const Source *source)
{
    return source_is_managed(source) && !(catalog_relation(catalog, source->kafka.table) &&
                                          catalog_relation(catalog, source->relation) &&
                                          catalog_relation(catalog, source->kafka.view));
}

bool source_starts_over(const Catalog *catalog, const Model *model)
{
    const Source *source = model->driving ? model->driving->source : NULL;
    return source && source_is_managed(source) && !catalog_relation(catalog, source->relation);
}

bool inbox_is_fed(const Catalog *catalog, const Source *source)
{
    const Relation *view = catalog_relation(catalog, source->kafka.view);
    return view && view->target &&
           view->target ==
               catalog_mentioned(catalog, inbox_name(catalog->arena, source, INBOX_TABLE));
}

const char *inbox_flaw(const Catalog *catalog, const Source *source)
{
    for (InboxPart part = 0; inbox_is_fed(catalog, source) && part < INBOX_PARTS; part++) {
        const char *name = inbox_name(catalog->arena, source, part);
        const Relation *live = catalog_relation(catalog, name);
        if (!live)
            return text_format(catalog->arena, "'%s' is missing", name);
        if (live->absent_on.count > 0)
            return agreement_flaw(catalog->arena, live);
    }
    return NULL;
}

bool inbox_is_urgent(const Catalog *catalog, const Source *source)
{
    const Relation *consumer = catalog_relation(catalog, source->kafka.table);
    if (!consumer)
        return false;
    if (inbox_is_fed(catalog, source))
        return inbox_flaw(catalog, source) || !catalog_metadata(catalog, DEAD_LETTERS_TABLE);
    return source_wants_inbox(source) && consumer->cannot_parse;
}
