#include "plan/history/kept_history.h"

#include "base/text.h"
#include "catalog/kept_tables.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/history/copied_columns.h"
#include "plan/history/time_column.h"
#include "plan/replay/work_tables.h"
#include "resource/source_kind.h"
#include "sql/table_engine.h"

#include <string.h>

/* A merge then leaves one of several times on the sum of their rows. */
static bool adds_up_across_times(Arena *arena, const Relation *table, const char *column)
{
    const char *family = engine_family(arena, table->engine);
    return (text_equal(family, "SummingMergeTree") || text_equal(family, "AggregatingMergeTree")) &&
           !key_names_column(arena, table->order_by, column);
}

/* The landing table above the model that this build creates, or NULL. */
static const char *new_landing_table(const Plan *plan, const PlanEntry *entry)
{
    PlanEntries roots = plan_first_roots(plan, entry);
    for (size_t i = 0; i < roots.count; i++) {
        if (!handover_has_history(roots.items[i]->handover) &&
            (i == 0 || roots.items[i]->change.baseline.view))
            return roots.items[i]->model->source->relation;
    }
    return NULL;
}

static const char *why_no_copy(const Plan *plan, const PlanEntry *entry, const Relation *table,
                               TimeColumn time)
{
    Arena *arena = plan->arena;
    const Model *model = entry->model;
    const Column *column = relation_column(table, model->history_column);
    const char *expiring = new_column_in_ttl(arena, model, table);
    if (!plan->fills_first)
        return text_format(arena, "this build cannot fill it beside the live table, since %s",
                           plan->why_no_swap ? plan->why_no_swap : "'rebuild' is \"drop\"");
    const char *landing = new_landing_table(plan, entry);
    if (landing)
        return text_format(
            arena, "this build creates '%s', whose messages may repeat the copied rows", landing);
    if (!column || !(sql_type_is(arena, column->type, TYPE_DATE) ||
                     sql_type_is(arena, column->type, TYPE_DATETIME)))
        return text_format(arena, "its live table has no date or time '%s'", model->history_column);
    if (time.is_aggregated || adds_up_across_times(arena, table, column->name))
        return text_format(arena,
                           "one value of '%s' stands for rows of several times; keep it by a "
                           "column that it groups and sorts by",
                           column->name);
    return expiring ? text_format(arena,
                                  "its TTL goes by the new column '%s', and would expire every "
                                  "copied row",
                                  expiring)
                    : NULL;
}

/* Those that must shrink if a row is missing, and that chunks can be added up for. */
static SqlList figures_of(Arena *arena, const Recount *recount)
{
    SqlList figures = {0};
    EACH(i, recount->figures) {
        const Figure *figure = &recount->figures.items[i];
        if (figure->only_grows && figure->is_complete && figure->adds_up)
            PUSH(arena, figures, SQL_FORMAT(arena, "toFloat64(?)", figure->sql));
    }
    return figures;
}

static Sql figure_array(Arena *arena, const Recount *recount)
{
    SqlList figures = figures_of(arena, recount);
    return SQL_FORMAT(arena, "CAST([?] AS Array(Float64))",
                      sql_join(arena, &figures, LITERAL(", ")));
}

static Recount recount_of(Arena *arena, const Lineage *lineage)
{
    return recount_over(arena, &lineage->links, LITERAL("input"));
}

static const char *why_no_tally(const Plan *plan, const Lineage *lineage, const Lineage *first)
{
    Arena *arena = plan->arena;
    Recount recount = lineage->is_linked ? recount_of(arena, lineage) : (Recount){0};
    if (!recount.rows)
        return "its live views are gone, or read another input";
    Recount other = recount_of(arena, first);
    if (!text_equal(sql_text(figure_array(arena, &recount)), sql_text(figure_array(arena, &other))))
        return "its streams cannot be counted in the same way";
    return NULL;
}

static bool reads_postgres(const Plan *plan, const PlanEntry *table)
{
    Models streams = model_streams(plan->arena, table->model);
    EACH(i, streams) {
        const PlanEntry *above = plan_entry(plan, streams.items[i]->driving);
        if (model_reads_pulled_source(streams.items[i]) || (above && reads_postgres(plan, above)))
            return true;
    }
    return false;
}

static const char *why_no_comparison(const Plan *plan, const PlanEntry *entry,
                                     const Lineages *lineages, TimeColumn time)
{
    Arena *arena = plan->arena;
    const char *column = entry->model->history_column;
    EACH(i, *lineages) {
        const char *reason = why_no_tally(plan, &lineages->items[i], &lineages->items[0]);
        if (reason)
            return reason;
    }
    if (reads_postgres(plan, entry))
        return "its live views read PostgreSQL";
    if (time.reads_clock)
        return text_format(arena, "'%s' depends on when it is computed", column);
    return time.has_moved ? text_format(arena, "'%s' is now computed in another way", column)
                          : NULL;
}

static bool counts_every_row(Arena *arena, const Lineage *lineage)
{
    Recount recount = recount_of(arena, lineage);
    EACH(i, recount.figures) {
        if (recount.figures.items[i].counts_rows)
            return true;
    }
    return false;
}

static void note_inexact(Plan *plan, Handover *handover, const char *reason)
{
    if (handover->inexact)
        return;
    handover->inexact = reason;
    plan_warn(plan, NULL, CODE_AT_LEAST_ONCE, handover->anchor.name,
              "rows of '%s' may arrive twice: %s", handover->anchor.name, reason);
}

static void note_risks(Plan *plan, const PlanEntry *entry, Handover *handover, TimeColumn time)
{
    const Relation *table = entry->history->table;
    if (time.reads_clock)
        note_inexact(
            plan, handover,
            text_format(plan->arena,
                        "a replay gives them another '%s', so they may also be copied from '%s'",
                        entry->model->history_column, table->name));
    if (!source_is_adopted(handover->source_plan->source)) {
        handover_add_risk(plan, handover, handover->source_plan->stuck,
                          text_format(plan->arena,
                                      "'%s' may hold late rows that Kafka will deliver again",
                                      table->name));
        return;
    }
    note_inexact(
        plan, handover,
        text_format(
            plan->arena,
            "its writers cannot be paused, so a row that arrives during the build and belongs to a "
            "copied period may be both copied from '%s' and caught up",
            table->name));
}

static void choose_for(Plan *plan, Diags *diags, PlanEntry *entry, const Relation *table)
{
    Lineages lineages = lineages_of(plan, entry);
    TimeColumn time = time_column_of(plan, entry);
    const char *reason = why_no_copy(plan, entry, table, time);
    const char *doubt = reason ? NULL : why_no_comparison(plan, entry, &lineages, time);
    const char *unknown = plan->request.keep_before ? NULL : doubt;
    if ((reason || unknown) && (table->rows == 0 || plan->request.allows_history_loss))
        return;
    if (reason || unknown) {
        Diag *diag = diag_error(diags, CODE_CANNOT_KEEP_HISTORY,
                                value_at(entry->model->header, "keep_history.time_column")->span,
                                "model '%s' cannot keep its history: %s%s", entry->model->name,
                                unknown ? "how far its input reaches is unknown, since " : "",
                                reason ? reason : unknown);
        const char *remedy = unknown ? "say with --keep-before TIME which rows to copy; or, "
                             : plan->fills_first && new_landing_table(plan, entry)
                                 ? "if you are moving it to a new source, undo that edit, build a "
                                   "new model on the source first, and then move this one with "
                                   "--keep-before TIME; or, "
                                 : "";
        diag_hint(diag, "%sto rebuild it from its input alone, add --allow-history-loss", remedy);
        return;
    }
    KeptHistory *history = entry->history = NEW(plan->arena, KeptHistory);
    *history = (KeptHistory){table, .lineages = lineages, .is_comparable = !doubt};
    history->before = parameter_new(&plan->workflow, "keep_before",
                                    text_format(plan->arena, "%zu", entry->model->index + 1));
    entry->is_frozen = true;
    history->is_precise = !plan->request.keep_before;
    for (size_t i = 0; !plan->request.keep_before && i < lineages.count; i++) {
        history->is_precise &= counts_every_row(plan->arena, &lineages.items[i]);
        if (lineages.items[i].barrier)
            lineages.items[i].barrier->is_frozen = true;
    }
    PlanEntries roots = plan_first_roots(plan, entry);
    EACH(i, roots)
        note_risks(plan, entry, roots.items[i]->handover, time);
}

/* A published table is not displaced by a build, but by a promotion, which keeps it. */
static bool must_be_kept(const Plan *plan, const PlanEntry *entry, const Relation *table)
{
    bool is_in_doubt = entry->history && table->rows > 0 &&
                       (!entry->history->is_precise || loss_in_columns(plan->arena, entry)) &&
                       !plan_allows(plan, entry->model, CODE_HISTORY_EXPIRED);
    return plan->fills_first && plan->cutover->replaces_in_place &&
           (is_in_doubt || strings_contain(&plan->request.findings.losing, entry->model->name));
}

void kept_history_choose(Plan *plan, Diags *diags)
{
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        const Relation *table = replaced_table(entry);
        if (table && entry->model->history_column && !copies_history(entry))
            choose_for(plan, diags, entry, table);
        if (table && must_be_kept(plan, entry, table))
            entry->kept_as = kept_table_name(plan->arena, table->name, plan->request.planned_at);
    }
}

Sql kept_history_second(Arena *arena, const Model *model)
{
    return SQL_FORMAT(arena, "ifNull(toInt64(toDateTime64(?, 0, 'UTC')), 0)",
                      NAME(model->history_column));
}

bool kept_history_stops_at(const PlanEntry *entry, const PlanEntry *above)
{
    EACH(i, entry->history->lineages) {
        if (entry->history->lineages.items[i].barrier == above)
            return true;
    }
    return false;
}

Sql kept_history_tally(const Plan *plan, const PlanEntry *entry, const Lineage *lineage, Sql input)
{
    Arena *arena = plan->arena;
    Recount recount = recount_over(arena, &lineage->links, input);
    return SQL_FORMAT(
        arena, "SELECT ? AS _stb_second, ? AS _stb_figures\nFROM ?\nGROUP BY _stb_second",
        kept_history_second(arena, entry->model), figure_array(arena, &recount), recount.rows);
}

/* The seconds that the input lacks altogether are one group, so that memory grows with the input's
 * span and not with the table's. */
static Sql last_short_second(const Plan *plan, const PlanEntry *entry, Sql held)
{
    Arena *arena = plan->arena;
    Recount recount = recount_of(arena, &entry->history->lineages.items[0]);
    Sql second = kept_history_second(arena, entry->model);
    return SQL_FORMAT(
        arena,
        "SELECT maxOrNull(last) FROM (\n"
        "  SELECT _stb_group, max(_stb_last) AS last, sumForEach(_stb_excess) AS excess FROM (\n"
        "    SELECT if(_stb_is_given, ?, NULL) AS _stb_group, max(?) AS _stb_last,\n"
        "      ? AS _stb_excess\n"
        "    FROM (SELECT *, ? GLOBAL IN (SELECT _stb_second FROM given) AS _stb_is_given FROM ?)\n"
        "    GROUP BY _stb_group\n"
        "    UNION ALL SELECT _stb_second, _stb_second, arrayMap(x -> -x, _stb_figures) FROM "
        "given)\n"
        "  GROUP BY _stb_group)\n"
        "WHERE _stb_group IS NULL OR arrayExists(x -> x > 0.5, excess)",
        second, second, figure_array(arena, &recount), second, held);
}

/* The next value that the input gives, since a second may stand for a whole day. */
static Sql second_after(Arena *arena, Sql second)
{
    return SQL_FORMAT(arena, "ifNull(arrayFirstOrNull(s -> s > ?, seconds), ? + 1)", second,
                      second);
}

Sql kept_history_split(const Plan *plan, const PlanEntry *entry, Sql tally, Sql held)
{
    Arena *arena = plan->arena;
    if (plan->request.keep_before)
        return SQL_FORMAT(arena, "SELECT toInt64(ceil(toFloat64(toDateTime64(?, 3, 'UTC'))))",
                          TEXT(plan->request.keep_before));
    Sql split = entry->history->is_precise
                    ? SQL_FORMAT(arena, "if(short IS NULL, ?, next)", NUMBER(BEFORE_ALL_TIME))
                    : SQL_FORMAT(arena, "if(empty(seconds), next, ?)",
                                 second_after(arena, LITERAL("next")));
    return SQL_FORMAT(arena,
                      "WITH given AS (SELECT * FROM ?),\n(\n?\n) AS short,\n"
                      "(SELECT arraySort(groupUniqArray(_stb_second)) FROM given) AS seconds,\n"
                      "ifNull(short, ? - 1) AS last_short,\n? AS next\nSELECT toInt64(?)",
                      tally, last_short_second(plan, entry, held), NUMBER(BEFORE_ALL_TIME),
                      second_after(arena, LITERAL("last_short")), split);
}

/* NULL where the replay's own bound decides, which only its snapshot gives. */
static Sql live_tally(const Plan *plan, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    SqlList tallies = {0};
    EACH(i, entry->history->lineages) {
        const Lineage *lineage = &entry->history->lineages.items[i];
        const Handover *handover = lineage->barrier ? NULL : lineage->top->handover;
        const Relation *input = handover ? catalog_relation(plan->catalog, handover->anchor.name)
                                         : replaced_table(lineage->barrier);
        if (!input || (handover && handover->start))
            return NULL;
        PUSH(arena, tallies,
             kept_history_tally(plan, entry, lineage, relation_everywhere(arena, input)));
    }
    return SQL_FORMAT(arena, "(?)", sql_join(arena, &tallies, LITERAL("\nUNION ALL\n")));
}

/* The newest time is left out, since rows may be arriving. */
static Sql gap_query(const Plan *plan, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    Sql tally = entry->history->is_comparable ? live_tally(plan, entry) : NULL;
    if (!tally)
        return NULL;
    return SQL_FORMAT(arena,
                      "WITH (SELECT groupArray(_stb_second) FROM ?) AS seconds\n"
                      "SELECT count() FROM (SELECT ? AS second FROM ?)\n"
                      "WHERE second >= (?) AND (empty(seconds) OR second < arrayMax(seconds))\n"
                      "  AND second GLOBAL NOT IN (SELECT arrayJoin(seconds))",
                      tally, kept_history_second(arena, entry->model),
                      relation_everywhere(arena, entry->history->table),
                      kept_history_split(plan, entry, NULL, NULL));
}

static Sql estimate_query(const Plan *plan, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    Sql held = relation_everywhere(arena, entry->history->table);
    Sql tally = plan->request.keep_before ? NULL : live_tally(plan, entry);
    if (!tally && !plan->request.keep_before)
        return NULL;
    Sql second = kept_history_second(arena, entry->model);
    return SQL_FORMAT(arena,
                      "WITH assumeNotNull((?)) AS _stb_split\n"
                      "SELECT [_stb_split, toInt64(countIf(? < _stb_split)),\n"
                      "  toInt64(countIf(? >= _stb_split))] FROM ?",
                      kept_history_split(plan, entry, tally, held), second, second, held);
}

Probes kept_history_probes(Plan *plan, size_t round)
{
    Probes probes = {0};
    EACH(i, plan->entries) {
        KeptHistory *history = plan->entries.items[i]->history;
        if (!history || (round > 0 && (!history->probes[0].answer || plan->request.keep_before)))
            continue;
        history->probes[round].sql = estimate_query(plan, plan->entries.items[i]);
        PUSH(plan->arena, probes, &history->probes[round]);
        if (plan->request.keep_before) {
            history->gap.sql = gap_query(plan, plan->entries.items[i]);
            PUSH(plan->arena, probes, &history->gap);
        }
    }
    return probes;
}

static void take_estimate(Arena *arena, KeptHistory *history, const char *answer)
{
    Strings numbers = text_split(arena, answer ? answer : "", "[,]");
    if (numbers.count != 3 ||
        (history->has_estimate && text_integer(numbers.items[0]) > history->estimate))
        return;
    history->has_estimate = true;
    history->estimate = text_integer(numbers.items[0]);
    history->rows_before = text_integer(numbers.items[1]);
    history->rows_after = text_integer(numbers.items[2]);
}

static const char *loss_after_split(const Plan *plan, const PlanEntry *entry)
{
    const PlanRequest *request = &plan->request;
    if (!request->keep_before)
        return NULL;
    if (request->start_time && strcmp(request->keep_before, request->start_time) < 0)
        return "may lose its rows from between --keep-before and --start-time";
    int64_t rows = text_integer(entry->history->gap.answer ? entry->history->gap.answer : "0");
    return rows > 0
               ? text_format(plan->arena,
                             "loses %s from after --keep-before that its input no longer gives",
                             text_counted(plan->arena, (uint64_t)rows, "row"))
               : NULL;
}

void kept_history_estimate(Plan *plan)
{
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        KeptHistory *history = entry->history;
        if (!history)
            continue;
        for (size_t round = 0; round < COUNT(history->probes); round++)
            take_estimate(plan->arena, history, history->probes[round].answer);
        const char *loss = loss_after_split(plan, entry);
        if (!loss && history->table->rows > 0 &&
            (!history->has_estimate || history->rows_before > 0))
            loss = loss_in_columns(plan->arena, entry);
        entry_note_loss(plan->arena, entry, loss);
    }
}
