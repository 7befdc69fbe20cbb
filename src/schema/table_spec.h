/* table_spec.h: what a table is. One is made from a model, from a build's record or from the
 * catalog. */
#pragma once

#include "sql/settings.h"

typedef enum { COLUMN_STORED, COLUMN_MATERIALIZED, COLUMN_ALIAS } ColumnKind;

/* All after the type may be NULL. */
typedef struct {
    const char *name, *type;
    ColumnKind kind;
    const char *default_sql;
    const char *codec, *ttl, *comment;
} Column;

typedef LIST(Column) Columns;

/* What can differ between two tables, in the order in which differences are listed. */
typedef enum {
    PART_COLUMN, /* its type and default */
    PART_COLUMN_ORDER,
    PART_COLUMN_CODEC,
    PART_COLUMN_TTL,
    PART_COLUMN_COMMENT,
    PART_ENGINE,
    PART_ORDER_BY,
    PART_PARTITION_BY,
    PART_PRIMARY_KEY,
    PART_SAMPLE_BY,
    PART_TTL,
    PART_SETTING,
    PART_INDEX,
    PART_PROJECTION,
    PART_CONSTRAINT,
} TablePart;

/* An index, a projection or a constraint. */
typedef struct {
    TablePart part;
    const char *name, *definition;
} TableElement;

typedef LIST(TableElement) TableElements;

/* Each clause is SQL, or NULL if the table has none. A view has only columns. */
typedef struct {
    Columns columns;
    const char *engine, *order_by, *partition_by, *primary_key, *sample_by, *ttl;
    Settings settings; /* each value is one SQL value */
    TableElements elements;
} TableSpec;

/* The server writes this one into every table, and it cannot be altered. */
#define GRANULARITY_SETTING "index_granularity"

/* NULL if there is none of that name. */
const Column *columns_find(const Columns *columns, const char *name);

Strings columns_names(Arena *arena, const Columns *columns);

/* CREATE TABLE for `table`, a quoted name, with the parts that a model can declare. `comment` may
 * be NULL. */
Sql table_create_sql(Arena *arena, Sql table, const TableSpec *spec, const char *comment);

/* `spec` with only those parts. */
TableSpec table_declarable_parts(Arena *arena, const TableSpec *spec);
