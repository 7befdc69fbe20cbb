#include "resource/kafka_ddl.h"

#include "project/formats.h"
#include "project/landing.h"
#include "resource/render.h"
#include "sql/quote.h"

#include <string.h>

char *render_kafka_table(const Render *render, const Source *source)
{
    bool is_masked = render->secrets == SECRETS_MASKED;
    const char *brokers = source->kafka.broker_list;
    Buf out = {.arena = render->arena};
    SQL(&out,
        "CREATE TABLE ? (\n  message String\n)\nENGINE = Kafka\nSETTINGS\n"
        "  kafka_broker_list = ?,\n  kafka_topic_list = ?,\n  kafka_group_name = ?,\n"
        "  kafka_format = ?",
        RAW(render_name(render, source->kafka.table)),
        TEXT(is_masked && strchr(brokers, '@') ? MASK : brokers), TEXT(source->kafka.topic),
        TEXT(source->kafka.group), TEXT(source->kafka.format));
    EACH(i, source->kafka.settings) {
        const Setting *setting = &source->kafka.settings.items[i];
        SQL(&out, ",\n  ? = ?", NAME(setting->name),
            TEXT(is_masked && name_is_secret(setting->name) ? MASK : setting->value));
    }
    return buf_text(&out);
}

char *render_landing_table(const Render *render, const Source *source)
{
    return render_table(render, source->relation,
                        (TableSpec){source->columns, "MergeTree()",
                                    "_replay_partition, _replay_offset", .ttl = source->kafka.ttl});
}

char *render_landing_view(const Render *render, const Source *source)
{
    Buf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ? TO ? AS\nSELECT",
        RAW(render_name(render, source->kafka.view)), RAW(render_name(render, source->relation)));
    for (const LandingColumn *column = landing_columns; column->name; column++)
        SQL(&out, "?\n  ? AS ?", RAW(column == landing_columns ? "" : ","),
            RAW(column->filled_from), NAME(column->name));
    SQL(&out, "\nFROM ?", RAW(render_name(render, source->kafka.table)));
    return buf_text(&out);
}
