#include "state/letter_listing.h"

#include "base/text.h"

#define COLUMN_LIST "arrayStringConcat(failed_columns, '\\n')"

/* Of a source's letter; see resource/inbox.c. */
#define IS_UNDECODED "(failed_columns = ['kafka_value'] AND JSONHas(payload, 'kafka_value_hex'))"

enum { MOST_CAUSES = 10 };

static Sql letters_table(const Catalog *catalog)
{
    const Relation *table = catalog_metadata(catalog, DEAD_LETTERS_TABLE);
    return table ? relation_everywhere(catalog->arena, table) : NULL;
}

static bool read_rows(Client *client, Diags *diags, Sql sql, size_t width, Rows *rows)
{
    Reply reply =
        client_read_patiently(client, diags->arena, (Request){sql, .must_be_whole = true});
    *rows = reply_checked_rows(diags->arena, &reply, width);
    if (reply.failure)
        client_report(client, diags, &reply, "read the dead letters");
    return !reply.failure;
}

Sql letter_owners_sql(const Catalog *catalog)
{
    Sql table = letters_table(catalog);
    return table ? SQL_FORMAT(catalog->arena,
                              "SELECT model_name, count() FROM ? GROUP BY model_name", table)
                 : NULL;
}

bool letter_owners_read(Client *client, Diags *diags, const Catalog *catalog,
                        const Manifest *manifest, const Strings *selectors, Strings *names)
{
    Rows rows = {0};
    if (letters_table(catalog) && !read_rows(client, diags, letter_owners_sql(catalog), 2, &rows))
        return false;
    Strings owners = {0};
    EACH(i, rows) {
        if (letters_are_own(catalog, rows.items[i].items[0]))
            PUSH(diags->arena, owners, rows.items[i].items[0]);
    }
    strings_sort(&owners);
    LetterChoice choice;
    if (!letters_choose(diags, manifest, selectors, &owners, &choice))
        return false;
    EACH(i, owners) {
        if (strings_contain(&choice.names, owners.items[i]))
            PUSH(diags->arena, *names, owners.items[i]);
    }
    return true;
}

/* ClickHouse's errors quote the message and count its rows, so only their start tells a cause. */
static Sql causes_sql(const Catalog *catalog, Sql condition)
{
    return SQL_FORMAT(
        catalog->arena,
        "SELECT model_name, sum(letters) OVER owner, min(oldest) OVER owner, max(newest) OVER "
        "owner,\n"
        "  columns, nullIf(error, ''), example, letters\n"
        "FROM (\n"
        "  SELECT model_name, " COLUMN_LIST " AS columns,\n"
        "    if(" IS_UNDECODED ", leftUTF8(replaceRegexpOne(JSONExtractString(payload, 'error'),\n"
        "      ?, ''), 200), '') AS error,\n"
        "    argMax(leftUTF8(arrayStringConcat(arrayMap(name -> JSONExtractRaw(payload, name),\n"
        "      failed_columns), ', '), 200), quarantined_at) AS example, count() AS letters,\n"
        "    toUnixTimestamp64Milli(min(quarantined_at)) AS oldest,\n"
        "    toUnixTimestamp64Milli(max(quarantined_at)) AS newest\n"
        "  FROM ? WHERE ?\n  GROUP BY model_name, columns, error)\n"
        "WINDOW owner AS (PARTITION BY model_name)\n"
        "ORDER BY model_name, letters DESC, columns, error LIMIT ? BY model_name",
        TEXT("(?s)(: | [(]at row|\n).*"), letters_table(catalog), condition, NUMBER(MOST_CAUSES));
}

static LetterOwnerKind owner_kind(const Manifest *manifest, const char *name)
{
    return manifest_source(manifest, name)  ? OWNER_SOURCE
           : manifest_model(manifest, name) ? OWNER_MODEL
                                            : OWNER_REMOVED;
}

bool letter_listing_read(Client *client, Diags *diags, const Catalog *catalog,
                         const Manifest *manifest, Sql condition, LetterListing *listing)
{
    Arena *arena = diags->arena;
    Rows rows = {0};
    if (letters_table(catalog) &&
        !read_rows(client, diags, causes_sql(catalog, condition), 8, &rows))
        return false;
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        if (i == 0 || !text_equal(cells[0], rows.items[i - 1].items[0])) {
            PUSH(arena, listing->owners,
                 (LetterOwner){cells[0], owner_kind(manifest, cells[0]), text_integer(cells[1]),
                               text_integer(cells[2]), .newest_ms = text_integer(cells[3])});
            listing->total += text_integer(cells[1]);
        }
        LetterOwner *owner = &listing->owners.items[listing->owners.count - 1];
        PUSH(arena, owner->causes,
             (LetterCause){text_split(arena, cells[4], "\n"), cells[5], cells[6],
                           text_integer(cells[7])});
    }
    return true;
}

bool letter_listing_read_newest(Client *client, Diags *diags, const Catalog *catalog, Sql condition,
                                int64_t limit, LetterListing *listing)
{
    Arena *arena = diags->arena;
    if (!letters_table(catalog))
        return true;
    Rows rows;
    Sql sql = SQL_FORMAT(arena,
                         "SELECT model_name, toUnixTimestamp64Milli(quarantined_at), " COLUMN_LIST
                         ",\n  payload, kafka_partition, kafka_offset\nFROM ? WHERE ?\n"
                         "ORDER BY quarantined_at DESC, kafka_offset DESC, payload LIMIT ?",
                         letters_table(catalog), condition, NUMBER(limit));
    bool is_read = read_rows(client, diags, sql, 6, &rows);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(arena, listing->newest,
             (Letter){cells[0], text_integer(cells[1]), text_split(arena, cells[2], "\n"), cells[3],
                      cells[4], cells[5]});
    }
    return is_read;
}
