/* decoding.h: how a Kafka source's messages become the text of `kafka_value`. */
#pragma once

#include "project/keys.h"
#include "project/message_fields.h"
#include "project/proto.h"

typedef enum { FORMAT_JSON, FORMAT_RAW, FORMAT_AVRO, FORMAT_PROTOBUF } MessageFormat;

/* As ClickHouse calls them; ends in NULL. */
extern const char *const message_format_names[];

typedef struct {
    const char *url;                 /* without a login or a final '/' */
    const char *username, *password; /* NULL without a login */
    Strings subjects;                /* none if the topics are patterns and none is given */
} SchemaRegistry;

typedef struct {
    MessageFormat format;
    MessageFields fields; /* none for the formats whose messages land as they are */
    SchemaRegistry registry;
    const ProtoMessage *message;
    const char *proto_text; /* see proto_schema_text */
    int prefix_size;        /* of what stands before a Protobuf message */
} Decoding;

extern const Key schema_registry_keys[];

/* From a Kafka source's checked entry. Unless `needs_schema`, its `schema` is not looked at. */
Decoding decoding_read(Diags *diags, const char *root, const Value *source, bool needs_schema);
