#include "quality/assessment.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "plan/steps/notes.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <stdlib.h>

const char *const grade_names[] = {"ready", "caution", "not_ready"};

typedef struct {
    QuerySeries measuring;
    const Manifest *manifest;
    const Inventory *inventory;
    Assessment *assessment;
    Map versions;
} Assessor;

static const Model *model_of(const Assessor *assessor, const Member *member)
{
    if (member->model)
        return manifest_model(assessor->manifest, member->model);
    EACH(i, assessor->manifest->models) {
        if (text_equal(assessor->manifest->models.items[i]->relation, member->name))
            return assessor->manifest->models.items[i];
    }
    return NULL;
}

/* The table that drives the staged one. Its view says which version; where the project has moved
 * on, the first table that it names is the best guess. */
static const Relation *find_input(const Assessor *assessor, const RootAssessment *root)
{
    const Relation *view = physical_writer(root->catch_up.staged);
    const Input *driving = root->model ? root->model->driving : NULL;
    for (size_t i = 0; view && driving && i < view->reads.count; i++) {
        const Relation *read = view->reads.items[i];
        if (read->engine &&
            text_equal(ordinary_name(assessor->inventory->arena, relation_key(read)),
                       input_relation(driving)))
            return read;
    }
    if (view)
        return view->reads.count > 0 && view->reads.items[0]->engine ? view->reads.items[0] : NULL;
    return driving ? published_input(assessor->inventory->catalog, driving) : NULL;
}

/* Its input has no rows to hold it against, or has several positions. */
static bool has_no_position(const Model *model)
{
    const Model *parent = model && model->driving ? model->driving->model : NULL;
    return model && (model->seed || model->mixes_streams || (parent && parent->stores_nothing));
}

static const char *const *roles_of(const Manifest *manifest, const Relation *input)
{
    for (size_t i = 0; input && i < manifest->sources.count; i++) {
        if (text_equal(manifest->sources.items[i]->relation, input->name))
            return manifest->sources.items[i]->roles;
    }
    return role_columns;
}

/* Why new rows do not reach the table, or NULL. */
static const char *find_blockage(const Assessor *assessor, const Relation *table)
{
    Arena *arena = assessor->inventory->arena;
    Relations upstream = relation_upstream(arena, table);
    EACH(i, upstream) {
        const Relation *link = upstream.items[i];
        const Model *model =
            model_of(assessor, &(Member){.name = ordinary_name(arena, link->name)});
        bool is_table =
            link->engine && text_equal(relation_kind(link), "table") && !(model && model->seed);
        if (deployment_of(link->name) && (!link->engine || (is_table && !physical_writer(link))))
            return text_format(arena, "nothing feeds '%s'", link->name);
        bool is_paused = relation_is_paused(link);
        if (link->consumer_error || is_paused)
            return text_format(arena, "'%s' is %s", link->name, is_paused ? "paused" : "stuck");
    }
    return NULL;
}

/* An aggregate has no position. But it was filled exactly and is fed by the same inserts as its
 * input, so it is as current as that for as long as the way to it is open. */
static GradeFinding judge_without_lag(Arena *arena, const RootAssessment *root)
{
    const Relation *staged = root->catch_up.staged;
    const Relation *view = physical_writer(staged);
    bool is_pulled = view && view->is_refreshable;
    if (has_no_position(root->model))
        return (GradeFinding){GRADE_READY, .reason = root->model->seed
                                                         ? "it has the rows of its file"
                                                         : "its input is flowing into it"};
    if (is_pulled || sums_rows(arena, staged) || (root->model && root->model->is_aggregate))
        return (GradeFinding){
            GRADE_READY, .reason = is_pulled ? "it is pulled on a schedule"
                                             : "it aggregates, and its input is flowing into it"};
    return (GradeFinding){GRADE_CAUTION, "lag_unknown",
                          "its lag cannot be measured, since it has no offsets or replay time"};
}

static GradeFinding judge_lag(Arena *arena, const RootAssessment *root)
{
    const CatchUp *catch_up = &root->catch_up;
    if (root->state == NAME_INVALID)
        return (GradeFinding){GRADE_CAUTION, "lag_unknown",
                              "its stable view points at no deployment's table; see 'stb doctor'"};
    if (catch_up->kind == LAG_UNKNOWN)
        return judge_without_lag(arena, root);
    if (catch_up->is_filtered)
        return (GradeFinding){GRADE_READY,
                              .reason = "it has caught up; its query leaves out all newer input"};
    if (catch_up->offsets.missing > 0)
        return (GradeFinding){
            GRADE_CAUTION, "missing_staged_partition",
            text_format(arena, "it has no rows of %s that the published table has",
                        text_counted(arena, (uint64_t)catch_up->offsets.missing, "partition"))};
    if (catch_up->offsets.untimed > 0)
        return (GradeFinding){GRADE_CAUTION, "lag_unknown",
                              "it is behind its input, whose rows have no time to say how far"};
    if (catch_up->lag_seconds > (double)catch_up->maximum_lag_seconds)
        return (GradeFinding){
            GRADE_NOT_READY, "lagging",
            text_format(arena, "it is %s behind, and maximum_lag is %s",
                        duration_text(arena, (int64_t)(catch_up->lag_seconds * 1000)),
                        period_text(arena, catch_up->maximum_lag_seconds))};
    return (GradeFinding){GRADE_READY, .reason = "it has caught up"};
}

static GradeFinding judge(const Assessor *assessor, const RootAssessment *root)
{
    Arena *arena = assessor->inventory->arena;
    double minimum_ratio = assessor->assessment->minimum_row_ratio;
    if (!root->catch_up.staged)
        return (GradeFinding){GRADE_CAUTION, "staged_table_missing", "the staged table is missing"};
    if (relation_is(root->catch_up.staged, "Null"))
        return (GradeFinding){GRADE_READY, .reason = "it stores nothing"};
    if (root->staged_rows == 0 && root->published_rows > 0)
        return (GradeFinding){GRADE_NOT_READY, "staged_table_empty",
                              "it is empty, and the published table is not"};
    if (root->staged_rows == 0)
        return (GradeFinding){
            GRADE_CAUTION, root->input_rows == 0 ? "empty_replay_source" : "staged_table_empty",
            root->input_rows == 0 ? "it is empty, and so is its input" : "it is empty"};
    bool is_first = root->state == NAME_UNPUBLISHED;
    GradeFinding finding =
        is_first ? (GradeFinding){GRADE_READY, .reason = "nothing is published under its name yet"}
                 : judge_lag(arena, root);
    if (finding.grade != GRADE_READY)
        return finding;
    const char *blockage = find_blockage(assessor, root->catch_up.staged);
    if (blockage)
        return (GradeFinding){GRADE_CAUTION, "not_fed",
                              text_format(arena, "new rows do not reach it: %s", blockage)};
    if ((double)root->staged_rows < (double)root->published_rows * minimum_ratio)
        return (GradeFinding){
            GRADE_CAUTION, "low_row_ratio",
            text_format(
                arena,
                "it has %.1f%% of the published table's rows, and minimum_staged_row_ratio is %g",
                100 * (double)root->staged_rows / (double)root->published_rows, minimum_ratio)};
    return finding;
}

/* Once it is published, there is no other version to have more. */
static void read_losses(Assessor *assessor)
{
    const Catalog *catalog = assessor->inventory->catalog;
    const Deployment *deployment = assessor->assessment->deployment;
    if (!deployment->record || deployment->state == STATE_ACTIVE ||
        !catalog_metadata(catalog, NOTES_TABLE))
        return;
    Rows rows = measure_rows(
        &assessor->measuring,
        SQL_FORMAT(catalog->arena,
                   "SELECT relation, detail FROM ? WHERE note = '" NOTE_LOSES_HISTORY
                   "' AND invocation_id = ? ORDER BY relation",
                   metadata_table(catalog, NOTES_TABLE), TEXT(deployment->record->run_id)),
        2);
    EACH(i, rows)
        PUSH(catalog->arena, assessor->assessment->losses,
             (Setting){rows.items[i].items[0], rows.items[i].items[1]});
}

/* A build from before there were stamps left no note. The rows of a SummingMergeTree say nothing of
 * how much it holds, so its sums are held to the ratio instead. */
static void compare_sums(Assessor *assessor, const Member *member)
{
    const Catalog *catalog = assessor->inventory->catalog;
    Arena *arena = catalog->arena;
    const Relation *staged = catalog_relation(catalog, member->physical);
    const Relation *published = catalog_published(catalog, member->name);
    if (!staged || !published || stamp_project(catalog, staged) ||
        !text_equal(engine_family(arena, staged->engine), "SummingMergeTree"))
        return;
    EACH(i, staged->columns) {
        const Column *column = &staged->columns.items[i],
                     *old = relation_column(published, column->name);
        TypeFacts type = sql_type_facts(arena, column->type);
        if (!old || !text_equal(old->type, column->type) || !type.is_unsigned || type.is_nullable ||
            type.function)
            continue;
        const char *is_short = measure_value(
            &assessor->measuring,
            SQL_FORMAT(arena, "SELECT (SELECT sum(?) FROM ?) < (SELECT sum(?) FROM ?) * ?",
                       NAME(column->name), merged_rows(arena, staged), NAME(column->name),
                       merged_rows(arena, published),
                       sql_real(arena, assessor->assessment->minimum_row_ratio, 6)));
        if (!text_equal(is_short, "1"))
            continue;
        PUSH(arena, assessor->assessment->losses,
             (Setting){member->physical, text_format(arena,
                                                     "'%s' has a larger sum of '%s' than its "
                                                     "staged version, so that may lack history",
                                                     member->name, column->name)});
        return;
    }
}

static RootAssessment assess_root(Assessor *assessor, const Member *member)
{
    const Catalog *catalog = assessor->inventory->catalog;
    QuerySeries *measuring = &assessor->measuring;
    RootAssessment root = {member, model_of(assessor, member),
                           .state = name_state(catalog, &assessor->versions, member->name)};
    CatchUp *catch_up = &root.catch_up;
    *catch_up = (CatchUp){catalog_relation(catalog, member->physical),
                          catalog_published(catalog, member->name),
                          .maximum_lag_seconds = assessor->assessment->maximum_lag_seconds};
    catch_up->input = catch_up->staged ? find_input(assessor, &root) : NULL;
    catch_up->input_roles = roles_of(assessor->manifest, catch_up->input);
    root.input_rows =
        relation_is(catch_up->input, "Null") ? -1 : measure_count(measuring, catch_up->input);
    root.published_rows = measure_count(measuring, catch_up->published);
    root.staged_rows = measure_count(measuring, catch_up->staged);
    if (root.staged_rows > 0 && !has_no_position(root.model))
        catch_up_measure(measuring, catch_up);
    root.finding = judge(assessor, &root);
    if (root.finding.grade == GRADE_READY &&
        settings_find(&assessor->assessment->losses, member->physical))
        root.finding = (GradeFinding){GRADE_CAUTION, "history_lost",
                                      "it may lack history that the published table has"};
    return root;
}

typedef enum { ABOVE_NOTHING, ABOVE_HELPERS, ABOVE_TABLE } StagedAbove;

/* Helpers are Null steps, seeds, dictionaries and views, whose state says nothing of a stream. */
static StagedAbove staged_above(const Assessor *assessor, const Model *model)
{
    const Deployment *deployment = assessor->assessment->deployment;
    StagedAbove found = ABOVE_NOTHING;
    for (size_t i = 0; model && i < model->inputs.count; i++) {
        const Model *input = model->inputs.items[i].model;
        EACH(j, deployment->members) {
            if (!input || !text_equal(deployment->members.items[j].model, input->name))
                continue;
            if ((input->kind->is_streamed && !input->stores_nothing) ||
                staged_above(assessor, input) == ABOVE_TABLE)
                return ABOVE_TABLE;
            found = ABOVE_HELPERS;
        }
    }
    return found;
}

static const char *staged_relation(const Model *model, void *by_index)
{
    return ((const char **)by_index)[model->index];
}

static bool run_audits(Assessor *assessor, RunLog *run_log)
{
    Arena *arena = assessor->inventory->arena;
    const Manifest *manifest = assessor->manifest;
    const Deployment *deployment = assessor->assessment->deployment;
    const char **relations = NEW_ARRAY(arena, const char *, manifest->models.count);
    bool *is_staged = NEW_ARRAY(arena, bool, manifest->models.count);
    EACH(i, deployment->members) {
        const Model *model = model_of(assessor, &deployment->members.items[i]);
        if (model) {
            relations[model->index] = deployment->members.items[i].physical;
            is_staged[model->index] = true;
        }
    }
    AuditRun *run = &assessor->assessment->audits;
    *run = (AuditRun){assessor->measuring.client,
                      run_log->diags,
                      manifest,
                      audits_reading_any(arena, manifest, is_staged),
                      DEFER_WHEN_UNBUILT,
                      run_log,
                      "deployment",
                      .relation_of = staged_relation,
                      .context = (void *)relations};
    return audits_run(run);
}

static Grade worse(Grade a, Grade b)
{
    return a > b ? a : b;
}

static void conclude(Arena *arena, Assessment *assessment)
{
    const Deployment *deployment = assessment->deployment;
    if (!deployment->is_complete) {
        assessment->flaw = "its build failed or is still running";
        assessment->grade = GRADE_NOT_READY;
    } else if (deployment->missing.count > 0) {
        assessment->flaw =
            text_format(arena, "it has lost %s", text_name_list(arena, &deployment->missing));
        assessment->grade = GRADE_CAUTION;
    }
    if (assessment->losses.count > 0)
        assessment->grade = worse(assessment->grade, GRADE_CAUTION);
    EACH(i, assessment->roots)
        assessment->grade = worse(assessment->grade, assessment->roots.items[i].finding.grade);
    if (audits_failures(&assessment->audits, SEVERITY_ERROR) > 0)
        assessment->grade = GRADE_NOT_READY;
}

Assessment *assess_deployment(Client *client, RunLog *run_log, const Manifest *manifest,
                              const Inventory *inventory, const Deployment *deployment)
{
    enum { DEFAULT_LAG_SECONDS = 30 };
    Arena *arena = inventory->arena;
    const Value *limits = config_setting(manifest->config, "defaults.deployment_readiness");
    Assessment *assessment = NEW(arena, Assessment);
    *assessment = (Assessment){
        deployment, value_integer(limits, "maximum_lag", DEFAULT_LAG_SECONDS),
        .minimum_row_ratio = strtod(value_text(limits, "minimum_staged_row_ratio", "0.5"), NULL)};
    Assessor assessor = {{client, .arena = arena},
                         manifest,
                         inventory,
                         assessment,
                         catalog_versions(inventory->catalog)};
    read_losses(&assessor);
    EACH(i, deployment->members)
        compare_sums(&assessor, &deployment->members.items[i]);
    EACH(i, deployment->members) {
        const Member *member = &deployment->members.items[i];
        if (!member->is_view &&
            (member->is_root ||
             staged_above(&assessor, model_of(&assessor, member)) == ABOVE_HELPERS)) {
            RootAssessment root = assess_root(&assessor, member);
            PUSH(arena, assessment->roots, root);
        }
    }
    if (assessor.measuring.failure.failure) {
        client_report(client, run_log->diags, &assessor.measuring.failure,
                      text_format(arena, "assess deployment '%s'", deployment->id));
        return NULL;
    }
    if (!run_audits(&assessor, run_log))
        return NULL;
    conclude(arena, assessment);
    return assessment;
}
