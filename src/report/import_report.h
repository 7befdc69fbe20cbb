/* import_report.h: what an import has done with each relation. */
#pragma once

#include "import/import.h"

typedef struct {
    Import import;
    const Catalog *catalog;
    const Config *config;
    bool is_new;         /* the project is */
    bool sees_inserts;   /* the query log could be read */
    const char *mistake; /* the first for which the project does not compile yet, or NULL */
} ImportReport;

/* `folder` is the project's, as the user named it. */
const char *import_report_text(Arena *arena, const ImportReport *report, const char *folder);
json_t *import_report_json(Arena *arena, const ImportReport *report, const char *folder);
