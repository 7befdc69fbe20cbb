/* source_schema.h: what `stb source schema` prints, for a person to paste into the project. */
#pragma once

#include "project/source.h"

/* The key `schema`, indented as in an entry of `sources`. */
const char *source_schema_yaml(Arena *arena, const FieldProposals *fields);

/* A model with a column for each field of the source's JSON messages. Those of an object get a
 * column each. */
const char *source_schema_model(Arena *arena, const Source *source, const Columns *fields,
                                const char *origin);
