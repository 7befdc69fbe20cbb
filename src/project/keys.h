/* keys.h: the one checker of keys and values, driven by tables. It returns a clean copy of the
 * tree: unknown keys and nulls are gone, tokens are replaced, and a value that is wrong has been
 * reported and is VALUE_INVALID. So what reads the copy needs no checks of its own. */
#pragma once

#include "project/variables.h"

typedef enum {
    KEY_ANY,
    KEY_STRING,   /* any text, as it is */
    KEY_TEXT,     /* trimmed, not blank */
    KEY_NAME,     /* an identifier */
    KEY_CHOICE,   /* one of `choices`; `integer` becomes its position */
    KEY_DURATION, /* such as 90s or 14d; `integer` becomes the seconds */
    KEY_BOOL,
    KEY_INTEGER, /* above zero */
    KEY_PORT,    /* a number or digits; `integer` becomes the port */
    KEY_SCALAR,  /* text, a number or a bool */
    KEY_LIST,    /* of `each` */
    KEY_TABLE,   /* with the fixed `keys` */
    KEY_MAP,     /* with any keys, whose values are `each`, or anything if that is NULL */
} KeyKind;

/* A table of keys ends with a zeroed row. */
typedef struct Key Key;
struct Key {
    const char *name;
    KeyKind kind;
    bool required;
    bool interpolated;
    bool allows_zero;           /* of a duration or integer */
    bool allows_false;          /* in place of a table */
    bool not_empty;             /* of a list or map */
    bool named;                 /* a map's keys are identifiers */
    unsigned only;              /* the variants that have the key; 0 for all */
    unsigned optional;          /* the variants that may lack it, though it is required */
    unsigned ignored;           /* the variants that accept and drop it */
    const char *const *choices; /* ends in NULL */
    const Key *keys, *each;

    /* A further check. It may fill in `integer`, and returns what the value must be, or NULL. */
    const char *(*check)(Value *value);
};

/* One table can serve several variants, such as the kinds of source: each is a bit. */
typedef struct {
    Diags *diags;
    Variables *variables; /* NULL where nothing is interpolated */
    unsigned variant;
    const char *subject; /* what is being read, for messages: "a view", "the local file" */
} Reader;

/* Checks a map against a table of keys. */
const Value *keys_read(const Reader *reader, const Value *map, const Key *keys);

/* Checks one value; messages call it by the key's name. NULL gives NULL. */
const Value *key_read(const Reader *reader, const Value *value, const Key *key);

/* Reads a duration such as "15m". False if it is none or absurdly long. */
bool duration_parse(const char *text, int64_t *seconds);
