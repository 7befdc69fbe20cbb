#include "base/clock.h"
#include "base/interrupt.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/building.h"
#include "cli/load.h"
#include "cli/serving.h"
#include "clickhouse/codes.h"
#include "demo/dashboard.h"
#include "demo/stage.h"

#include <stdlib.h>

enum { DEFAULT_SECONDS = 3, MOST_SECONDS = 3600, FIRST_ROWS_TIMEOUT_MS = 60 * 1000 };

static void print_heading(Arena *arena, const char *title)
{
    Buf line = {.arena = arena};
    term_paint(&line, term_has_colour(stdout), STYLE_CYAN, text_format(arena, "== %s", title));
    printf("\n%s\n\n", buf_text(&line));
    fflush(stdout);
}

static bool build(Invocation *call, Stage *stage, bool only_changed)
{
    call->options = (Options){stage->overrides, .auto_approve = true, .changed = only_changed};
    int64_t started_ms = clock_ms();
    const Manifest *manifest = load_manifest(call);
    PlanRequest request;
    return manifest && building_request(call, manifest, &request) &&
           building_run(call, manifest, stage->client, &request, clock_ms() - started_ms) ==
               EXIT_SUCCESS;
}

/* The broker takes a few seconds to let a consumer into its group. */
static bool wait_for_new_rows(Invocation *call, Stage *stage)
{
    ShopCounts first, now;
    if (!stage_read_flow(stage, &first))
        return false;
    for (Poll poll = poll_start(FIRST_ROWS_TIMEOUT_MS);
         !interrupt_requested() && stage_read_flow(stage, &now);) {
        if (now.lines > first.lines)
            return true;
        if (!poll_again(&poll)) {
            diag_error(call->diags, CODE_WAIT_TIMED_OUT, NOWHERE,
                       "no order has arrived for a minute");
            break;
        }
    }
    return false;
}

static bool watch(Invocation *call, Stage *stage, int64_t seconds)
{
    Arena *arena = call->arena;
    printf("  %12s %20s %10s %14s\n", "sent", "raw__order_events", "orders", "order_lines");
    fflush(stdout);
    bool ok = wait_for_new_rows(call, stage);
    for (int64_t second = 0; ok && second <= seconds; second++) {
        /* A line a second, for the person who is watching. */
        for (Poll pace = poll_start(second ? 1000 : 0);
             !interrupt_requested() && poll_again(&pace);)
            continue;
        ShopCounts flow = {0};
        ok = !interrupt_requested() && stage_read_flow(stage, &flow);
        if (ok)
            printf("  %12s %20s %10s %14s\n", text_grouped(arena, (uint64_t)flow.sent),
                   text_grouped(arena, (uint64_t)flow.landed),
                   text_grouped(arena, (uint64_t)flow.orders),
                   text_grouped(arena, (uint64_t)flow.lines));
        fflush(stdout);
    }
    return ok;
}

static bool compare(Invocation *call, Stage *stage)
{
    Arena *arena = call->arena;
    Comparisons list = {0};
    if (!stage_compare(stage, &list))
        return false;
    Buf out = {.arena = arena};
    bool colour = term_has_colour(stdout), all_equal = true;
    buf_printf(&out, "  %-17s %-20s %12s %12s\n", "model", "figure", "sent", "found");
    EACH(i, list) {
        const Comparison *row = &list.items[i];
        bool is_equal = row->sent == row->found;
        all_equal &= is_equal;
        buf_printf(&out, "  %-17s %-20s %12s %12s  ", row->model, row->what,
                   text_grouped(arena, (uint64_t)row->sent),
                   text_grouped(arena, (uint64_t)row->found));
        term_paint(&out, colour, is_equal ? STYLE_GREEN : STYLE_RED,
                   is_equal ? "equal\n" : "DIFFERENT\n");
    }
    fputs(buf_text(&out), stdout);
    if (!all_equal) {
        diag_error(call->diags, CODE_NOT_EXACT, NOWHERE, "the models differ from what was sent");
        return false;
    }
    printf("\nExact: no row lost, none doubled, and the old orders have the new revenue too.\n"
           "Start a project of your own with 'stb init my_project'.\n");
    return true;
}

/* The slip is expected to fail, so its findings are not the demo's own. */
static bool change_and_build(Invocation *call, Stage *stage, bool has_slip)
{
    Arena *arena = call->arena;
    Invocation attempt = {arena, .diags = has_slip ? &(Diags){.arena = arena} : call->diags};
    if (!stage_change_model(stage, has_slip))
        return false;
    Dashboard dashboard;
    dashboard_start(&dashboard, &stage->engine.connection);
    bool is_built = build(&attempt, stage, true);
    dashboard_stop(&dashboard);
    if (interrupt_requested() || (!is_built && !has_slip))
        return false;
    printf("\nA dashboard counted the order lines %s meanwhile, from %s up to %s: %s, %s.\n",
           text_counted(arena, (uint64_t)dashboard.reads, "time"),
           text_grouped(arena, (uint64_t)dashboard.first_count),
           text_grouped(arena, (uint64_t)dashboard.last_count),
           text_counted(arena, (uint64_t)dashboard.failures, "error"),
           text_counted(arena, (uint64_t)dashboard.dips, "dip"));
    if (dashboard.failures + dashboard.dips == 0)
        return true;
    diag_error(call->diags, CODE_NOT_EXACT, NOWHERE, "the build disturbed a reader");
    return false;
}

static bool perform(Invocation *call, Stage *stage, int64_t seconds)
{
    print_heading(call->arena, "1. A shop sends orders to Kafka. Build its models: stb build");
    if (!build(call, stage, false))
        return false;
    print_heading(call->arena,
                  "2. Messages flow through the models. Garbled ones go to the dead letters");
    if (!watch(call, stage, seconds))
        return false;
    print_heading(call->arena, "3. Revenue forgot the discounts. A slip in the correction harms "
                               "nothing: stb build --changed");
    if (!change_and_build(call, stage, true))
        return false;
    print_heading(call->arena, "4. Correct it properly, while orders arrive: stb build --changed");
    if (!change_and_build(call, stage, false))
        return false;
    print_heading(call->arena, "5. The flow goes on");
    if (!watch(call, stage, 1))
        return false;
    print_heading(call->arena, "6. Close the shop, and compare the models with its own books");
    return compare(call, stage);
}

/* The server and the commands that it starts reach the throw-away engine as any other server. */
static int serve(Invocation *call, Stage *stage)
{
    Options given = call->options;
    print_heading(call->arena, "A shop sends orders to Kafka. Build its models: stb build");
    if (!build(call, stage, false) || !wait_for_new_rows(call, stage))
        return EXIT_FAILURE;
    print_heading(call->arena, "Look around while the orders arrive: stb dev");
    printf("To see a change planned, edit a model in %s\n\n", stage->overrides.project_dir);
    const Connection *connection = &stage->engine.connection;
    Overrides overrides = stage->overrides;
    overrides.host = connection->host;
    overrides.port = text_format(call->arena, "%d", connection->port);
    overrides.username = connection->username;
    overrides.password = connection->password;
    call->options = given;
    call->options.ui_port = given.ui_port ? given.ui_port : "0";
    return serving_run(call, &overrides, true);
}

static int run(Invocation *call)
{
    int64_t seconds = DEFAULT_SECONDS;
    if (call->options.seconds && (!text_to_integer(call->options.seconds, &seconds) ||
                                  seconds < 0 || seconds > MOST_SECONDS)) {
        diag_error(call->diags, NULL, NOWHERE, "--seconds takes a number from 0 to %d",
                   MOST_SECONDS);
        return EXIT_USAGE;
    }
    interrupt_catch();
    Stage stage;
    int code = EXIT_FAILURE;
    if (stage_open(&stage, call->diags)) {
        printf("Started a throw-away ClickHouse and Kafka broker. Nothing will be left behind.\n");
        if (call->options.ui)
            code = serve(call, &stage);
        else if (perform(call, &stage, seconds))
            code = EXIT_SUCCESS;
    }
    stage_close(&stage);
    return code == EXIT_FAILURE && interrupt_requested() ? EXIT_INTERRUPTED : code;
}

static const Option demo_options[] = {
    {"--seconds", OPTION_INTEGER, FIELD(seconds), "N",
     .help = "how long to watch the flow before the rebuild (default: 3)"},
    {"--ui", OPTION_SWITCH, FIELD(ui), .help = "keep the shop open, and show it in a browser"},
    {"--ui-port", OPTION_INTEGER, FIELD(ui_port), "PORT",
     .help = "the port for --ui (default: any that is free)"},
    {0},
};

const Command demo_command = {
    .name = "demo",
    .summary = "Watch a rebuild under live traffic, with nothing to set up",
    .details = "It runs an example shop on a temporary ClickHouse and Kafka broker. It changes a\n"
               "model while orders arrive and a reader polls, first with a mistake and then\n"
               "correctly. At the end it compares the models with what was sent.",
    .options = {demo_options},
    .run = run,
};
