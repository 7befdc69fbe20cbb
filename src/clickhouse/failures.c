/* What a person is told when a statement fails. */
#include "base/address.h"
#include "base/text.h"
#include "clickhouse/client.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"

#include <string.h>

enum { LONGEST_MESSAGE = 700 };

const char *message_without_echo(Arena *arena, const char *message)
{
    static const char *const echoes[] = {
        " in scope ",
        ". In scope ",
        ": In scope ",
        ": while executing '",
        ": while executing function ",
        ": . Expected one of: ",
        ". Expected one of: ",
    };
    const char *suggestion = strstr(message, ". Maybe you meant");
    size_t length = strlen(message);
    for (size_t i = 0; i < COUNT(echoes); i++) {
        const char *echo = strstr(message, echoes[i]);
        if (echo && (size_t)(echo - message) < length)
            length = (size_t)(echo - message);
    }
    bool keeps_suggestion = suggestion && suggestion > message + length;
    bool is_clipped = length > LONGEST_MESSAGE;
    return text_format(arena, "%.*s%s%.200s", is_clipped ? LONGEST_MESSAGE : (int)length, message,
                       is_clipped ? "..." : "", keeps_suggestion ? suggestion : "");
}

/* CREATE OR REPLACE works through a table whose name is new each time. */
static const char *for_every_try(Arena *arena, const char *grant)
{
    static const char prefix[] = "._tmp_replace_";
    const char *name = strstr(grant, prefix);
    return name ? text_format(arena, "%.*s%s*", (int)(name - grant), grant, prefix) : grant;
}

void client_hint_grant(const Client *client, Diag *diag, const char *grants)
{
    diag_hint(diag, "an administrator can allow it with: GRANT %s TO %s", grants,
              sql_text(SQL_FORMAT(diag->arena, "?", NAME(client_connection(client)->username))));
}

/* From "it's necessary to have the grant INSERT(a, b) ON db.t. Something else". */
static void hint_grant(const Client *client, Diag *diag, const char *message)
{
    Arena *arena = diag->arena;
    static const char words[] = "necessary to have the grant ";
    const char *start = strstr(message, words);
    if (!start) {
        diag_hint(diag, "ask for that grant, or connect as another user");
        return;
    }
    start += strlen(words);
    const char *end = strstr(start, ". ");
    const char *grant = text_copy_bytes(arena, start, end ? (size_t)(end - start) : strlen(start));
    grant =
        for_every_try(arena, text_replace(arena, grant, " for at least one column on ", " ON "));
    client_hint_grant(client, diag, grant);
}

static Diag *report_refusal(const Client *client, Diags *diags, const Reply *reply,
                            const char *doing)
{
    Diag *diag = diag_error(diags, CODE_STATEMENT_FAILED, NOWHERE, "could not %s: %s", doing,
                            message_without_echo(diags->arena, reply->message));
    diag_note(diag, NOWHERE, "ClickHouse code %d, query id %s", reply->code, reply->query_id);
    if (reply->code == SERVER_MEMORY_LIMIT)
        diag_hint(diag, "raise max_memory_usage in the connection's settings, then try again");
    if (reply->code == SERVER_ACCESS_DENIED)
        hint_grant(client, diag, reply->message);
    return diag;
}

static Diag *with_hint(Diag *diag, const Connection *connection, const char *hint)
{
    diag_hint(diag, "%s", connection->embedded ? "see 'stb engine status'" : hint);
    return diag;
}

static Diag *report_failure(const Client *client, Diags *diags, const Reply *reply,
                            const char *doing)
{
    const Connection *connection = client_connection(client);
    const char *server = address_text(diags->arena, connection->host, connection->port);
    switch (reply->failure) {
    case FAILURE_UNREACHABLE:
        return with_hint(diag_error(diags, CODE_UNREACHABLE, NOWHERE,
                                    "could not %s: cannot reach ClickHouse at %s (%s)", doing,
                                    server, reply->message),
                         connection, "check the host and port, and that the server is running");
    case FAILURE_LOGIN:
        return with_hint(diag_error(diags, CODE_LOGIN_REFUSED, NOWHERE,
                                    "could not %s: ClickHouse at %s rejected the password of user "
                                    "'%s', or has no such user",
                                    doing, server, connection->username),
                         connection,
                         "check the connection's username and password; --password and "
                         "STREAMBUILD_CLICKHOUSE_PASSWORD override the project's");
    case FAILURE_FOREIGN:
        return with_hint(diag_error(diags, CODE_NOT_CLICKHOUSE, NOWHERE,
                                    "could not %s: %s does not answer as ClickHouse does (%s)",
                                    doing, server, reply->message),
                         connection,
                         "use the HTTP port (usually 8123, or 8443 with TLS), not the native one");
    case FAILURE_TIMEOUT:
        return with_hint(diag_error(diags, CODE_TIMEOUT, NOWHERE,
                                    "could not %s: ClickHouse at %s timed out after %s", doing,
                                    server, reply->message),
                         connection, "check the server's load and the network, then try again");
    case FAILURE_CUT:
        return with_hint(diag_error(diags, CODE_CONNECTION_LOST, NOWHERE,
                                    "could not %s: lost the connection to %s (%s)", doing, server,
                                    reply->message),
                         connection, "check the server and any proxy before it, then try again");
    case FAILURE_UNSAFE:
        return diag_error(diags, CODE_SETTING_FORBIDDEN, NOWHERE, "could not %s: %s", doing,
                          reply->message);
    case FAILURE_INTERRUPTED:
        return diag_error(diags, CODE_INTERRUPTED, NOWHERE, "could not %s: interrupted", doing);
    default:
        return report_refusal(client, diags, reply, doing);
    }
}

Diag *client_report(const Client *client, Diags *diags, const Reply *reply, const char *doing)
{
    const Connection *connection = client_connection(client);
    Diag *diag = report_failure(client, diags, reply, doing);
    if (reply->hint && (!connection->embedded || reply->failure == FAILURE_UNSAFE))
        diag_hint(diag, "%s", reply->hint);
    return diag;
}
