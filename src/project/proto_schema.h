/* proto_schema.h: between a Protobuf message and a source's `schema`. */
#pragma once

#include "project/message_fields.h"
#include "project/proto.h"

/* The message of such a text that is the source's. */
#define PROTO_MESSAGE_NAME "Message"

/* A .proto for the server, which can import nothing. It has only what `fields` reads, so no other
 * edit of the project's files changes it. Reports each field that does not fit the message. */
const char *proto_schema_text(Diags *diags, const ProtoMessage *message,
                              const MessageFields *fields);

/* Whether such a text reads a wrapper, such as Int64Value, as the value that it wraps. */
bool proto_text_has_wrappers(const char *text);

/* All the fields of the message, each with a type that holds it exactly. */
FieldProposals proto_propose(Arena *arena, const ProtoMessage *message);

/* How many bytes Confluent's serializer puts before such a message. */
int proto_confluent_prefix(const ProtoMessage *message);
