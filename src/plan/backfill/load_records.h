/* load_records.h: which files a landing table has been given; see catalog/backfills.h. */
#pragma once

#include "catalog/catalog.h"
#include "plan/backfill/history_file.h"
#include "workflow/workflow.h"

typedef struct {
    int64_t number;
    const char *name, *signature, *digest, *first_row;
} LoadRecord;

typedef struct {
    Strings landing_uuids; /* by node */
    LIST(LoadRecord) list;
    int64_t highest_landed; /* the highest number of a file that the table has rows of, or 0 */
} LoadRecords;

/* The queries for those three. The first is for each node, and the second is NULL if there is no
 * table to ask. */
Sql records_uuid_sql(const Catalog *catalog, const Relation *landing);
Sql records_list_sql(const Catalog *catalog, const LoadRecords *records);
Sql records_landed_sql(Arena *arena, const Relation *landing);

/* 0 if there is none. */
int64_t records_highest(const LoadRecords *records);

/* Marks as known each new file that has the signature or the digest of a recorded one, or of one
 * before it in the list. Returns whether there is any. */
bool records_recognise(Arena *arena, const LoadRecords *records, const HistoryFiles *files);

/* The name of a recorded file, or of a new one before it in the list, whose first row is that of
 * the file at `place`. NULL if there is none. */
const char *records_same_beginning(const LoadRecords *records, const HistoryFiles *files,
                                   size_t place);

/* Gives the new files their numbers. */
void records_number(const LoadRecords *records, const HistoryFiles *files);

/* Creates the table if it is absent, and has the preflight see that it can be written to. */
void add_records_table(Workflow *workflow, const Catalog *catalog);

/* Records the files that have been read, known ones too, so that those are not read again. The
 * step may run twice. */
void add_load_records(Workflow *workflow, const Catalog *catalog, const char *source,
                      const LoadRecords *records, const HistoryFiles *files);
