/* Records which rows the new views see, so that exactly those are left out of history.
 *
 * Views are created in this order: a receipt for each root, witness 1, the roots' own, witness 2.
 * An insert runs through a prefix of that list. One with a query id fed a root exactly if it left
 * that root's receipt. One without (a Kafka cycle) fed every root if witness 2 saw it.
 *
 * Work tables:
 *   seen      what the receipts and witnesses wrote: (witness, query_id, row_key, place)
 *   unsure    keys of id-less rows that witness 1 had seen and witness 2 had not
 *   shared    keys in both the snapshot and `seen`; an old row may have the key of a new one
 *   counted   the rows of `seen` with those keys, at a moment when no more were arriving
 *   copies    the anchor's rows with those keys, at the same moment */
#include "plan/replay/witness.h"

#include "base/text.h"
#include "plan/replay/history_query.h"
#include "plan/replay/mutations.h"
#include "plan/replay/snapshot.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "plan/steps/definer.h"
#include "plan/steps/model_objects.h"
#include "plan/steps/placement.h"
#include "sql/quote.h"
#include "workflow/recorders.h"

enum { ATTACH_TRIES = 5, COUNT_TRIES = 100 };

typedef struct {
    Plan *plan;
    Handovers witnessed;
    Strings consumers;
    LIST(const Parameter *) versions; /* for each of `witnessed`; see mutations_version_query */
    const Condition *ambiguous;       /* an insert may have fed only some roots */
    const Condition *overlaps;        /* a witnessed row has the key of one in a snapshot */
    const Condition *moving;          /* such rows arrived while they were being counted */
} Witnessing;

static const char *receipt_purpose(const Plan *plan, size_t root)
{
    return text_format(plan->arena, "receipt%zu", root + 1);
}

static void add_recorder(Plan *plan, const Handover *handover, const char *purpose,
                         bool has_definer, Sql query)
{
    Definer definer = definer_if(plan->arena, plan->catalog, has_definer);
    workflow_add(&plan->workflow,
                 plan_statement(plan, PHASE_REALIZATION,
                                text_format(plan->arena, "attach_%s_to", purpose),
                                handover->anchor.name,
                                SQL_FORMAT(plan->arena, "CREATE MATERIALIZED VIEW ? TO ?? AS\n??",
                                           work_table(plan, handover, purpose),
                                           work_table(plan, handover, WITNESS_PURPOSE),
                                           definer.security, query, definer.settings)));
}

/* The subquery keeps our names from shadowing columns of the user's that are called the same. */
static void add_witness(Plan *plan, const Handover *handover, const char *number)
{
    Arena *arena = plan->arena;
    add_recorder(
        plan, handover, text_format(arena, "witness%s", number), false,
        SQL_FORMAT(
            arena,
            "SELECT ? AS witness, ? AS query_id, _stb_key AS row_key, _stb_place AS place\n"
            "FROM (SELECT ? AS _stb_key, ? AS _stb_place FROM ?)",
            TEXT(number), handover_query_id(handover), history_row_key(arena, &handover->anchor),
            history_row_place(arena, &handover->anchor), plan_table(plan, handover->anchor.name)));
}

void add_attachments(Plan *plan, const Handover *handover, bool is_witnessed)
{
    for (size_t i = 0; is_witnessed && i < handover->roots.count; i++) {
        const Model *root = handover->roots.items[i]->model;
        /* Without a definer it would run as the writer, who need not be able to read the root. */
        add_recorder(plan, handover, receipt_purpose(plan, i), true,
                     SQL_FORMAT(plan->arena,
                                "SELECT ? AS witness, queryID() AS query_id FROM ? LIMIT 1",
                                TEXT(root->view), plan_table(plan, root->relation)));
    }
    if (is_witnessed)
        add_witness(plan, handover, "1");
    EACH(i, handover->roots)
        add_model_view(plan, handover->roots.items[i]);
    if (is_witnessed)
        add_witness(plan, handover, "2");
}

/* With SYNC, each drop would wait for the running inserts. One drain follows them all instead. */
static void add_recorder_drop(Plan *plan, const Handover *handover, const char *purpose)
{
    workflow_add(&plan->workflow, plan_statement(plan, PHASE_BOUNDARY,
                                                 text_format(plan->arena, "drop_%s_for", purpose),
                                                 handover->anchor.name,
                                                 SQL_FORMAT(plan->arena, "DROP TABLE IF EXISTS ?",
                                                            work_table(plan, handover, purpose))));
}

void add_recorder_drops(Plan *plan, const Handover *handover)
{
    add_recorder_drop(plan, handover, "witness2");
    add_recorder_drop(plan, handover, "witness1");
    EACH(i, handover->roots)
        add_recorder_drop(plan, handover, receipt_purpose(plan, i));
}

static void add_truncation(Plan *plan, const char *name)
{
    workflow_add(&plan->workflow, plan_statement(plan, PHASE_TEARDOWN, "empty", name,
                                                 SQL_FORMAT(plan->arena, "TRUNCATE TABLE ?",
                                                            plan_table(plan, name))));
}

/* A drain, after which the rows of its inserts are on every replica too. */
static void add_settling(const Witnessing *work)
{
    add_drain(&work->plan->workflow, work->plan->catalog, work->consumers);
    EACH(i, work->witnessed) {
        const Handover *handover = work->witnessed.items[i];
        add_catching_up(work->plan, PHASE_STABILIZATION, handover->anchor.name);
        add_catching_up(work->plan, PHASE_STABILIZATION,
                        work_name(work->plan, handover, WITNESS_PURPOSE));
    }
}

/* Undoes the attaching, for another try. */
static void add_undoing(const Witnessing *work)
{
    Plan *plan = work->plan;
    EACH(i, work->witnessed) {
        const Handover *handover = work->witnessed.items[i];
        EACH(j, handover->roots) {
            const Model *root = handover->roots.items[j]->model;
            add_drop(&plan->workflow, plan->catalog, PHASE_TEARDOWN, root->view);
            if (root->dead_letter_view)
                add_drop(&plan->workflow, plan->catalog, PHASE_TEARDOWN, root->dead_letter_view);
        }
        add_recorder_drops(plan, handover);
    }
    add_drain(&plan->workflow, plan->catalog, work->consumers);
    EACH(i, work->witnessed) {
        const Handover *handover = work->witnessed.items[i];
        EACH(j, handover->roots) {
            const PlanEntry *root = handover->roots.items[j];
            if (!root->model->stores_nothing)
                add_truncation(plan, root->model->relation);
            EACH(k, root->propagated) {
                if (!root->propagated.items[k]->model->stores_nothing)
                    add_truncation(plan, root->propagated.items[k]->model->relation);
            }
        }
        add_truncation(plan, work_name(plan, handover, WITNESS_PURPOSE));
        add_work_drop(plan, handover, "unsure");
        add_work_drop(plan, handover, "cutoff");
        add_work_drop(plan, handover, "snapshot");
        add_snapshot_table(plan, handover);
    }
}

static Sql unsure_query(const Plan *plan, const Handover *handover, Sql condition)
{
    return SQL_FORMAT(plan->arena,
                      "SELECT row_key FROM ? WHERE query_id = ''?\n"
                      "GROUP BY row_key HAVING countIf(witness = '1') > countIf(witness = '2')",
                      work_table(plan, handover, WITNESS_PURPOSE), condition);
}

/* `why`, followed by an anchor's name, says why no try succeeded. */
static void add_loop(const Witnessing *work, const Condition *again, size_t tries,
                     void (*add_undo)(const Witnessing *), void (*add_body)(const Witnessing *),
                     const char *why)
{
    Plan *plan = work->plan;
    const Condition *given_up = condition_new(&plan->workflow, again->name, "for_good");
    RetryStep *retry = workflow_add_retry(&plan->workflow, again, tries, given_up);
    INSIDE(&plan->workflow, &retry->undo)
        add_undo(work);
    INSIDE(&plan->workflow, &retry->body)
        add_body(work);
    EACH(i, work->witnessed) {
        Handover *handover = work->witnessed.items[i];
        handover_add_risk(plan, handover, given_up,
                          text_format(plan->arena, "%s '%s'", why, handover->anchor.name));
    }
}

static void add_attaching(const Witnessing *work)
{
    Plan *plan = work->plan;
    EACH(i, work->witnessed)
        add_version_reading(plan, work->witnessed.items[i], work->versions.items[i]);
    EACH(i, work->witnessed)
        add_attachments(plan, work->witnessed.items[i], true);
    add_settling(work);

    EACH(i, work->witnessed) {
        add_work_table(plan, work->witnessed.items[i], "unsure",
                       unsure_query(plan, work->witnessed.items[i], LITERAL("")));
        add_snapshot(plan, work->witnessed.items[i]);
    }
    add_settling(work);

    EACH(i, work->witnessed) {
        const Handover *handover = work->witnessed.items[i];
        Sql earlier =
            SQL_FORMAT(plan->arena, " AND row_key IN ?", work_table(plan, handover, "unsure"));
        add_shard_test(plan, handover, "compare_witnesses_of", work->ambiguous,
                       SQL_FORMAT(plan->arena, "SELECT count() FROM (?)",
                                  unsure_query(plan, handover, earlier)));
        add_version_test(plan, handover, work->versions.items[i], WITNESS_PURPOSE, work->ambiguous);
    }
}

/* An id-less insert that began between the two witnesses may have fed some roots and not others.
 * The gap is milliseconds, so starting over is rarely needed. A mutation calls for it too. */
static void add_attach_loop(const Witnessing *work)
{
    add_loop(work, work->ambiguous, ATTACH_TRIES, add_undoing, add_attaching,
             "inserts or mutations kept starting while the views were being attached to");
}

static Sql counted_rows(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(
        plan->arena, "? WHERE witness IN ('1', '2') AND row_key IN (SELECT row_key FROM ?)",
        work_table(plan, handover, WITNESS_PURPOSE), work_table(plan, handover, "shared"));
}

static Sql copies_query(const Plan *plan, const Handover *handover)
{
    const Anchor *anchor = &handover->anchor;
    return SQL_FORMAT(
        plan->arena,
        "SELECT ?, ? AS _stb_key FROM ?\nWHERE ?\n  AND _stb_key IN (SELECT row_key FROM ?)",
        anchor_column_list(plan->arena, anchor), history_row_key(plan->arena, anchor),
        plan_table(plan, anchor->name), history_in_range(plan, handover, "shared"),
        work_table(plan, handover, "shared"));
}

static void add_shared_keys(const Witnessing *work, const Handover *handover)
{
    Plan *plan = work->plan;
    add_work_table(plan, handover, "shared",
                   SQL_FORMAT(plan->arena,
                              "SELECT DISTINCT row_key, assumeNotNull(place) AS place FROM "
                              "?\nWHERE witness = '1' AND row_key IN (\n"
                              "  SELECT ? FROM ?\n  WHERE ?)",
                              work_table(plan, handover, WITNESS_PURPOSE),
                              history_row_key(plan->arena, &handover->anchor),
                              work_table(plan, handover, "snapshot"),
                              history_in_range(plan, handover, WITNESS_PURPOSE)));
    add_shard_test(
        plan, handover, "count_shared_rows_of", work->overlaps,
        SQL_FORMAT(plan->arena, "SELECT count() FROM ?", work_table(plan, handover, "shared")));
}

static void add_count_drops(const Witnessing *work)
{
    EACH(i, work->witnessed) {
        add_work_drop(work->plan, work->witnessed.items[i], "counted");
        add_work_drop(work->plan, work->witnessed.items[i], "copies");
    }
}

/* Count the witnessed rows, copy the stored ones, count again. If no more came meanwhile, both
 * describe one moment. The drains let a row that has reached one side reach the other. */
static void add_counting(const Witnessing *work)
{
    Plan *plan = work->plan;
    EACH(i, work->witnessed) {
        const Handover *handover = work->witnessed.items[i];
        add_work_table(plan, handover, "counted",
                       SQL_FORMAT(plan->arena, "SELECT * FROM ?", counted_rows(plan, handover)));
    }

    WHEN(&plan->workflow, work->overlaps)
        add_settling(work);
    EACH(i, work->witnessed)
        add_work_table(plan, work->witnessed.items[i], "copies",
                       copies_query(plan, work->witnessed.items[i]));
    WHEN(&plan->workflow, work->overlaps)
        add_settling(work);
    EACH(i, work->witnessed) {
        const Handover *handover = work->witnessed.items[i];
        add_shard_test(plan, handover, "recount_rows_of", work->moving,
                       SQL_FORMAT(plan->arena, "SELECT count() != (SELECT count() FROM ?) FROM ?",
                                  work_table(plan, handover, "counted"),
                                  counted_rows(plan, handover)));
    }
}

void add_seen_table(Plan *plan, const Handover *handover)
{
    /* Equal blocks must not be taken for retries, whatever the server's defaults. */
    Sql settings = plan->catalog->topology.has_replicas
                       ? LITERAL(" SETTINGS replicated_deduplication_window = 0")
                       : LITERAL(" SETTINGS non_replicated_deduplication_window = 0");
    Sql sql = SQL_FORMAT(plan->arena,
                         "CREATE TABLE ? (witness String, query_id String, row_key FixedString(16),"
                         " place Nullable(Float64))\nENGINE = ? ORDER BY tuple()?",
                         work_table(plan, handover, WITNESS_PURPOSE),
                         placement_engine(plan, "MergeTree"), settings);
    workflow_add(&plan->workflow, plan_statement(plan, PHASE_PREPARATION, "create_seen_for",
                                                 handover->anchor.name, sql));
}

static void add_witness_protocol(const Witnessing *work)
{
    Plan *plan = work->plan;
    EACH(i, work->witnessed)
        add_seen_table(plan, work->witnessed.items[i]);
    add_attach_loop(work);
    EACH(i, work->witnessed)
        add_shared_keys(work, work->witnessed.items[i]);
    add_loop(work, work->moving, COUNT_TRIES, add_count_drops, add_counting,
             "identical rows never stopped arriving in");
    EACH(i, work->witnessed) {
        Handover *handover = work->witnessed.items[i];
        const Condition *mutated = handover_condition(plan, handover, "mutated");
        add_version_test(plan, handover, work->versions.items[i], "shared", mutated);
        handover_add_risk(plan, handover, mutated,
                          text_format(plan->arena,
                                      "'%s' was mutated while its new rows were being counted",
                                      handover->anchor.name));
        add_recorder_drops(plan, handover);
    }
    /* Inserts that still write to `seen` would fail when it is dropped. */
    add_drain(&plan->workflow, plan->catalog, work->consumers);
}

void add_witnessed(Plan *plan, const Handovers *handovers)
{
    if (handovers->count == 0)
        return;
    const Handover *first = handovers->items[0];
    Witnessing work = {plan, .ambiguous = handover_condition(plan, first, "ambiguous"),
                       .moving = handover_condition(plan, first, "moving"),
                       .overlaps = handover_condition(plan, first, "overlaps")};
    Handovers plain = {0};
    EACH(i, *handovers) {
        Handover *handover = handovers->items[i];
        consumers_above(plan->arena, &work.consumers,
                        catalog_relation(plan->catalog, handover->source_plan->source->relation));
        Handovers *list = handover->method == HANDOVER_WITNESS ? &work.witnessed : &plain;
        PUSH(plan->arena, *list, handover);
    }
    EACH(i, work.witnessed)
        PUSH(plan->arena, work.versions,
             handover_node_parameter(plan, work.witnessed.items[i], "version"));

    EACH(i, plain)
        add_attachments(plan, plain.items[i], false);
    if (plain.count > 0)
        add_drain(&plan->workflow, plan->catalog, work.consumers);
    EACH(i, plain)
        add_snapshot(plan, plain.items[i]);
    if (work.witnessed.count > 0)
        add_witness_protocol(&work);
}

void add_witness_drops(Plan *plan, const Handover *handover)
{
    static const char *const purposes[] = {"copies", "counted", "shared", "unsure",
                                           WITNESS_PURPOSE};
    for (size_t i = 0; i < COUNT(purposes); i++)
        add_work_drop(plan, handover, purposes[i]);
}
