/* name_edit.h: giving the project file another `name`, and leaving every other byte as it is. */
#pragma once

#include "project/config.h"

typedef struct {
    const char *path;           /* from the project's root */
    const char *before, *after; /* the whole file */
    const char *name_literal;   /* as TOML */
    const char *added_line;     /* that sets consumer_group_identity; NULL if the file has one */
} NameEdit;

/* Writes nothing. Reports and returns NULL if the file cannot be read or replaced. */
const NameEdit *name_edit_prepare(Diags *diags, const Config *config, const char *name);

/* Replaces the file at once, through any link, and keeps its permissions. Reports and returns false
 * if that fails, or somebody has changed it meanwhile. */
bool name_edit_apply(Diags *diags, const Config *config, const NameEdit *edit);
