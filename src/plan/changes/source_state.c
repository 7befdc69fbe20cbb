#include "plan/changes/source_state.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "resource/inbox.h"
#include "resource/kafka_ddl.h"
#include "resource/message_sql.h"
#include "resource/model.h"
#include "resource/source_kind.h"
#include "sql/canonical.h"

#include <string.h>

#define FIELDS_KEY "schema"

/* The server hides secrets, so a hidden value has to count as equal. */
static bool setting_differs(const Relation *table, const char *name, const char *declared)
{
    const char *live = settings_find(&table->settings, name);
    return !live || !(setting_values_equal(live, declared) || strstr(live, HIDDEN));
}

/* All of a registry's address but the password can be compared. An older server shows that too. */
static void add_format_drift(Arena *arena, const Relation *table, const Source *source,
                             Strings *drifted)
{
    Settings hidden = consumer_format_settings(arena, source, HIDDEN);
    Settings plain = consumer_format_settings(arena, source, NULL);
    EACH(i, plain) {
        const char *live = settings_find(&table->settings, plain.items[i].name);
        if (!live || !(setting_values_equal(live, plain.items[i].value) ||
                       text_equal(live, hidden.items[i].value)))
            PUSH(arena, *drifted, plain.items[i].name);
    }
    if (source->kafka.decoding.format == FORMAT_PROTOBUF &&
        !settings_find(&plain, PREFIX_SETTING) && settings_find(&table->settings, PREFIX_SETTING))
        PUSH(arena, *drifted, PREFIX_SETTING);
}

static bool columns_differ(Arena *arena, const Relation *table, const MessageFields *fields)
{
    bool differ = table->columns.count != fields->count;
    for (size_t i = 0; !differ && i < fields->count; i++) {
        const Column *live = &table->columns.items[i];
        differ = !text_equal(live->name, fields->items[i].name) ||
                 !sql_types_equal(live->type, span_text(arena, fields->items[i].type->span));
    }
    return differ;
}

/* Only the view tells bytes from text, and only it can be seen while the table is detached. */
static bool fields_differ(const Catalog *catalog, const Relation *table, const Source *source)
{
    const Decoding *decoding = &source->kafka.decoding;
    const Relation *view = catalog_relation(catalog, source->kafka.view);
    if (decoding->fields.count == 0)
        return false;
    if (view && view->query)
        return !strstr(view->query, message_signature(catalog->arena, decoding));
    return columns_differ(catalog->arena, table, &decoding->fields);
}

Strings source_drifted_settings(const Catalog *catalog, const Source *source)
{
    Strings drifted = {0};
    const Relation *table = catalog_relation(catalog, source->kafka.table);
    if (!source_is_managed(source) || !relation_is(table, "Kafka"))
        return drifted;
    const Setting fixed[] = {{"kafka_broker_list", source->kafka.broker_list},
                             {"kafka_topic_list", source->kafka.topic},
                             {"kafka_format", message_format_names[source->kafka.decoding.format]}};
    for (size_t i = 0; i < COUNT(fixed) + source->kafka.settings.count; i++) {
        Setting setting =
            i < COUNT(fixed) ? fixed[i] : source->kafka.settings.items[i - COUNT(fixed)];
        if (setting_differs(table, setting.name, setting.value))
            PUSH(catalog->arena, drifted, setting.name);
    }
    add_format_drift(catalog->arena, table, source, &drifted);
    if (fields_differ(catalog, table, source))
        PUSH(catalog->arena, drifted, FIELDS_KEY);
    return drifted;
}

bool source_only_gains_fields(const Catalog *catalog, const Source *source)
{
    const Relation *table = catalog_relation(catalog, source->kafka.table);
    const MessageFields *fields = &source->kafka.decoding.fields;
    Strings drifted = source_drifted_settings(catalog, source);
    bool has_other_fields = strings_contain(&drifted, FIELDS_KEY);
    strings_remove(&drifted, FIELDS_KEY);
    strings_remove(&drifted, PROTO_SETTING);
    bool gains = drifted.count == 0 && table->columns.count > 0 &&
                 (!has_other_fields || fields->count > table->columns.count);
    EACH(i, table->columns) {
        const Column *live = &table->columns.items[i];
        const MessageField *field = message_fields_find(fields, live->name);
        gains &= field && sql_types_equal(live->type, span_text(catalog->arena, field->type->span));
    }
    return gains;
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
