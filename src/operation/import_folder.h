/* import_folder.h: the files of an import on the disk. Both report what goes wrong. */
#pragma once

#include "import/import.h"

/* A temporary folder, for the caller to remove, with the files and with links to all that is in
 * `project`, which may be NULL. NULL on failure. */
const char *import_folder_stage(Diags *diags, const char *project, const Import *import);

/* Writes them, unless one exists with other content or, for a new project, the folder has other
 * models or sources. So it completes what an interrupted import has begun. */
bool import_folder_write(Diags *diags, const char *folder, const Import *import, bool is_new);
