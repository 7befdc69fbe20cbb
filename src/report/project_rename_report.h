/* project_rename_report.h: what `stb rename-project` prints. */
#pragma once

#include "plan/rename/project_rename.h"
#include "project/name_edit.h"

/* The preview, or the result if it `is_done`. `edit` is NULL under --from. */
const char *project_rename_text(Arena *arena, const ProjectRename *rename, const Config *config,
                                const NameEdit *edit, bool is_done);
