#include "clickhouse/client.h"

#include "base/address.h"
#include "base/certificates.h"
#include "base/clock.h"
#include "base/dates.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "clickhouse/answer.h"
#include "clickhouse/follow.h"
#include "clickhouse/request_body.h"
#include "sql/quote.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

enum {
    CONNECT_TIMEOUT_MS = 10 * 1000,
    DEFAULT_TIMEOUT_MS = 5 * 60 * 1000,
    KILL_TIMEOUT_MS = 60 * 1000,
    WAIT_SLICE_MS = 100,
    RETRY_PATIENCE_MS = 3000,
    /* Shorter than any server's keep-alive timeout, so that we never write to a closing socket. */
    LONGEST_IDLE_SECONDS = 2,
    PROFILE_TIMEOUT_MS = 60 * 1000,
    /* An administrator may change a profile while `stb dev` runs. */
    PROFILE_LIFETIME_MS = 10 * 60 * 1000,
    /* The end of a streamed body is held back, since it may turn out to be an error message. */
    HELD_BACK = 32 * 1024,
};

struct Client {
    Arena *arena;
    Connection connection;
    Strings secrets;
    const char *query_prefix;
    size_t query_count;
    CURLM *pool;
    CURL *handle;
    struct curl_slist *headers;
    const char *address;           /* on a cluster: of its own node */
    LIST(Client *) others;         /* the nodes after the first */
    char details[CURL_ERROR_SIZE]; /* of libcurl's last failure */
    enum { SERVER_UNTRIED, SERVER_ANSWERED, SERVER_GIVEN_UP } contact;

    const Profile *profile;
    int64_t profile_read_ms;
    Arena profile_arena; /* a node's client is used by another thread than `arena` */
    bool has_replicas;
};

/* One request under way. */
typedef struct {
    const Request *request;
    Answer answer;
    int attempts;
    bool abandoned, has_passed_on;
} Transfer;

static size_t take_header(char *line, size_t size, size_t count, void *context)
{
    answer_add_header(&((Transfer *)context)->answer, line, size * count);
    return size * count;
}

/* Hands all but the last `keep` bytes of the body to the request's on_data. */
static void pass_on(Transfer *transfer, size_t keep)
{
    Buf *body = &transfer->answer.body;
    if (body->length <= keep || transfer->abandoned)
        return;
    size_t length = body->length - keep;
    const Request *request = transfer->request;
    transfer->has_passed_on = true;
    transfer->abandoned = !request->on_data(body->data, length, request->context);
    memmove(body->data, body->data + length, keep);
    buf_truncate(body, keep);
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    Transfer *transfer = context;
    buf_bytes(&transfer->answer.body, bytes, size * count);
    if (transfer->request->on_data && !answer_is_refusal(&transfer->answer))
        pass_on(transfer, HELD_BACK);
    return size * count;
}

/* When a kept connection dies without an answer, libcurl sends the request again on a new one.
 * For a mutation that could mean running it twice, and a read is repeated by retry_read. */
static int allow_attempt(void *context, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    Transfer *transfer = context;
    return ++transfer->attempts == 1 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static void configure(Client *client)
{
    CURL *handle = client->handle;
    const Connection *connection = &client->connection;
    client->headers = curl_slist_append(NULL, "Expect:");
    client->headers = curl_slist_append(client->headers, "Content-Type: text/plain; charset=utf-8");
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "stb/" STB_VERSION);
    curl_easy_setopt(handle, CURLOPT_USERNAME, connection->username);
    curl_easy_setopt(handle, CURLOPT_PASSWORD, connection->password);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, client->details);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, (long)LONGEST_IDLE_SECONDS);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, allow_attempt);
    certificates_trust_system(handle);
    if (connection->ca_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, connection->ca_file);
    if (address_is_loopback(connection->host))
        curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
}

static void open_other_nodes(Client *client, const Cluster *cluster)
{
    client->address = cluster->nodes.items[0].address;
    client->has_replicas = cluster->shard_count < cluster->nodes.count;
    for (size_t i = 1; i < cluster->nodes.count; i++) {
        Connection connection = client->connection;
        connection.cluster = NULL;
        connection.host = cluster->nodes.items[i].host;
        connection.port = cluster->nodes.items[i].port;
        Client *other = client_open(client->arena, &connection);
        other->address = cluster->nodes.items[i].address;
        other->has_replicas = client->has_replicas;
        PUSH(client->arena, client->others, other);
    }
}

Client *client_open(Arena *arena, const Connection *connection)
{
    Client *client = NEW(arena, Client);
    client->arena = arena;
    client->connection = *connection;
    client->query_prefix = text_format(arena, "stb-%s", random_uuid(arena));
    client->handle = curl_easy_init();
    client->pool = curl_multi_init();
    if (!client->handle || !client->pool)
        bug("libcurl did not start");
    configure(client);
    PUSH(arena, client->secrets, connection->password);
    if (connection->cluster)
        open_other_nodes(client, connection->cluster);
    return client;
}

Client *client_open_beside(const Client *client)
{
    Client *other = client_open(client->arena, &client->connection);
    client_add_secrets(other, &client->secrets);
    return other;
}

void client_close(Client *client)
{
    if (!client)
        return;
    EACH(i, client->others)
        client_close(client->others.items[i]);
    curl_easy_cleanup(client->handle);
    curl_multi_cleanup(client->pool);
    curl_slist_free_all(client->headers);
    arena_free(&client->profile_arena);
}

const Connection *client_connection(const Client *client)
{
    return &client->connection;
}

size_t client_node_count(const Client *client)
{
    return client->others.count + 1;
}

Client *client_node(Client *client, size_t node)
{
    return node == 0 ? client : client->others.items[node - 1];
}

bool client_leads_shard(const Client *client, size_t node)
{
    return node == 0 || cluster_leads_shard(client->connection.cluster, node);
}

const char *client_doing(const Client *client, Arena *arena, const char *doing)
{
    return client->address ? text_format(arena, "%s on %s", doing, client->address) : doing;
}

void client_add_secrets(Client *client, const Strings *secrets)
{
    EACH(i, client->others)
        client_add_secrets(client->others.items[i], secrets);
    EACH(i, *secrets)
        strings_add_once(client->arena, &client->secrets, secrets->items[i]);
}

void client_name_queries(Client *client, const char *prefix)
{
    client->query_prefix = prefix;
    client->query_count = 0;
    EACH(i, client->others)
        client_name_queries(client->others.items[i],
                            text_format(client->arena, "%s-node%zu", prefix, i + 2));
}

const char *client_next_query_id(Client *client, Arena *arena)
{
    return text_format(arena, "%s-%zu", client->query_prefix, ++client->query_count);
}

static void put_escaped(Buf *url, const char *text, const char *also_plain)
{
    for (const unsigned char *p = (const unsigned char *)text; *p; p++) {
        bool is_letter = (*p | 0x20) >= 'a' && (*p | 0x20) <= 'z';
        if (is_letter || strchr("0123456789-_.", *p) || strchr(also_plain, *p))
            buf_byte(url, (char)*p);
        else
            buf_printf(url, "%%%02X", *p);
    }
}

static void put_parameter(Buf *url, const char *name, const char *value)
{
    buf_byte(url, '&');
    put_escaped(url, name, "");
    buf_byte(url, '=');
    put_escaped(url, value, "");
}

static const char *make_url(const Client *client, Arena *arena, const Request *request,
                            const char *query_id)
{
    const Connection *connection = &client->connection;

    Buf url = {.arena = arena};
    buf_add(&url, connection->secure ? "https://" : "http://");
    put_escaped(&url, address_text(arena, connection->host, connection->port), "[:]");
    buf_add(&url, "/?query_id=");
    put_escaped(&url, query_id, "");

    if (!settings_find(&request->settings, "default_format"))
        put_parameter(&url, "default_format", "TabSeparated");
    EACH(i, connection->settings) {
        const Setting *setting = &connection->settings.items[i];
        if (!settings_find(&request->settings, setting->name))
            put_parameter(&url, setting->name, setting->value);
    }
    EACH(i, request->settings)
        put_parameter(&url, request->settings.items[i].name, request->settings.items[i].value);
    if (request->upload && request->upload->encoding)
        put_parameter(&url, "query", sql_text(request->sql));
    size_t length = strlen(sql_text(request->sql));
    if (length >= DEFAULT_MAX_QUERY_SIZE)
        buf_printf(&url, "&max_query_size=%zu", length + 1);
    return buf_text(&url);
}

static CURLcode perform(Client *client, Transfer *transfer)
{
    const Request *request = transfer->request;
    CURLcode result = CURLE_OK;
    curl_multi_add_handle(client->pool, client->handle);
    for (int64_t next_call = clock_ms() + WAIT_SLICE_MS;;) {
        int running = 0, queued = 0;
        curl_multi_perform(client->pool, &running);
        if (!running) {
            const CURLMsg *done = curl_multi_info_read(client->pool, &queued);
            result = done ? done->data.result : CURLE_RECV_ERROR;
            break;
        }
        transfer->abandoned |= request->interruptible && interrupt_requested();
        if (transfer->abandoned)
            break;
        if (request->on_wait && clock_ms() >= next_call) {
            request->on_wait(request->context);
            next_call = clock_ms() + WAIT_SLICE_MS;
        }
        curl_multi_poll(client->pool, NULL, 0, WAIT_SLICE_MS, NULL);
    }
    curl_multi_remove_handle(client->pool, client->handle);
    return result;
}

static const char *tls_hint(CURLcode result)
{
    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return "connect by a name that the certificate has; if a private authority signed it, "
               "give that authority's certificate as the connection's ca_file";
    case CURLE_SSL_CACERT_BADFILE:
        return "ca_file names a file of PEM certificates, relative to the project";
    case CURLE_SSL_CONNECT_ERROR:
        return "check that this is the HTTPS port; for plain HTTP, set secure = false";
    default:
        return NULL;
    }
}

static void describe_transport(const Client *client, const Transfer *transfer, CURLcode result,
                               Reply *reply)
{
    long system_error = 0;
    curl_easy_getinfo(client->handle, CURLINFO_OS_ERRNO, &system_error);
    reply->message = curl_easy_strerror(result);
    if (transfer->attempts == 0) {
        reply->failure = FAILURE_UNREACHABLE;
        if (result == CURLE_COULDNT_CONNECT && system_error)
            reply->message = strerror((int)system_error);
        else if (result == CURLE_URL_MALFORMAT)
            reply->message = "that is not a host name";
        reply->hint = tls_hint(result);
        if (reply->hint && *client->details)
            reply->message = text_copy(transfer->answer.body.arena, client->details);
    } else if (result == CURLE_OPERATION_TIMEDOUT) {
        reply->failure = FAILURE_TIMEOUT;
    } else if (result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY) {
        reply->failure = FAILURE_FOREIGN;
        reply->message = "its answer is not HTTP";
    } else {
        reply->failure = FAILURE_CUT;
        reply->message = "it was closed before the answer was complete";
        if (client->contact == SERVER_UNTRIED && !client->connection.secure)
            reply->hint = "if that port expects HTTPS, set secure = true in the connection";
    }
}

/* A secret may appear as it is, or escaped inside an echoed SQL literal. */
static void mark_occurrences(bool *is_secret, const char *message, const char *secret)
{
    for (const char *at = message; *secret && (at = strstr(at, secret)); at++)
        memset(is_secret + (at - message), true, strlen(secret));
}

/* All are found before any is replaced, since one secret may be a part of another. */
const char *secrets_masked(Arena *arena, const Strings *secrets, const char *message)
{
    if (secrets->count == 0)
        return message;
    bool *is_secret = NEW_ARRAY(arena, bool, strlen(message));
    EACH(i, *secrets) {
        const char *literal = sql_text(SQL_FORMAT(arena, "?", TEXT(secrets->items[i])));
        mark_occurrences(is_secret, message, secrets->items[i]);
        mark_occurrences(is_secret, message,
                         text_copy_bytes(arena, literal + 1, strlen(literal) - 2));
    }
    Buf masked = {.arena = arena};
    for (size_t i = 0; message[i]; i++) {
        if (!is_secret[i])
            buf_byte(&masked, message[i]);
        else if (i == 0 || !is_secret[i - 1])
            buf_add(&masked, "***");
    }
    return buf_text(&masked);
}

const char *client_reason(const Client *client, Arena *arena, const char *exception)
{
    Answer answer = {.is_from_clickhouse = true, .body.arena = arena};
    buf_bytes(&answer.body, exception, strcspn(exception, "\n"));
    Reply reply = {0};
    answer_take_failure(&answer, &reply);
    return message_without_echo(arena, secrets_masked(arena, &client->secrets, reply.message));
}

/* `*may_repeat` becomes false if the caller has had a part of the answer. */
static Reply send_once(Client *client, Arena *arena, const Request *request, bool *may_repeat)
{
    Reply reply = {.query_id = request->query_id};
    Transfer transfer = {request, .answer = {.written_rows = -1, .body.arena = arena}};
    int64_t timeout_ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS;

    CURL *handle = client->handle;
    curl_easy_setopt(handle, CURLOPT_URL, make_url(client, arena, request, reply.query_id));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     (curl_off_t)strlen(sql_text(request->sql)));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, sql_text(request->sql));
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, timeout_ms == NO_TIMEOUT ? 0L : (long)timeout_ms);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, &transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, &transfer);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, client->headers);
    RequestBody body;
    if (request->upload)
        request_body_open(&body, arena, request, handle, client->headers);
    CURLcode result = perform(client, &transfer);
    if (request->upload)
        request_body_close(&body);

    Answer *answer = &transfer.answer;
    if (transfer.abandoned) {
        reply.failure = FAILURE_INTERRUPTED;
        reply.message = "interrupted";
    } else if (!(answer->status && answer_take_failure(answer, &reply)) && result != CURLE_OK) {
        describe_transport(client, &transfer, result, &reply);
    }
    if (reply.failure == FAILURE_TIMEOUT)
        reply.message = duration_text(arena, timeout_ms);
    if (reply.failure == FAILURE_SERVER || reply.failure == FAILURE_LOGIN)
        reply.message = secrets_masked(arena, &client->secrets, reply.message);
    if (request->on_data)
        pass_on(&transfer, 0);
    reply.body = buf_text(&answer->body);
    reply.length = answer->body.length;
    reply.written_rows = answer->written_rows;
    reply.server_name = answer->server_name;
    *may_repeat = !transfer.has_passed_on;
    if (answer->is_from_clickhouse)
        client->contact = SERVER_ANSWERED;
    return reply;
}

/* A server that has never answered is more likely misspelt than restarting, and one that we have
 * given up on is not waited for again. */
static bool may_pass(const Client *client, const Reply *reply)
{
    return reply->failure == FAILURE_CUT
               ? client->contact != SERVER_GIVEN_UP
               : reply->failure == FAILURE_UNREACHABLE && client->contact == SERVER_ANSWERED;
}

/* The first try may still be running. If it lasted a while, it was probably cut for being idle, so
 * this one has the server send progress; not as a rule, since proxies limit a head's size. */
static Settings retry_settings(Arena *arena, const Settings *own, int64_t lasted_ms)
{
    enum { SHORTEST_IDLE_TIMEOUT_MS = 500, BEATS = 3 };
    Settings settings = {0};
    EACH(i, *own)
        PUSH(arena, settings, own->items[i]);
    PUSH(arena, settings, (Setting){"replace_running_query", "1"});
    if (lasted_ms < SHORTEST_IDLE_TIMEOUT_MS)
        return settings;
    PUSH(arena, settings, (Setting){"send_progress_in_http_headers", "1"});
    PUSH(arena, settings,
         (Setting){"http_headers_progress_interval_ms",
                   text_format(arena, "%" PRId64, lasted_ms / BEATS)});
    return settings;
}

static Reply retry_read(Client *client, Arena *arena, Request request, Reply first,
                        int64_t lasted_ms)
{
    request.settings = retry_settings(arena, &request.settings, lasted_ms);
    Reply reply = first;
    bool may_repeat = true;
    for (Poll poll = poll_start(RETRY_PATIENCE_MS); may_repeat && may_pass(client, &reply);) {
        if (interrupt_requested() || !poll_again(&poll))
            client->contact = SERVER_GIVEN_UP;
        else
            reply = send_once(client, arena, &request, &may_repeat);
    }
    /* A user who may change no setting should hear of the connection, not of ours. */
    return reply.code == SERVER_READ_ONLY || reply.code == SERVER_SETTING_CONSTRAINT ? first
                                                                                     : reply;
}

/* Sends the request once, or again if it is a read whose connection failed. */
static Reply exchange(Client *client, Arena *arena, const Request *request)
{
    int64_t started_ms = clock_ms();
    bool may_repeat;
    Reply reply = send_once(client, arena, request, &may_repeat);
    return request->is_read && may_repeat && may_pass(client, &reply)
               ? retry_read(client, arena, *request, reply, clock_ms() - started_ms)
               : reply;
}

static Reply ask_for_profile(Client *client, Arena *arena, Request request, Profile *profile)
{
    Reply reply = {0};
    bool is_mute = false;
    for (size_t try = 0; try < PROFILE_TRIES; try++) {
        request.settings = profile_query_aids(try);
        reply = exchange(client, arena, &request);
        if (reply.failure ? reply.failure != FAILURE_SERVER
                          : profile_read(profile, reply.body, try))
            return reply;
        is_mute |= !reply.failure;
        *profile = (Profile){.arena = profile->arena};
    }
    profile->is_mute = is_mute;
    profile->why_unknown =
        reply.failure ? message_without_echo(profile->arena, reply.message) : "no row came back";
    return reply;
}

/* It waits as `next` would, which is the request that has to wait for it. A refusal is no failure,
 * since `next` may meet the same one, or do without a profile. */
static Reply read_profile(Client *client, Arena *arena, const Request *next)
{
    static Setting no_limit = {"limit", "0"};
    bool is_hurried = next->timeout_ms > 0 && next->timeout_ms < PROFILE_TIMEOUT_MS;
    Request request = {profile_query(arena),
                       .query_id = text_format(arena, "stb-settings-%s", random_uuid(arena)),
                       .timeout_ms = is_hurried ? next->timeout_ms : PROFILE_TIMEOUT_MS,
                       .is_read = true,
                       .interruptible = next->interruptible,
                       .on_wait = next->on_wait,
                       .context = next->context};
    Profile *profile = NEW(&client->profile_arena, Profile);
    profile->arena = &client->profile_arena;
    Reply reply = ask_for_profile(client, arena, request, profile);
    if (reply.failure && reply.failure != FAILURE_SERVER)
        return reply;
    /* A setting that is read-only can still be sent with the value that it has. */
    if (!profile_allows(profile, no_limit.name, no_limit.value)) {
        request.sql = LITERAL("SELECT 1");
        request.settings = (Settings){&no_limit, 1, 1};
        if (!exchange(client, arena, &request).failure)
            profile_clear_limit(profile);
    }
    if (client->has_replicas)
        profile_shun_stale_replicas(profile);
    client->profile = profile;
    client->profile_read_ms = clock_ms();
    return (Reply){.body = ""};
}

const Profile *client_profile(Client *client, Arena *arena, Reply *reply)
{
    *reply = client->profile ? (Reply){.body = ""}
                             : read_profile(client, arena, &(Request){.interruptible = true});
    return client->profile;
}

const Profile *client_known_profile(const Client *client)
{
    return client->profile;
}

/* A server that was too busy to list its settings may not be so for long. */
static bool needs_profile(const Client *client, const Request *request)
{
    if (!client->profile)
        return true;
    int64_t lifetime_ms = client->profile->why_unknown ? RETRY_PATIENCE_MS : PROFILE_LIFETIME_MS;
    return request->is_read && clock_ms() - client->profile_read_ms > lifetime_ms;
}

/* The overrides come last, since a setting called `profile` changes those before it. */
static Settings guarded_settings(const Profile *profile, Arena *arena, const Request *request)
{
    Settings settings = {0};
    EACH(i, request->settings) {
        if (!profile_spares(profile, &request->settings.items[i]))
            PUSH(arena, settings, request->settings.items[i]);
    }
    const Settings *overrides = request->is_read ? &profile->for_reads : &profile->for_writes;
    EACH(i, *overrides) {
        if (!settings_find(&settings, overrides->items[i].name))
            PUSH(arena, settings, overrides->items[i]);
    }
    return settings;
}

static Reply guard(Client *client, Arena *arena, Request *request)
{
    Reply reply = {.body = ""};
    if (needs_profile(client, request))
        reply = read_profile(client, arena, request);
    reply.query_id = request->query_id;
    if (reply.failure)
        return reply;
    request->settings = guarded_settings(client->profile, arena, request);
    ProfileRisk risk =
        request->must_be_whole || client->profile->is_mute
            ? profile_risk(client->profile, arena, client->connection.username, false)
            : (ProfileRisk){0};
    reply.failure = risk.fact ? FAILURE_UNSAFE : FAILURE_NONE;
    reply.message = risk.fact;
    reply.hint = risk.hint;
    return reply;
}

Reply client_send(Client *client, Arena *arena, const Request *request)
{
    Request named = *request;
    if (!named.query_id)
        named.query_id = client_next_query_id(client, arena);
    Reply reply = named.is_ad_hoc ? (Reply){0} : guard(client, arena, &named);
    if (reply.failure)
        return reply;
    reply = exchange(client, arena, &named);
    /* The server may take an upload that was cut for a shorter file, and log a success. */
    bool is_long_mutation =
        !named.is_read && named.timeout_ms == NO_TIMEOUT && !named.on_data && !named.upload;
    return is_long_mutation && reply.failure == FAILURE_CUT
               ? follow_statement(client, arena, &named, reply)
               : reply;
}

Reply client_execute(Client *client, Arena *arena, Sql sql)
{
    return client_send(client, arena, &(Request){.sql = sql});
}

Reply client_read(Client *client, Arena *arena, Sql sql)
{
    return client_send(client, arena, &(Request){.sql = sql, .is_read = true});
}

Reply client_kill(Client *client, Arena *arena, const char *prefix)
{
    /* With an id outside the prefix, or the statement would wait for itself. */
    Request request = {
        .sql = SQL_FORMAT(arena, "KILL QUERY WHERE startsWith(query_id, ?) SYNC", TEXT(prefix)),
        .query_id = text_format(arena, "stb-kill-%s", random_uuid(arena)),
        .timeout_ms = KILL_TIMEOUT_MS,
        .is_read = true,
    };
    return client_send(client, arena, &request);
}
