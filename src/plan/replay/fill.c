#include "plan/replay/fill.h"

#include "base/text.h"
#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/placement.h"
#include "project/query_settings.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "sql/quote.h"
#include "workflow/chunks.h"

static bool bears_on_rows(const QuerySetting *setting)
{
    return safeguard_against(setting->name, setting->value) || setting_is_meaningful(setting->name);
}

/* After INSERT, ClickHouse takes a query that starts with FROM for the clause FROM INFILE, and 25.8
 * takes none that starts with a parenthesis. */
static bool may_follow_insert(Arena *arena, Sql query)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, sql_text(query)));
    SqlToken first = sql_scan_significant(&lexer);
    return sql_token_is(first, "SELECT") || sql_token_is(first, "WITH");
}

/* The SETTINGS of an INSERT's query reach the views below its table too, which live they do not.
 * So where the model's own bear on rows, this makes `query` a subquery. It also does that to one
 * that may not follow INSERT. */
static Sql replay_confine_settings(Arena *arena, const Model *model, Sql query)
{
    bool must_confine = !may_follow_insert(arena, query);
    SqlList shared = {0};
    EACH(i, model->query_settings) {
        const QuerySetting *setting = &model->query_settings.items[i];
        /* A subquery may not have another analyzer than its statement. */
        if (bears_on_rows(setting) && !setting_chooses_analyzer(setting->name))
            must_confine |= setting->is_outermost;
        else if (setting->is_outermost)
            PUSH(arena, shared, sql_parsed(span_text(arena, setting->span)));
    }
    if (!must_confine)
        return query;
    return SQL_FORMAT(arena, "SELECT * FROM (\n?\n)??", query,
                      LITERAL_IF(shared.count, " SETTINGS "),
                      sql_join(arena, &shared, LITERAL(", ")));
}

static Settings replay_settings(Arena *arena, const Model *model)
{
    static const Setting ours[] = {{"async_insert", "0"}, {"max_partitions_per_insert_block", "0"}};
    Settings settings = {0};
    for (size_t i = 0; i < COUNT(ours); i++) {
        if (!settings_find(&model->replay_settings, ours[i].name))
            PUSH(arena, settings, ours[i]);
    }
    EACH(i, model->replay_settings)
        PUSH(arena, settings, model->replay_settings.items[i]);
    return settings;
}

FillStep fill_step(Plan *plan, const Model *model, FilledRows rows, const char *from, Sql sql)
{
    static const struct {
        const char *verb, *doing;
    } words[] = {[ROWS_REPLAYED] = {"replay", "replay"},
                 [ROWS_COPIED] = {"seed", "copy the older rows of"},
                 [ROWS_REJECTED] = {"quarantine", "record the bad rows of"},
                 [ROWS_CAUGHT_UP] = {"catch_up", "catch up"},
                 [ROWS_COUNTED] = {"recount", "find the history that is left for"},
                 [ROWS_LINKED] = {"link", "link the published parts of"},
                 [ROWS_LOADED] = {"load", "load"}};
    Statement insert =
        plan_statement(plan, PHASE_REPLAY, words[rows].verb,
                       rows == ROWS_COPIED ? model_ordinary_name(model) : model->name, sql);
    insert.step.doing = text_format(plan->arena, "%s model '%s'", words[rows].doing, model->name);
    insert.nodes = NODES_ONE_PER_SHARD;
    insert.is_long = true;
    insert.settings = replay_settings(plan->arena, model);
    return (FillStep){insert, rows, model->name, from,
                      .has_authored_settings = model->replay_settings.count > 0};
}

/* A query that takes its rows one by one needs no more memory for a large chunk, and a join reads
 * its other table once for each. */
void fill_in_chunks(const Plan *plan, FillStep *fill, const Parameter *parts, bool is_grouped)
{
    enum { GROUPED_ROWS = 256 * 1024, PLAIN_ROWS = 8 * 1024 * 1024 };
    int64_t chosen = plan->project->config->chunk_rows;
    fill->parts = parts;
    fill->chunk_rows = chosen ? chosen : is_grouped ? GROUPED_ROWS : PLAIN_ROWS;
}

const Parameter *add_part_listing(Plan *plan, const char *table, const char *subject, Nodes nodes)
{
    Statement listing = plan_statement(plan, PHASE_BOUNDARY, "list_parts_of", subject,
                                       chunks_listing_query(plan->arena, plan_table(plan, table)));
    listing.nodes = nodes;
    listing.is_long = true;
    Parameter *parts = parameter_new(&plan->workflow, listing.step.id, NULL);
    parts->is_per_node = true;
    workflow_add_test(&plan->workflow, listing, NULL)->keeps = parts;
    return parts;
}

CaptureStep *add_capture(Plan *plan, const Handover *handover)
{
    Strings models = {0};
    EACH(i, handover->roots)
        PUSH(plan->arena, models, handover->roots.items[i]->model->name);
    Statement reading = plan_statement(plan, PHASE_BOUNDARY, "capture_replay",
                                       handover->roots.items[0]->model->name,
                                       history_capture_query(plan, handover));
    reading.step.doing =
        text_format(plan->arena, "read the boundaries of '%s'", handover->anchor.name);
    reading.nodes = NODES_ONE_PER_SHARD;
    reading.is_long = true;
    Condition *has_history = handover_condition(plan, handover, "has_history");
    has_history->is_expected = true;
    return workflow_add_capture(
        &plan->workflow, (CaptureStep){reading, handover->anchor.name, models,
                                       boundary_mode_names[handover->source_plan->source->mode],
                                       .has_history = has_history});
}

static Render over_input(const Plan *plan, const Replay *replay, Secrets secrets)
{
    Render how = plan_render(plan);
    how.secrets = secrets;
    how.driver = replay->input;
    how.filter = replay->filter;
    return how;
}

static Sql replay_sql(const Plan *plan, const Replay *replay, Secrets secrets)
{
    const Model *model = replay->model;
    Render how = over_input(plan, replay, secrets);
    Strings columns = columns_names(plan->arena, &model->columns);
    Sql query = replay_confine_settings(plan->arena, model, render_kept_rows(&how, model));
    return SQL_FORMAT(plan->arena, "INSERT INTO ? (?)\n?", plan_table(plan, model->relation),
                      sql_names(plan->arena, &columns), query);
}

static Sql dead_letters_sql(const Plan *plan, const Replay *replay, Secrets secrets)
{
    Render how = over_input(plan, replay, secrets);
    return SQL_FORMAT(plan->arena, "INSERT INTO ? (" LETTER_COLUMNS ")\n?",
                      plan_table(plan, replay->letters_to ? replay->letters_to : how.dead_letters),
                      replay_confine_settings(plan->arena, replay->model,
                                              render_dead_letters(&how, replay->model)));
}

Replay replay_of_history(const Plan *plan, const PlanEntry *root, const Model *model,
                         const Condition *has_history)
{
    const Handover *handover = root->handover;
    return (Replay){model,
                    ROWS_REPLAYED,
                    handover->anchor.name,
                    history_query(plan, handover, root->model),
                    handover->parts,
                    NODES_ONE_PER_SHARD,
                    .has_rows = has_history};
}

static void add_insert(Plan *plan, const Replay *replay, FilledRows rows,
                       Sql (*sql)(const Plan *, const Replay *, Secrets))
{
    const Model *model = replay->model;
    FillStep fill = fill_step(plan, model, rows, replay->from, sql(plan, replay, SECRETS_MASKED));
    if (model_reads_pulled_source(model))
        fill.statement.secret_sql = sql(plan, replay, SECRETS_REVEALED);
    fill.statement.nodes = replay->nodes;
    fill.statement.parameter = replay->parameter;
    fill_in_chunks(plan, &fill, replay->parts, model->is_aggregate);
    workflow_add_fill(&plan->workflow, fill);
}

void add_replay(Plan *plan, Replay replay)
{
    /* Over no rows, an aggregate without GROUP BY would still yield one. */
    WHERE(&plan->workflow, replay.model->is_aggregate ? replay.has_rows : NULL) {
        add_insert(plan, &replay, replay.rows, replay_sql);
        if (replay.model->dead_letter_view)
            add_insert(plan, &replay, ROWS_REJECTED, dead_letters_sql);
    }
}
