/* templates.h: generic audits, the project's own and the built-in ones, filled with arguments. */
#pragma once

#include "project/project.h"

/* One use of a template in a model's header. */
typedef struct {
    const char *template;
    Span span;        /* the template's name there */
    Value *arguments; /* a map, with the supplied `model` and `column` in it */
    bool has_column;  /* it is attached under `columns` */
} Attachment;

/* The names that a project can attach: its own templates and the built-in ones, each to its Block,
 * which for a built-in one has no path. */
Map templates_collect(Diags *diags, const Project *project);

/* The template's SQL with its placeholders replaced. Reports and returns nowhere if they and the
 * arguments do not match. */
Span templates_fill(Diags *diags, const CheckBlock *template, const Attachment *attachment);
