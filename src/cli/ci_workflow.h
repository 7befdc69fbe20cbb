/* ci_workflow.h: the GitHub Actions workflow that `stb init --ci github` writes. */
#pragma once

#include "base/repository.h"
#include "project/outside_needs.h"

typedef struct {
    const char *project; /* absolute */
    RepositoryPlace place;
    const char *name; /* of the file without ".yml"; each folder of a repository has its own */
    const char *path; /* absolute */
    OutsideNeeds needs;
} CiWorkflow;

/* Finds the file's place for the project in `folder`, which exists but may still be empty. Reports
 * and returns false if that is taken. */
bool ci_workflow_place(CiWorkflow *workflow, Diags *diags, const char *folder);

/* Writes it, by the project's files. `target` may be NULL. Reports and returns false on failure. */
bool ci_workflow_write(CiWorkflow *workflow, Diags *diags, const char *target);

/* Says where it is, and what has to be set on GitHub. */
void ci_workflow_print(const CiWorkflow *workflow, Arena *arena);
