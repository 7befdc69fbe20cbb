#include "sensors/host.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/client.h"
#include "project/python.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    LOAD_TIMEOUT_MS = 60 * 1000,
    GRACE_MS = 5 * 1000,
    LOOK_EVERY_MS = 100,
    MOST_LINES = 200,
    LONGEST_TEXT = 4000,
    PIPE_BYTES = 64 << 10,
    LARGEST_REPLY = 16 << 20,
};

static void add_secrets(SensorHost *host, Strings secrets)
{
    EACH(i, secrets) {
        if (!strings_contain(&host->secrets, secrets.items[i]))
            PUSH(&host->arena, host->secrets, text_copy(&host->arena, secrets.items[i]));
    }
}

static const char *shown(const SensorHost *host, Arena *arena, const char *text)
{
    text = secrets_masked(arena, &host->secrets, text);
    if (strlen(text) <= LONGEST_TEXT)
        return text;
    return utf8_repair(arena, text_format(arena, "%.*s ...", LONGEST_TEXT, text));
}

const char *sensor_host_start(SensorHost *host, Arena *arena, const Sensors *sensors,
                              const char *label)
{
    static const char *const modules[] = {"src/sensors/stb_sensors.py",
                                          "src/sensors/stb_providers.py",
                                          "src/sensors/sensor_host.py", NULL};
    ProcessSpec spec = {
        .input = STREAM_PIPE, .output = STREAM_PIPE, .errors = STREAM_PIPE, .own_session = true};
    *host = (SensorHost){.print = sensors->print};
    if (!python_start(&host->process, spec, modules))
        return text_format(arena, "cannot start '%s' to run the sensors: %s", python_program(),
                           strerror(errno));
    host->is_running = true;
    host->unsent.arena = host->replies.arena = host->output.arena = &host->arena;
    host->label = text_copy(&host->arena, label);
    add_secrets(host, sensors->secrets);
    fcntl(host->process.input, F_SETFL, O_NONBLOCK);
    fcntl(host->process.errors, F_SETFL, O_NONBLOCK);
    return NULL;
}

static int end_process(SensorHost *host)
{
    kill(host->is_busy ? -host->process.pid : host->process.pid, SIGKILL);
    int status = process_finish(&host->process);
    arena_free(&host->arena);
    *host = (SensorHost){0};
    return status;
}

void sensor_host_stop(SensorHost *host)
{
    if (host->is_running)
        end_process(host);
}

bool sensor_host_is_alive(const SensorHost *host)
{
    return host->is_running && poll(&(struct pollfd){host->process.output, POLLIN, 0}, 1, 0) == 0;
}

static void drop_start(Buf *buf, size_t length)
{
    memmove(buf->data, buf->data + length, buf->length - length);
    buf_truncate(buf, buf->length - length);
}

static void print_line(SensorHost *host, const char *bytes, size_t length)
{
    if (host->printed_lines++ > MOST_LINES)
        return;
    Arena scratch = {0};
    const char *line =
        host->printed_lines > MOST_LINES
            ? text_format(&scratch, "(what follows %d lines is left out)", MOST_LINES)
            : shown(host, &scratch, text_copy_bytes(&scratch, bytes, length));
    host->print(text_format(&scratch, "%s: %s", host->label, line));
    arena_free(&scratch);
}

/* Only whole lines are printed, since a secret may arrive in two pieces. */
static void print_lines(SensorHost *host)
{
    Buf *output = &host->output;
    size_t start = 0;
    for (const char *end; (end = memchr(output->data + start, '\n', output->length - start));) {
        size_t length = (size_t)(end - output->data) - start;
        if (!host->skips_line)
            print_line(host, output->data + start, length);
        host->skips_line = false;
        start += length + 1;
    }
    drop_start(output, start);
    if (output->length < PIPE_BYTES)
        return;
    if (!host->skips_line)
        print_line(host, output->data, output->length);
    host->skips_line = true;
    buf_truncate(output, 0);
}

/* False at the end of input. */
static bool read_into(Buf *buf, int descriptor)
{
    char chunk[PIPE_BYTES];
    ssize_t length = read(descriptor, chunk, sizeof chunk);
    if (length > 0)
        buf_bytes(buf, chunk, (size_t)length);
    return length > 0 || (length < 0 && (errno == EINTR || errno == EAGAIN));
}

static void read_output(SensorHost *host)
{
    if (host->process.errors >= 0 && !read_into(&host->output, host->process.errors)) {
        close(host->process.errors);
        host->process.errors = -1;
    }
    if (host->output.length > 0)
        print_lines(host);
}

/* It flushes before it replies, so the pipe holds the rest of what it had to say. */
static void finish_output(SensorHost *host)
{
    read_output(host);
    if (host->output.length > 0 && !host->skips_line)
        print_line(host, host->output.data, host->output.length);
    buf_truncate(&host->output, 0);
    host->skips_line = false;
}

/* Waits a moment for any of the three pipes. False once the process has closed its replies. */
static bool exchange(SensorHost *host)
{
    struct pollfd pipes[] = {{host->unsent.length ? host->process.input : -1, POLLOUT, 0},
                             {host->process.output, POLLIN, 0},
                             {host->process.errors, POLLIN, 0}};
    if (poll(pipes, COUNT(pipes), LOOK_EVERY_MS) <= 0)
        return true;
    if (pipes[0].revents) {
        ssize_t length = write(host->process.input, host->unsent.data, host->unsent.length);
        if (length > 0 || errno == EPIPE)
            drop_start(&host->unsent, length > 0 ? (size_t)length : host->unsent.length);
    }
    /* Replies go first, since they may name secrets that the output holds. */
    if (pipes[1].revents)
        return read_into(&host->replies, host->process.output);
    read_output(host);
    return true;
}

void sensor_host_answer_step(SensorHost *host, json_t *answer)
{
    Arena scratch = {0};
    buf_printf(&host->unsent, "%s\n", json_to_line(&scratch, answer));
    arena_free(&scratch);
}

void sensor_host_request(SensorHost *host, json_t *request, int64_t timeout_ms)
{
    host->is_busy = true;
    host->printed_lines = 0;
    host->timeout_ms = timeout_ms;
    host->deadline_ms = clock_ms() + timeout_ms;
    sensor_host_answer_step(host, request);
}

/* Takes over the reference. */
static const Value *as_value(Arena *arena, json_t *json)
{
    const Value *value = value_from_json(arena, json);
    json_decref(json);
    return value;
}

/* Without an `error`, the process has ended by itself. */
static const Value *give_up(SensorHost *host, Arena *arena, const char *error)
{
    finish_output(host);
    int status = end_process(host);
    const char *ending =
        text_format(arena, "'%s' %s", python_program(), python_ending(arena, status));
    return as_value(arena, JSON_OBJECT({"error", json_text(error ? error : ending)},
                                       {"is_lost", json_true()},
                                       {"status", error ? NULL : json_integer(status)}));
}

/* NULL if the line only named secrets. */
static const Value *take_line(SensorHost *host, Arena *arena, size_t length)
{
    static const char *const texts[] = {"error", "skip_reason"};
    json_t *json = json_loadb(host->replies.data, length, 0, NULL);
    drop_start(&host->replies, length + 1);
    if (!json_is_object(json)) {
        json_decref(json);
        return give_up(host, arena,
                       text_format(arena, "'%s' printed something of its own", python_program()));
    }
    if (json_object_get(json, "secrets")) {
        add_secrets(host, json_get_strings(arena, json, "secrets"));
        json_decref(json);
        return NULL;
    }
    for (size_t i = 0; i < COUNT(texts); i++) {
        const char *text = json_get_text(arena, json, texts[i]);
        if (text)
            json_object_set_new(json, texts[i], json_text(shown(host, arena, text)));
    }
    host->is_busy = json_object_get(json, "step") != NULL;
    if (!host->is_busy)
        finish_output(host);
    return as_value(arena, json);
}

const Value *sensor_host_receive(SensorHost *host, Arena *arena)
{
    for (const Value *message = NULL;;) {
        const char *end = memchr(buf_text(&host->replies), '\n', host->replies.length);
        if (end && (message = take_line(host, arena, (size_t)(end - host->replies.data))))
            return message;
        if (end)
            continue;
        if (interrupt_requested() && host->deadline_ms > clock_ms() + GRACE_MS)
            host->deadline_ms = clock_ms() + GRACE_MS;
        if (clock_ms() >= host->deadline_ms)
            return give_up(host, arena,
                           text_format(arena, "TimeoutError: it did not end within %s",
                                       duration_text(arena, host->timeout_ms)));
        if (host->replies.length > LARGEST_REPLY)
            return give_up(host, arena, "its answer is too large");
        if (!exchange(host))
            return give_up(host, arena, NULL);
    }
}

const Value *sensor_host_load(SensorHost *host, Arena *arena, const Sensors *sensors,
                              const Document *file)
{
    bool has_providers = text_starts_with(file->path, "providers/");
    json_t *request =
        JSON_OBJECT({"do", json_text(has_providers ? "load_providers" : "load_sensors")},
                    {"root", json_text(sensors->config->root)}, {"file", json_text(file->path)},
                    {"text", json_text(file->text)},
                    {"lacks_providers", json_boolean(sensors->lacks_providers)});
    sensor_host_request(host, request, LOAD_TIMEOUT_MS);
    return sensor_host_receive(host, arena);
}
