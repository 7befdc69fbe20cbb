#include "resource/kafka_ddl.h"

#include "project/formats.h"
#include "project/landing.h"
#include "resource/render.h"
#include "sql/quote.h"

#include <string.h>

Sql render_kafka_table(const Render *render, const Source *source)
{
    bool is_masked = render->secrets == SECRETS_MASKED;
    const char *brokers = source->kafka.broker_list;
    SqlBuf out = {.arena = render->arena};
    SQL(&out,
        "CREATE TABLE ? (\n  message String\n)\nENGINE = Kafka\nSETTINGS\n"
        "  kafka_broker_list = ?,\n  kafka_topic_list = ?,\n  kafka_group_name = ?,\n"
        "  kafka_format = ?",
        render_name(render, source->kafka.table),
        TEXT(is_masked && strchr(brokers, '@') ? MASK : brokers), TEXT(source->kafka.topic),
        TEXT(source->kafka.group), TEXT(source->kafka.format));
    EACH(i, source->kafka.settings) {
        const Setting *setting = &source->kafka.settings.items[i];
        SQL(&out, ",\n  ? = ?", NAME(setting->name),
            TEXT(is_masked && name_is_secret(setting->name) ? MASK : setting->value));
    }
    return sql_built(&out);
}

Sql render_landing_table(const Render *render, const Source *source)
{
    return render_table(render, source->relation,
                        (TableSpec){source->columns, "MergeTree()",
                                    "_replay_partition, _replay_offset", .ttl = source->kafka.ttl});
}

Sql render_landing_view(const Render *render, const Source *source)
{
    SqlBuf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ? TO ? AS\nSELECT", render_name(render, source->kafka.view),
        render_name(render, source->relation));
    for (const LandingColumn *column = landing_columns; column->name; column++)
        SQL(&out, "?\n  ? AS ?", column == landing_columns ? LITERAL("") : LITERAL(","),
            column->filled_from, NAME(column->name));
    SQL(&out, "\nFROM ?", render_name(render, source->kafka.table));
    return sql_built(&out);
}
