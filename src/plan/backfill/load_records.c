#include "plan/backfill/load_records.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/backfills.h"
#include "plan/steps/common.h"

Sql records_uuid_sql(const Catalog *catalog, const Relation *landing)
{
    return SQL_FORMAT(catalog->arena, "SELECT " LANDING_ID " FROM system.tables WHERE ?",
                      target_table_filter(catalog, LITERAL("name"), landing->name));
}

Sql records_list_sql(const Catalog *catalog, const LoadRecords *records)
{
    if (!catalog_metadata(catalog, BACKFILLS_TABLE))
        return NULL;
    return SQL_FORMAT(catalog->arena,
                      "SELECT file_number, file, signature, digest, first_row_hash FROM ?\n"
                      "WHERE hasAny(landing_uuids, [?]) ORDER BY file_number, row_count DESC",
                      metadata_table(catalog, BACKFILLS_TABLE),
                      sql_texts(catalog->arena, &records->landing_uuids));
}

Sql records_landed_sql(Arena *arena, const Relation *landing)
{
    return SQL_FORMAT(arena,
                      "SELECT intDiv(max(_replay_offset), ?) FROM (SELECT _replay_offset FROM ?\n"
                      "  WHERE " IS_BACKFILLED
                      " ORDER BY _replay_partition DESC, _replay_offset DESC LIMIT 1)",
                      NUMBER(FILE_OFFSETS), relation_everywhere(arena, landing));
}

int64_t records_highest(const LoadRecords *records)
{
    return records->list.count > 0 ? records->list.items[records->list.count - 1].number : 0;
}

static void remember(Map *originals, const LoadRecord *record)
{
    const char *keys[] = {record->signature, record->digest};
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (keys[i] && *keys[i] && !map_get(originals, keys[i]))
            map_put(originals, keys[i], record);
    }
}

bool records_recognise(Arena *arena, const LoadRecords *records, const HistoryFiles *files)
{
    Map originals = {.arena = arena};
    EACH(i, records->list)
        remember(&originals, &records->list.items[i]);
    bool any = false;
    EACH(i, *files) {
        HistoryFile *file = files->items[i];
        if (file->state != FILE_NEW)
            continue;
        const char *key = file->tally.digest ? file->tally.digest : file->signature;
        const LoadRecord *original = key ? map_get(&originals, key) : NULL;
        if (original) {
            file->state = FILE_KNOWN;
            file->number = original->number;
            file->same_as = original->name;
            any = true;
            continue;
        }
        LoadRecord *own = NEW(arena, LoadRecord);
        *own =
            (LoadRecord){file->number, file->name, file->signature, .digest = file->tally.digest};
        remember(&originals, own);
    }
    return any;
}

const char *records_same_beginning(const LoadRecords *records, const HistoryFiles *files,
                                   size_t place)
{
    const char *first_row = files->items[place]->tally.first_row;
    EACH(i, records->list) {
        if (text_equal(records->list.items[i].first_row, first_row))
            return records->list.items[i].name;
    }
    for (size_t i = 0; i < place; i++) {
        if (files->items[i]->state == FILE_NEW &&
            text_equal(files->items[i]->tally.first_row, first_row))
            return files->items[i]->name;
    }
    return NULL;
}

void records_number(const LoadRecords *records, const HistoryFiles *files)
{
    int64_t last = records_highest(records);
    last = records->highest_landed > last ? records->highest_landed : last;
    EACH(i, *files) {
        if (files->items[i]->state == FILE_NEW)
            files->items[i]->number = ++last;
    }
}

void add_records_table(Workflow *workflow, const Catalog *catalog)
{
    const char *name = catalog_metadata_name(catalog, BACKFILLS_TABLE);
    Statement creation = bookkeeping_statement(
        workflow, PHASE_PREPARATION, "prepare", metadata_stem(BACKFILLS_TABLE),
        metadata_create_sql(workflow->arena, &catalog->topology, catalog->database,
                            catalog->prefixes, BACKFILLS_TABLE));
    creation.step.doing = text_format(workflow->arena, "create '%s'", name);
    creation.grants = (Grants){MAY_USE_TABLE, .relation = name};
    workflow_add(workflow, creation);
}

/* The rows are one text, since a tuple for each of thousands would be too much for the parser. */
void add_load_records(Workflow *workflow, const Catalog *catalog, const char *source,
                      const LoadRecords *records, const HistoryFiles *files)
{
    Arena *arena = workflow->arena;
    SqlBuf rows = {.arena = arena};
    EACH(i, *files) {
        const HistoryFile *file = files->items[i];
        if (!file->tally.digest)
            continue;
        json_t *row = json_pack("[I, o, s, s, s, I]", (json_int_t)file->number,
                                json_text(file->name), file->signature ? file->signature : "",
                                file->tally.digest, file->tally.first_row,
                                (json_int_t)(file->state == FILE_KNOWN ? 0 : file->tally.rows));
        sql_add_row(&rows, row);
        json_decref(row);
    }
    Sql table = metadata_table(catalog, BACKFILLS_TABLE);
    Statement insert = bookkeeping_statement(
        workflow, PHASE_FINALIZATION, "record_files", NULL,
        SQL_FORMAT(
            arena,
            "INSERT INTO ? (source_name, landing_uuids, file_number, file, signature, digest,\n"
            "  first_row_hash, row_count, invocation_id, loaded_at)\n"
            "SELECT ?, [?], *, {" PARAMETER_RUN_ID ":String}, now64(3)\n"
            "FROM format(JSONCompactEachRow,\n"
            "  'a Int64, b String, c String, d String, e String, f Int64', ?)\n"
            "WHERE {" PARAMETER_RUN_ID ":String} NOT IN (SELECT invocation_id FROM ?)",
            table, TEXT(source), sql_texts(arena, &records->landing_uuids),
            TEXT(sql_text(sql_built(&rows))), table));
    insert.step.doing = "record the files";
    insert.parameter = &run_id_parameter;
    workflow_add(workflow, insert);
}
