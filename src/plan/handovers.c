#include "plan/handovers.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/history/repeats.h"
#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/deployment_records.h"
#include "resource/source_kind.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

static void describe_declared(Anchor *anchor, const Input *input, Arena *arena)
{
    const Model *model = input->model;
    anchor->columns = model ? model->table_columns : input->source->columns;
    anchor->family = model ? engine_family(arena, model->engine) : "MergeTree";
    if (model && !model->stores_nothing) {
        anchor->order_by = text_format(arena, "(%s)", model_table_spec(arena, model).order_by);
        anchor->partition_by = model->partition_by;
    }
    if (model && model->settings.count > 0)
        anchor->settings_sql = settings_sql(arena, &model->settings);
}

static Anchor describe_anchor(const Plan *plan, const Input *input)
{
    bool is_rebuilt = plan_entry(plan, input) != NULL;
    Anchor anchor = {.name = input_relation(input)};
    const Relation *live = is_rebuilt ? NULL : catalog_relation(plan->catalog, anchor.name);
    if (live)
        anchor = anchor_of_table(plan->arena, live);
    else
        describe_declared(&anchor, input, plan->arena);
    anchor.is_landing = source_is_managed(input->source);
    anchor.is_rebuilt = is_rebuilt;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const char *name = input->source ? input->source->roles[role] : role_columns[role];
        anchor.roles[role] = anchor_column(&anchor, name) ? name : NULL;
    }
    return anchor;
}

static bool has_lineage(const Anchor *anchor, BoundaryMode mode)
{
    if (mode == BOUNDARY_OFFSETS)
        return anchor->roles[ROLE_PARTITION] && anchor->roles[ROLE_OFFSET];
    return anchor->roles[boundary_role(mode)] != NULL;
}

/* A witness tells rows apart by their values, so it needs positions only for a window. */
static bool is_fit_input(const Handover *handover)
{
    const Model *model = handover->input->model;
    if (source_is_adopted(model->source) && !handover->start)
        return model->can_be_replayed_whole;
    return model->is_anchor && has_lineage(&handover->anchor, model->source->mode);
}

static const char *why_no_anchor(const Model *model)
{
    if (source_is_pulled(model->source))
        return source_kind(model->source)->pull.why_no_replay;
    if (model->mixes_streams)
        return "it holds the rows of several streams, whose positions do not mix";
    if (model->is_aggregate)
        return "it is an aggregate";
    if (source_is_adopted(model->source) && !model->can_be_replayed_whole)
        return "it has a mutable reference, or says 'replay_anchor never'";
    if (!model->keeps_lineage)
        return "it does not pass on the replay columns of its source";
    if (model->is_anchor)
        return "its live table was built without the replay columns";
    return "it has a mutable reference, or says 'replay_anchor never'";
}

static void note_replay_columns(Diag *diag, const Model *model)
{
    Strings columns = {0};
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (boundary_uses_role(model->source->mode, role))
            PUSH(diag->arena, columns, role_columns[role]);
    }
    diag_note(diag, NOWHERE, "to be replayed from, '%s' needs %s among its columns", model->name,
              text_name_list(diag->arena, &columns));
}

static void refuse_input(const Plan *plan, Diags *diags, const PlanEntry *root, const char *why)
{
    const Input *input = root->model->driving;
    Diag *diag =
        diag_error(diags, CODE_UNFIT_INPUT, input->span, "'%s' cannot be replayed from '%s': %s",
                   root->model->name, input->name, why);
    const Model *top = input->model;
    if (top && !source_is_pulled(top->source) && !top->is_aggregate && !top->keeps_lineage &&
        !top->mixes_streams && top->source->mode != BOUNDARY_NONE)
        note_replay_columns(diag, top);
    while (top && top->driving->model && !top->driving->model->is_anchor)
        top = top->driving->model;
    if (top && plan->request.changed)
        diag_hint(diag, "run 'stb build --select %s' first, so that the replay starts above it",
                  top->name);
    else if (top)
        diag_hint(diag, "select '%s' too, so that the replay starts above it", top->name);
    else
        diag_hint(diag, "run a build without --start-time first");
}

static void check_input(const Plan *plan, Diags *diags, const Handover *handover,
                        const PlanEntry *root)
{
    const Anchor *anchor = &handover->anchor;
    const Model *upstream = handover->input->model;
    BoundaryMode mode = handover->source_plan->source->mode;
    if (anchor->is_rebuilt &&
        (upstream->stores_nothing || (upstream->mixes_streams && !plan->fills_first)))
        diag_hint(diag_error(diags, CODE_UNFIT_INPUT, root->model->driving->span,
                             "'%s' must wait for a table that '%s' feeds too, and cannot be "
                             "replayed from '%s' afterwards",
                             root->model->name, upstream->name, upstream->name),
                  "%s",
                  upstream->stores_nothing
                      ? "give that model an engine of the MergeTree family"
                      : "let the build swap its tables, or join them in a model with 'refresh'");
    if (anchor->is_rebuilt)
        return;
    if (plan->request.start_time && mode == BOUNDARY_NONE)
        diag_hint(diag_error(diags, CODE_UNFIT_INPUT, root->model->driving->span,
                             "--start-time cannot bound the replay of '%s', since source '%s' has "
                             "no replay_boundary",
                             root->model->name, handover->source_plan->source->name),
                  "leave it out, or say in the source which column is its time");
    else if (upstream && !is_fit_input(handover))
        refuse_input(plan, diags, root, why_no_anchor(upstream));
    else if (handover->start && plan->request.start_time &&
             !catalog_relation(plan->catalog, anchor->name))
        refuse_input(plan, diags, root, "--start-time needs it to exist already");
    else if (handover->start && !anchor->roles[history_clock_role(handover)])
        refuse_input(plan, diags, root,
                     text_format(plan->arena, "--start-time needs its column %s",
                                 role_columns[history_clock_role(handover)]));
}

/* Whether some table in scope with several streams gets at least so many of them from the source.
 */
static bool feeds_shared_table(const Plan *plan, const Handover *handover, size_t least)
{
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        PlanEntries roots =
            entry->model->feeders.count > 0 ? plan_first_roots(plan, entry) : (PlanEntries){0};
        size_t count = 0;
        EACH(j, roots)
            count += text_equal(roots.items[j]->model->source->relation,
                                handover->source_plan->source->relation);
        if (count >= least)
            return true;
    }
    return false;
}

/* Why the rows that a witness sees could not be matched with the stored ones, or NULL. */
static const char *why_no_witness(const Plan *plan, const Handover *handover)
{
    const Anchor *anchor = &handover->anchor;
    if (!plan->catalog->sees_inserts ||
        (!plan->catalog->sees_consumers && history_consumers(plan, handover).count > 0))
        return "this user may not read system.processes or system.kafka_consumers, so running "
               "inserts cannot be waited for";
    if (!plan->fills_first && feeds_shared_table(plan, handover, 1))
        return "it fills a table together with another stream, and this build drops its tables "
               "first";
    if (!text_equal(anchor->family, "MergeTree") &&
        !text_equal(anchor->family, "ReplacingMergeTree"))
        return text_format(plan->arena,
                           "'%s' is a %s table, which does not keep its rows as they "
                           "were inserted",
                           anchor->name, anchor->family);
    bool has_positions = anchor->roles[ROLE_OFFSET] || anchor->roles[ROLE_CURSOR];
    for (size_t i = 0; !has_positions && i < anchor->columns.count; i++) {
        if (sql_type_facts(plan->arena, anchor->columns.items[i].type).holds_states)
            return text_format(plan->arena,
                               "the rows of '%s' hold aggregate states and have no "
                               "position, so they cannot be told apart",
                               anchor->name);
    }
    return NULL;
}

static const char *why_copy_may_overlap(const Plan *plan, const Handover *handover, bool is_stuck)
{
    if (handover->method == HANDOVER_WITNESS)
        return text_format(plan->arena,
                           "its writers cannot be paused, so a late row may be both copied from "
                           "'%s' and passed on live",
                           handover->copied->anchor.name);
    return is_stuck
               ? text_format(
                     plan->arena,
                     "its source is stuck, so '%s' may hold rows that Kafka will deliver again",
                     handover->copied->anchor.name)
               : NULL;
}

static void choose_method(Plan *plan, Handover *handover)
{
    SourcePlan *source_plan = handover->source_plan;
    const PlanEntry *parent = plan_entry(plan, handover->input);
    if (plan->fills_first && parent) {
        const Handover *first = plan_first_handover(plan, parent);
        handover->method = first && !handover_has_history(first) && !parent->model->mixes_streams
                               ? HANDOVER_NONE
                               : HANDOVER_STILL;
    } else if (source_plan_is_flowing(source_plan, handover->wave)) {
        handover->method = HANDOVER_PAUSE;
    } else if (source_is_managed(source_plan->source)) {
        bool is_new = handover->anchor.is_landing && !source_plan->landing_table;
        bool is_empty = is_new || (parent && parent->root->handover->method == HANDOVER_NONE);
        handover->method = is_empty ? HANDOVER_NONE : HANDOVER_STILL;
    } else {
        handover->inexact = why_no_witness(plan, handover);
        handover->method = handover->inexact ? HANDOVER_CUTOFF : HANDOVER_WITNESS;
        handover->ignores_query_ids = feeds_shared_table(plan, handover, 2);
    }

    bool is_stuck = source_plan->kafka_table && source_plan->kafka_table->consumer_error;
    if (is_stuck && !handover->anchor.is_rebuilt &&
        !has_lineage(&handover->anchor, BOUNDARY_OFFSETS))
        handover->inexact = history_stuck_without_offsets(plan->arena, handover);
    if (handover->copied && !handover->inexact)
        handover->inexact = why_copy_may_overlap(plan, handover, is_stuck);
    if (handover->inexact)
        plan_warn(plan, NULL, CODE_AT_LEAST_ONCE, handover->anchor.name,
                  "rows that reach '%s' during the build may arrive twice: %s",
                  handover->anchor.name, handover->inexact);
    else if (!handover->anchor.is_rebuilt)
        handover->inexact = repeats_taint(plan, handover);
}

/* SQL for the time from which a root is replayed, or NULL. A table that this run fills is bounded
 * already. `as_planned` counts a window back from the plan's time, not from the build's. */
static Sql start_of(const Plan *plan, const PlanEntry *root, bool as_planned)
{
    if (plan_entry(plan, root->model->driving) || root->fill == FILL_FULL)
        return NULL;
    Window window = root->window;
    Sql fixed = window.start_time
                    ? SQL_FORMAT(plan->arena, "toDateTime64(?, 3, 'UTC')", TEXT(window.start_time))
                    : NULL;
    if (window.lookback_seconds == 0)
        return fixed;
    /* Only the first node has the record of when the build began. */
    Sql now = as_planned || plan->catalog->topology.cluster
                  ? SQL_FORMAT(plan->arena, "toDateTime64(?, 3, 'UTC')",
                               TEXT(utc_text(plan->arena, plan->request.planned_at)))
                  : boundary_time_query(plan);
    Sql moving = SQL_FORMAT(plan->arena, "((?) - toIntervalSecond(?))", now,
                            NUMBER(window.lookback_seconds));
    return fixed ? SQL_FORMAT(plan->arena, "least(?, ?)", fixed, moving) : moving;
}

/* A build that fills first splits all that is outside its scope at the start. */
static size_t wave_of_handover(const Plan *plan, const PlanEntry *root)
{
    return plan->fills_first && !plan_entry(plan, root->model->driving) ? 0 : root->wave;
}

static Handover *new_handover(Plan *plan, const PlanEntry *root, Anchor anchor)
{
    Handover *handover = NEW(plan->arena, Handover);
    *handover = (Handover){.index = plan->snapshot_count++,
                           .wave = wave_of_handover(plan, root),
                           .input = root->model->driving,
                           .anchor = anchor,
                           .source_plan = root->source_plan};
    handover->snapshot_refused = handover_condition(plan, handover, "snapshot_refused");
    handover->cutoff_missed = handover_condition(plan, handover, "cutoff_missed");
    handover->rows_before = handover_node_parameter(plan, handover, "rows");
    return handover;
}

/* Roots of one table and wave share a handover, but a virtual root with a window has its own. */
static Handover *handover_for(Plan *plan, Map *known, const PlanEntry *root)
{
    const Input *input = root->model->driving;
    Sql start = start_of(plan, root, false);
    const char *key =
        start && plan->cutover->has_windows
            ? root->model->name
            : text_format(plan->arena, "%zu %s", wave_of_handover(plan, root), input->name);
    Handover *handover = map_get(known, key);
    if (handover)
        return handover;
    handover = new_handover(plan, root, describe_anchor(plan, input));
    handover->start = start;
    handover->planned_start = start_of(plan, root, true);
    if (start && root->fill == FILL_WINDOW_AND_COPY)
        handover->copied =
            new_handover(plan, root, anchor_of_table(plan->arena, root->change.baseline.relation));
    if (handover->copied)
        PUSH(plan->arena, handover->copied->roots, plan->entry_of[root->model->index]);
    choose_method(plan, handover);
    map_put(known, key, handover);
    PUSH(plan->arena, plan->handovers, handover);
    return handover;
}

/* A live view gets each row as it is inserted, but a replay gets only what merges have left. */
static void warn_of_merged_input(Plan *plan, const PlanEntry *reader, const Anchor *table)
{
    const Model *parent = reader->model->driving->model;
    PlanWarning *warning = plan_warn(
        plan, reader->model, CODE_MERGED_ANCHOR, reader->model->relation,
        "'%s' is filled from the rows that '%s' has kept, and a %s merges rows away; the result "
        "will differ from what a live view, which sees every row, makes of them",
        reader->model->name, ordinary_name(plan->arena, table->name), table->family);
    warning->other = table->name;
    if (parent && !plan_entry(plan, reader->model->driving))
        warning->hint =
            text_format(plan->arena, "select '%s' too%s, so that the replay starts above it",
                        parent->name, plan->cutover->words.force_rebuild);
}

/* An adopted table has nothing above it, so what it has kept is all the history that there is. */
static void check_merging(Plan *plan, Handover *handover, const PlanEntry *root)
{
    const Anchor *anchor = &handover->anchor;
    bool has_rows = root->change.baseline.relation;
    if (family_merges_rows(anchor->family) && handover->method != HANDOVER_NONE &&
        (handover->input->model || has_rows)) {
        warn_of_merged_input(plan, root, anchor);
        if (handover->input->model && !handover->inexact)
            handover->inexact = text_format(
                plan->arena, "'%s' merges rows, so it no longer has all that were inserted",
                anchor->name);
    }
    for (size_t i = 0; handover->copied && i < root->propagated.count; i++) {
        const PlanEntry *below = root->propagated.items[i];
        if (family_merges_rows(handover->copied->anchor.family) &&
            below->model->driving->model == root->model)
            warn_of_merged_input(plan, below, &handover->copied->anchor);
    }
}

static bool reads_column(const Plan *plan, const Model *reader, const char *column)
{
    const SqlNode *query =
        sql_try_parse(plan->arena, sql_parse_statement, span_text(plan->arena, reader->query.text));
    return sql_mentions(query, column);
}

/* A live view got the values that a column's TTL has cleared since. */
static void check_expiring_columns(Plan *plan, Handover *handover, const PlanEntry *root)
{
    const Model *parent = handover->method == HANDOVER_NONE ? NULL : handover->input->model;
    for (size_t i = 0; parent && i < parent->table_columns.count; i++) {
        const Column *column = &parent->table_columns.items[i];
        if (!column->ttl || !reads_column(plan, root->model, column->name))
            continue;
        const char *reason = text_format(plan->arena,
                                         "the column '%s' of '%s' has a TTL, so old rows no longer "
                                         "have the values that were inserted",
                                         column->name, parent->name);
        PlanWarning *warning = plan_warn(
            plan, root->model, CODE_MERGED_ANCHOR, root->model->relation,
            "'%s' may come out differently than it did live: %s", root->model->name, reason);
        if (!handover->anchor.is_rebuilt)
            warning->hint =
                text_format(plan->arena, "select '%s' too%s, so that the replay starts above it",
                            parent->name, plan->cutover->words.force_rebuild);
        handover->inexact = handover->inexact ? handover->inexact : reason;
    }
}

static void check_pulled(Plan *plan, const PlanEntry *root)
{
    const Source *source = root->model->source;
    if (!source->schedule.appends && root->propagated.count > 0)
        plan_warn(plan, root->model, CODE_REPLACING_REFRESH, root->model->relation,
                  "source '%s' has 'append: false', so each refresh replaces '%s' without passing "
                  "rows on to '%s'",
                  source->name, root->model->name, root->propagated.items[0]->model->name)
            ->hint = "read it from a view or as a side reference, or let it append";
}

void handovers_choose(Plan *plan, Diags *diags)
{
    Map known = {.arena = plan->arena};
    bool has_pulled = false;
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        if (entry->root != entry)
            continue;
        const Source *direct = entry->model->driving->source;
        if (source_is_pulled(direct)) {
            check_pulled(plan, entry);
            has_pulled = true;
            continue;
        }
        entry->handover = handover_for(plan, &known, entry);
        PUSH(plan->arena, entry->handover->roots, entry);
        check_input(plan, diags, entry->handover, entry);
        check_merging(plan, entry->handover, entry);
        check_expiring_columns(plan, entry->handover, entry);
    }
    if (plan->request.start_time && has_pulled && plan->handovers.count == 0)
        diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                   "--start-time bounds a replay, and the selected models have none: they are "
                   "pulled or refreshed whole");
}
