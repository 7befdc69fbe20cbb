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

static SqlList flag_names(Arena *arena, const Model *model)
{
    SqlList flags = {0};
    EACH(i, model->columns)
        PUSH(arena, flags, SQL_FORMAT(arena, "__stb_bad_?", NUMBER(i + 1)));
    return flags;
}

static Sql any_flag(Arena *arena, const Model *model)
{
    SqlList flags = flag_names(arena, model);
    return sql_join(arena, &flags, LITERAL(" OR "));
}

static void put_checked_rows(SqlBuf *out, const Render *render, const Model *model)
{
    const Quarantine *quarantine = model->quarantine;
    SqlList flags = flag_names(render->arena, model);
    SQL(out, "\nFROM (\nSELECT *");
    EACH(i, flags) {
        Sql is_unknown = quarantine->is_unknown.items[i];
        /* ClickHouse takes some checks for constants while planning and not while running. */
        SQL(out, ",\n  materialize(");
        if (is_unknown)
            SQL(out, "NOT (?) AND ", is_unknown);
        SQL(out, "?) AS ?", quarantine->checks.items[i], flags.items[i]);
    }
    Model uncast = *model;
    uncast.query = quarantine->values;
    SQL(out, "\nFROM (\n?\n) " BARRIER "\n)", render_query(render, &uncast));
}

static Sql with_settings(SqlBuf *out, const Model *model)
{
    if (model->quarantine->settings)
        SQL(out, "\nSETTINGS ?", model->quarantine->settings);
    return sql_built(out);
}

static Sql good_rows(const Render *render, const Model *model)
{
    if (!model->quarantine)
        return render_query(render, model);
    SqlBuf out = {.arena = render->arena};
    EACH(i, model->columns) {
        const Column *column = &model->columns.items[i];
        SQL(&out, "?\n  CAST(? AS ?) AS ?", i ? LITERAL(",") : LITERAL("SELECT"),
            quarantine_value(render->arena, i), sql_parsed(column->type), NAME(column->name));
    }
    put_checked_rows(&out, render, model);
    SQL(&out, "\nWHERE NOT (?)", any_flag(render->arena, model));
    return with_settings(&out, model);
}

Sql render_kept_rows(const Render *render, const Model *model)
{
    Sql rows = good_rows(render, model);
    return render->filter
               ? SQL_FORMAT(render->arena, "SELECT * FROM (\n?\n) WHERE ?", rows, render->filter)
               : rows;
}

static Sql payload_of(Arena *arena, const Model *model)
{
    SqlList pairs = {0};
    EACH(i, model->columns) {
        Sql is_unknown = model->quarantine->is_unknown.items[i];
        Sql text = SQL_FORMAT(arena, "toValidUTF8(toString(?))", quarantine_value(arena, i));
        if (is_unknown)
            text = SQL_FORMAT(arena, "if(?, NULL, ?)", is_unknown, text);
        PUSH(arena, pairs,
             SQL_FORMAT(arena, "?, CAST(? AS Nullable(String))", TEXT(model->columns.items[i].name),
                        text));
    }
    return SQL_FORMAT(arena, "toJSONString(map(\n    ?))",
                      sql_join(arena, &pairs, LITERAL(",\n    ")));
}

static Sql position_of(Arena *arena, const Model *model, Role role, Sql type)
{
    EACH(i, model->columns) {
        if (text_equal(model->columns.items[i].name, role_columns[role]))
            return SQL_FORMAT(arena, "accurateCastOrNull(?, ?)", quarantine_value(arena, i),
                              TEXT(sql_text(type)));
    }
    return SQL_FORMAT(arena, "CAST(NULL AS Nullable(?))", type);
}

static void put_bad_rows(SqlBuf *out, const Render *render, const Model *model)
{
    Arena *arena = render->arena;
    Strings names = {0};
    SqlList flags = flag_names(arena, model);
    EACH(i, model->columns)
        PUSH(arena, names, model->columns.items[i].name);
    SQL(out,
        "SELECT\n  ? AS model_name,\n"
        "  arrayFilter((name, is_bad) -> is_bad, [?], [?]) AS failed_columns,\n"
        "  ? AS payload,\n  ? AS kafka_partition,\n  ? AS kafka_offset,\n"
        "  now64(3) AS quarantined_at",
        TEXT(model->name), sql_texts(arena, &names), sql_join(arena, &flags, LITERAL(", ")),
        payload_of(arena, model), position_of(arena, model, ROLE_PARTITION, LITERAL("Int32")),
        position_of(arena, model, ROLE_OFFSET, LITERAL("Int64")));
    put_checked_rows(out, render, model);
    SQL(out, "\nWHERE (?)", any_flag(arena, model));
}

Sql render_bad_rows(const Render *render, const Model *model)
{
    SqlBuf out = {.arena = render->arena};
    put_bad_rows(&out, render, model);
    return with_settings(&out, model);
}

/* What makes two dead letters of a model the same. One position may have several, since a message
 * may hold several records and topics share offsets, so the bad values count too; the others may
 * change with the model. Without a position, all values count. */
static Sql letter_key(Arena *arena, Sql table)
{
    Sql of = table;
    return SQL_FORMAT(arena,
                      "ifNull(concat(toString(?kafka_partition), ':', toString(?kafka_offset),\n"
                      "    toString(arrayMap(name -> JSONExtractRaw(?payload, name), "
                      "?failed_columns))), ?payload)",
                      of, of, of, of, of);
}

Sql render_dead_letters(const Render *render, const Model *model)
{
    Arena *arena = render->arena;
    SqlBuf out = {.arena = arena};
    put_bad_rows(&out, render, model);
    SQL(&out,
        "\n  AND ? NOT IN (\n    SELECT ?\n    FROM ? AS known\n"
        "    WHERE known.model_name = ? AND " IS_REPLAY ")",
        letter_key(arena, LITERAL("")), letter_key(arena, LITERAL("known.")),
        render_dead_letter_target(render), TEXT(model->name));
    return with_settings(&out, model);
}

Sql render_dead_letter_target(const Render *render)
{
    return render_name(render,
                       render->dead_letters ? render->dead_letters : OWN_PREFIX "dead_letters");
}

Sql render_letters_transfer(const Render *render, const Strings *models)
{
    Arena *arena = render->arena;
    Sql target = render_dead_letter_target(render), names = sql_texts(arena, models);
    return SQL_FORMAT(
        arena,
        "INSERT INTO ? (" LETTER_COLUMNS ")\nSELECT " LETTER_COLUMNS " FROM ?\n"
        "WHERE model_name IN (?) AND (model_name, ?) NOT IN (\n"
        "    SELECT known.model_name, ?\n    FROM ? AS known WHERE known.model_name IN (?))",
        target, render_name(render, render->letters_to), names, letter_key(arena, LITERAL("")),
        letter_key(arena, LITERAL("known.")), target, names);
}

Sql render_dead_letter_table(const Render *render)
{
    return SQL_FORMAT(render->arena,
                      "CREATE TABLE IF NOT EXISTS ? (\n  model_name String,\n"
                      "  failed_columns Array(String),\n  payload String,\n"
                      "  kafka_partition Nullable(Int32),\n  kafka_offset Nullable(Int64),\n"
                      "  quarantined_at DateTime64(3)\n)\n"
                      "ENGINE = ?\nORDER BY (model_name, quarantined_at)\n"
                      "TTL toDateTime(quarantined_at) + INTERVAL 30 DAY",
                      render_dead_letter_target(render),
                      render->engine ? render->engine : LITERAL("MergeTree()"));
}
