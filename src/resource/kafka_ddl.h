/* kafka_ddl.h: the three objects of a Kafka source, as they are without an inbox. */
#pragma once

#include "project/source.h"
#include "resource/object.h"

#define PREFIX_SETTING "kafka_schema_registry_skip_bytes"

/* The consumer's settings that follow from the format; `mask` is as for message_settings. */
Settings consumer_format_settings(Arena *arena, const Source *source, const char *mask);

Sql render_kafka_table(const Render *render, const Source *source);

/* What a new landing table is made as. An existing one may be stored in any other way. */
TableSpec landing_table_spec(Arena *arena, const Source *source);

Sql render_landing_table(const Render *render, const Source *source);

Sql render_landing_view(const Render *render, const Source *source);

/* That view, into `target`. With `keeps_errors`, a message that cannot be read is passed on as it
 * came, with the reason in one more column. If the source has fields, the view holds their
 * message_signature, since the server's respelling of the rest could not be compared. */
Sql render_consumer_view(const Render *render, const Source *source, const char *target,
                         bool keeps_errors);
