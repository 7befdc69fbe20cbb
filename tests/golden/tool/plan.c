/* plan_probe CATALOG WORDS...: what `stb WORDS...` would plan in the working folder's project, if
 * the servers were as the file CATALOG says. It prints sections, each under a line `-- name --`. */
#include "catalog_file.h"
#include "workflow_text.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/building.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "compile/renames.h"
#include "operation/build_request.h"
#include "plan/changes/drift.h"
#include "plan/deployments/janitor.h"
#include "plan/deployments/promote.h"
#include "plan/deployments/reconcile.h"
#include "plan/deployments/rollback.h"
#include "plan/planner.h"
#include "plan/preconditions/user_settings.h"
#include "plan/rename/pending.h"
#include "plan/rename/rename.h"
#include "report/deployment_json.h"
#include "report/deployment_text.h"
#include "report/plan_json.h"
#include "report/plan_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Invocation call;
    json_t *file;
    const Manifest *manifest;
    const Catalog *catalog;
    bool is_embedded;
} Case;

static void section(const char *name)
{
    printf("-- %s --\n", name);
}

static void print_json(Case *test, json_t *document)
{
    section("json");
    fputs(json_to_document(test->call.arena, document), stdout);
}

static void print_workflow(const Workflow *workflow)
{
    section("workflow");
    workflow_print(workflow);
}

/* The first answer whose key is a part of the query. */
static void answer(void *context, Arena *arena, const Probes *probes)
{
    (void)arena;
    const Case *test = context;
    EACH(i, *probes) {
        Probe *probe = probes->items[i];
        const char *part;
        json_t *value;
        json_object_foreach(json_object_get(test->file, "answers"), part, value) {
            if (probe->sql && !probe->answer && strstr(sql_text(probe->sql), part))
                probe->answer = json_string_value(value);
        }
    }
}

static bool has_backlog(void *context, Arena *arena, const SourcePlan *source_plan)
{
    (void)arena;
    const json_t *backlogs = json_object_get(((const Case *)context)->file, "backlogs");
    return json_is_true(json_object_get(backlogs, source_plan->source->name));
}

static bool review_profile(Case *test, Plan *plan)
{
    Arena *arena = test->call.arena;
    json_t *rows = json_object_get(test->file, "profile");
    Profile profile = {.arena = arena};
    if (!profile_check_models(plan, test->call.diags))
        return false;
    if (!rows)
        return true;
    if (!profile_read(&profile,
                      text_format(arena, "[%s]\n", json_to_line(arena, json_incref(rows))), 0))
        bug("the catalog's profile cannot be read");
    profile_warn_of_risk(plan, &profile, "ann");
    Settings suspects = profile_meaningful_settings(plan, &profile, &(Settings){0});
    profile_warn_of_meaning(plan, &suspects, &(LiveSettings){0}, "ann");
    return !plan->request.is_build || profile_check_limits(plan, test->call.diags, &profile, "ann");
}

static bool plan_one_mode(Case *test, PlanRequest request)
{
    if (request.mode == MODE_VIRTUAL && !request.deployment_id)
        request.deployment_id = "20310309T140500Z_new";
    DataReader data = {answer, has_backlog, test};
    Plan *plan = plan_with_data(&data, test->call.diags, test->manifest, test->catalog, request);
    if (!plan || !review_profile(test, plan))
        return false;
    section("text");
    plan_print(plan, true);
    section("scope");
    EACH(i, plan->entries)
        printf("%s%s", plan->entries.items[i]->model->name,
               i + 1 < plan->entries.count ? ", " : "\n");
    print_json(test, plan_json(plan));
    print_workflow(&plan->workflow);
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        EACH(j, handover->risks)
            printf("    at least once if %s: %s\n", handover->risks.items[j].condition->name,
                   handover->risks.items[j].reason);
    }
    return true;
}

/* With the steps that follow the build. */
static bool take_renames(Case *test)
{
    Diags *diags = test->call.diags;
    Renames renames = renames_pending(test->manifest, test->catalog, false);
    if (renames.count == 0)
        return true;
    const Manifest *before = manifest_before_renames(diags, test->manifest, renames);
    const Plan *plan = before ? plan_renames(diags, before, test->catalog, false) : NULL;
    if (!plan)
        return false;
    print_workflow(&plan->workflow);
    test->manifest = before;
    return true;
}

static void plan_models(Case *test, bool is_build)
{
    PlanRequest request;
    if (!take_renames(test))
        return;
    if (!building_request(&test->call, test->manifest, &request))
        return;
    request.is_build = is_build;
    request.is_embedded = test->is_embedded;
    if (plan_one_mode(test, request) &&
        build_is_mixed(test->call.arena, test->manifest, &request)) {
        request.mode = MODE_DIRECT;
        plan_one_mode(test, request);
    }
}

static void print_drift(const Case *test)
{
    section("drift");
    EACH(i, test->manifest->models) {
        const Model *model = test->manifest->models.items[i];
        Change change = drift_change(test->call.arena, test->manifest, test->catalog, model);
        Strings words = drift_words(test->call.arena, &change);
        if (words.count > 0)
            printf("%s: %s\n", model->name, strings_join(test->call.arena, &words, ", "));
    }
}

static void preview(Case *test)
{
    plan_models(test, false);
    print_drift(test);
}

static void build(Case *test)
{
    plan_models(test, true);
    print_drift(test);
}

static const char *named_deployment(const Case *test)
{
    const Strings *arguments = &test->call.options.arguments;
    return arguments->count > 0 ? arguments->items[0] : NULL;
}

static void print_rebinding(Case *test, const Inventory *inventory, const Rebinding *rebinding)
{
    if (!rebinding)
        return;
    section("text");
    fputs(rebinding_text(inventory, rebinding), stdout);
    print_json(test, rebinding_json(inventory, rebinding));
    print_workflow(&rebinding->workflow);
}

static void promote(Case *test)
{
    const Inventory *inventory = inventory_take(test->catalog);
    print_rebinding(test, inventory,
                    plan_promotion(inventory, test->call.diags, named_deployment(test)));
}

static void roll_back(Case *test)
{
    const Inventory *inventory = inventory_take(test->catalog);
    print_rebinding(test, inventory,
                    plan_rollback(inventory, test->call.diags, named_deployment(test)));
}

static void repair(Case *test)
{
    const Options *options = &test->call.options;
    const Inventory *inventory = inventory_take(test->catalog);
    print_rebinding(
        test, inventory,
        plan_repair(inventory, test->call.diags, options->table, options->deployment_id));
}

static void print_janitor_plan(Case *test, const Inventory *inventory,
                               const JanitorPlan *janitor_plan)
{
    if (!janitor_plan || !janitor_plan_is_safe(inventory, janitor_plan, test->call.diags))
        return;
    section("text");
    fputs(janitor_text(test->call.arena, janitor_plan, false), stdout);
    print_json(test, janitor_json(inventory, janitor_plan, false));
    print_workflow(&janitor_plan->workflow);
}

static void clean_up(Case *test)
{
    const Options *options = &test->call.options;
    JanitorLimits limits = {JANITOR_RETENTION_DAYS, JANITOR_ROLLBACK_DEPLOYMENTS};
    if (options->retention_days)
        text_to_integer(options->retention_days, &limits.retention_days);
    if (options->rollback_deployments)
        text_to_integer(options->rollback_deployments, &limits.rollback_deployments);
    const Inventory *inventory = inventory_take(test->catalog);
    print_janitor_plan(test, inventory, plan_janitor(inventory, limits));
}

static void discard(Case *test)
{
    const Inventory *inventory = inventory_take(test->catalog);
    print_janitor_plan(test, inventory,
                       plan_discard(inventory, test->call.diags, named_deployment(test)));
}

static void reconcile(Case *test)
{
    const Reconciliation *result =
        plan_reconcile(test->call.diags, test->manifest, test->catalog, &test->call.options.select);
    print_json(test, reconciliation_json(result, test->catalog->database, false));
    print_workflow(&result->workflow);
}

static const struct {
    const Command *command;
    void (*plan)(Case *);
} planners[] = {
    {&plan_command, preview},
    {&build_command, build},
    {&deployment_promote_command, promote},
    {&deployment_rollback_command, roll_back},
    {&repair_active_view_command, repair},
    {&janitor_command, clean_up},
    {&deployment_discard_command, discard},
    {&reconcile_command, reconcile},
};

static bool load(Case *test)
{
    Connection connection;
    test->manifest = load_manifest(&test->call);
    if (!test->manifest ||
        !config_connection(test->manifest->config, test->call.diags, &connection))
        return false;
    test->call.diags->list.count = 0; /* warnings about the project have their own tests */
    test->is_embedded = connection.embedded;
    test->catalog =
        catalog_file_read(test->call.arena, test->file, test->manifest->config, connection.cluster);
    return true;
}

static void run(Case *test, int count, char **words)
{
    const char *both = text_format(test->call.arena, "%s %s", words[0], count > 1 ? words[1] : "");
    for (size_t i = 0; i < COUNT(planners); i++) {
        const Command *command = planners[i].command;
        int used = text_equal(command->name, both) ? 2 : text_equal(command->name, words[0]);
        if (used == 0)
            continue;
        if (options_parse(&test->call, command, count - used, words + used) && load(test))
            planners[i].plan(test);
        return;
    }
    bug("'stb %s' plans nothing", words[0]);
}

static void print_findings(Diags *diags)
{
    Buf out = {.arena = diags->arena};
    diags_sort(diags);
    EACH(i, diags->list)
        diag_render(&out, diags->list.items[i], false);
    section("findings");
    fputs(buf_text(&out), stdout);
}

int main(int argc, char **argv)
{
    json_error_t error;
    json_t *file = argc > 2 ? json_load_file(argv[1], 0, &error) : NULL;
    if (!file)
        bug("usage: plan_probe CATALOG WORDS...");

    Arena arena = {0};
    Diags diags = {.arena = &arena};
    Case test = {{.arena = &arena, .diags = &diags}, .file = file};
    run(&test, argc - 2, argv + 2);
    print_findings(&diags);
    json_decref(file);
    arena_free(&arena);
    return EXIT_SUCCESS;
}
