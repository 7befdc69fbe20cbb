#include "engine/engine.h"

#include "base/assets.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/platform.h"
#include "base/random.h"
#include "base/text.h"
#include "clickhouse/client.h"
#include "clickhouse/codes.h"
#include "engine/library.h"
#include "engine/serve.h"
#include "project/state_folder.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define START_UP_LOG "start-up.log"

enum { START_TIMEOUT_MS = 120 * 1000, STOP_TIMEOUT_MS = 60 * 1000, SMALL_FILE = 1024 * 1024 };

static const char *file_in(const Engine *engine, Arena *arena, const char *name)
{
    return path_join(arena, engine->folder, name);
}

static const char *read_small(const Engine *engine, Arena *arena, const char *name)
{
    Buf text = {.arena = arena};
    file_read(&text, file_in(engine, arena, name), SMALL_FILE);
    return buf_text(&text);
}

/* Reads the port and password of its last start, and whether it is running now. */
static void look_at(Engine *engine, Arena *arena)
{
    json_t *access = json_loads(read_small(engine, arena, ENGINE_ACCESS), 0, NULL);
    engine->connection = (Connection){
        .embedded = true,
        .host = "127.0.0.1",
        .port = (int)json_integer_value(json_object_get(access, "port")),
        .username = "stb",
        .password = json_get_text(arena, access, "password"),
    };
    json_decref(access);
    engine->pid = serve_find_process(engine->folder);
}

Engine engine_of_project(Arena *arena, const char *project_root)
{
    Engine engine = {.folder = state_folder(arena, project_root, "engine")};
    look_at(&engine, arena);
    return engine;
}

/* Binds a socket to `*port`, or with 0 to any free port, which it stores there. -1 if it cannot.
 * While the socket is open the system gives that port to no other program, yet ClickHouse can
 * listen on it, since both set SO_REUSEADDR. */
static int reserve_port(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)*port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int holder = platform_socket(AF_INET);
    if (holder < 0)
        return -1;
    setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(holder, (struct sockaddr *)&address, size) != 0 ||
        getsockname(holder, (struct sockaddr *)&address, &size) != 0) {
        close(holder);
        return -1;
    }
    *port = ntohs(address.sin_port);
    return holder;
}

/* Keeps the port of earlier starts where it can, for the sake of other tools. */
static int reserve_engine_port(Connection *connection)
{
    int holder = reserve_port(&connection->port);
    if (holder >= 0)
        return holder;
    connection->port = 0;
    return reserve_port(&connection->port);
}

static const char *basic_credentials(Arena *arena, const Connection *connection)
{
    const char *plain = text_format(arena, "%s:%s", connection->username, connection->password);
    unsigned char *encoded = arena_alloc(arena, strlen(plain) * 2 + 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)plain, (int)strlen(plain));
    return (const char *)encoded;
}

/* Keeps the password of earlier starts, for the sake of other tools. */
static bool write_configuration(Engine *engine, Arena *arena)
{
    Connection *connection = &engine->connection;
    if (!connection->password)
        connection->password = random_hex(arena, 24);

    const char *server = text_replace(arena, asset_text("src/engine/server.xml"), "@CREDENTIALS@",
                                      basic_credentials(arena, connection));
    const char *users = text_replace(arena, asset_text("src/engine/users.xml"), "@PASSWORD_SHA256@",
                                     hash_text(arena, connection->password));
    const char *access =
        json_to_document(arena, JSON_OBJECT({"host", json_text(connection->host)},
                                            {"port", json_integer(connection->port)},
                                            {"username", json_text(connection->username)},
                                            {"password", json_text(connection->password)}));
    return file_replace(file_in(engine, arena, "server.xml"), server, 0600) &&
           file_replace(file_in(engine, arena, "users.xml"), users, 0600) &&
           file_replace(file_in(engine, arena, ENGINE_ACCESS), access, 0600) &&
           path_remove(file_in(engine, arena, START_UP_LOG));
}

static bool report_system_error(Diags *diags, const char *doing, const char *folder)
{
    diag_error(diags, CODE_ENGINE_FAILED, NOWHERE, "could not %s the embedded ClickHouse in %s: %s",
               doing, folder, strerror(errno));
    return false;
}

/* The process writes nothing to its stdout; that pipe only closes when ClickHouse is gone. */
static bool has_ended(const Process *process)
{
    struct pollfd output = {.fd = process->output};
    return poll(&output, 1, 0) > 0;
}

static bool wait_until_answering(Engine *engine, Diags *diags, const Process *process)
{
    Client *client = client_open(diags->arena, &engine->connection);
    Request probe = {.sql = LITERAL("SELECT 1"), .timeout_ms = 5000, .is_read = true};
    Poll poll = poll_start(START_TIMEOUT_MS);
    bool answers;
    while (!(answers = !client_send(client, diags->arena, &probe).failure) && !has_ended(process) &&
           !interrupt_requested() && poll_again(&poll))
        continue;
    client_close(client);
    engine->pid = serve_find_process(engine->folder);
    if (answers)
        return true;

    Diag *diag =
        diag_error(diags, CODE_ENGINE_FAILED, NOWHERE, "the embedded ClickHouse %s",
                   interrupt_requested() ? "was interrupted while starting" : "did not start");
    Strings lines = text_split(diags->arena, read_small(engine, diags->arena, START_UP_LOG), "\n");
    EACH(i, lines) {
        if (i < 4 && !text_starts_with(lines.items[i], "Logging "))
            diag_note(diag, NOWHERE, "%.500s", lines.items[i]);
    }
    if (path_exists(file_in(engine, diags->arena, ENGINE_LOG)) && !engine->keeper.pid)
        diag_hint(diag, "its log is %s", file_in(engine, diags->arena, ENGINE_LOG));
    return false;
}

static const char *host_program(Arena *arena)
{
#ifdef STB_ENGINE_HOST /* see tests/engine_host.c */
    return text_copy(arena, STB_ENGINE_HOST);
#else
    return platform_own_path(arena);
#endif
}

static bool start_process(Engine *engine, Diags *diags, const char *library, Process *process,
                          bool is_throwaway)
{
    Arena *arena = diags->arena;
    if (!write_configuration(engine, arena))
        return report_system_error(diags, "set up", engine->folder);
    const char *argv[] = {host_program(arena),
                          SERVE_COMMAND,
                          engine->folder,
                          library,
                          text_format(arena, "%d", engine->connection.port),
                          is_throwaway ? "throwaway" : "lasting",
                          NULL};
    ProcessSpec spec = {.argv = argv,
                        .input = is_throwaway ? STREAM_PIPE : STREAM_NULL,
                        .output = STREAM_PIPE,
                        .errors = STREAM_LOG,
                        .log_path = file_in(engine, arena, START_UP_LOG),
                        .own_session = true};
    return process_start(process, &spec) || report_system_error(diags, "start", engine->folder);
}

static bool launch(Engine *engine, Diags *diags, const char *library, Process *process,
                   bool is_throwaway)
{
    int holder = reserve_engine_port(&engine->connection);
    if (holder < 0)
        return report_system_error(diags, "find a port for", engine->folder);
    bool ok = start_process(engine, diags, library, process, is_throwaway) &&
              wait_until_answering(engine, diags, process);
    close(holder);
    return ok;
}

/* One process at a time starts or stops an engine. Closing the result gives up the turn. */
static int take_turn(const Engine *engine, Arena *arena)
{
    int turn = open(file_in(engine, arena, "control.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (turn >= 0 && flock(turn, LOCK_EX) != 0) {
        close(turn);
        return -1;
    }
    return turn;
}

bool engine_start(Engine *engine, Diags *diags)
{
    if (!engine->pid && !library_require(diags))
        return false;
    int turn =
        state_folder_make(diags->arena, engine->folder) ? take_turn(engine, diags->arena) : -1;
    if (turn < 0)
        return report_system_error(diags, "set up", engine->folder);

    look_at(engine, diags->arena);
    bool ok = engine->pid != 0;
    const char *library = ok ? NULL : library_require(diags);
    if (library) {
        Process process = {0};
        ok = launch(engine, diags, library, &process, false);
        if (ok) {
            close(process.output);
        } else if (process.pid) {
            kill(process.pid, SIGKILL);
            process_finish(&process);
        }
    }
    close(turn);
    return ok;
}

static bool wait_until_gone(const Engine *engine)
{
    for (Poll poll = poll_start(STOP_TIMEOUT_MS); serve_find_process(engine->folder);) {
        if (!poll_again(&poll))
            return false;
    }
    return true;
}

/* A shutdown can end a batch after some views have written it, and Kafka would deliver that again.
 * An engine that does not answer is shut down all the same. */
static void finish_batches(const Engine *engine, Arena *arena)
{
    enum { PATIENCE_MS = 10 * 1000 };
    Client *client = client_open(arena, &engine->connection);
    Request stop = {.sql = LITERAL("SYSTEM STOP ALL BACKGROUND"), .timeout_ms = PATIENCE_MS};
    Request busy = {.sql = LITERAL("SELECT 1 FROM system.kafka_consumers"
                                   " WHERE is_currently_used AND notEmpty(assignments.topic)"),
                    .timeout_ms = PATIENCE_MS};
    bool is_busy = !client_send(client, arena, &stop).failure;
    for (Poll poll = poll_start(PATIENCE_MS); is_busy && poll_again(&poll);)
        is_busy = client_send(client, arena, &busy).length > 0;
    client_close(client);
}

bool engine_stop(Engine *engine, Diags *diags)
{
    if (!path_exists(engine->folder))
        return true;
    int turn = take_turn(engine, diags->arena);
    if (turn < 0)
        return report_system_error(diags, "stop", engine->folder);

    look_at(engine, diags->arena);
    if (engine->pid)
        finish_batches(engine, diags->arena);
    bool ok = !engine->pid || kill(engine->pid, SIGTERM) == 0 ||
              report_system_error(diags, "stop", engine->folder);
    if (ok && !wait_until_gone(engine)) {
        Diag *diag = diag_error(diags, CODE_ENGINE_FAILED, NOWHERE,
                                "the embedded ClickHouse is still shutting down after %d s",
                                STOP_TIMEOUT_MS / 1000);
        diag_hint(diag, "wait for it, or end process %ld yourself", (long)engine->pid);
        ok = false;
    }
    close(turn);
    return ok;
}

bool engine_start_throwaway(Engine *engine, Diags *diags, const char *extra_config)
{
    Arena *arena = diags->arena;
    *engine = (Engine){0};
    const char *library = library_require(diags);
    if (!library)
        return false;
    engine->folder = folder_make_temporary(arena, "stb-engine-");
    if (!engine->folder)
        return report_system_error(diags, "set up", "a temporary folder");
    look_at(engine, arena);

    bool ok = !extra_config ||
              file_replace(file_in(engine, arena, "server.d/extra.xml"), extra_config, 0600) ||
              report_system_error(diags, "set up", engine->folder);
    ok = ok && launch(engine, diags, library, &engine->keeper, true);
    if (!ok)
        engine_discard(engine);
    return ok;
}

void engine_discard(Engine *engine)
{
    if (engine->keeper.pid)
        process_finish(&engine->keeper);
    if (engine->folder)
        path_remove(engine->folder);
    *engine = (Engine){0};
}
