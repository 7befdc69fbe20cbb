#include "clickhouse/follow.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "catalog/topology.h"
#include "sql/quote.h"

/* By default a server writes its log every 7.5 s. */
enum { LOG_PATIENCE_MS = 30 * 1000, ASK_EVERY_MS = 500 };

typedef struct {
    Client *client;
    const char *query_id;
    const char *unlisted; /* NULL once the other replicas have turned out to be out of reach */
} Followed;

/* `SELECT <columns> FROM system.<table> WHERE query_id = ... <rest>`. After a cut, a load balancer
 * may lead to another replica than the one that has the statement. */
static Rows ask(Followed *followed, Arena *arena, Sql columns, size_t width, Sql table, Sql rest,
                Reply *reply)
{
    Sql sql = SQL_FORMAT(arena, "SELECT ? FROM ? WHERE query_id = ? ? LIMIT 1?", columns,
                         topology_system_table(arena, followed->unlisted, table),
                         TEXT(followed->query_id), rest,
                         LITERAL_IF(followed->unlisted, " SETTINGS skip_unavailable_shards = 1"));
    Rows rows = client_read_rows(followed->client, arena, sql, width, reply);
    if (reply->failure != FAILURE_SERVER || !followed->unlisted)
        return rows;
    followed->unlisted = NULL;
    return ask(followed, arena, columns, width, table, rest, reply);
}

/* One row once the statement has ended. The log lacks a query's answer, so those are left out. */
static Rows read_ending(Followed *followed, Arena *arena, Reply *reply)
{
    return ask(followed, arena, LITERAL("exception_code, exception, written_rows"), 3,
               LITERAL("query_log"),
               LITERAL("AND event_date >= yesterday() AND event_time > now() - 600\n"
                       "  AND type != 'QueryStart' AND query_kind != 'Select'"),
               reply);
}

/* This may be asked for hours, so it keeps no memory. */
static bool is_running(Followed *followed, Failure *failure)
{
    Arena scratch = {0};
    Reply reply;
    bool is_listed =
        ask(followed, &scratch, LITERAL("1"), 1, LITERAL("processes"), LITERAL(""), &reply).count >
        0;
    *failure = reply.failure;
    arena_free(&scratch);
    return is_listed;
}

static Reply logged_reply(const Client *client, Arena *arena, const char **cells, Reply cut)
{
    Reply reply = {.code = (int)text_integer(cells[0]), .query_id = cut.query_id, .body = ""};
    reply.failure = reply.code ? FAILURE_SERVER : FAILURE_NONE;
    reply.message = reply.code ? client_reason(client, arena, cells[1]) : NULL;
    reply.written_rows = text_integer(cells[2]);
    return reply;
}

Reply follow_statement(Client *client, Arena *arena, const Request *request, Reply cut)
{
    /* Without a log there is nothing to wait for, so that is tried first. */
    Followed followed = {client, cut.query_id, request->unlisted};
    Reply last;
    Rows ending = read_ending(&followed, arena, &last);
    int64_t asked_ms = clock_ms();
    for (Poll poll = poll_start(LOG_PATIENCE_MS);
         !last.failure && ending.count == 0 && !interrupt_requested() && poll_again(&poll);) {
        if (request->on_wait)
            request->on_wait(request->context);
        if (clock_ms() - asked_ms < ASK_EVERY_MS)
            continue;
        if (is_running(&followed, &last.failure))
            poll = poll_start(LOG_PATIENCE_MS);
        else if (!last.failure)
            ending = read_ending(&followed, arena, &last);
        asked_ms = clock_ms();
    }
    if (ending.count > 0)
        return logged_reply(client, arena, ending.items[0].items, cut);
    if (interrupt_requested())
        return (Reply){FAILURE_INTERRUPTED, .message = "interrupted", cut.query_id, ""};
    if (last.failure == FAILURE_SERVER || !last.failure)
        cut.hint = "if a proxy cut it for being idle, raise that timeout, or log this user's "
                   "queries and let it read "
                   "system.query_log and system.processes so that stb can wait for the statement";
    return cut;
}
