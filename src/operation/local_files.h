/* local_files.h: the files of a backfill that are on this machine. */
#pragma once

#include "plan/backfill/request.h"

/* Appends the file that the request names, or those that match it as a glob, each with its format
 * and signature. Reports and returns false if there is none, or one cannot be read. */
bool local_files_find(Diags *diags, const BackfillRequest *request, HistoryFiles *files);

/* Reports and returns false if a text file is seen to be cut off, and warns if it may be. */
bool local_file_check_end(Diags *diags, const HistoryFile *file);

/* The first line of a file that is not compressed. Reports and returns NULL on failure. */
const char *local_file_first_line(Diags *diags, const HistoryFile *file);

/* Appends a Parquet file without its rows, which is enough to tell its columns. Reports and returns
 * false if it lacks its end. */
bool local_file_footer(Diags *diags, const HistoryFile *file, Buf *out);

/* Reports and returns false if the file is no longer as it was found. */
bool local_file_is_unchanged(Diags *diags, const HistoryFile *file);
