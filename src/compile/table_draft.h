/* table_draft.h: what storage.c and storage_details.c share while they read one model's table. */
#pragma once

#include "compile/compiler.h"

typedef struct {
    Compiler *compiler;
    Model *model;
    Map columns;      /* name to Column */
    bool has_columns; /* false after a mistake in the query */
} TableDraft;

/* `user` is what names the column: "'order_by'", "its TTL". */
Diag *table_report_no_column(TableDraft *table, Span span, const char *name, const char *user);

/* A finding about an inherited value belongs to the model, which may have many siblings. */
void table_blame_model(const TableDraft *table, Diag *diag, const char *way_out);

/* Reports the names in `expression` that are not columns of the table. */
void table_check_names(TableDraft *table, const SqlNode *expression, const char *user);

/* Parses a storage expression and checks its columns. Returns it without comments around it. */
Span table_read_expression(TableDraft *table, SqlNode *(*parse)(Diags *, Span), Span text,
                           const char *user);

/* The keys in a list of the header, which may be NULL. One item may hold several. */
Spans table_read_keys(TableDraft *table, const Value *list, const char *user);

/* storage_details.c. The first comes before the keys, which may use a derived column. */
void table_add_derived_columns(TableDraft *table);
void table_read_details(TableDraft *table);
