#include "plan/steps/model_records.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/markers.h"
#include "plan/changes/fingerprint.h"
#include "plan/steps/common.h"
#include "plan/steps/optional_records.h"
#include "sql/quote.h"

/* The newest row of a model counts, so a new one must be later than those of a clock that was
 * ahead. */
static Sql record_time(const Plan *plan, const PlanEntries *entries, bool is_finished)
{
    int64_t latest = 0;
    EACH(i, *entries) {
        const Fingerprint *known =
            map_get(&plan->catalog->fingerprints, entries->items[i]->model->name);
        if (known && known->applied_at > latest)
            latest = known->applied_at;
    }
    if (latest < plan->catalog->now)
        return LITERAL("now64(3)");
    return SQL_FORMAT(plan->arena, "greatest(now64(3), fromUnixTimestamp64Milli(toInt64(?)))",
                      NUMBER(latest + (is_finished ? 2 : 1)));
}

/* A table that is only vouched for keeps the stamp that it has, if any. */
static const char *metadata_of(const Plan *plan, const PlanEntry *entry)
{
    if (entry->change.record)
        return entry->change.record;
    const char *project = entry->is_kept ? stamp_project(plan->catalog, entry->live)
                                         : plan->catalog->claims->identity;
    const char *since = entry->is_kept ? entry->change.baseline.query_since : NULL;
    if (plan->request.no_replay && entry->is_kept && entry->change.status == QUERY_CHANGED)
        since = utc_text(plan->arena, plan->request.planned_at);
    const char *metadata = fingerprint_metadata(plan->arena, entry->model, project, since);
    return entry->is_kept && entry->change.baseline.is_adopted
               ? record_as_adopted(plan->arena, metadata)
               : metadata;
}

/* A row without a hash says "dropped, and not yet refilled". */
Sql fingerprint_rows(const Plan *plan, const PlanEntries *entries, bool is_finished)
{
    Arena *arena = plan->arena;
    SqlList rows = {0};
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        const Change *change = &entry->change;
        PUSH(arena, rows,
             SQL_FORMAT(
                 arena, "(?, ?, ?, ?)",
                 TEXT(text_format(arena, "%s.%s", plan->catalog->database, entry->model->name)),
                 TEXT(is_finished ? change->hash : ""),
                 TEXT(is_finished ? metadata_of(plan, entry) : "{\"unfinished\":true}"),
                 TEXT(is_finished ? sql_text(change->sql) : "")));
    }
    return SQL_FORMAT(
        arena,
        "(fingerprint_id, workflow_id, tool_version, applied_at,\n"
        "  logical_model_identity, definition_hash, identity_metadata, definition_sql)\n"
        "SELECT generateUUIDv4(), {" PARAMETER_RUN_ID
        ":String}, ?, ?, untuple(arrayJoin([\n  ?]))\nWHERE ?",
        TEXT(STB_VERSION), record_time(plan, entries, is_finished),
        sql_join(arena, &rows, LITERAL(",\n  ")), lock_condition(plan->catalog));
}

static Statement marker_statement(Plan *plan, Phase phase, bool creates, Marker marker,
                                  const PlanEntry *entry)
{
    const Catalog *catalog = plan->catalog;
    const char *name = marker_name(plan->arena, catalog->prefixes, marker, entry->model->name);
    Sql view = target_table(catalog, name);
    return bookkeeping_statement(
        &plan->workflow, phase, creates ? "create" : "drop", name,
        creates
            ? SQL_FORMAT(plan->arena, "CREATE VIEW IF NOT EXISTS ? AS SELECT 1 WHERE false", view)
            : SQL_FORMAT(plan->arena, "DROP VIEW IF EXISTS ? SYNC", view));
}

void add_marker_drops(Plan *plan, Phase phase, const PlanEntries *entries)
{
    EACH(i, *entries) {
        for (Marker marker = 0; marker < MARKER_COUNT; marker++) {
            if (!marker_find(plan->catalog, marker, entries->items[i]->model->name))
                continue;
            Statement drop = marker_statement(plan, phase, false, marker, entries->items[i]);
            drop.is_bookkeeping = false; /* a plan that lacks it is out of date */
            UNLESS(&plan->workflow, table_refused(plan, FINGERPRINTS_TABLE))
                workflow_add(&plan->workflow, drop);
        }
    }
}

/* Returns the block for what is done if the table is refused. */
static Steps *add_fingerprint_rows(Plan *plan, const PlanEntries *entries, bool is_finished)
{
    Workflow *workflow = &plan->workflow;
    const Condition *refused = table_refused(plan, FINGERPRINTS_TABLE);
    Sql sql = SQL_FORMAT(plan->arena, "INSERT INTO ? ?",
                         metadata_table(plan->catalog, FINGERPRINTS_TABLE),
                         fingerprint_rows(plan, entries, is_finished));
    Strings names = {0};
    EACH(i, *entries)
        PUSH(plan->arena, names, entries->items[i]->model->name);

    ModelStateStep *state = workflow_add_model_state(workflow, names, is_finished, refused);
    INSIDE(workflow, &state->body) {
        UNLESS(workflow, refused)
            add_record(plan, is_finished ? PHASE_FINALIZATION : PHASE_TEARDOWN,
                       is_finished ? "record_fingerprints" : "mark_unfinished",
                       entries->items[0]->model->name, FINGERPRINTS_TABLE, sql)
                ->statement.parameter = &run_id_parameter;
    }
    return &state->fallback;
}

/* For a model that is whole, whether or not this succeeds. At worst it is built again. */
static void add_optional_marker(Plan *plan, Phase phase, bool creates, Marker marker,
                                const PlanEntry *entry)
{
    Workflow *workflow = &plan->workflow;
    if (!plan->markers_refused)
        plan->markers_refused = condition_new(workflow, "markers_fail", NULL);
    Statement change = marker_statement(plan, phase, creates, marker, entry);
    UNLESS(workflow, plan->markers_refused)
        workflow_add_attempt(workflow, change, plan->markers_refused)->warning =
            "the build goes on, but later plans may be wrong about its models";
}

void add_unfinished_marks(Plan *plan, const PlanEntries *entries)
{
    if (entries->count == 0)
        return;
    INSIDE(&plan->workflow, add_fingerprint_rows(plan, entries, false)) {
        EACH(i, *entries) {
            const PlanEntry *entry = entries->items[i];
            if (plan->fills_first)
                add_optional_marker(plan, PHASE_TEARDOWN, true, MARKER_UNFINISHED, entry);
            else
                workflow_add(&plan->workflow, marker_statement(plan, PHASE_TEARDOWN, true,
                                                               MARKER_UNFINISHED, entry));
        }
    }
    add_marker_drops(plan, PHASE_TEARDOWN, entries);
}

/* Whether the table, left as it is, will say nothing false about the model once that is built. */
static bool is_record_harmless(const Plan *plan, const PlanEntry *entry)
{
    const Change *change = &entry->change;
    if (plan->catalog->fingerprints_error || change->baseline.is_unfinished)
        return false;
    /* An earlier release left the details out, where there were none. */
    const char *metadata = metadata_of(plan, entry),
               *bare = text_replace(plan->arena, metadata, "\"details\":{},", "");
    return !change->baseline.sql ||
           (change->status == QUERY_UNCHANGED && (text_equal(change->baseline.metadata, metadata) ||
                                                  text_equal(change->baseline.metadata, bare)));
}

void add_fingerprints(Plan *plan, const PlanEntries *entries)
{
    if (entries->count == 0)
        return;
    INSIDE(&plan->workflow, add_fingerprint_rows(plan, entries, true)) {
        EACH(i, *entries) {
            if (!is_record_harmless(plan, entries->items[i]))
                add_optional_marker(plan, PHASE_FINALIZATION, true, MARKER_UNRECORDED,
                                    entries->items[i]);
            add_optional_marker(plan, PHASE_FINALIZATION, false, MARKER_UNFINISHED,
                                entries->items[i]);
        }
    }
}
