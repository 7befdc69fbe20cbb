/* The two queries of a model that quarantines. Both read the same checked rows and split them by
 * the same condition, so each row goes to exactly one. */
#include "resource/quarantine_query.h"

#include "base/text.h"
#include "resource/prefixes.h"
#include "resource/render.h"
#include "sql/quote.h"

/* No filter is moved below a LIMIT. Otherwise the checks, and with them the author's expressions,
 * could be evaluated on rows that the author's own WHERE or JOIN leaves out. */
#define BARRIER "LIMIT 18446744073709551615"

/* Only replays are sent with such a token, and the views below them see it too. */
#define IS_REPLAY "startsWith(getSetting('insert_deduplication_token'), 'stb-')"

static Strings flag_names(Arena *arena, const Model *model)
{
    Strings flags = {0};
    EACH(i, model->columns)
        PUSH(arena, flags, text_format(arena, "__stb_bad_%zu", i + 1));
    return flags;
}

static const char *any_flag(Arena *arena, const Model *model)
{
    Strings flags = flag_names(arena, model);
    return strings_join(arena, &flags, " OR ");
}

static void put_checked_rows(Buf *out, const Render *render, const Model *model)
{
    const Quarantine *quarantine = model->quarantine;
    Strings flags = flag_names(render->arena, model);
    buf_add(out, "\nFROM (\nSELECT *");
    EACH(i, flags) {
        const char *is_unknown = quarantine->is_unknown.items[i];
        /* ClickHouse takes some checks for constants while planning and not while running. */
        buf_add(out, ",\n  materialize(");
        if (is_unknown)
            SQL(out, "NOT (?) AND ", RAW(is_unknown));
        SQL(out, "?) AS ?", RAW(quarantine->checks.items[i]), RAW(flags.items[i]));
    }
    Model uncast = *model;
    uncast.query = quarantine->values;
    SQL(out, "\nFROM (\n?\n) " BARRIER "\n)", RAW(render_query(render, &uncast)));
}

static char *with_settings(Buf *out, const Model *model)
{
    if (model->quarantine->settings)
        SQL(out, "\nSETTINGS ?", RAW(model->quarantine->settings));
    return buf_text(out);
}

char *render_kept_rows(const Render *render, const Model *model)
{
    if (!model->quarantine)
        return render_query(render, model);
    Buf out = {.arena = render->arena};
    EACH(i, model->columns) {
        const Column *column = &model->columns.items[i];
        SQL(&out, "?\n  CAST(? AS ?) AS ?", RAW(i ? "," : "SELECT"),
            RAW(quarantine_value(render->arena, i)), RAW(column->type), NAME(column->name));
    }
    put_checked_rows(&out, render, model);
    SQL(&out, "\nWHERE NOT (?)", RAW(any_flag(render->arena, model)));
    return with_settings(&out, model);
}

static const char *payload_of(Arena *arena, const Model *model)
{
    Strings pairs = {0};
    EACH(i, model->columns) {
        const char *is_unknown = model->quarantine->is_unknown.items[i];
        const char *text =
            SQL_FORMAT(arena, "toValidUTF8(toString(?))", RAW(quarantine_value(arena, i)));
        if (is_unknown)
            text = SQL_FORMAT(arena, "if(?, NULL, ?)", RAW(is_unknown), RAW(text));
        PUSH(arena, pairs,
             SQL_FORMAT(arena, "?, CAST(? AS Nullable(String))", TEXT(model->columns.items[i].name),
                        RAW(text)));
    }
    return SQL_FORMAT(arena, "toJSONString(map(\n    ?))",
                      RAW(strings_join(arena, &pairs, ",\n    ")));
}

static const char *position_of(Arena *arena, const Model *model, Role role, const char *type)
{
    EACH(i, model->columns) {
        if (text_equal(model->columns.items[i].name, role_columns[role]))
            return SQL_FORMAT(arena, "accurateCastOrNull(?, ?)", RAW(quarantine_value(arena, i)),
                              TEXT(type));
    }
    return SQL_FORMAT(arena, "CAST(NULL AS Nullable(?))", RAW(type));
}

static void put_bad_rows(Buf *out, const Render *render, const Model *model)
{
    Arena *arena = render->arena;
    Strings names = {0}, flags = flag_names(arena, model);
    EACH(i, model->columns)
        PUSH(arena, names, model->columns.items[i].name);
    SQL(out,
        "SELECT\n  ? AS model_name,\n"
        "  arrayFilter((name, is_bad) -> is_bad, [?], [?]) AS failed_columns,\n"
        "  ? AS payload,\n  ? AS kafka_partition,\n  ? AS kafka_offset,\n"
        "  now64(3) AS quarantined_at",
        TEXT(model->name), RAW(sql_list(arena, SQL_TEXT, &names)),
        RAW(sql_list(arena, SQL_RAW, &flags)), RAW(payload_of(arena, model)),
        RAW(position_of(arena, model, ROLE_PARTITION, "Int32")),
        RAW(position_of(arena, model, ROLE_OFFSET, "Int64")));
    put_checked_rows(out, render, model);
    SQL(out, "\nWHERE (?)", RAW(any_flag(arena, model)));
}

char *render_bad_rows(const Render *render, const Model *model)
{
    Buf out = {.arena = render->arena};
    put_bad_rows(&out, render, model);
    return with_settings(&out, model);
}

/* What makes two dead letters of a model the same. One position may have several, since a message
 * may hold several records and topics share offsets, so the bad values count too; the others may
 * change with the model. Without a position, all values count. */
static const char *letter_key(Arena *arena, const char *table)
{
    SqlArg of = RAW(table);
    return SQL_FORMAT(arena,
                      "ifNull(concat(toString(?kafka_partition), ':', toString(?kafka_offset),\n"
                      "    toString(arrayMap(name -> JSONExtractRaw(?payload, name), "
                      "?failed_columns))), ?payload)",
                      of, of, of, of, of);
}

char *render_dead_letters(const Render *render, const Model *model)
{
    Arena *arena = render->arena;
    Buf out = {.arena = arena};
    put_bad_rows(&out, render, model);
    SQL(&out,
        "\n  AND ? NOT IN (\n    SELECT ?\n    FROM ? AS known\n"
        "    WHERE known.model_name = ? AND " IS_REPLAY ")",
        RAW(letter_key(arena, "")), RAW(letter_key(arena, "known.")),
        RAW(render_dead_letter_target(render)), TEXT(model->name));
    return with_settings(&out, model);
}

const char *render_dead_letter_target(const Render *render)
{
    return render_name(render,
                       render->dead_letters ? render->dead_letters : OWN_PREFIX "dead_letters");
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
                      RAW(render->engine ? render->engine : "MergeTree()"));
}
