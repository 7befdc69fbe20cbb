/* history_query.h: the rows that a replay reads, as SQL over a handover's work tables. */
#pragma once

#include "plan/plan.h"

/* A model's live table, whose columns play the roles that they are named after. */
Anchor anchor_of_table(Arena *arena, const Relation *table);

const Column *anchor_column(const Anchor *anchor, const char *name);

/* Whether a column plays the role, and has a type that suits it. */
bool anchor_locates_rows(Arena *arena, const Anchor *anchor, Role role);

/* The anchor's columns by name, since `*` would hide MATERIALIZED and ALIAS ones. */
Sql anchor_column_list(Arena *arena, const Anchor *anchor);

/* A subquery for those in one chunk of `table`; see workflow/chunks.h. */
Sql anchor_chunk(Arena *arena, const Anchor *anchor, Sql table);

/* The column that says how far a source has come in this mode. */
Role boundary_role(BoundaryMode mode);

/* The column that --start-time is compared with. */
Role anchor_clock_role(const Anchor *anchor, const Source *source);
Role history_clock_role(const Handover *handover);

Strings history_consumers(const Plan *plan, const Handover *handover);

const char *history_stuck_without_offsets(Arena *arena, const Handover *handover);

/* Whether history leaves out rows at the positions in the work table "aside": deliveries that were
 * repeats, and messages that Kafka will deliver again. */
bool history_sets_aside(const Handover *handover);

/* Whether it also leaves out the messages in the work table "elsewhere": those that an earlier
 * shard has too. */
bool history_spans_shards(const Plan *plan, const Handover *handover);

/* SQL for a model's table whose rows say when they landed: the row landed before `time`, by more
 * than the fraction that the model may have cut off. */
Sql history_landed_before(Arena *arena, Sql time);

/* An expression that is equal for two rows of the anchor exactly when the rows are. */
Sql history_row_key(Arena *arena, const Anchor *anchor);

/* A number that grows with the anchor's rows, to narrow down which of them need a row key. */
Sql history_row_place(Arena *arena, const Anchor *anchor);

/* A condition: the row's place is within those in the work table `purpose`. */
Sql history_in_range(const Plan *plan, const Handover *handover, const char *purpose);

/* A query for one value: a map from partition to an aggregate of its `rows`, and the same for
 * their "min" or "max" offset. */
Sql history_offset_map(Arena *arena, const Anchor *anchor, Sql aggregate, Sql rows);
Sql history_offsets(Arena *arena, const Anchor *anchor, Sql extreme, Sql rows);

/* A condition: the row's offset compares as `comparison` with its partition's in the map that
 * `query` returns. For a partition that is not in the map, it is `otherwise`. */
Sql history_offset_test(Arena *arena, const Anchor *anchor, Sql comparison, Sql query,
                        bool otherwise);

/* A condition on the rows of `table`, the anchor or the table that rows are copied from: that they
 * are below its frontier, or that they are not. */
Sql history_frontier_test(const Plan *plan, const Handover *handover, const Anchor *table,
                          bool is_below);

/* A condition: the anchor's row is recent enough to be replayed. NULL if all are. */
Sql history_lower_bound(const Plan *plan, const Handover *handover);

/* Such a subquery with that bound. */
Sql history_bounded(const Plan *plan, const Handover *handover, Sql rows);

/* The parenthesised subquery that stands in for the driving input of `root`. It reads one chunk if
 * the handover has `parts`. The second form has no lower bound. */
Sql history_query(const Plan *plan, const Handover *handover, const Model *root);
Sql history_unbounded(const Plan *plan, const Handover *handover, const Model *root, bool is_chunk);

/* Returns one row: whether there is any history, the warehouse's time, and a JSON array with a
 * [partition, lowest, highest] for each partition, or a single one without. */
Sql history_capture_query(const Plan *plan, const Handover *handover);
