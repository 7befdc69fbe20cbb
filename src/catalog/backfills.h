/* backfills.h: how rows that were loaded from files look in a database. This is a stored format.
 *
 * They have a partition that no topic can have, and that sample messages do not. The files of a
 * landing table are numbered from 1, and a row's offset is its file's number times FILE_OFFSETS,
 * plus its own number in the file, from 0.
 *
 * BACKFILLS_TABLE has a row for each file. It names the landing table by its UUID on each node, so
 * the row holds after a rename, and no longer once the table has been made anew. */
#pragma once

#define BACKFILL_PARTITION "-2"
#define FILE_OFFSETS 10000000000

/* That UUID, over system.tables. In an Ordinary database there is only the name to go by. */
#define LANDING_ID "if(empty(uuid), name, toString(uuid))"

/* A condition on a row that has a position. */
#define IS_BACKFILLED "(_replay_partition = " BACKFILL_PARTITION ")"
