#include "workflow/swap_record.h"

#include "base/json.h"
#include "base/text.h"

enum { RECORD_VERSION = 1 };

static const char *const branch_names[] = {"when", "unless", "where"};

static json_t *condition_json(const Condition *condition)
{
    return condition ? json_integer((json_int_t)condition->index) : NULL;
}

static json_t *statement_json(const Statement *statement)
{
    const Step *step = &statement->step;
    const AttemptStep *attempt = step_as(step, STEP_ATTEMPT);
    const TestStep *test = step_as(step, STEP_TEST);
    const char *kind = attempt                    ? "attempt"
                       : test                     ? "test"
                       : step->kind == STEP_DRAIN ? "drain"
                       : step->kind == STEP_FILL  ? "fill"
                                                  : "statement";
    json_t *settings = json_object();
    EACH(i, statement->settings)
        json_object_set_new(settings, statement->settings.items[i].name,
                            json_text(statement->settings.items[i].value));
    bool creates_view = statement->grants.privileges == MAY_CREATE_VIEW;
    return JSON_OBJECT({"kind", json_text(kind)}, {"id", json_text(step->id)},
                       {"sql", json_text(sql_text(statement->sql))}, {"settings", settings},
                       {"at_home", statement->nodes == NODES_HOME ? json_true() : NULL},
                       {"masked", statement->secret_sql ? json_true() : NULL},
                       {"creates_view", creates_view ? json_true() : NULL},
                       {"sets", condition_json(attempt ? attempt->refused
                                               : test  ? test->holds
                                                       : NULL)});
}

static json_t *steps_json(const Steps *steps);

static json_t *block_json(Branch branch, const Condition *condition, const Steps *steps)
{
    return JSON_OBJECT({"kind", json_text(branch_names[branch])},
                       {"condition", condition_json(condition)}, {"steps", steps_json(steps)});
}

static json_t *steps_json(const Steps *steps)
{
    json_t *list = json_array();
    EACH(i, *steps) {
        const Step *step = steps->items[i];
        const IfStep *choice = step_as(step, STEP_IF);
        const RetryStep *retry = step_as(step, STEP_RETRY);
        const ModelStateStep *state = step_as(step, STEP_MODEL_STATE);
        if (choice) {
            json_array_append_new(list,
                                  block_json(choice->branch, choice->condition, &choice->body));
        } else if (retry) {
            json_array_append_new(
                list, JSON_OBJECT(
                          {"kind", json_text("retry")}, {"condition", condition_json(retry->again)},
                          {"sets", condition_json(retry->given_up)},
                          {"tries", json_integer((json_int_t)retry->tries)},
                          {"undo", steps_json(&retry->undo)}, {"steps", steps_json(&retry->body)}));
        } else if (state) {
            json_array_append_new(list, block_json(IF_TRUE, NULL, &state->body));
            json_array_append_new(list, block_json(IF_TRUE, state->refused, &state->fallback));
        } else if (step_statement(step)) {
            json_array_append_new(list, statement_json(step_statement(step)));
        } else {
            bug("step %s cannot be part of a swap", step->id);
        }
    }
    return list;
}

const char *swap_record_write(const Workflow *workflow, const SwapStep *swap)
{
    return json_to_line(workflow->arena, JSON_OBJECT({"version", json_integer(RECORD_VERSION)},
                                                     {"models", json_strings(&swap->models)},
                                                     {"resumed", condition_json(swap->resumed)},
                                                     {"spoiled", condition_json(swap->spoiled)},
                                                     {"steps", steps_json(&swap->body)}));
}

typedef struct {
    Workflow *workflow;
    Map conditions; /* by their number in the record */
} RecordReading;

static const Condition *read_condition(RecordReading *reading, const json_t *node, const char *key)
{
    const json_t *number = json_object_get(node, key);
    if (!number)
        return NULL;
    const char *name =
        text_format(reading->workflow->arena, "%" JSON_INTEGER_FORMAT, json_integer_value(number));
    if (!map_get(&reading->conditions, name))
        map_put(&reading->conditions, name, condition_new(reading->workflow, name, NULL));
    return map_get(&reading->conditions, name);
}

static Statement read_statement(Arena *arena, const json_t *node)
{
    Statement statement = {.step.id = json_get_text(arena, node, "id"),
                           .sql = sql_parsed(json_get_text(arena, node, "sql")),
                           .nodes = json_object_get(node, "at_home") ? NODES_HOME : NODES_ALL};
    statement.secret_sql = json_object_get(node, "masked") ? statement.sql : NULL;
    statement.grants.privileges = json_object_get(node, "creates_view") ? MAY_CREATE_VIEW : 0;
    json_t *settings = json_object_get(node, "settings"), *value;
    const char *name;
    json_object_foreach(settings, name, value)
        PUSH(arena, statement.settings,
             (Setting){text_copy(arena, name), json_get_text(arena, settings, name)});
    return statement;
}

static void read_steps(RecordReading *reading, Steps *block, const json_t *list);

static void read_step(RecordReading *reading, const json_t *node)
{
    Workflow *workflow = reading->workflow;
    const char *kind = json_get_text(workflow->arena, node, "kind");
    const Condition *condition = read_condition(reading, node, "condition");
    const Condition *sets = read_condition(reading, node, "sets");
    for (Branch branch = 0; branch < COUNT(branch_names); branch++) {
        if (text_equal(kind, branch_names[branch]))
            read_steps(reading, workflow_add_if(workflow, branch, condition),
                       json_object_get(node, "steps"));
    }
    if (text_equal(kind, "retry")) {
        size_t tries = (size_t)json_integer_value(json_object_get(node, "tries"));
        RetryStep *retry = workflow_add_retry(workflow, condition, tries, sets);
        read_steps(reading, &retry->undo, json_object_get(node, "undo"));
        read_steps(reading, &retry->body, json_object_get(node, "steps"));
    }
    Statement statement = read_statement(workflow->arena, node);
    if (text_equal(kind, "attempt"))
        workflow_add_attempt(workflow, statement, sets);
    else if (text_equal(kind, "test"))
        workflow_add_test(workflow, statement, sets);
    else if (text_equal(kind, "drain"))
        workflow_add_drain(workflow, statement, (Strings){0});
    else if (text_equal(kind, "fill"))
        workflow_add_fill(workflow, (FillStep){.statement = statement});
    else if (statement.sql)
        workflow_add(workflow, statement);
}

static void read_steps(RecordReading *reading, Steps *block, const json_t *list)
{
    INSIDE(reading->workflow, block) {
        for (size_t i = 0; i < json_array_size(list); i++)
            read_step(reading, json_array_get(list, i));
    }
}

const SwapStep *swap_record_read(Workflow *workflow, const char *text)
{
    json_t *record = json_loads(text, 0, NULL);
    SwapStep *swap = NULL;
    if (json_integer_value(json_object_get(record, "version")) == RECORD_VERSION) {
        RecordReading reading = {workflow, {.arena = workflow->arena}};
        swap =
            workflow_add_swap(workflow, json_get_strings(workflow->arena, record, "models"), NULL);
        swap->resumed = read_condition(&reading, record, "resumed");
        swap->spoiled = read_condition(&reading, record, "spoiled");
        read_steps(&reading, &swap->body, json_object_get(record, "steps"));
    }
    json_decref(record);
    return swap;
}
