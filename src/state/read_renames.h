/* read_renames.h: the notes that catalog/renamed_records.h goes by. */
#pragma once

#include "catalog/renamed_records.h"
#include "clickhouse/client.h"

RenameNotes rename_notes_read(Client *client, const Catalog *catalog, Reply *reply);
