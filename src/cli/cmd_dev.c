#include "base/clock.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/serving.h"
#include "server/server.h"

#include <stdlib.h>
#include <time.h>

static const Option ui_options[] = {
    {"--ui-host", OPTION_TEXT, FIELD(ui_host), "ADDRESS",
     .help = "the loopback address to listen on (default: 127.0.0.1)"},
    {"--ui-port", OPTION_INTEGER, FIELD(ui_port), "PORT",
     .help = "the port to listen on; 0 takes any that is free (default: 8000)"},
    {"--metrics-listen", OPTION_TEXT, FIELD(metrics_listen), "HOST:PORT",
     .help = "also serve /metrics and /healthz, and nothing else, on this address"},
    {"--auth-mode", OPTION_TEXT, FIELD(auth_mode), "MODE",
     .help = "only 'disabled', the default: there is no sign-in"},
    {0},
};

static void print_line(const char *line)
{
    Arena scratch = {0};
    time_t now = time(NULL);
    struct tm local;
    char stamp[sizeof "23:59:59"];
    strftime(stamp, sizeof stamp, "%H:%M:%S", localtime_r(&now, &local));
    printf("%s  %s\n", stamp, term_printable(&scratch, line));
    fflush(stdout);
    arena_free(&scratch);
}

/* Only for a person at a desktop. If it fails, they still have the address. */
static void open_browser(const char *url)
{
    if (!term_is_interactive(stdout) || (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY")))
        return;
    Process opener;
    process_start(&opener, &(ProcessSpec){(const char *[]){"xdg-open", url, NULL},
                                          .input = STREAM_NULL, .output = STREAM_NULL,
                                          .errors = STREAM_NULL, .own_session = true});
}

static void print_banner(const Server *server)
{
    printf("stb dev is at %s\n", server_url(server));
    if (server_metrics_url(server))
        printf("Its metrics are at %s/metrics\n", server_metrics_url(server));
    printf("Saved files are compiled as you work. Ctrl-C stops it.\n\n");
}

int serving_run(Invocation *call, const Overrides *overrides, bool opens_browser)
{
    interrupt_catch();
    ServerOptions options = {*overrides, call->options.ui_host, call->options.ui_port, print_line,
                             call->options.metrics_listen};
    flockfile(stdout); /* so that the banner comes first */
    Server *server = server_start(call->diags, &options);
    if (server)
        print_banner(server);
    fflush(stdout);
    funlockfile(stdout);
    if (!server)
        return EXIT_FAILURE;
    if (opens_browser)
        open_browser(server_url(server));
    for (Poll poll = poll_start(INT64_MAX / 2); !interrupt_requested();)
        poll_again(&poll);
    server_stop(server);
    return EXIT_SUCCESS;
}

static int run(Invocation *call)
{
    const char *mode = call->options.auth_mode;
    if (mode && !text_equal(mode, "disabled")) {
        diag_hint(diag_error(call->diags, NULL, NOWHERE,
                             "--auth-mode takes only 'disabled', since 'stb dev' has no sign-in"),
                  "it listens on loopback only; reach it from elsewhere through an SSH tunnel");
        return EXIT_USAGE;
    }
    return serving_run(call, &call->options.overrides, false);
}

const Command dev_command = {
    .name = "dev",
    .summary = "See and run the project in a browser",
    .details = "It has no sign-in, so it listens on loopback only. It never edits your files.",
    .options = {ui_options, project_options, connection_options},
    .run = run,
};
