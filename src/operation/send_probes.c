#include "operation/send_probes.h"

#include "base/clock.h"
#include "base/text.h"
#include "sql/quote.h"

enum { BATCH = 50, GRACE_MS = 2000 };

typedef struct {
    Client *client;
    Arena *arena;
    int64_t deadline_ms;
} ProbeSender;

Reply probe_send(Client *client, Arena *arena, Sql sql, int64_t left_ms)
{
    Setting limit = {"max_execution_time", text_format(arena, "%.3f", (double)left_ms / 1000)};
    Request request = {sql, .settings = {&limit, 1, 1}, .timeout_ms = left_ms + GRACE_MS,
                       .is_read = true, .interruptible = true};
    Reply reply = client_send(client, arena, &request);
    if (reply.code == SERVER_READ_ONLY || reply.code == SERVER_SETTING_CONSTRAINT) {
        request.settings.count = 0;
        reply = client_send(client, arena, &request);
    }
    if (reply.failure == FAILURE_TIMEOUT || reply.failure == FAILURE_INTERRUPTED)
        client_kill(client, arena, reply.query_id);
    return reply;
}

/* One that the server refuses must not cost the others their answers. */
static void ask(ProbeSender *sender, Probe **probes, size_t count)
{
    int64_t left_ms = sender->deadline_ms - clock_ms();
    if (count == 0 || left_ms <= 0)
        return;
    SqlList values = {0};
    for (size_t i = 0; i < count; i++)
        PUSH(sender->arena, values,
             SQL_FORMAT(sender->arena, "toString((?)) AS ?", probes[i]->sql,
                        NAME(text_format(sender->arena, "_stb_answer%zu", i))));
    Reply reply = probe_send(
        sender->client, sender->arena,
        SQL_FORMAT(sender->arena, "SELECT ?", sql_join(sender->arena, &values, LITERAL(",\n"))),
        left_ms);
    Rows rows = reply_checked_rows(sender->arena, &reply, count);
    for (size_t i = 0; rows.count == 1 && i < count; i++)
        probes[i]->answer = rows.items[0].items[i];
    if (reply.failure == FAILURE_SERVER && count > 1) {
        ask(sender, probes, count / 2);
        ask(sender, probes + count / 2, count - count / 2);
    } else if (reply.failure && reply.failure != FAILURE_SERVER) {
        sender->deadline_ms = 0;
    }
}

void probes_run(Client *client, Arena *arena, const Probes *probes, int64_t budget_ms)
{
    ProbeSender sender = {client, arena, clock_ms() + budget_ms};
    Probes wanted = {0};
    EACH(i, *probes) {
        if (probes->items[i]->sql)
            PUSH(arena, wanted, probes->items[i]);
    }
    for (size_t first = 0; first < wanted.count; first += BATCH)
        ask(&sender, wanted.items + first,
            wanted.count - first < BATCH ? wanted.count - first : BATCH);
}
