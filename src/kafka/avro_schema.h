/* avro_schema.h: the fields of an Avro record, each with a type that holds it exactly. ClickHouse
 * could infer most of that, but only from a message, and it does not tell bytes from text. */
#pragma once

#include "project/message_fields.h"

typedef struct {
    FieldProposal proposal; /* its name is the path that ClickHouse reads it by: "customer.id" */
    const char *parent;     /* the name of the field whose record it is in, or NULL */
    bool has_children;
} AvroField;

/* The fields of a record that is in no array or map follow the field that holds it. */
typedef LIST(AvroField) AvroFields;

/* Appends those that `fields` lacks. Returns NULL, or why `text` is not the schema of a record. */
const char *avro_schema_read(Arena *arena, const char *text, AvroFields *fields);
