/* rename_project.h: the warehouse's part of `stb rename-project`, as an operation. */
#pragma once

#include "operation/operation.h"
#include "plan/removal/project_rename.h"

typedef struct {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    RenameRequest request;

    const ProjectRename *rename; /* NULL if it was refused */
} Renaming;

/* Sets `rename`, and changes and records nothing. Reports and returns false if it is refused. */
bool renaming_preview(Renaming *renaming);

/* Copies the records. Returns the exit code. */
int renaming_run(Renaming *renaming);
