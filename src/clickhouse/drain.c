#include "clickhouse/drain.h"

#include "base/clock.h"
#include "base/interrupt.h"

Reply drain_run(Client *client, Arena *arena, const Request *request, const char **blocker)
{
    Setting since = {"param_since", "0"};
    Request round = *request;
    round.settings = (Settings){&since, 1, 1};
    round.is_read = true;
    for (Poll poll = poll_start(DRAIN_TIMEOUT_MS);;) {
        Reply reply = client_send(client, arena, &round);
        if (reply.failure)
            return reply;
        Rows rows = reply_rows(arena, &reply);
        const Strings *row = rows.count > 0 && rows.items[0].count == 2 ? rows.items : NULL;
        *blocker = row && *row->items[1] ? row->items[1] : NULL;
        if (!*blocker || !poll_again(&poll))
            return reply;
        if (request->interruptible && interrupt_requested())
            return (Reply){FAILURE_INTERRUPTED, .message = "interrupted", .body = ""};
        if (request->on_wait)
            request->on_wait(request->context);
        since.value = row->items[0];
        /* The server may still list a round that has answered, and would refuse its id. */
        round.query_id = NULL;
    }
}
