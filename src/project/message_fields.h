/* message_fields.h: the `schema` of a source whose messages ClickHouse decodes. */
#pragma once

#include "project/value.h"
#include "sql/tree.h"

/* ClickHouse takes this for String. To us it says that the value is not text. */
#define BYTES_TYPE "BLOB"

typedef struct {
    const char *name;
    Span span;           /* of the name */
    const SqlNode *type; /* an AST_TYPE, in ClickHouse's own spelling */
} MessageField;

typedef LIST(MessageField) MessageFields;

/* Reports each field that cannot be landed, and leaves it out. */
MessageFields message_fields_read(Diags *diags, const Value *schema);

/* NULL if there is none of that name. */
const MessageField *message_fields_find(const MessageFields *fields, const char *name);

/* These take an AST_TYPE that has passed. */
bool field_type_is(const SqlNode *type, const char *name);
bool field_type_is_bytes(const SqlNode *type);
bool field_type_is_nullable(const SqlNode *type);

/* One line of a `schema` that stb proposes. */
typedef struct {
    const char *name;
    const char *type;    /* NULL if ClickHouse cannot read the field */
    const char *problem; /* why not */
} FieldProposal;

typedef LIST(FieldProposal) FieldProposals;
