/* seed.h: a CSV file as a model's query. stb finds where the rows and cells are, so that a finding
 * can point at one; ClickHouse reads their values. */
#pragma once

#include "base/diag.h"
#include "project/value.h"

#define CODE_BAD_SEED "STB-DISCOVERY-030"

typedef struct {
    const char *name;
    Span name_span;
    const char *type;
    Span type_span; /* in the seed's YAML file; for the default type, the name */
} SeedColumn;

typedef struct {
    char delimiter;
    LIST(SeedColumn) columns;
    Spans rows; /* without the header, the blank ones, and the ends of lines */
} Seed;

/* `schema` is the checked map of that name, or NULL. Reports and returns NULL after a mistake. */
const Seed *seed_read(Diags *diags, const Document *file, const Value *schema);

/* Each with its quotes, and without the spaces around it. */
Spans seed_cells(Arena *arena, const Seed *seed, size_t row);

/* A part of a seed: the columns and the rows from each first up to, not including, each end. */
typedef struct {
    size_t first_column, end_column, first_row, end_row;
} SeedPart;

SeedPart seed_whole(const Seed *seed);

/* The query that yields the part with its types. It fails on a value that its type cannot hold. */
Span seed_query(Arena *arena, const Seed *seed, SeedPart part);
