#include "test.h"

#include "base/text.h"
#include "workflow/control.h"
#include "workflow/summary.h"

/* Runs a workflow on two nodes. The script has a word for each test that is sent: "10" holds on the
 * first node only. The trace has each step's id, and the nodes if those are not both. */
typedef struct {
    Control control;
    Strings script, trace;
    size_t answers;
    const char *fails, *interrupts; /* the id of a step */
} Rehearsal;

static bool perform(void *context, const Step *step)
{
    Rehearsal *run = context;
    bool first = control_includes_node(&run->control, 0),
         second = control_includes_node(&run->control, 1);
    PUSH(run->control.arena, run->trace,
         text_format(run->control.arena, "%s%s", step->id,
                     first && second ? ""
                     : first         ? "@0"
                                     : "@1"));
    const TestStep *test = step_as(step, STEP_TEST);
    if (test) {
        assert_true(run->answers < run->script.count);
        const char *answer = run->script.items[run->answers++];
        control_set_on_node(&run->control, test->holds, 0, answer[0] == '1');
        control_set_on_node(&run->control, test->holds, 1, answer[1] == '1');
    }
    return !text_equal(step->id, run->fails);
}

static bool is_interrupted(void *context)
{
    const Rehearsal *run = context;
    return run->interrupts && strings_contain(&run->trace, run->interrupts);
}

static const char *rehearse(Rehearsal *run, const Workflow *workflow, const char *script)
{
    run->control = control_new(workflow->arena, workflow, 2);
    run->script = text_split(workflow->arena, script, " ");
    if (!control_run(&run->control, &workflow->steps, &(Performer){perform, is_interrupted, run}))
        PUSH(workflow->arena, run->trace, "STOPPED");
    return strings_join(workflow->arena, &run->trace, " ");
}

static Statement named(Workflow *workflow, const char *id)
{
    return statement_new(workflow, PHASE_BOUNDARY, id, NULL, LITERAL("SELECT 1"));
}

TEST(a_condition_chooses_blocks_and_nodes)
{
    Workflow workflow = {.arena = t->arena}, *w = &workflow;
    const Condition *found = condition_new(w, "found", NULL);
    workflow_add_test(w, named(w, "look"), found);
    WHEN(w, found)
        workflow_add(w, named(w, "yes"));
    UNLESS(w, found)
        workflow_add(w, named(w, "no"));
    WHERE(w, found)
        workflow_add(w, named(w, "there"));
    WHEN(w, NULL)
        workflow_add(w, named(w, "always"));

    EXPECT_TEXT(rehearse(&(Rehearsal){0}, w, "00"), "look no always");
    EXPECT_TEXT(rehearse(&(Rehearsal){0}, w, "01"), "look yes there@1 always");
    EXPECT_TEXT(rehearse(&(Rehearsal){0}, w, "11"), "look yes there always");
    EXPECT_TEXT(rehearse(&(Rehearsal){.fails = "yes"}, w, "11"), "look yes STOPPED");
    assert_int_equal(workflow_statement_count(w), 3);
}

TEST(a_retry_undoes_between_tries_and_gives_up)
{
    Workflow workflow = {.arena = t->arena}, *w = &workflow;
    const Condition *stale = condition_new(w, "stale", NULL),
                    *refused = condition_new(w, "refused", NULL);
    RetryStep *retry = workflow_add_retry(w, stale, 3, refused);
    INSIDE(w, &retry->undo)
        workflow_add(w, named(w, "undo"));
    INSIDE(w, &retry->body)
        workflow_add_test(w, named(w, "try"), stale);
    WHEN(w, refused)
        workflow_add(w, named(w, "fallback"));

    EXPECT_TEXT(rehearse(&(Rehearsal){0}, w, "00"), "try");
    EXPECT_TEXT(rehearse(&(Rehearsal){0}, w, "10 01 00"), "try undo try undo try");
    EXPECT_TEXT(rehearse(&(Rehearsal){0}, w, "10 10 10"), "try undo try undo try fallback");
    EXPECT_TEXT(rehearse(&(Rehearsal){.fails = "undo"}, w, "10"), "try undo STOPPED");
}

static void add_mark(Workflow *w, bool is_finished, const char *id)
{
    Strings models = text_split(w->arena, "a b", " ");
    const Condition *refused = condition_new(w, id, NULL);
    ModelStateStep *state = workflow_add_model_state(w, models, is_finished, refused);
    INSIDE(w, &state->body)
        workflow_add_test(w, named(w, id), refused);
    INSIDE(w, &state->fallback)
        workflow_add(w, named(w, "marker"));
}

TEST(models_are_unfinished_from_their_mark_until_they_are_full)
{
    static const struct {
        const char *script, *fails, *interrupts, *trace, *unfinished;
    } cases[] = {
        {"00 00", NULL, NULL, "mark fill record", ""},
        {"00", "mark", NULL, "mark STOPPED", ""},
        {"00", "fill", NULL, "mark fill STOPPED", "a b"},
        {"00 00", "record", NULL, "mark fill record STOPPED", ""},
        {"00", NULL, "fill", "mark fill STOPPED", "a b"},
        {"10", NULL, "mark", "mark marker STOPPED", "a b"},
    };
    Workflow workflow = {.arena = t->arena};
    add_mark(&workflow, false, "mark");
    workflow_add(&workflow, named(&workflow, "fill"));
    add_mark(&workflow, true, "record");
    for (size_t i = 0; i < COUNT(cases); i++) {
        Rehearsal run = {.fails = cases[i].fails, .interrupts = cases[i].interrupts};
        EXPECT_TEXT(rehearse(&run, &workflow, cases[i].script), cases[i].trace);
        Strings unfinished = control_unfinished(&run.control);
        EXPECT_TEXT(strings_join(t->arena, &unfinished, " "), cases[i].unfinished);
    }
}
