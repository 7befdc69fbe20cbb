/* Grouping by single positions is slow, so a first pass gives each run of 64 offsets one bit mask,
 * and only runs with more rows than bits get a closer look. Both passes go in key order. */
#include "plan/replay/deliveries.h"

#include "sql/quote.h"

#define RUN "intDiv(_replay_offset, 64)"
#define MASK "groupBitOr(bitShiftLeft(toUInt64(1), bitAnd(_replay_offset, 63)))"
#define IN_KEY_ORDER "SETTINGS optimize_aggregation_in_order = 1"
#define IS_CROWDED "count() > bitCount(" MASK ")"

Sql deliveries_share_a_position(Arena *arena, Sql rows)
{
    return SQL_FORMAT(arena,
                      "SELECT count() FROM (SELECT 1 FROM ? GROUP BY _replay_partition, " RUN "\n"
                      "  HAVING " IS_CROWDED " LIMIT 1 " IN_KEY_ORDER ")",
                      rows);
}

Sql deliveries_repeated_positions(Arena *arena, Sql rows)
{
    return SQL_FORMAT(arena,
                      "  SELECT " POSITION " FROM ?\n"
                      "  WHERE (_replay_partition, " RUN ") IN (\n"
                      "    SELECT _replay_partition, " RUN " AS run FROM ?\n"
                      "    GROUP BY _replay_partition, run HAVING " IS_CROWDED "\n"
                      "    " IN_KEY_ORDER ") AND " IS_DELIVERED "\n"
                      "  GROUP BY " POSITION "\n"
                      "  HAVING uniqExact(kafka_topic, " SENT_AT ", _replay_landed_at)\n"
                      "    > uniqExact(kafka_topic, " SENT_AT ")\n"
                      "  " IN_KEY_ORDER,
                      rows, rows);
}

Sql deliveries_held_twice(Arena *arena, Sql rows, Sql landing)
{
    return SQL_FORMAT(arena,
                      "SELECT count() FROM (SELECT 1 FROM ?\n"
                      "  WHERE (" POSITION ") IN (\n?)\n"
                      "  GROUP BY " POSITION " HAVING count() > 1 LIMIT 1)",
                      rows, deliveries_repeated_positions(arena, landing));
}

Sql deliveries_shared_runs(Arena *arena, Sql shards)
{
    return SQL_FORMAT(arena,
                      "  SELECT _replay_partition, run FROM (\n"
                      "    SELECT _replay_partition, " RUN " AS run, kafka_topic, " MASK
                      " AS mask\n"
                      "    FROM ? GROUP BY _replay_partition, run, kafka_topic, _shard_num)\n"
                      "  GROUP BY _replay_partition, run, kafka_topic\n"
                      "  HAVING sum(bitCount(mask)) > bitCount(groupBitOr(mask))",
                      shards);
}
