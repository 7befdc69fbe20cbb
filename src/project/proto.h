/* proto.h: a message of a .proto file, with all that it refers to, as plain data. */
#pragma once

#include "project/value.h"

typedef struct ProtoMessage ProtoMessage;

typedef struct {
    const char *name;
    int number;
} ProtoLabel;

typedef struct {
    const char *name;
    int number;
    const char *type; /* a scalar's name, such as "sint64"; else "enum", "message" or "group" */
    bool is_repeated, is_map;
    bool has_presence;           /* a message can tell "not set" from the default */
    const char *default_value;   /* as a .proto writes it, if it has its own; else NULL */
    const ProtoMessage *message; /* of a map, that of its entries: the key, then the value */
    LIST(ProtoLabel) labels;     /* of an enum, without aliases */
} ProtoField;

struct ProtoMessage {
    const char *name; /* without package */
    bool is_wrapper;  /* google.protobuf.Int64Value or the like, whose one field is `value` */
    LIST(ProtoField) fields;
    LIST(int) indexes; /* its place in its file, and in each message around it, outermost first */
};

/* Reads the file that `path` names, relative to `root`, and finds the message `name`. An import is
 * looked for beside that file and in each folder above it, and Google's own are built in. Reports
 * and returns NULL after a mistake. */
const ProtoMessage *proto_read(Diags *diags, const char *root, const Value *path,
                               const Value *name);
