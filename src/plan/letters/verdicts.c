#include "plan/letters/verdicts.h"

#include "base/text.h"
#include "plan/letters/facts.h"

/* Of a place. Where versions differ, the highest is its fate. */
#define SETTLED "0"
#define ARRIVING "1"
#define GONE "2"
#define UNCLEAR "3"

#define KEPT "p, o, kind, id, digest, flag, failed_columns, quarantined_at"

/* Each fact, with a hash of its bad values as its `fault`. It `is_known` if the query now gives
 * each of its cells at that place. A row's `key` is made of the columns in which the table has
 * nothing else than the query gives, so that a row of an earlier query still finds its twin. A
 * table that may have lost rows, or has those of others, is only compared in full. */
static Sql keyed_facts(Arena *arena, const FedVersion *version, Sql facts)
{
    return SQL_FORMAT(
        arena,
        "SELECT " KEPT ", fault, sum(cell) AS whole,\n"
        "  sumIf(cell, ?) AS key, min(is_given) AS is_known\n"
        "FROM (\n"
        "SELECT *, min(is_given OR kind != 'held') OVER (PARTITION BY p, o, n) AS is_stable\n"
        "FROM (\n"
        "SELECT " KEPT ", n, cell,\n"
        "  cityHash64(arrayMap(name -> (name, JSONExtractRaw(payload, name)), failed_columns))"
        " AS fault,\n"
        "  max(kind IN ('row', 'passes', 'fails')) OVER (PARTITION BY p, o, cell) AS is_given\n"
        "FROM (\n?\n) LEFT ARRAY JOIN cells AS cell, arrayEnumerate(cells) AS n))\n"
        "GROUP BY " KEPT ", fault",
        version->proof == PROOF_TABLE ? LITERAL("is_stable") : LITERAL("1"), facts);
}

/* Of the rows with one key, those beyond the number that the table holds are missing. */
static Sql place_figures(Arena *arena, const FedVersion *version, Sql facts)
{
    return SQL_FORMAT(
        arena,
        "SELECT p, o, countIf(kind = 'input') AS inputs, countIf(kind = 'recount') AS recounted,\n"
        "  countIf(kind = 'passes') AS passing, countIf(kind = 'fails') AS failing,\n"
        "  countIf(kind = 'row') AS given, max(kind = 'input' AND flag) AS has_repeats,\n"
        "  groupArrayIf(id, kind = 'row' AND rank > twins_held) AS missing,\n"
        "  max(kind = 'row' AND rank > twins_held AND flag) AS has_expired,\n"
        "  max(kind = 'row' AND rank > twins_held AND twins_held > 0 AND differ) AS is_torn,\n"
        "  max(kind = 'held' AND twins_given = 0) AS has_orphan,\n"
        "  max(kind = 'held' AND NOT is_known) AS has_changed,\n"
        "  max(kind = 'letter' AND NOT is_known) AS has_stranger,\n"
        "  countIf(kind = 'letter') AS letters, countIf(kind = 'letter' AND flag) AS fresh,\n"
        "  arraySort(groupArrayIf(digest, kind = 'letter')) AS old_letters,\n"
        "  arraySort(groupArrayIf(digest, kind = 'fails')) AS new_letters,\n"
        "  arraySort(groupUniqArrayIf(fault, kind = 'letter'))\n"
        "    = arraySort(groupUniqArrayIf(fault, kind = 'fails')) AS has_same_faults,\n"
        "  minIf(quarantined_at, kind = 'letter') AS set_aside_at,\n"
        "  groupUniqArrayArrayIf(failed_columns, kind = 'fails') AS failing_columns\n"
        "FROM (\n"
        "SELECT *, countIf(kind = 'held') OVER twins AS twins_held,\n"
        "  countIf(kind = 'row') OVER twins AS twins_given,\n"
        "  minIf(whole, kind = 'row') OVER twins != maxIf(whole, kind = 'row') OVER twins AS "
        "differ,\n"
        "  row_number() OVER (PARTITION BY p, o, key, kind ORDER BY id) AS rank\n"
        "FROM (\n?\n) WINDOW twins AS (PARTITION BY p, o, key))\n"
        "GROUP BY p, o HAVING letters > 0",
        keyed_facts(arena, version, facts));
}

/* A condition: the letters do not vouch for the missing rows, which may have been in the table and
 * left it. Equal numbers prove nothing if a letter may be a repeat, or of a row that the query now
 * leaves out: it would then stand in for a good row beside it. */
static Sql lacks_letters(const FedVersion *version)
{
    if (version->shape.multiplies || version->shape.joins_all)
        return LITERAL("notEmpty(missing)");
    return LITERAL("notEmpty(missing) AND (fresh != length(missing) + failing OR has_repeats\n"
                   "      OR inputs > passing + failing)");
}

/* A condition: the missing rows may not be those that were set aside. */
static Sql is_in_doubt(Arena *arena, const FedVersion *version)
{
    bool has_one_row_a_place = version->has_one_message_a_place && !version->shape.multiplies;
    SqlBuf out = {.arena = arena};
    SQL(&out, "passing != given OR length(missing) > letters");
    /* A row that has come to fail since it was taken in must not get a letter to vouch for it. */
    if (version->proof == PROOF_LETTERS || version->is_expired)
        SQL(&out, " OR failing > letters");
    if (version->proof == PROOF_LETTERS)
        SQL(&out, "\n    OR (?)", lacks_letters(version));
    if (version->proof == PROOF_TABLE)
        SQL(&out,
            "\n    OR (has_expired AND ?)\n"
            "    OR if(notEmpty(missing), is_torn OR has_orphan, has_changed\n"
            "      AND NOT (has_same_faults AND failing >= said) AND NOT (?))",
            lacks_letters(version),
            has_one_row_a_place ? LITERAL("inputs = 1 AND given + failing <= 1") : LITERAL("0"));
    /* The input may have lost the letter's message, and kept another at the same place. */
    if (!version->has_one_message_a_place)
        SQL(&out, "\n    OR (has_stranger AND said > length(missing) + failing\n"
                  "      + greatest(inputs - passing - failing, 0))");
    return sql_built(&out);
}

static Sql version_verdicts(Arena *arena, const FedVersion *version, Sql facts, bool is_recounted)
{
    return SQL_FORMAT(
        arena,
        "SELECT toUInt64(?) AS version, ? AS decides, p, o, set_aside_at, letters, failing,\n"
        "  failing_columns, length(arrayCompact(old_letters)) AS said,\n"
        "  arrayCompact(old_letters) = arrayCompact(new_letters) AS fails_as_before,\n"
        "  old_letters = new_letters AS is_on_record,\n"
        "  multiIf(p = " NO_PLACE ", " UNCLEAR ", ?, " ARRIVING ", inputs = 0, " GONE ",\n"
        "    fails_as_before, " SETTLED ",\n    ?, " UNCLEAR ", " SETTLED ") AS verdict,\n"
        "  if(verdict = " SETTLED " AND NOT fails_as_before, missing, []) AS owed\n"
        "FROM (\n?\n)",
        NUMBER(version->number), NUMBER(version->decides),
        is_recounted ? LITERAL("inputs != recounted") : LITERAL("0"), is_in_doubt(arena, version),
        place_figures(arena, version, facts));
}

Sql verdicts_sql(Arena *arena, const ModelRetry *model, const SqlList *facts, bool is_recounted)
{
    SqlList parts = {0};
    EACH(i, model->versions)
        PUSH(arena, parts,
             version_verdicts(arena, &model->versions.items[i], facts->items[i], is_recounted));
    return SQL_FORMAT(
        arena,
        "SELECT version, p, o, owed, tells,\n"
        "  tells AND fate = " SETTLED " AND NOT is_on_record AS rewrites,\n"
        "  set_aside_at, fate, letters, said, landed, failing, failing_columns\n"
        "FROM (\n"
        "SELECT *, maxIf(verdict, decides) OVER place AS fate,\n"
        "  maxIf(length(owed), decides) OVER place AS landed,\n"
        "  version = argMinIf(version, (failing = 0, version), decides) OVER place AS tells\n"
        "FROM (\n?\n) WINDOW place AS (PARTITION BY p, o))",
        sql_join(arena, &parts, LITERAL("\nUNION ALL\n")));
}

Sql verdicts_ahead_sql(const RowRetry *retry, const ModelRetry *model)
{
    Arena *arena = retry->catalog->arena;
    SqlList facts = {0};
    EACH(i, model->versions) {
        FactScope scope = {retry, model, &model->versions.items[i], .is_global = true};
        scope.places = facts_places(scope);
        PUSH(arena, facts,
             SQL_FORMAT(arena, "?\nUNION ALL\n?\nUNION ALL\n?\nUNION ALL\n?\nUNION ALL\n?",
                        facts_of_letters(scope), facts_of_input(scope, "input"),
                        facts_of_outcomes(scope),
                        facts_of_rows(scope, SQL_FORMAT(arena, "(?)", facts_passing_rows(scope))),
                        facts_of_table(scope)));
    }
    return SQL_FORMAT(arena, "(?)", verdicts_sql(arena, model, &facts, false));
}

/* Two cells: how many letters have that fate, and where. */
static Sql stranded_sql(Arena *arena, const ModelRetry *model, Sql fate)
{
    Sql label = model->role == ROLE_OFFSET ? LITERAL("concat(toString(at.1), ':', toString(at.2))")
                : model->role == ROLE_CURSOR ? LITERAL("toString(at.2)")
                                             : LITERAL("toString(toDateTime(at.2, 'UTC'))");
    return SQL_FORMAT(arena,
                      "sumIf(letters, tells AND fate = ?),\n"
                      "  arrayStringConcat(arrayMap(at -> ?, arraySlice(arraySort(\n"
                      "    groupArrayIf((p, o), tells AND fate = ? AND p != " NO_PLACE
                      ")), 1, ?)), '\\n')",
                      fate, label, fate, NUMBER(MOST_STRANDED_PLACES));
}

Sql verdicts_tally_sql(Arena *arena, const ModelRetry *model, Sql verdicts)
{
    const FedVersion *first = model->versions.items;
    return SQL_FORMAT(
        arena,
        "SELECT version, sum(length(owed)), sum(failing), max(rewrites OR notEmpty(owed)),\n"
        "  sumIf(letters, tells), sumIf(landed, tells),\n"
        "  sumIf(failing, tells AND fate = " SETTLED "),\n"
        "  sumIf(greatest(said - landed - failing, 0), tells AND fate = " SETTLED "),\n"
        "  arrayStringConcat(groupUniqArrayArrayIf(failing_columns, tells), '\\n'),\n"
        "  ?,\n  ?,\n  ?\n"
        "FROM ? GROUP BY version HAVING version BETWEEN ? AND ? ORDER BY version",
        stranded_sql(arena, model, LITERAL(GONE)), stranded_sql(arena, model, LITERAL(UNCLEAR)),
        stranded_sql(arena, model, LITERAL(ARRIVING)), verdicts, NUMBER(first->number),
        NUMBER(first->number + model->versions.count - 1));
}

static void add_stranded(Arena *arena, Stranded *stranded, const char *const *cells)
{
    stranded->letters += text_integer(cells[0]);
    Strings places = text_split(arena, cells[1], "\n");
    for (size_t i = 0; i < places.count && stranded->places.count < MOST_STRANDED_PLACES; i++)
        PUSH(arena, stranded->places, places.items[i]);
}

void verdicts_add_to_tally(Arena *arena, ModelRetry *model, const char *const *cells)
{
    RetryTally *tally = &model->tally;
    FedVersion *version =
        &model->versions.items[(size_t)text_integer(cells[0]) - model->versions.items[0].number];
    version->owed = text_integer(cells[1]);
    version->failing = text_integer(cells[2]);
    tally->has_work |= text_integer(cells[3]) != 0;
    tally->letters += text_integer(cells[4]);
    tally->landed += text_integer(cells[5]);
    tally->failing += text_integer(cells[6]);
    tally->needless += text_integer(cells[7]);
    Strings columns = text_split(arena, cells[8], "\n");
    EACH(i, columns)
        strings_add_once(arena, &tally->failed_columns, columns.items[i]);
    strings_sort(&tally->failed_columns);
    add_stranded(arena, &tally->gone, cells + 9);
    add_stranded(arena, &tally->unclear, cells + 11);
    add_stranded(arena, &tally->arriving, cells + 13);
}
