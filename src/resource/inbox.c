#include "resource/inbox.h"

#include "base/text.h"
#include "project/landing.h"
#include "resource/kafka_ddl.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

#include <string.h>

#define VALUE_COLUMN "kafka_value"

static const char *const prefixes[] = {"_stb_inbox__", "_stb_landing__", "_stb_unreadable__"};

bool source_wants_inbox(const Source *source)
{
    const char *mode = settings_find(&source->kafka.settings, ERROR_MODE_SETTING);
    return source_is_managed(source) && (!mode || text_equal_any_case(mode, ERROR_MODE));
}

const char *inbox_name(Arena *arena, const Source *source, InboxPart part)
{
    return text_format(arena, "%s%s", prefixes[part], source->name);
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

const char *inbox_source_of(const char *relation)
{
    const char *name = NULL;
    for (InboxPart part = 0; !name && part < INBOX_PARTS; part++)
        name = after_prefix(relation, prefixes[part]);
    return name;
}

bool source_lands_in(const char *name, const char *table)
{
    return text_equal(after_prefix(table, "raw__"), name) ||
           text_equal(after_prefix(table, prefixes[INBOX_TABLE]), name);
}

static Sql qualified(const Render *render, const Source *source, InboxPart part)
{
    return render_name(render, inbox_name(render->arena, source, part));
}

static Sql render_inbox_table(const Render *render, const Source *source)
{
    SqlBuf out = {.arena = render->arena};
    SQL(&out, "CREATE TABLE IF NOT EXISTS ? (", qualified(render, source, INBOX_TABLE));
    for (const LandingColumn *column = landing_columns; column->name; column++)
        SQL(&out, "\n  ? ?,", NAME(column->name), column->type);
    SQL(&out, "\n  error String\n)\nENGINE = ?", render->engine);
    return sql_built(&out);
}

static Sql render_landing(const Render *render, const Source *source)
{
    return SQL_FORMAT(render->arena,
                      "CREATE MATERIALIZED VIEW IF NOT EXISTS ? TO ? AS\n"
                      "SELECT * EXCEPT error FROM ? WHERE error = ''",
                      qualified(render, source, INBOX_LANDING_VIEW),
                      render_name(render, source->relation),
                      qualified(render, source, INBOX_TABLE));
}

/* The payload has all that a retry needs to land the message. It must be valid JSON, so bytes that
 * are no text are there a second time, encoded. A batch comes again for as long as a model throws
 * on it, so known letters are left out. */
static Sql render_unreadable(const Render *render, const Source *source)
{
    Sql inbox = qualified(render, source, INBOX_TABLE);
    SqlArg name = TEXT(source->name);
    Sql letters = render_dead_letter_target(render);
    return SQL_FORMAT(
        render->arena,
        "CREATE MATERIALIZED VIEW IF NOT EXISTS ? TO ? AS\n"
        "SELECT ? AS model_name, ['" VALUE_COLUMN "'] AS failed_columns,\n"
        "  toJSONString(map('kafka_topic', kafka_topic, 'kafka_key', toValidUTF8(kafka_key),\n"
        "    'kafka_value', toValidUTF8(kafka_value),\n"
        "    'kafka_value_hex', if(isValidUTF8(kafka_value), NULL, hex(kafka_value)),\n"
        "    'kafka_key_hex', if(isValidUTF8(kafka_key), NULL, hex(kafka_key)),\n"
        "    'kafka_headers_hex', nullIf(arrayStringConcat(arrayMap(\n"
        "      (name, value) -> concat(hex(name), ':', hex(value)),\n"
        "      kafka_header_keys, kafka_header_values), ','), ''),\n"
        "    'kafka_timestamp', toString(kafka_timestamp, 'UTC'), 'error', toValidUTF8(error))) AS "
        "payload,\n"
        "  kafka_partition, kafka_offset, now64(3) AS quarantined_at\n"
        "FROM ?\n"
        "WHERE error != '' AND (kafka_offset, kafka_partition, payload) NOT IN (\n"
        "  SELECT known.kafka_offset, known.kafka_partition, known.payload FROM ? AS known\n"
        "  WHERE known.model_name = ? AND known.kafka_offset IN (\n"
        "    SELECT batch.kafka_offset FROM ? AS batch WHERE batch.error != ''))",
        qualified(render, source, INBOX_UNREADABLE_VIEW), letters, name, inbox, letters, name,
        inbox);
}

Sql render_inbox_part(const Render *render, const Source *source, InboxPart part)
{
    return part == INBOX_TABLE          ? render_inbox_table(render, source)
           : part == INBOX_LANDING_VIEW ? render_landing(render, source)
                                        : render_unreadable(render, source);
}

Sql render_inbox_consumer(const Render *render, const Source *source)
{
    Sql plain = render_kafka_table(render, source);
    return settings_find(&source->kafka.settings, ERROR_MODE_SETTING)
               ? plain
               : SQL_FORMAT(render->arena, "?,\n  " ERROR_MODE_SETTING " = '" ERROR_MODE "'",
                            plain);
}

Sql render_inbox_view(const Render *render, const Source *source)
{
    return render_consumer_view(render, source, inbox_name(render->arena, source, INBOX_TABLE),
                                true);
}
