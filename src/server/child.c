#include "server/child.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/platform.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "server/state.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TERMINATE_AFTER_MS = 15 * 1000,
    KILL_AFTER_MS = TERMINATE_AFTER_MS + 3 * 1000,
    LOOK_EVERY_MS = 200,
    MOST_ERROR_BYTES = 64 * 1024,
    MOST_EARLIER = 4,
};

void child_open(Child *child, Server *server)
{
    *child = (Child){.server = server, .earlier = json_array()};
    pthread_mutex_init(&child->mutex, NULL);
}

static bool can_be_killed(const Child *child)
{
    return child->is_running && child->cancelled_ms &&
           clock_ms() - child->cancelled_ms >= KILL_AFTER_MS;
}

static bool is_meant(const Child *child, int64_t number)
{
    return child->is_running && (number == ANY_CHILD || number == child->number);
}

static json_t *child_json(Child *child)
{
    return JSON_OBJECT({"number", json_integer((json_int_t)child->number)},
                       {"command", json_text(child->command)},
                       {"is_running", json_boolean(child->is_running)},
                       {"is_cancelled", json_boolean(child->cancelled_ms != 0)},
                       {"is_outdated", json_boolean(child->is_outdated)},
                       {"can_be_killed", json_boolean(can_be_killed(child))},
                       {"run_ids", json_strings(&child->run_ids)},
                       {"exit_code", json_count(child->is_running ? -1 : child->exit_code)},
                       {"errors", json_text(buf_text(&child->errors))});
}

/* The mutex is held from here to `has_ended`. */
static void post(Child *child)
{
    document_cache_put(&child->server->cache, CACHED_CHILD,
                       JSON_SET(child_json(child), {"earlier", json_deep_copy(child->earlier)}));
}

static void remember(Child *child)
{
    json_array_append_new(child->earlier, child_json(child));
    if (json_array_size(child->earlier) > MOST_EARLIER)
        json_array_remove(child->earlier, 0);
}

static void send_signal(Child *child, int number)
{
    child->last_signal = number;
    kill(child->process.pid, number);
}

/* The history in the warehouse has the rest. After a first phase, something has been changed. */
static void take_event(Child *child, const json_t *event)
{
    const char *code = json_string_value(json_object_get(event, "errorCode"));
    if (text_equal(json_string_value(json_object_get(event, "event")), "run_started"))
        PUSH(&child->arena, child->run_ids, json_get_text(&child->arena, event, "invocationId"));
    if (text_equal(code, CODE_NOT_AS_APPROVED) || text_equal(code, CODE_CATALOG_CHANGED))
        child->is_outdated = child->run_ids.count == 1;
}

static void take_events(Child *child)
{
    Buf *output = &child->output;
    char *line = buf_text(output), *end;
    for (; (end = strchr(line, '\n')); line = end + 1) {
        json_t *event = json_loadb(line, (size_t)(end - line), 0, NULL);
        take_event(child, event);
        json_decref(event);
    }
    size_t left = strlen(line);
    memmove(buf_text(output), line, left);
    buf_truncate(output, left);
}

/* Marks the pipe as done at its end. */
static void take_from(Child *child, struct pollfd *pipe)
{
    char bytes[16 * 1024];
    ssize_t length = read(pipe->fd, bytes, sizeof bytes);
    if (length == 0 || (length < 0 && errno != EINTR)) {
        pipe->fd = -1;
    } else if (length > 0 && pipe->fd == child->process.output) {
        buf_bytes(&child->output, bytes, (size_t)length);
        take_events(child);
    } else if (length > 0 && child->errors.length < MOST_ERROR_BYTES) {
        buf_bytes(&child->errors, bytes, (size_t)length);
    }
}

/* It is not reaped here, so its id stays its own for as long as it may be signalled. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* A guardian may keep the pipes open after the command has ended, so their end is not awaited. */
static void *follow(void *context)
{
    Child *child = context;
    Server *server = child->server;
    struct pollfd pipes[] = {{child->process.output, .events = POLLIN},
                             {child->process.errors, .events = POLLIN}};
    for (bool is_over = false; !is_over;) {
        bool is_gone = has_ended(child->process.pid),
             are_closed = pipes[0].fd < 0 && pipes[1].fd < 0;
        int ready = poll(pipes, COUNT(pipes), is_gone ? 0 : are_closed ? 1 : LOOK_EVERY_MS);
        is_over = is_gone && ready == 0;
        pthread_mutex_lock(&child->mutex);
        for (size_t i = 0; ready > 0 && i < COUNT(pipes); i++) {
            if (pipes[i].revents)
                take_from(child, &pipes[i]);
        }
        if (child->last_signal == SIGINT && clock_ms() - child->cancelled_ms >= TERMINATE_AFTER_MS)
            send_signal(child, SIGTERM);
        if (is_over) {
            child->exit_code = process_finish(&child->process);
            child->is_running = false;
            server_log(server, "Ended with exit code %d: %s", child->exit_code, child->command);
        }
        post(child);
        pthread_mutex_unlock(&child->mutex);
    }
    worker_wake(&server->workers[WORKER_WAREHOUSE]);
    return NULL;
}

static void add_option(Arena *arena, Strings *argv, const char *name, const char *value)
{
    if (value)
        PUSH(arena, *argv, text_format(arena, "%s=%s", name, value));
}

/* A command line is public, so the password goes by the environment wherever that is read. */
static void pass_on_overrides(Arena *arena, const Config *config, Strings *argv, ProcessSpec *spec)
{
    const Overrides *given = &config->overrides;
    add_option(arena, argv, "--project-dir", config->root);
    add_option(arena, argv, "--target", config->target);
    add_option(arena, argv, "--vars", given->vars);
    add_option(arena, argv, "--database", given->database);
    add_option(arena, argv, "--host", given->host);
    add_option(arena, argv, "--port", given->port);
    add_option(arena, argv, "--username", given->username);
    if (given->password && *given->password && !config_setting(config, "connection.environment"))
        spec->variable = text_format(arena, "SQLTIDE_CLICKHOUSE_PASSWORD=%s", given->password);
    else
        add_option(arena, argv, "--password", given->password);
}

static bool spawn(Child *child, const Config *config, const Strings *words, const Strings *unshown)
{
    Arena scratch = {0};
    Strings argv = {0};
    PUSH(&scratch, argv, platform_own_path(&scratch));
    EACH(i, *words)
        PUSH(&scratch, argv, words->items[i]);
    EACH(i, *unshown)
        PUSH(&scratch, argv, unshown->items[i]);
    ProcessSpec spec = {
        .input = STREAM_NULL, .output = STREAM_PIPE, .errors = STREAM_PIPE, .own_session = true};
    pass_on_overrides(&scratch, config, &argv, &spec);
    PUSH(&scratch, argv, NULL);
    spec.argv = argv.items;
    bool is_started = process_start(&child->process, &spec);
    int reason = errno;
    arena_free(&scratch);
    errno = reason;
    return is_started;
}

static void begin_following(Child *child, const Strings *words)
{
    if (child->number > 0) {
        pthread_join(child->thread, NULL);
        remember(child);
    }
    child->number++;
    Arena *arena = &child->arena;
    arena_free(arena);
    child->command = text_format(arena, "stb %s", strings_join(arena, words, " "));
    child->run_ids = (Strings){0};
    child->output = child->errors = (Buf){.arena = arena};
    child->cancelled_ms = child->last_signal = 0;
    child->is_outdated = false;
    child->is_running = true;
    if (pthread_create(&child->thread, NULL, follow, child) != 0)
        bug("could not start a thread");
    server_log(child->server, "Started: %s", child->command);
    post(child);
}

int64_t child_start(Child *child, Diags *diags, const Revision *revision, const Strings *words,
                    const Strings *unshown)
{
    int64_t number = 0;
    pthread_mutex_lock(&child->mutex);
    if (child->is_running) {
        diag_hint(diag_error(diags, CODE_LOCKED, NOWHERE, "'%s' is still running", child->command),
                  "wait for it, or cancel it");
    } else if (!spawn(child, revision->manifest->config, words, unshown)) {
        diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE, "could not start stb: %s", strerror(errno));
    } else {
        begin_following(child, words);
        number = child->number;
    }
    pthread_mutex_unlock(&child->mutex);
    return number;
}

bool child_cancel(Child *child, int64_t number)
{
    pthread_mutex_lock(&child->mutex);
    bool is_running = is_meant(child, number);
    if (is_running && !child->cancelled_ms) {
        child->cancelled_ms = clock_ms();
        send_signal(child, SIGINT);
        server_log(child->server, "Cancelling: %s", child->command);
        post(child);
    }
    pthread_mutex_unlock(&child->mutex);
    return is_running;
}

bool child_kill(Child *child, int64_t number)
{
    pthread_mutex_lock(&child->mutex);
    bool is_allowed = is_meant(child, number) && can_be_killed(child);
    if (is_allowed) {
        send_signal(child, SIGKILL);
        server_log(child->server, "Killed: %s", child->command);
    }
    pthread_mutex_unlock(&child->mutex);
    return is_allowed;
}

void child_close(Child *child)
{
    child_cancel(child, ANY_CHILD);
    if (child->number > 0)
        pthread_join(child->thread, NULL);
    json_decref(child->earlier);
    arena_free(&child->arena);
}
