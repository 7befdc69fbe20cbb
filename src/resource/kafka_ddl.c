#include "resource/kafka_ddl.h"

#include "base/text.h"
#include "project/formats.h"
#include "project/landing.h"
#include "resource/message_sql.h"
#include "resource/render.h"
#include "sql/quote.h"

#include <string.h>

Settings consumer_format_settings(Arena *arena, const Source *source, const char *mask)
{
    const Decoding *decoding = &source->kafka.decoding;
    Settings settings = message_settings(arena, decoding, mask);
    if (decoding->prefix_size > 0)
        PUSH(arena, settings,
             (Setting){PREFIX_SETTING, text_format(arena, "%d", decoding->prefix_size)});
    return settings;
}

Sql render_kafka_table(const Render *render, const Source *source)
{
    Arena *arena = render->arena;
    bool is_masked = render->secrets == SECRETS_MASKED;
    const char *brokers = source->kafka.broker_list;
    SqlBuf out = {.arena = arena};
    SQL(&out,
        "CREATE TABLE ? (\n  ?\n)\nENGINE = Kafka\nSETTINGS\n"
        "  kafka_broker_list = ?,\n  kafka_topic_list = ?,\n  kafka_group_name = ?,\n"
        "  kafka_format = ?",
        render_name(render, source->kafka.table),
        message_columns(arena, &source->kafka.decoding, LITERAL(",\n  ")),
        TEXT(is_masked && strchr(brokers, '@') ? MASK : brokers), TEXT(source->kafka.topic),
        TEXT(source->kafka.group), TEXT(message_format_names[source->kafka.decoding.format]));
    Settings of_format = consumer_format_settings(arena, source, is_masked ? MASK : NULL);
    EACH(i, of_format)
        SQL(&out, ",\n  ? = ?", NAME(of_format.items[i].name), TEXT(of_format.items[i].value));
    EACH(i, source->kafka.settings) {
        const Setting *setting = &source->kafka.settings.items[i];
        SQL(&out, ",\n  ? = ?", NAME(setting->name),
            TEXT(is_masked && name_is_secret(setting->name) ? MASK : setting->value));
    }
    return sql_built(&out);
}

TableSpec landing_table_spec(Arena *arena, const Source *source)
{
    TableSpec spec = {.engine = "MergeTree()",
                      .order_by = "_replay_partition, _replay_offset",
                      .partition_by = source->kafka.partition_by,
                      .ttl = source->kafka.ttl,
                      .settings = source->kafka.table_settings};
    for (const LandingColumn *column = landing_columns; column->name; column++)
        PUSH(arena, spec.columns,
             (Column){column->name, sql_text(column->type), .codec = column->codec});
    return spec;
}

Sql render_landing_table(const Render *render, const Source *source)
{
    return render_table(render, source->relation, landing_table_spec(render->arena, source));
}

Sql render_consumer_view(const Render *render, const Source *source, const char *target,
                         bool keeps_errors)
{
    Arena *arena = render->arena;
    const Decoding *decoding = &source->kafka.decoding;
    Sql value = message_value(arena, decoding);
    if (keeps_errors)
        value = SQL_FORMAT(arena, "if(_error = '', ?, _raw_message)", value);
    SqlBuf out = {.arena = arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ? TO ? AS\n", render_name(render, source->kafka.view),
        render_name(render, target));
    if (decoding->fields.count > 0)
        SQL(&out, "WITH ? AS _schema\n", TEXT(message_signature(arena, decoding)));
    for (const LandingColumn *column = landing_columns; column->name; column++)
        SQL(&out, "?\n  ? AS ?", column == landing_columns ? LITERAL("SELECT") : LITERAL(","),
            column->filled_from ? column->filled_from : value, NAME(column->name));
    SQL(&out, "?\nFROM ??", LITERAL_IF(keeps_errors, ",\n  _error AS error"),
        render_name(render, source->kafka.table),
        LITERAL_IF(decoding->fields.count > 0,
                   " AS " MESSAGE_ALIAS "\nSETTINGS " MESSAGE_JSON_SETTINGS));
    return sql_built(&out);
}

Sql render_landing_view(const Render *render, const Source *source)
{
    return render_consumer_view(render, source, source->relation, false);
}
