#include "plan/steps/deployment_records.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ledger.h"
#include "catalog/metadata.h"
#include "plan/changes/fingerprint.h"
#include "plan/cutover/staging.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "sql/quote.h"

static void add_object_row(Arena *arena, SqlList *rows, const ObjectRecord *object)
{
    PUSH(arena, *rows,
         SQL_FORMAT(arena, "(?, ?, ?, ?, ?, ?, ?)", TEXT(object->type), TEXT(object->name),
                    TEXT(object->physical), TEXT(object->model),
                    object->is_root ? LITERAL("true") : LITERAL("false"), TEXT(object->fingerprint),
                    TEXT(object->query)));
}

void object_rows_add(Arena *arena, SqlList *rows, const Candidate *candidate, const char *id,
                     bool is_root)
{
    const Model *model = candidate->model;
    Objects objects = model_objects(arena, model, false);
    const char *details =
        candidate->change.record ? candidate->change.record : relation_details(arena, model);
    EACH(i, objects) {
        const Object *object = &objects.items[i];
        add_object_row(
            arena, rows,
            &(ObjectRecord){
                object_type_name(object->type), object->name,
                physical_name(arena, object->name, id), model->name, is_root && i == 0,
                i == 0 ? relation_fingerprint(arena, model) : view_fingerprint(arena, model),
                object->type == OBJECT_TABLE ? details : sql_text(candidate->change.sql)});
    }
}

void object_rows_record(Workflow *workflow, const Catalog *catalog, const char *state_id,
                        const SqlList *rows)
{
    bool is_deployment = deployment_id_is_valid(state_id);
    SqlArg database = TEXT(catalog->database);
    add_required_record(
        workflow, catalog, PHASE_PREPARATION, "record_objects", OBJECTS_TABLE,
        SQL_FORMAT(workflow->arena,
                   "(state_id, observation_id, state_kind, deployment_id, logical_database_name,\n"
                   "  physical_database_name, logical_model_database, observed_at, "
                   "logical_object_type,\n"
                   "  logical_object_name, physical_relation_name, logical_model_name, "
                   "is_selected_root,\n"
                   "  object_fingerprint, canonical_query)\n"
                   "SELECT ?, {" PARAMETER_RUN_ID
                   ":String}, ?, ?, ?, ?, ?, now64(3), untuple(arrayJoin([\n  ?]))",
                   TEXT(state_id), TEXT(is_deployment ? "deployment" : "reconcile"),
                   TEXT(is_deployment ? state_id : NULL), database, database, database,
                   sql_join(workflow->arena, rows, LITERAL(",\n  "))));
}

void add_deployment_record(Workflow *workflow, const Catalog *catalog, const char *id,
                           const char *fingerprint, const char *lineage_mode)
{
    Arena *arena = workflow->arena;
    add_required_record(
        workflow, catalog, PHASE_PREPARATION, "record_deployment", DEPLOYMENTS_TABLE,
        SQL_FORMAT(arena,
                   "(deployment_id, workflow_fingerprint, replay_lineage_mode, boundary_time,\n"
                   "  created_at, tool_version)\n"
                   "SELECT ?, ?, ?, now64(3), toDateTime64(?, 3, 'UTC'), ?",
                   TEXT(id), TEXT(fingerprint), TEXT(lineage_mode),
                   TEXT(utc_text(arena, deployment_id_time(id))), TEXT(STB_VERSION)));
}

/* The mark comes first: from then on, the deployment is incomplete until it is marked again. */
void add_deployment_start(Plan *plan)
{
    Arena *arena = plan->arena;
    const Staging *staging = plan->staging;
    if (!staging->id)
        return;
    add_deployment_mark(&plan->workflow, plan->catalog, PHASE_PREPARATION, staging->id,
                        MARK_BUILDING);
    SqlList rows = {0};
    EACH(i, plan->entries) {
        const Candidate *candidate = plan->entries.items[i]->candidate;
        object_rows_add(arena, &rows, candidate, staging->id,
                        candidate_is_root(staging, candidate));
    }
    object_rows_record(&plan->workflow, plan->catalog, staging->id, &rows);
    add_deployment_record(&plan->workflow, plan->catalog, staging->id, staging->fingerprint,
                          staging_lineage_mode(plan));
}

Sql boundary_time_query(const Plan *plan)
{
    return SQL_FORMAT(plan->arena, "SELECT max(boundary_time) FROM ? WHERE deployment_id = ?",
                      metadata_table(plan->catalog, DEPLOYMENTS_TABLE),
                      TEXT(plan->request.deployment_id));
}

void add_boundary_record(Plan *plan, const Handover *handover, CaptureStep *capture)
{
    BoundaryMode mode = handover->source_plan->source->mode;
    if (mode == BOUNDARY_NONE)
        return;
    capture->ranges = parameter_new(&plan->workflow, "ranges", handover_number(plan, handover));
    Strings roots = {0};
    EACH(i, handover->roots)
        PUSH(plan->arena, roots, handover->roots.items[i]->model->alias);
    bool is_integer = mode == BOUNDARY_OFFSETS || mode == BOUNDARY_CURSOR;
    SqlArg database = TEXT(plan->catalog->database);
    add_required_record(
        &plan->workflow, plan->catalog, PHASE_BOUNDARY, "record_boundaries", BOUNDARIES_TABLE,
        SQL_FORMAT(
            plan->arena,
            "(deployment_id, root_database_name, root_object_type, root_object_name,\n"
            "  anchor_database_name, anchor_object_type, anchor_object_name, boundary_kind,\n"
            "  value_kind, partition_value, lower_value, cutoff_value, cutoff_inclusive, "
            "captured_at)\n"
            "SELECT ?, ?, 'table', root, ?, 'table', ?, ?, ?,\n"
            "  nullIf(bounds[1], ''), nullIf(bounds[2], ''), bounds[3], true, now64(3)\n"
            "FROM system.one ARRAY JOIN [?] AS root\n"
            "ARRAY JOIN JSONExtract({?:String}, 'Array(Array(String))') AS bounds",
            TEXT(plan->staging->id), database, database, TEXT(handover->anchor.name),
            TEXT(boundary_mode_names[mode]), TEXT(is_integer ? "integer" : "timestamp"),
            sql_texts(plan->arena, &roots), NAME(capture->ranges->name)))
        ->parameter = capture->ranges;
}

void add_deployment_end(Plan *plan)
{
    Workflow *workflow = &plan->workflow;
    if (!plan->staging->id)
        return;
    workflow_add_query(workflow,
                       bookkeeping_statement(workflow, PHASE_FINALIZATION, "read_boundary_time",
                                             NULL, boundary_time_query(plan)));
    plan->closing_notes = workflow_add_if(workflow, IF_TRUE, NULL);
    add_deployment_mark(&plan->workflow, plan->catalog, PHASE_FINALIZATION, plan->staging->id,
                        MARK_FINISHED);
    plan->workflow.aftermath =
        text_format(plan->arena, "deployment '%s' is incomplete; what is published is unchanged",
                    plan->staging->id);
}
