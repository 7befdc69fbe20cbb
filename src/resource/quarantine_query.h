/* quarantine_query.h: the queries for a model's good and bad rows, and the table of dead letters.
 */
#pragma once

#include "resource/object.h"

/* What goes into the model's table: its query, less the bad rows if it quarantines. */
Sql render_kept_rows(const Render *render, const Model *model);

/* For a model that quarantines: its bad rows, in the columns of the dead letters' table. The second
 * form, if a replay runs it, leaves out those that the table has already. */
Sql render_bad_rows(const Render *render, const Model *model);

Sql render_dead_letters(const Render *render, const Model *model);

/* The query of one of a table model's two materialized views, with the settings that it needs. */
Sql render_view_query(const Render *render, const Model *model, bool is_of_bad_rows);

#define LETTER_COLUMNS                                                                             \
    "model_name, failed_columns, payload,\n  kafka_partition, kafka_offset, quarantined_at"

/* An insert of those models' rows in `render->letters_to` that are not among the dead letters. */
Sql render_letters_transfer(const Render *render, const Strings *models);

/* The name of the dead letters' table, quoted and qualified. */
Sql render_dead_letter_target(const Render *render);

Sql render_dead_letter_table(const Render *render);
