/* assessment.h: whether a staged deployment looks fit to promote. It is advice, and changes no
 * model; promotion does not consult it. */
#pragma once

#include "catalog/deployment_names.h"
#include "catalog/inventory.h"
#include "quality/audit_run.h"
#include "quality/catch_up.h"

/* From best to worst. */
typedef enum { GRADE_READY, GRADE_CAUTION, GRADE_NOT_READY } Grade;

extern const char *const grade_names[];

typedef struct {
    Grade grade;
    const char *code; /* why it is not ready, or NULL */
    const char *reason;
} GradeFinding;

typedef struct {
    const Member *member;
    const Model *model; /* NULL if the project no longer has it */
    NameState state;
    int64_t staged_rows, published_rows, input_rows; /* -1 where there is no such table */
    CatchUp catch_up;
    GradeFinding finding;
} RootAssessment;

typedef struct {
    const Deployment *deployment;
    int64_t maximum_lag_seconds;
    double minimum_row_ratio;
    LIST(RootAssessment) roots;
    AuditRun audits;
    Settings losses;  /* by staged table: what history the published one has beyond it */
    const char *flaw; /* why it could not be promoted at all, or NULL */
    Grade grade;
} Assessment;

/* Reports and returns NULL on failure. The audits' results go to `run_log`. */
Assessment *assess_deployment(Client *client, RunLog *run_log, const Manifest *manifest,
                              const Inventory *inventory, const Deployment *deployment);
