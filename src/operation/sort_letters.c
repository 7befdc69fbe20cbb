#include "operation/sort_letters.h"

#include "base/text.h"

#include <string.h>

/* Each split costs three queries, and a topic in the wrong format has nothing but bad messages. */
enum { MOST_SPLITS = 2000, MOST_REASONS = 5 };

typedef struct {
    Client *client;
    Diags *diags;
    Arena *arena;
    SortedLetters *sorted;
    Map header_failures; /* by header: why no message that has it can be decoded, or "" */
    size_t splits;
} Sorting;

static Reply ask(Sorting *sorting, Sql sql)
{
    return client_read_patiently(sorting->client, sorting->arena, (Request){.sql = sql});
}

static bool report(Sorting *sorting, const Reply *reply)
{
    const char *doing = text_format(sorting->arena, "read the dead letters of source '%s'",
                                    sorting->sorted->set.source->name);
    client_report(sorting->client, sorting->diags, reply,
                  client_doing(sorting->client, sorting->arena, doing));
    return false;
}

static bool is_about_messages(const Reply *reply)
{
    return reply->failure == FAILURE_SERVER && reply->code != SERVER_ACCESS_DENIED &&
           reply->code != SERVER_READ_ONLY && reply->code != SERVER_SETTING_CONSTRAINT;
}

static void note_reason(Sorting *sorting, const char *message)
{
    Strings *reasons = &sorting->sorted->reasons;
    const char *tail = strstr(message, ": While executing");
    message =
        text_copy_bytes(sorting->arena, message, tail ? (size_t)(tail - message) : strlen(message));
    if (reasons->count < MOST_REASONS)
        strings_add_once(sorting->arena, reasons, text_trim(sorting->arena, message));
}

/* With a schema that the registry gives and the source can read, a header alone fails only for
 * ending early. NULL after a report. */
static const char *header_failure(Sorting *sorting, const LetterBatch *batch)
{
    const char *failure = *batch->header ? map_get(&sorting->header_failures, batch->header) : "";
    if (failure)
        return failure;
    Reply reply = ask(sorting, letters_header_trial_sql(sorting->sorted->set, batch));
    if (reply.failure && !is_about_messages(&reply)) {
        report(sorting, &reply);
        return NULL;
    }
    failure = reply.failure && !strstr(reply.message, "EOF reached")
                  ? message_without_echo(sorting->arena, reply.message)
                  : "";
    map_put(&sorting->header_failures, batch->header, failure);
    return failure;
}

static bool sort_batches(Sorting *sorting, const LetterBatch *within);

static bool sort_batch(Sorting *sorting, LetterBatch batch)
{
    Arena *arena = sorting->arena;
    SortedLetters *sorted = sorting->sorted;
    const char *failure = header_failure(sorting, &batch);
    if (!failure || *failure) {
        if (failure)
            note_reason(sorting, failure);
        return failure != NULL;
    }
    Sql trial = letters_trial_sql(sorted->set, &batch);
    Reply reply = trial ? ask(sorting, trial) : (Reply){0};
    if (reply.failure && !is_about_messages(&reply))
        return report(sorting, &reply);
    if (!trial || (!reply.failure && text_integer(reply_value(arena, &reply)) == batch.messages)) {
        PUSH(arena, sorted->decodable, batch);
        sorted->decodable_messages += batch.messages;
        return true;
    }
    if (batch.first == batch.last) {
        note_reason(sorting, reply.failure ? message_without_echo(arena, reply.message)
                                           : "a message does not hold exactly one record");
        return true;
    }
    if (sorting->splits++ < MOST_SPLITS)
        return sort_batches(sorting, &batch);
    strings_add_once(arena, &sorted->reasons,
                     "there are so many broken messages that some among them were not tried");
    return true;
}

static bool sort_batches(Sorting *sorting, const LetterBatch *within)
{
    Reply reply = ask(sorting, letters_batches_sql(sorting->sorted->set, within));
    Rows rows = reply_checked_rows(sorting->arena, &reply, 6);
    if (reply.failure)
        return report(sorting, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        LetterBatch batch = {cells[0],
                             text_integer(cells[1]),
                             cells[2],
                             text_integer(cells[3]),
                             text_integer(cells[4]),
                             text_integer(cells[5])};
        if (!sort_batch(sorting, batch))
            return false;
    }
    return true;
}

bool letters_sort(Client *client, Diags *diags, SortedLetters *sorted)
{
    Sorting sorting = {client_node(client, sorted->set.node), diags, diags->arena, sorted,
                       .header_failures.arena = diags->arena};
    Reply reply = ask(&sorting, letters_count_sql(sorted->set));
    if (reply.failure)
        return report(&sorting, &reply);
    sorted->messages = text_integer(reply_value(diags->arena, &reply));
    if (sorted->messages > 0 && !sort_batches(&sorting, NULL))
        return false;
    if (sorted->decodable_messages < sorted->messages && sorted->reasons.count == 0)
        note_reason(&sorting, "the messages are not of the source's format");
    return true;
}
