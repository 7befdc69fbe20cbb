/* table_spec.h: what a table is. One is made from a model, from a build's record or from the
 * catalog. */
#pragma once

#include "sql/settings.h"

typedef enum { COLUMN_STORED, COLUMN_MATERIALIZED, COLUMN_ALIAS } ColumnKind;

/* All after the type may be NULL, and are SQL. One with a `default_sql` is called derived. */
typedef struct {
    const char *name, *type;
    ColumnKind kind;
    const char *default_sql;
    const char *codec, *ttl, *comment;
} Column;

typedef LIST(Column) Columns;

/* What can differ between two tables, in the order in which differences are listed. */
typedef enum {
    PART_COLUMN,         /* its type and default */
    PART_DERIVED_COLUMN, /* the same, if it is derived on each side that has it */
    PART_ALIAS_COLUMN,   /* or an alias */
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
    PART_OPTION,
    PART_COMMENT,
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
    Settings options;    /* header keys that bear on the rows but are in no clause of the table */
    const char *comment; /* the description, as plain text */
} TableSpec;

/* The server writes this one into every table, and it cannot be altered. */
#define GRANULARITY_SETTING "index_granularity"

/* NULL if there is none of that name. */
const Column *columns_find(const Columns *columns, const char *name);

Strings columns_names(Arena *arena, const Columns *columns);

/* "DEFAULT", "MATERIALIZED" or "ALIAS"; and the header's word for it. */
extern const char *const column_kind_words[], *const column_kind_keys[];

/* As CREATE TABLE and ADD COLUMN take it. */
Sql column_sql(Arena *arena, const Column *column);

/* "INDEX `name` ..." or "PROJECTION `name` (...)". */
Sql element_sql(Arena *arena, const TableElement *element);

/* What stands between the parentheses of CREATE TABLE; and all after them but the comment. */
Sql table_entries_sql(Arena *arena, const TableSpec *spec);
Sql table_clauses_sql(Arena *arena, const TableSpec *spec);

/* CREATE TABLE for `table`, a quoted name. `comment`, which may be NULL, is the whole comment. */
Sql table_create_sql(Arena *arena, Sql table, const TableSpec *spec, const char *comment);

/* `spec` with the details of `details` in place of its own: the primary and sampling keys, the
 * elements, options and comment, and each column's codec, TTL and comment. */
TableSpec table_with_details(Arena *arena, const TableSpec *spec, const TableSpec *details);

/* `spec` with the comments of `other` in place of its own. */
TableSpec table_with_comments(Arena *arena, const TableSpec *spec, const TableSpec *other);
