/* messages.h: the SQL that makes messages of a file's rows. */
#pragma once

#include "plan/backfill/request.h"

/* Why a row cannot be a message. */
typedef enum { ROW_SOUND, ROW_NOT_JSON, ROW_NOT_UTF8, ROW_WITHOUT_TIME } RowFlaw;

/* What the statement below inserts. `time_text` is what `sent_at` was made from, if that failed. */
#define MESSAGE_COLUMNS                                                                            \
    "value String, key String, position Int64, sent_at Nullable(DateTime64(3)), flaw UInt8,\n"     \
    "  time_text String, landed_at DateTime64(3)"

/* Reports and returns false if the file lacks a column that is asked for, or does not suit the
 * source. May warn. */
bool messages_check(Diags *diags, const BackfillRequest *request, const HistoryFile *file);

/* Inserts the file's messages into `table`, in its order. A local file follows the statement. */
Sql messages_insert_sql(Arena *arena, const BackfillRequest *request, const HistoryFile *file,
                        Sql table, Secrets secrets);

/* What any statement that reads the file is sent with. */
Settings messages_settings(Arena *arena, const BackfillRequest *request, const HistoryFile *file);

/* What follows FROM to read the file in that format of ClickHouse's, as those columns. */
Sql messages_table_sql(Arena *arena, const BackfillRequest *request, const HistoryFile *file,
                       const char *format, Sql columns, Secrets secrets);

/* An expression over MESSAGE_COLUMNS that is equal for two messages that are made of equal rows. */
Sql messages_hash_sql(const BackfillRequest *request);
