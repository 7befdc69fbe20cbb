/* rename_project.h: the warehouse's part of `stb rename-project`, as an operation. */
#pragma once

#include "operation/operation.h"
#include "plan/rename/project_rename.h"

typedef struct {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    RenameRequest request;

    const ProjectRename *rename; /* NULL if it was refused */
} ProjectRenameRun;

/* Sets `rename`, and changes and records nothing. Reports and returns false if it is refused. */
bool project_rename_preview(ProjectRenameRun *renaming);

/* Copies the records. Returns the exit code. */
int project_rename_run(ProjectRenameRun *renaming);
