/* history_files.h: finding the files of a backfill, and their columns. Neither changes anything.
 * Both report and return false on failure. */
#pragma once

#include "clickhouse/client.h"
#include "plan/backfill/request.h"

/* Appends them, each with its format, and with a signature if it can have one. */
bool history_files_find(Client *client, Diags *diags, const BackfillRequest *request,
                        HistoryFiles *files);

/* Reads the file's columns if they are needed, and checks them against the request. */
bool history_file_describe(Client *client, Diags *diags, const BackfillRequest *request,
                           HistoryFile *file);
