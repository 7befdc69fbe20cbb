/* message_sql.h: the SQL with which ClickHouse decodes a source's messages and writes their fields
 * as JSON. A consumer and a retry of dead letters use the same. */
#pragma once

#include "project/decoding.h"
#include "sql/settings.h"

/* The alias of the table that has the columns. */
#define MESSAGE_ALIAS "_message"

#define REGISTRY_SETTING "format_avro_schema_registry_url"
#define PROTO_SETTING "format_schema"

/* What the server shows in place of a password. */
#define HIDDEN "[HIDDEN]"

/* The columns that a message is read into: `name Type, ...`. */
Sql message_columns(Arena *arena, const Decoding *decoding, Sql separator);

/* The format's settings, as plain values. If `mask` is not NULL, it stands for the password. */
Settings message_settings(Arena *arena, const Decoding *decoding, const char *mask);

/* The password as it stands in those settings. */
const char *message_url_part(Arena *arena, const char *text);

/* `kafka_value`, as an expression over those columns. */
Sql message_value(Arena *arena, const Decoding *decoding);

/* What a query with that expression needs after SETTINGS, if the source has fields. */
#define MESSAGE_JSON_SETTINGS                                                                      \
    "output_format_json_quote_64bit_integers = 0, output_format_json_quote_64bit_floats = 0,\n"    \
    "  output_format_json_quote_decimals = 1, output_format_json_quote_denormals = 1,\n"           \
    "  output_format_json_named_tuples_as_objects = 1, date_time_output_format = 'iso',\n"         \
    "  output_format_json_escape_forward_slashes = 0"

/* A text that changes whenever that expression means something else. */
const char *message_signature(Arena *arena, const Decoding *decoding);
