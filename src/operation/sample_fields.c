#include "operation/sample_fields.h"

#include "base/text.h"
#include "kafka/broker.h"
#include "plan/codes.h"

#include <string.h>

/* Messages that stb has read go into a statement, whose size is limited. */
enum { PER_PARTITION = 100, MOST_BYTES = DEFAULT_MAX_QUERY_SIZE / 3 };

#define IS_OBJECT "JSONType(kafka_value) = 'Object'"

/* `rows` has the column kafka_value. No fields if it has no JSON object, or on failure. */
static Columns infer(Client *client, Arena *arena, Sql rows, Reply *reply)
{
    Sql objects =
        SQL_FORMAT(arena, "(SELECT kafka_value FROM ? WHERE " IS_OBJECT " LIMIT 1000)", rows);
    Columns fields = {0};
    *reply = client_read(
        client, arena,
        SQL_FORMAT(arena, "SELECT countIf(JSONLength(kafka_value) > 0) FROM ?", objects));
    if (reply->failure || text_integer(reply_value(arena, reply)) == 0)
        return fields;
    *reply = client_read(
        client, arena,
        SQL_FORMAT(arena,
                   "DESCRIBE format(JSONEachRow,\n"
                   "  (SELECT arrayStringConcat(groupArray(kafka_value), '\\n') FROM ?))\n"
                   "SETTINGS describe_compact_output = 1, print_pretty_type_names = 0,\n"
                   "  schema_inference_make_columns_nullable = 'auto',\n"
                   "  input_format_null_as_default = 0, date_time_input_format = 'best_effort',\n"
                   "  input_format_json_use_string_type_for_ambiguous_paths_in_named_tuples_"
                   "inference_from_objects = 1",
                   objects));
    Rows found = reply_checked_rows(arena, reply, 2);
    EACH(i, found)
        PUSH(arena, fields, (Column){found.items[i].items[0], .type = found.items[i].items[1]});
    return fields;
}

static Sql rows_of(Arena *arena, const Strings *messages)
{
    Strings taken = {0};
    size_t bytes = 0;
    PUSH(arena, taken, "");
    EACH(i, *messages) {
        if (bytes + strlen(messages->items[i]) > MOST_BYTES)
            continue;
        bytes += strlen(messages->items[i]) + strlen("'', ");
        PUSH(arena, taken, messages->items[i]);
    }
    return SQL_FORMAT(arena, "(SELECT arrayJoin([?]) AS kafka_value)", sql_texts(arena, &taken));
}

/* Returns why the broker could not be asked, or NULL. The group's offsets stay as they are. */
static const char *read_newest(Arena *arena, const Source *source, Strings *messages)
{
    Subscription subscription = source_subscription(source);
    Broker *broker;
    GroupOffsets offsets = {0};
    MessageStamps *read = NULL;
    const char *failure = broker_open(arena, &subscription, &broker);
    failure = failure ? failure : broker_offsets(broker, &offsets);
    EACH(i, offsets)
        offsets.items[i].committed = offsets.items[i].high - PER_PARTITION;
    failure = failure ? failure : broker_next_messages(broker, &offsets, PER_PARTITION, &read);
    broker_close(broker);
    for (size_t age = 1; !failure && age <= PER_PARTITION; age++) {
        EACH(i, offsets) {
            if (age <= read[i].count)
                PUSH(arena, *messages, read[i].items[read[i].count - age].text);
        }
    }
    return failure;
}

static bool is_settled(const SampledFields *sampled, const Reply *reply)
{
    return sampled->fields.count > 0 || (reply->failure && reply->code != SERVER_UNKNOWN_TABLE &&
                                         reply->code != SERVER_UNKNOWN_DATABASE);
}

SampledFields fields_sample(Client *client, Diags *diags, const char *database,
                            const Source *source)
{
    Arena *arena = diags->arena;
    Reply reply;
    Sql landed = SQL_FORMAT(
        arena, "(SELECT kafka_value FROM ?.? ORDER BY _replay_landed_at DESC LIMIT 1000)",
        NAME(database), NAME(source->relation));
    SampledFields sampled = {infer(client, arena, landed, &reply), "the newest landed messages"};
    const char *silence = NULL;
    if (!is_settled(&sampled, &reply)) {
        Strings messages = {0};
        silence = read_newest(arena, source, &messages);
        sampled = (SampledFields){infer(client, arena, rows_of(arena, &messages), &reply),
                                  "the newest messages of the topic"};
    }
    if (!is_settled(&sampled, &reply))
        sampled =
            (SampledFields){infer(client, arena, rows_of(arena, &source->kafka.samples), &reply),
                            "the sample messages"};
    if (reply.failure) {
        client_report(client, diags, &reply, "infer the fields of the messages");
    } else if (sampled.fields.count == 0) {
        Diag *diag =
            diag_error(diags, CODE_SOURCE_NOT_READY, source->span,
                       "no JSON object was found among the messages of source '%s'", source->name);
        if (silence)
            diag_note(diag, NOWHERE, "its topic could not be read: %s", silence);
        diag_hint(diag, "set its 'format' if they are not JSON, or give it 'sample_messages'");
    }
    return sampled;
}
