/* client.h: ClickHouse over HTTP, on one kept-alive connection. One statement at a time. */
#pragma once

#include "base/upload.h"
#include "catalog/profile.h"
#include "project/config.h"

typedef struct Client Client;

typedef enum {
    FAILURE_NONE,
    FAILURE_SERVER,      /* ClickHouse refused or failed the statement; see `code` */
    FAILURE_UNREACHABLE, /* nothing was sent */
    FAILURE_LOGIN,
    FAILURE_FOREIGN, /* something other than ClickHouse's HTTP interface answered */
    FAILURE_UNSAFE,  /* not sent, since the user's settings might spoil the answer */
    /* After these three the statement may have run, or still be running. */
    FAILURE_TIMEOUT,
    FAILURE_CUT,
    FAILURE_INTERRUPTED,
} Failure;

/* The ClickHouse error codes that we act on. */
enum {
    SERVER_TABLE_EXISTS = 57,
    SERVER_UNKNOWN_TABLE = 60,
    SERVER_UNKNOWN_DATABASE = 81,
    SERVER_READ_ONLY = 164,
    SERVER_MEMORY_LIMIT = 241,
    SERVER_NOT_ENOUGH_SPACE = 243,
    SERVER_TOO_LARGE_TO_DROP = 359,
    SERVER_SETTING_CONSTRAINT = 452,
    SERVER_ACCESS_DENIED = 497,
};

enum { NO_TIMEOUT = -1, DEFAULT_MAX_QUERY_SIZE = 256 * 1024 };

typedef struct {
    Sql sql;
    Settings settings;    /* on top of the connection's; also URL parameters such as session_id */
    const char *query_id; /* NULL: the client makes one */
    int64_t timeout_ms;   /* 0: five minutes */

    /* The statement changes nothing, so it is sent again if the connection fails. Any other is sent
     * once; if it has NO_TIMEOUT, and no on_data or upload, it is then followed (see follow.h). */
    bool is_read;
    /* Hang up when interrupt_requested(). That does not stop the statement: see client_kill. */
    bool interruptible;
    const char *unlisted; /* see Topology: where to look for it, if it has to be followed */
    /* A person's own statement, which gets none of the overrides of profile.h. */
    bool is_ad_hoc;
    /* Fail rather than run under a setting that might spoil the answer and cannot be overridden. */
    bool must_be_whole;

    /* Optional. The data for a statement that ends in a FORMAT, and how much of it has gone. */
    const Upload *upload;
    int64_t *uploaded;

    /* Optional. Called about ten times a second while the answer is awaited. */
    void (*on_wait)(void *context);
    /* Optional. Takes a successful answer's body piece by piece, in place of Reply.body.
     * Returning false hangs up. */
    bool (*on_data)(const char *bytes, size_t length, void *context);
    void *context;
} Request;

typedef struct {
    Failure failure;
    int code;            /* ClickHouse's, for FAILURE_SERVER */
    const char *message; /* without code, version or stack trace; secrets are masked */
    const char *query_id;
    const char *body; /* never NULL; TabSeparated unless the statement says otherwise */
    size_t length;
    int64_t written_rows;    /* -1 if the server did not say; includes what its views wrote */
    const char *server_name; /* what the server that answered calls itself, or NULL */
    const char *hint;        /* a better next step than the failure's usual one, or NULL */
} Reply;

/* Cannot fail: nothing is sent until the first request. `arena` must outlive the client. */
Client *client_open(Arena *arena, const Connection *connection);

/* Another connection with the same settings and secrets, for use while this one is busy. */
Client *client_open_beside(const Client *client);

void client_close(Client *client);

const Connection *client_connection(const Client *client);

/* A client of a cluster has one for each node, which shares its secrets and is closed with it.
 * Node 0 is the client itself, as it is without a cluster. */
size_t client_node_count(const Client *client);
Client *client_node(Client *client, size_t node);

/* Whether the node is the first of its shard. */
bool client_leads_shard(const Client *client, size_t node);

/* `doing`, and on a cluster the node that it is done on. */
const char *client_doing(const Client *client, Arena *arena, const char *doing);

/* Values that must never appear in a message. The connection's password is one already. */
void client_add_secrets(Client *client, const Strings *secrets);

/* Makes the ids of later statements `<prefix>-1`, `<prefix>-2`, and so on. */
void client_name_queries(Client *client, const char *prefix);
const char *client_next_query_id(Client *client, Arena *arena);

/* The server's settings for this connection, which are read before its first statement. NULL, with
 * the failure in `reply`, if the server cannot be reached. It lasts as long as the client. */
const Profile *client_profile(Client *client, Arena *arena, Reply *reply);

/* The same if they have been read already, else NULL. */
const Profile *client_known_profile(const Client *client);

/* The reply lives in `arena`. */
Reply client_send(Client *client, Arena *arena, const Request *request);

/* client_send with default options, for a statement that changes something or nothing. */
Reply client_execute(Client *client, Arena *arena, Sql sql);
Reply client_read(Client *client, Arena *arena, Sql sql);

/* Stops this user's statements whose ids start with `prefix`, and waits until they are gone. */
Reply client_kill(Client *client, Arena *arena, const char *prefix);

/* Reports a failed reply as "could not <doing>: <why>", with a next step where one is known. */
Diag *client_report(const Client *client, Diags *diags, const Reply *reply, const char *doing);

/* Says how the client's user can get `grants`, such as "INSERT ON db.*". */
void client_hint_grant(const Client *client, Diag *diag, const char *grants);

/* The short reason in an exception's text as the server logs it, with secrets masked. */
const char *client_reason(const Client *client, Arena *arena, const char *exception);

/* `message` with each secret, bare or as it stands in a literal, replaced by stars. */
const char *secrets_masked(Arena *arena, const Strings *secrets, const char *message);

/* `message` without ClickHouse's echo of the query or the grammar, and of bounded length. */
const char *message_without_echo(Arena *arena, const char *message);

/* One row of a TabSeparated body: its cells, unescaped. SQL's NULL is NULL. */
typedef LIST(Strings) Rows;
Rows reply_rows(Arena *arena, const Reply *reply);

/* The same, but none if it failed. Rows that are not `width` cells wide make it a failure. */
Rows reply_checked_rows(Arena *arena, Reply *reply, size_t width);

/* Sends a query that Ctrl-C may stop and that gets a minute, and returns its checked rows. */
Rows client_read_rows(Client *client, Arena *arena, Sql sql, size_t width, Reply *reply);

/* For a query that a person is waiting for, which gets 20 s: a new array with an object for each
 * row, or NULL if it failed. */
json_t *client_read_objects(Client *client, Arena *arena, Sql sql, Reply *reply);

/* The first cell of the first row, or NULL. */
const char *reply_value(Arena *arena, const Reply *reply);

/* Sends a query that may take any time, such as an audit. Ctrl-C stops it on the server
 * too. The request needs no more than its SQL. */
Reply client_read_patiently(Client *client, Arena *arena, Request request);
