/* deliveries.h: SQL that tells a landing table's messages, and their deliveries, apart.
 *
 * A position does not name a row. One message may hold several records, each of which is a row, and
 * they may be equal. Several topics, or an earlier topic of the same name, use the same positions.
 * A row that was inserted by hand has no position at all. What marks a repeat is that the same
 * record of the same message has landed at two times, since the rows of a delivery share one. */
#pragma once

#include "base/arena.h"
#include "sql/quote.h"

#define POSITION "_replay_partition, _replay_offset"
#define SENT_AT "ifNull(toUnixTimestamp64Milli(_replay_timestamp), -1)"

/* The row came from Kafka, which always names the topic. */
#define IS_DELIVERED "(kafka_topic != '')"

/* Equal for the copies of one record. */
#define MESSAGE_HASH "sipHash128(kafka_topic, " POSITION ", " SENT_AT ", kafka_key, kafka_value)"

/* A query for 1 if two of `rows` are at one position, else 0. Without that, none has repeated. */
Sql deliveries_share_a_position(Arena *arena, Sql rows);

/* A query for the positions in the table `rows` at which some message has landed more than once.
 * Its memory grows with their number, not with the table. */
Sql deliveries_repeated_positions(Arena *arena, Sql rows);

/* A query for 1 if a model's `rows` have several at a position that repeats in `landing`, else 0.
 */
Sql deliveries_held_twice(Arena *arena, Sql rows, Sql landing);

/* A query for the (partition, offset / 64) in which two shards of `shards`, a table function, have
 * rows of one topic at the same position. */
Sql deliveries_shared_runs(Arena *arena, Sql shards);
