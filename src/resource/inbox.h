/* inbox.h: how a Kafka source keeps a message that it cannot read from stopping its topic.
 *
 *     kafka__x -> mv__x -> inbox -+-> landing view    -> raw__x
 *                                 +-> unreadable view -> the dead letters
 *
 * A consumer commits what it has read as long as any view is attached to it. With two views on the
 * Kafka table, either one's messages would be lost whenever it was missing, as between their
 * creations. So mv__x stays the only one, and the split comes after a table that stores nothing. */
#pragma once

#include "resource/object.h"

#define ERROR_MODE_SETTING "kafka_handle_error_mode"
#define ERROR_MODE "stream"

typedef enum { INBOX_TABLE, INBOX_LANDING_VIEW, INBOX_UNREADABLE_VIEW, INBOX_PARTS } InboxPart;

/* False if the source's own settings say what else to do with such a message. */
bool source_wants_inbox(const Source *source);

const char *inbox_name(Arena *arena, const Source *source, InboxPart part);

/* The name of the source whose inbox `relation` is a part of, or NULL. */
const char *inbox_source_of(const char *relation);

/* Whether `table` is where the view of the source `name` writes, with an inbox or without. */
bool source_lands_in(const char *name, const char *table);

/* CREATE ... IF NOT EXISTS. The table's engine is `render->engine`. */
Sql render_inbox_part(const Render *render, const Source *source, InboxPart part);

/* As render_kafka_table and render_landing_view, for a source with an inbox. */
Sql render_inbox_consumer(const Render *render, const Source *source);
Sql render_inbox_view(const Render *render, const Source *source);
