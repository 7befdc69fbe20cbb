#include "execute/bad_row.h"

#include "base/clock.h"
#include "base/grid.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "compile/quarantine.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "sql/parser.h"
#include "sql/quote.h"

#include <inttypes.h>
#include <string.h>

enum { SEARCH_SECONDS = 10, LONGEST_VALUE = 200 };

typedef struct {
    Arena *arena;
    const Plan *plan;
    Client *client;
    int64_t deadline_ms;
    const PlanEntry *root;

    Model model; /* the one at fault, set up to quarantine if it can */
    const SqlNode *tree;
    size_t column; /* the number of columns, until it is known */
    const char *value, *position;
} BadRowSearch;

/* An error inside a function, and not one about the server's limits. */
static bool is_about_a_row(const Reply *reply)
{
    return reply->failure == FAILURE_SERVER && reply->code != SERVER_MEMORY_LIMIT &&
           strstr(reply->message, "while executing 'FUNCTION");
}

/* The replay's own model, unless the message names the view of one below it. */
static const Model *model_at_fault(const Plan *plan, const PlanEntry *root, const char *message)
{
    Arena *arena = plan->arena;
    const Manifest *filled = plan->fills_first ? plan->shadows : plan->manifest;
    static const char words[] = "while pushing to view ";
    const char *place = strstr(message, words);
    Strings parts = text_split(arena, place ? place + strlen(words) : "", " .`:");
    for (size_t i = 1; i < parts.count; i++) {
        EACH(j, root->propagated) {
            const Model *model = root->propagated.items[j]->model;
            const Model *named = filled->models.items[model->index];
            if (text_equal(parts.items[i], named->view) ||
                text_equal(parts.items[i], named->dead_letter_view))
                return model;
        }
    }
    return root->model;
}

/* The tables below the replay's input are half filled, so their queries take their place. */
static Render over_the_anchor(const BadRowSearch *search, const Model *model)
{
    Render how = {search->arena, search->plan->catalog->database, SECRETS_REVEALED,

                  .cluster = search->plan->manifest->config->cluster};
    if (model->index != search->root->model->index) {
        const Model *parent = model->driving->model;
        Render above = over_the_anchor(search, parent);
        how.driver = SQL_FORMAT(search->arena, "(\n?\n)", render_kept_rows(&above, parent));
    }
    return how;
}

static Reply probe(const BadRowSearch *search, Sql columns, Sql query)
{
    int64_t seconds = (search->deadline_ms - clock_ms()) / 1000;
    if (seconds < 1)
        return (Reply){FAILURE_TIMEOUT, .body = ""};
    Setting limit = {"max_execution_time", text_format(search->arena, "%" PRId64, seconds)};
    return client_read_patiently(
        search->client, search->arena,
        (Request){SQL_FORMAT(search->arena, "SELECT ? FROM (\n?\n) LIMIT 1", columns, query),
                  .settings = {&limit, 1, 1}});
}

static size_t column_named(const Model *model, const char *name)
{
    size_t i = 0;
    while (i < model->columns.count && !text_equal(model->columns.items[i].name, name))
        i++;
    return i;
}

/* Whether there is a row that quarantine would set aside. */
static bool find_failing_cast(BadRowSearch *search)
{
    Arena *arena = search->arena;
    Render how = over_the_anchor(search, &search->model);
    Reply reply = probe(search,
                        LITERAL("failed_columns[1], JSONExtract(payload, failed_columns[1], "
                                "'Nullable(String)'), kafka_partition, kafka_offset"),
                        render_bad_rows(&how, &search->model));
    Rows rows = reply_rows(arena, &reply);
    if (reply.failure || rows.count != 1 || rows.items[0].count != 4)
        return false;
    const char **cells = rows.items[0].items;
    search->column = column_named(&search->model, cells[0]);
    search->value = "NULL";
    if (cells[1])
        search->value = grid_quoted(
            arena, utf8_repair(arena, text_format(arena, "%.*s%s", LONGEST_VALUE, cells[1],
                                                  strlen(cells[1]) > LONGEST_VALUE ? "..." : "")));
    if (cells[3])
        search->position = cells[2]
                               ? text_format(arena, "partition %s, offset %s", cells[2], cells[3])
                               : text_format(arena, "offset %s", cells[3]);
    return search->column < search->model.columns.count;
}

/* ClickHouse computes only the columns that are asked for, so each can be tried alone. */
static void find_failing_column(BadRowSearch *search, const Model *model)
{
    Render how = over_the_anchor(search, model);
    Sql query = render_kept_rows(&how, model);
    Strings names = columns_names(search->arena, &model->columns);
    /* Under quarantine every row needs all of its values, so it is those that are tried. */
    if (search->model.quarantine) {
        Model uncast = *model;
        uncast.query = search->model.quarantine->values;
        query = render_query(&how, &uncast);
        EACH(i, names)
            names.items[i] = sql_text(quarantine_value(search->arena, i));
    }
    if (probe(search, LITERAL("count()"), query).failure)
        return;
    for (search->column = 0; search->column < names.count; search->column++) {
        Sql sum = SQL_FORMAT(search->arena, "sum(ignore(?))", NAME(names.items[search->column]));
        Reply reply = probe(search, sum, query);
        if (is_about_a_row(&reply))
            return;
    }
}

static Span place_of(const BadRowSearch *search)
{
    const SqlNode *item = sql_child(sql_first_select(search->tree), AST_COLUMNS)->first;
    for (size_t i = 0; item && i < search->column; i++)
        item = item->next;
    return item ? item->span : search->model.span;
}

static const char *remedies(const BadRowSearch *search, const QuarantineRefusal *refusal)
{
    static const char tolerate[] = "make the expression accept such values, as the ...OrNull and "
                                   "...OrZero functions do";
    const char *other =
        search->value ? "add 'on_row_error quarantine' to the model's header, which sets such rows "
                        "aside"
        : search->model.quarantine
            ? "leave the conversion to the column's cast, under 'on_row_error quarantine', which "
              "catches only the final cast"
            : text_format(search->arena, "%s (it cannot quarantine, as %s)", refusal->remedy,
                          refusal->reason);
    return text_format(search->arena, "either %s, or %s; then build again", tolerate, other);
}

static void rewrite(const BadRowSearch *search, Diag *diag, const char *reason)
{
    Arena *arena = search->arena;
    const Model *model = &search->model;
    const Column *column =
        search->column < model->columns.count ? &model->columns.items[search->column] : NULL;
    const char *subject =
        column ? text_format(arena, "column '%s' of model '%s'", column->name, model->name)
               : text_format(arena, "model '%s'", model->name);
    diag->code = CODE_BAD_ROW;
    diag->span = span_authored(place_of(search));
    diag->message =
        column && search->value
            ? text_format(arena, "could not replay: %s cannot be cast to %s: %s%s%s%s", subject,
                          column->type, search->value, search->position ? " (" : "",
                          search->position ? search->position : "", search->position ? ")" : "")
            : text_format(arena, "could not replay: %s fails on a row: %s", subject, reason);
}

void bad_row_explain(const Plan *plan, const Execution *execution)
{
    const FillStep *fill =
        execution->failed_step ? step_as(execution->failed_step, STEP_FILL) : NULL;
    const Reply *reply = &execution->failed_reply;
    if (!execution->failure || !fill ||
        (fill->rows != ROWS_REPLAYED && fill->rows != ROWS_CAUGHT_UP) || !is_about_a_row(reply))
        return;
    Arena *arena = plan->arena;
    const PlanEntry *root = plan_entry_named(plan, fill->model);
    const Model *model = model_at_fault(plan, root, reply->message);
    BadRowSearch search = {arena,
                           plan,
                           client_node(execution->client, execution->failed_node),
                           clock_ms() + (int64_t)SEARCH_SECONDS * 1000,
                           root,
                           *model,
                           sql_parse_statement(&(Diags){.arena = arena}, model->query.text),
                           .column = model->columns.count};
    QuarantineRefusal refusal;
    search.model.quarantine = quarantine_prepare(arena, model, search.tree, &refusal);
    if (model->quarantine || !search.model.quarantine || !find_failing_cast(&search)) {
        search.value = NULL;
        find_failing_column(&search, model);
    }
    rewrite(&search, execution->failure, message_without_echo(arena, reply->message));
    diag_hint(execution->failure, "%s", remedies(&search, &refusal));
}
