#include "plan/history/loss.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "plan/history/gaps.h"
#include "plan/history/kept_history.h"
#include "plan/history/links.h"
#include "plan/history/recount.h"
#include "plan/replay/history_query.h"
#include "resource/source_kind.h"
#include "sql/functions.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

/* What one plan may spend on recounts, in rows read; analysing a query counts as some too. */
enum { RECOUNT_ALLOWANCE = 4 * 1000 * 1000, RECOUNT_OVERHEAD = 20 * 1000 };

#define ADOPTED_REASON "the model's table was adopted or converted, and may be the older of the two"

/* A table that stays, and from which others are refilled. */
typedef struct {
    const Relation *table;
    Anchor anchor;
    Probe gaps_probe, window_probe;
} Origin;

/* A table with rows that the plan replaces. */
typedef struct {
    PlanEntry *entry;
    const Relation *table, *view;
    Origin *origin;  /* NULL if there is none, as for a landing table that was lost */
    Links links;     /* up to the origin; empty if the live views do not lead there as planned */
    bool is_partial; /* the origin is a proxy for a table that is itself refilled */
    bool is_placed_by_time; /* which the model may have rounded down */
    LIST(Origin *) streams; /* in the place of `origin`, if several streams feed it */
    Probe older, recounts[2];
    Recount recount;
} ReplacedTable;

struct LossSearch {
    Plan *plan;
    Arena *arena;
    LIST(ReplacedTable *) replaced;
    Map origins; /* by the table's name and where its replay starts */
    size_t recount_round;
};

/* `handover` is NULL for a table that is not replayed itself. */
static Origin *origin_for(LossSearch *search, const Relation *table, const Handover *handover)
{
    if (!table)
        return NULL;
    Arena *arena = search->arena;
    Sql start = handover ? handover->planned_start : NULL;
    const char *key = text_format(arena, "%s %s", table->name, start ? sql_text(start) : "");
    Origin *origin = map_get(&search->origins, key);
    if (origin)
        return origin;
    origin = NEW(arena, Origin);
    *origin =
        (Origin){table, .anchor = handover ? handover->anchor : anchor_of_table(arena, table)};
    origin->gaps_probe.sql = gaps_query(search->plan->catalog, table, origin->anchor.is_landing);
    if (start)
        origin->window_probe.sql = SQL_FORMAT(
            arena, "SELECT count() FROM (SELECT 1 FROM ? WHERE NOT ifNull(? >= ?, 0) LIMIT 1)",
            relation_everywhere(arena, table),
            NAME(handover->anchor.roles[history_clock_role(handover)]), start);
    map_put(&search->origins, key, origin);
    return origin;
}

static void trace(LossSearch *search, ReplacedTable *replaced)
{
    const Plan *plan = search->plan;
    Lineage lineage = lineages_of(plan, replaced->entry).items[0];
    const PlanEntry *top = lineage.top, *parent = lineage.barrier;
    replaced->links = lineage.links;
    replaced->view = replaced->links.items[0].view;
    replaced->links.count = lineage.is_linked ? replaced->links.count : 0;
    replaced->is_partial = parent != NULL;
    if (parent)
        replaced->origin = origin_for(search, replaced_table(parent), NULL);
    else if (top->handover)
        replaced->origin = origin_for(
            search, catalog_relation(plan->catalog, top->handover->anchor.name), top->handover);
}

/* A stream that is new has brought no history yet. */
static void trace_streams(LossSearch *search, ReplacedTable *replaced)
{
    const Plan *plan = search->plan;
    PlanEntries roots = plan_first_roots(plan, replaced->entry);
    EACH(i, roots) {
        const Handover *handover = roots.items[i]->handover;
        Origin *origin =
            origin_for(search, catalog_relation(plan->catalog, handover->anchor.name), handover);
        if (origin || roots.items[i]->change.baseline.view)
            PUSH(plan->arena, replaced->streams, origin);
    }
}

LossSearch *loss_search_begin(Plan *plan)
{
    LossSearch *search = NEW(plan->arena, LossSearch);
    *search = (LossSearch){plan, plan->arena, .origins.arena = plan->arena};
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        const Relation *table = replaced_table(entry);
        if (!table || table->rows == 0 || copies_history(entry))
            continue;
        ReplacedTable *replaced = NEW(plan->arena, ReplacedTable);
        *replaced = (ReplacedTable){entry, .table = table};
        if (entry->model->mixes_streams)
            trace_streams(search, replaced);
        else if (entry->model->kind->is_streamed)
            trace(search, replaced);
        PUSH(plan->arena, search->replaced, replaced);
    }
    return search;
}

Probes loss_search_inputs(LossSearch *search)
{
    Probes probes = {0};
    EACH(i, search->origins.entries) {
        Origin *origin = search->origins.entries.items[i].value;
        PUSH(search->arena, probes, &origin->window_probe);
        PUSH(search->arena, probes, &origin->gaps_probe);
    }
    return probes;
}

static Gaps gaps_of(const LossSearch *search, const ReplacedTable *replaced)
{
    const Origin *origin = replaced->origin;
    Gaps gaps = gaps_judge(search->arena, origin->table, origin->gaps_probe.answer);
    bool is_newer = replaced->view && origin->table->modified_at > replaced->view->modified_at;
    if (!gaps.reason && is_newer)
        gaps.reason = "it has been altered or replaced since the model was built";
    if (!gaps.reason && replaced->entry->change.baseline.is_adopted)
        gaps.reason = ADOPTED_REASON;
    return gaps;
}

static bool is_empty(const Relation *table)
{
    return table->rows == 0 && text_ends_with(table->engine, "MergeTree");
}

static bool is_cut_by_window(const Origin *origin)
{
    return origin->window_probe.sql && !text_equal(origin->window_probe.answer, "0");
}

static bool has_word(Arena *arena, const char *sql, const char *word)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, sql));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        if (sql_token_is(token, word))
            return true;
    }
    return false;
}

/* A row that a filter or a join let through once may not pass again. */
static bool keeps_every_row(Arena *arena, const Links *links)
{
    EACH(i, *links) {
        const Relation *view = links->items[i].view;
        if (view->reads.count > 1 || has_word(arena, view->query, "WHERE") ||
            has_word(arena, view->query, "JOIN"))
            return false;
    }
    return true;
}

/* Many tables have one row for each of a whole input's, and need no closer look. */
static bool needs_look(const LossSearch *search, const ReplacedTable *replaced)
{
    const Origin *origin = replaced->origin;
    return origin && !is_empty(origin->table) && !is_cut_by_window(origin) &&
           (gaps_of(search, replaced).reason || replaced->table->rows != origin->table->rows ||
            replaced->entry->model->is_aggregate ||
            !keeps_every_row(search->arena, &replaced->links));
}

static bool has_role(Arena *arena, const ReplacedTable *replaced, Role role)
{
    return replaced->origin->anchor.roles[role] && relation_has_role(arena, replaced->table, role);
}

static Sql is_below_lowest(Arena *arena, const ReplacedTable *replaced, Role role)
{
    /* A model may have cut the fraction off a time. */
    return SQL_FORMAT(arena, "?? < (SELECT min(?) FROM ?)", NAME(role_columns[role]),
                      role == ROLE_CURSOR ? LITERAL("") : LITERAL(" + INTERVAL 1 SECOND"),
                      NAME(replaced->origin->anchor.roles[role]),
                      relation_everywhere(arena, replaced->origin->table));
}

/* NULL if the table's rows do not say where they came from. */
static Sql older_rows_query(Arena *arena, ReplacedTable *replaced)
{
    SqlList tests = {0};
    if (has_role(arena, replaced, ROLE_PARTITION) && has_role(arena, replaced, ROLE_OFFSET)) {
        Anchor own = {.roles = {role_columns[ROLE_PARTITION], role_columns[ROLE_OFFSET]}};
        Sql lowest = history_offsets(arena, &replaced->origin->anchor, LITERAL("min"),
                                     relation_everywhere(arena, replaced->origin->table));
        PUSH(arena, tests, history_offset_test(arena, &own, LITERAL("<"), lowest, true));
    }
    if (has_role(arena, replaced, ROLE_CURSOR))
        PUSH(arena, tests, is_below_lowest(arena, replaced, ROLE_CURSOR));
    if (has_role(arena, replaced, ROLE_LANDED_AT))
        PUSH(arena, tests, is_below_lowest(arena, replaced, ROLE_LANDED_AT));
    replaced->is_placed_by_time = tests.count == 0;
    if (replaced->is_placed_by_time && has_role(arena, replaced, ROLE_TIMESTAMP))
        PUSH(arena, tests, is_below_lowest(arena, replaced, ROLE_TIMESTAMP));
    return tests.count == 0
               ? NULL
               : SQL_FORMAT(arena, "SELECT count() FROM (SELECT 1 FROM ? WHERE ? LIMIT 1)",
                            relation_everywhere(arena, replaced->table),
                            sql_join(arena, &tests, LITERAL(" OR ")));
}

Probes loss_search_positions(LossSearch *search)
{
    Probes probes = {0};
    EACH(i, search->replaced) {
        ReplacedTable *replaced = search->replaced.items[i];
        const char *family = engine_family(search->arena, replaced->table->engine);
        /* A SummingMergeTree adds positions up. */
        if (needs_look(search, replaced) && !text_equal(family, "SummingMergeTree"))
            replaced->older.sql = older_rows_query(search->arena, replaced);
        PUSH(search->arena, probes, &replaced->older);
    }
    return probes;
}

static RecountResult recount_result(Arena *arena, const ReplacedTable *replaced,
                                    const char **shortfall)
{
    return recount_judge(arena, &replaced->recount, replaced->recounts[0].answer,
                         replaced->recounts[1].answer, shortfall);
}

/* Tables whose input shows signs of loss come first, since for them it decides most. */
static void choose_recounts(LossSearch *search)
{
    int64_t left = RECOUNT_ALLOWANCE;
    for (int has_gaps = 1; has_gaps >= 0; has_gaps--) {
        EACH(i, search->replaced) {
            ReplacedTable *replaced = search->replaced.items[i];
            if (replaced->links.count == 0 || !needs_look(search, replaced) ||
                (text_equal(replaced->older.answer, "1") && !replaced->is_placed_by_time) ||
                (gaps_of(search, replaced).reason != NULL) != has_gaps)
                continue;
            int64_t cost = replaced->origin->table->rows + RECOUNT_OVERHEAD;
            if (cost <= left)
                replaced->recount =
                    recount_prepare(search->arena, &replaced->links, replaced->origin->table);
            left -= replaced->recount.sql ? cost : 0;
        }
    }
}

Probes loss_search_recounts(LossSearch *search)
{
    size_t round = search->recount_round++;
    if (round == 0)
        choose_recounts(search);
    Probes probes = {0};
    EACH(i, search->replaced) {
        ReplacedTable *replaced = search->replaced.items[i];
        const char *shortfall;
        if (round == 0 || (replaced->recounts[0].answer &&
                           recount_result(search->arena, replaced, &shortfall) != RECOUNT_MATCHES))
            replaced->recounts[round].sql = replaced->recount.sql;
        PUSH(search->arena, probes, &replaced->recounts[round]);
    }
    return probes;
}

static bool was_fed_by(Arena *arena, const Relation *table, const Relation *origin)
{
    Relations upstream = relation_upstream(arena, table);
    EACH(i, upstream) {
        if (text_equal(ordinary_name(arena, upstream.items[i]->name),
                       ordinary_name(arena, origin->name)))
            return true;
    }
    return false;
}

static bool is_replaced_whole(const Relation *table)
{
    return table->writers.count == 0 || table->writers.items[0]->replaces_target;
}

/* What follows the table's name in the finding, where no table is left to compare it with. */
static const char *loss_without_origin(Arena *arena, const ReplacedTable *replaced)
{
    const Model *model = replaced->entry->model;
    const Relation *table = replaced->table;
    if (model->seed)
        return table->writers.count > 0
                   ? "becomes a seed; its own rows may be the only copy of older history"
                   : NULL;
    if (!model->kind->is_streamed)
        return "becomes a view, which shows only what its inputs still hold; its own rows may be "
               "the only copy of older history";
    if (!source_is_pulled(model->source))
        return text_format(arena,
                           "is refilled from a new landing table, so it may lose history: '%s' "
                           "gets only what its topic still retains",
                           model->source->relation);
    const PullWords *pull = &source_kind(model->source)->pull;
    if (model->source->schedule.appends)
        return pull->loss_of_appended;
    return is_replaced_whole(table) ? NULL : pull->loss_of_replaced;
}

static bool has_older_rows(Arena *arena, const ReplacedTable *replaced)
{
    const char *shortfall;
    if (replaced->is_placed_by_time &&
        recount_result(arena, replaced, &shortfall) == RECOUNT_MATCHES)
        return false;
    return replaced->origin &&
           (is_empty(replaced->origin->table) || text_equal(replaced->older.answer, "1"));
}

static const char *certain_loss(Arena *arena, const ReplacedTable *replaced)
{
    const Origin *origin = replaced->origin;
    const char *name = origin->table->name, *shortfall = NULL;
    if (is_cut_by_window(origin))
        return text_format(arena,
                           "loses its history from before the start time: '%s' %s older rows, and "
                           "they are not replayed",
                           name, origin->window_probe.answer ? "has" : "may have");
    if (has_older_rows(arena, replaced))
        return text_format(
            arena, "holds rows that are older than anything left in '%s'; the rebuild loses them",
            name);
    if (recount_result(arena, replaced, &shortfall) == RECOUNT_FALLS_SHORT)
        return text_format(
            arena,
            "holds more history than a replay of '%s' gives it (%s); the rebuild loses "
            "the difference",
            name, shortfall);
    return NULL;
}

static const char *possible_loss(const LossSearch *search, const ReplacedTable *replaced)
{
    Arena *arena = search->arena;
    const Relation *origin = replaced->origin->table;
    const char *shortfall;
    if (replaced->links.count == 0 && replaced->view && !was_fed_by(arena, replaced->table, origin))
        return text_format(
            arena, "was filled from another input than '%s', so the rebuild may lose history",
            origin->name);
    bool is_recounted = recount_result(arena, replaced, &shortfall) == RECOUNT_MATCHES;
    bool has_no_older = text_equal(replaced->older.answer, "0");
    Gaps gaps = gaps_of(search, replaced);
    /* Rows need not expire in the order in which they came. */
    bool is_within = has_no_older && replaced->table->rows <= origin->rows &&
                     !(origin->ttl && has_word(arena, origin->ttl, "WHERE"));
    if (gaps.reason && !is_recounted && !(gaps.is_expiry && is_within))
        return text_format(arena,
                           "may hold history that '%s' no longer has, since %s; the rebuild would "
                           "lose it",
                           origin->name, gaps.reason);
    /* The checks above went through the driving input, but took the others as they are now. */
    bool is_driver_cleared = !replaced->is_partial && (is_recounted || has_no_older);
    EACH(i, replaced->entry->model->inputs) {
        const Input *input = &replaced->entry->model->inputs.items[i];
        const PlanEntry *above = plan_entry(search->plan, input);
        if (above && above->loss && !(input->kind == EDGE_DRIVING && is_driver_cleared))
            return text_format(arena, "reads '%s', so it may lose history too",
                               model_ordinary_name(above->model));
        const Relation *side = input->kind == EDGE_DRIVING || above
                                   ? NULL
                                   : catalog_relation(search->plan->catalog, input_relation(input));
        if (side && side->ttl && !is_recounted)
            return text_format(arena,
                               "reads '%s', which has a TTL, so the rebuild may lose history",
                               ordinary_name(arena, side->name));
    }
    return NULL;
}

/* A model's history is split by what the live tables give, and so too early if the replay reads one
 * that has shrunk. */
static const char *loss_through_inputs(const Plan *plan, const PlanEntry *entry,
                                       const PlanEntry *table)
{
    Models streams = model_streams(plan->arena, table->model);
    EACH(i, streams) {
        EACH(j, streams.items[i]->inputs) {
            const Input *input = &streams.items[i]->inputs.items[j];
            const PlanEntry *above = plan_entry(plan, input);
            if (!above || above == table)
                continue;
            bool is_passed = input->kind == EDGE_DRIVING && !kept_history_stops_at(entry, above);
            const char *loss = is_passed ? loss_through_inputs(plan, entry, above) : NULL;
            if (loss)
                return loss;
            if (above->loss && !is_passed)
                return text_format(plan->arena,
                                   "is recomputed from '%s', so it may lose history too",
                                   model_ordinary_name(above->model));
        }
    }
    return NULL;
}

static const char *departed_feeder(Arena *arena, const PlanEntry *entry)
{
    const TableDifference *edit = table_diff_find(
        &entry->change.edits, &(TableDifference){PART_OPTION, .name = FEEDERS_OPTION});
    Strings before = text_split(arena, edit && edit->before ? edit->before : "", ", ");
    Strings now = models_names(arena, &entry->model->feeders);
    EACH(i, before) {
        if (!strings_contain(&now, before.items[i]))
            return before.items[i];
    }
    return NULL;
}

/* Its rows do not say which stream brought them, so any sign of loss in one counts. */
static const char *loss_in_streams(const LossSearch *search, const ReplacedTable *replaced)
{
    Arena *arena = search->arena;
    const char *departed = departed_feeder(arena, replaced->entry);
    if (departed)
        return text_format(arena, "loses the rows that came from '%s', which no longer fills it",
                           departed);
    EACH(i, replaced->streams) {
        const Origin *origin = replaced->streams.items[i];
        if (!origin)
            return "is refilled from a new landing table, so it may lose history";
        const char *reason =
            is_cut_by_window(origin)
                ? "its rows from before the start time are not replayed"
                : gaps_judge(arena, origin->table, origin->gaps_probe.answer).reason;
        if (!reason && is_empty(origin->table))
            reason = "it is empty";
        if (!reason && replaced->entry->change.baseline.is_adopted)
            reason = ADOPTED_REASON;
        if (reason)
            return text_format(
                arena,
                "may hold history that '%s' no longer gives, since %s; the rebuild would lose it",
                origin->table->name, reason);
    }
    EACH(i, replaced->entry->model->inputs) {
        const PlanEntry *above = plan_entry(search->plan, &replaced->entry->model->inputs.items[i]);
        if (above && above->loss)
            return text_format(arena, "reads '%s', so it may lose history too",
                               model_ordinary_name(above->model));
    }
    return NULL;
}

static bool varies_by_run(const SqlNode *expression)
{
    SQL_WALK(node, expression) {
        if (sql_varies_by_run(node))
            return true;
    }
    return false;
}

/* A column that the table fills by itself, or one of a hand-made view, may say when a row came. */
static const char *loss_of_values(Arena *arena, const ReplacedTable *replaced)
{
    const PlanEntry *entry = replaced->entry;
    const char *name = NULL;
    EACH(i, entry->model->table_columns) {
        const Column *column = &entry->model->table_columns.items[i];
        if (column->default_sql && column->kind != COLUMN_ALIAS &&
            relation_column(replaced->table, column->name) &&
            varies_by_run(sql_try_parse(arena, sql_parse_expression, column->default_sql)))
            name = column->name;
    }
    const SqlNode *query =
        entry->change.baseline.is_adopted
            ? sql_try_parse(arena, sql_parse_statement, sql_text(entry->change.sql))
            : NULL;
    SQL_WALK(node, query) {
        if (node->kind == AST_ALIAS && relation_column(replaced->table, node->text) &&
            varies_by_run(node->first))
            name = node->text;
    }
    return name && entry->model->kind->is_triggered
               ? text_format(arena,
                             "has values in '%s' that were made when each row arrived; the rebuild "
                             "makes new ones",
                             name)
               : NULL;
}

static void judge(const LossSearch *search, const ReplacedTable *replaced)
{
    Arena *arena = search->arena;
    if (replaced->entry->model->mixes_streams) {
        const char *loss = loss_in_streams(search, replaced);
        entry_note_loss(arena, replaced->entry, loss ? loss : loss_of_values(arena, replaced));
        return;
    }
    const char *loss =
        replaced->origin ? certain_loss(arena, replaced) : loss_without_origin(arena, replaced);
    if (!loss && replaced->origin)
        loss = possible_loss(search, replaced);
    replaced->entry->has_older_rows = has_older_rows(arena, replaced);
    entry_note_loss(arena, replaced->entry, loss ? loss : loss_of_values(arena, replaced));
}

/* In the order of the entries, since a loss passes on to the models below. */
void loss_search_end(LossSearch *search)
{
    size_t next = 0;
    EACH(i, search->plan->entries) {
        PlanEntry *entry = search->plan->entries.items[i];
        if (next < search->replaced.count && search->replaced.items[next]->entry == entry)
            judge(search, search->replaced.items[next++]);
        else if (entry->history)
            entry_note_loss(search->arena, entry, loss_through_inputs(search->plan, entry, entry));
    }
}
