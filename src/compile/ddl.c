/* The CREATE statements of render.h. */
#include "base/text.h"
#include "compile/prefixes.h"
#include "compile/quarantine.h"
#include "compile/relation.h"
#include "compile/shards.h"
#include "project/formats.h"
#include "project/landing.h"
#include "sql/quote.h"

#include <string.h>

static void put_table(Buf *out, const Render *render, const char *name, const Columns *columns)
{
    SQL(out, "CREATE TABLE ? (", RAW(relation_qualified(render, name)));
    EACH(i, *columns) {
        const Column *column = &columns->items[i];
        SQL(out, "?\n  ? ?", RAW(i ? "," : ""), NAME(column->name), RAW(column->type));
    }
    buf_add(out, "\n)");
}

static void put_clause(Buf *out, const char *keyword, const char *sql)
{
    if (sql)
        SQL(out, "\n? ?", RAW(keyword), RAW(sql));
}

static void put_comment(Buf *out, const Render *render)
{
    if (render->comment)
        SQL(out, "\nCOMMENT ?", TEXT(render->comment));
}

static const char *engine_or(const Render *render, const char *own)
{
    return render->engine ? render->engine : own;
}

/* ClickHouse refuses to join one Distributed table to another unless it is told how. A view has to
 * say so itself, since its readers and the inserts that fire it do not have our settings. */
#define JOIN_ACROSS_SHARDS "distributed_product_mode = 'global'"

static bool joins_across_shards(const Render *render, const Model *model)
{
    size_t count = 0;
    EACH(i, model->query.refs)
        count +=
            !model->driving || !text_equal(model->query.refs.items[i].name, model->driving->name);
    return render->cluster && count > 1;
}

static void put_view_settings(Buf *out, const Render *render, const Model *model, bool is_refreshed)
{
    Strings settings = {0};
    if (is_refreshed)
        PUSH(render->arena, settings, "allow_experimental_refreshable_materialized_view = 1");
    if (joins_across_shards(render, model))
        PUSH(render->arena, settings, JOIN_ACROSS_SHARDS);
    bool has_clause =
        model->quarantine ? model->quarantine->settings != NULL : model->ends_in_settings;
    if (settings.count > 0)
        SQL(out, "? ?", RAW(has_clause ? "," : "\nSETTINGS"),
            RAW(strings_join(render->arena, &settings, ", ")));
}

char *render_model_table(const Render *render, const Model *model)
{
    Buf out = {.arena = render->arena};
    put_table(&out, render, model->relation, &model->columns);
    put_clause(&out, "ENGINE =", engine_or(render, model->engine));
    SQL(&out, "\nORDER BY (?)", RAW(sql_list(render->arena, SQL_RAW, &model->order_by)));
    put_clause(&out, "PARTITION BY", model->partition_by);
    put_clause(&out, "TTL", model->ttl);
    EACH(i, model->settings) {
        const Setting *setting = &model->settings.items[i];
        SQL(&out, "?? = ?", RAW(i ? ", " : "\nSETTINGS "), NAME(setting->name),
            RAW(setting->value));
    }
    put_comment(&out, render);
    return buf_text(&out);
}

char *render_model_materialized_view(const Render *render, const Model *model)
{
    const Source *source = model->driving->source;
    bool is_refreshed = source && source->kind == SOURCE_POSTGRES;
    Buf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ?", RAW(relation_qualified(render, model->view)));
    if (is_refreshed)
        SQL(&out, "\nREFRESH EVERY ??\n", RAW(source->postgres.refresh),
            RAW(source->postgres.append ? " APPEND" : ""));
    SQL(&out, "?TO ? AS\n?", RAW(is_refreshed ? "" : " "),
        RAW(relation_qualified(render, model->relation)), RAW(render_kept_rows(render, model)));
    put_view_settings(&out, render, model, is_refreshed);
    return buf_text(&out);
}

const char *render_dead_letter_target(const Render *render)
{
    return relation_qualified(render, render->dead_letters ? render->dead_letters
                                                           : OWN_PREFIX "dead_letters");
}

char *render_dead_letter_table(const Render *render)
{
    return SQL_FORMAT(render->arena,
                      "CREATE TABLE IF NOT EXISTS ? (\n  model_name String,\n"
                      "  failed_columns Array(String),\n  payload String,\n"
                      "  kafka_partition Nullable(Int32),\n  kafka_offset Nullable(Int64),\n"
                      "  quarantined_at DateTime64(3)\n)\n"
                      "ENGINE = ?\nORDER BY (model_name, quarantined_at)\n"
                      "TTL toDateTime(quarantined_at) + INTERVAL 30 DAY",
                      RAW(render_dead_letter_target(render)),
                      RAW(engine_or(render, "MergeTree()")));
}

char *render_dead_letter_view(const Render *render, const Model *model)
{
    Buf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ? TO ? AS\n?",
        RAW(relation_qualified(render, model->dead_letter_view)),
        RAW(render_dead_letter_target(render)), RAW(render_dead_letters(render, model)));
    put_view_settings(&out, render, model, false);
    return buf_text(&out);
}

char *render_terminal_view(const Render *render, const Model *model)
{
    const char *query = render_query(render, model);
    if (joins_across_shards(render, model))
        query = SQL_FORMAT(render->arena, "SELECT * FROM (\n?\n) SETTINGS " JOIN_ACROSS_SHARDS,
                           RAW(query));
    /* Without the parentheses, ClickHouse 25.8 takes the word COMMENT for an alias. */
    if (render->comment)
        query = SQL_FORMAT(render->arena, "(\n?\n)\nCOMMENT ?", RAW(query), TEXT(render->comment));
    return SQL_FORMAT(render->arena, "CREATE VIEW ? AS\n?",
                      RAW(relation_qualified(render, model->relation)), RAW(query));
}

/* It has no sharding key, so it takes no inserts: rows stay on the shard where they landed. */
char *render_all_table(const Render *render, const char *name, const char *table)
{
    return SQL_FORMAT(render->arena,
                      "CREATE OR REPLACE TABLE ? AS ?\nENGINE = Distributed(?, ?, ?)",
                      RAW(relation_qualified(render, shards_all_name(render->arena, name))),
                      RAW(relation_qualified(render, table)), TEXT(render->cluster),
                      TEXT(render->database), TEXT(table));
}

char *render_kafka_table(const Render *render, const Source *source)
{
    bool is_masked = render->secrets == SECRETS_MASKED;
    const char *brokers = source->kafka.broker_list;
    Buf out = {.arena = render->arena};
    SQL(&out,
        "CREATE TABLE ? (\n  message String\n)\nENGINE = Kafka\nSETTINGS\n"
        "  kafka_broker_list = ?,\n  kafka_topic_list = ?,\n  kafka_group_name = ?,\n"
        "  kafka_format = ?",
        RAW(relation_qualified(render, source->kafka.table)),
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
    Buf out = {.arena = render->arena};
    put_table(&out, render, source->relation, &source->columns);
    SQL(&out, "\nENGINE = ?\nORDER BY (_replay_partition, _replay_offset)",
        RAW(engine_or(render, "MergeTree()")));
    put_clause(&out, "TTL", source->kafka.ttl);
    put_comment(&out, render);
    return buf_text(&out);
}

char *render_landing_view(const Render *render, const Source *source)
{
    Buf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ? TO ? AS\nSELECT",
        RAW(relation_qualified(render, source->kafka.view)),
        RAW(relation_qualified(render, source->relation)));
    for (const LandingColumn *column = landing_columns; column->name; column++)
        SQL(&out, "?\n  ? AS ?", RAW(column == landing_columns ? "" : ","),
            RAW(column->filled_from), NAME(column->name));
    SQL(&out, "\nFROM ?", RAW(relation_qualified(render, source->kafka.table)));
    return buf_text(&out);
}
