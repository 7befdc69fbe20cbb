/* The steps that talk to Kafka instead of ClickHouse. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/runner.h"
#include "kafka/broker.h"
#include "sql/quote.h"

#include <inttypes.h>

enum { STANDSTILL_MS = 60 * 1000 };

static const char *stamps_text(Arena *arena, const MessageStamps *stamps)
{
    Strings tuples = {0};
    EACH(i, *stamps)
        PUSH(arena, tuples,
             text_format(arena, "(%" PRId64 ",%" PRId64 ",'%." STAMP_DIGITS "s')",
                         stamps->items[i].offset, stamps->items[i].timestamp_ms,
                         stamps->items[i].digest));
    return strings_join(arena, &tuples, ",");
}

/* One stamp a partition would do, unless that message could not be read and so never landed. They
 * travel in a URL, which sets the limit. */
static size_t stamps_a_partition(const GroupOffsets *offsets)
{
    enum { IN_ALL = 1500 };
    return offsets->count < IN_ALL ? IN_ALL / (offsets->count + 1) : 1;
}

static const char *read_uncommitted(Runner *runner, const BrokerStep *step, Broker *broker)
{
    Arena *arena = runner->arena;
    GroupOffsets offsets;
    MessageStamps *stamps = NULL;
    const char *failure = broker_offsets(broker, &offsets);
    if (!failure && step->task == BROKER_READ_REDELIVERIES)
        failure = broker_next_messages(broker, &offsets, stamps_a_partition(&offsets), &stamps);
    Strings ranges = {0};
    EACH(i, offsets) {
        const PartitionOffsets *partition = &offsets.items[i];
        if (partition_next_offset(partition) < partition->high)
            PUSH(arena, ranges,
                 text_format(arena, "(%s,%" PRId32 ",%" PRId64 ",%" PRId64 ",[%s])",
                             sql_text(SQL_FORMAT(arena, "?", TEXT(partition->topic))),
                             partition->partition, partition_next_offset(partition),
                             partition->high, stamps ? stamps_text(arena, &stamps[i]) : ""));
    }
    map_put(&runner->parameters, step->keeps->name,
            text_format(arena, "[%s]", strings_join(arena, &ranges, ",")));
    return failure;
}

/* How many messages of `goal` the group has yet to commit. A transaction's closing marker takes an
 * offset that no commit passes, so the last one does not count once the partition has a commit. */
static int64_t backlog(const GroupOffsets *goal, const GroupOffsets *now)
{
    int64_t total = 0;
    for (size_t i = 0; i < goal->count && i < now->count; i++) {
        const PartitionOffsets *partition = &now->items[i];
        int64_t left = goal->items[i].high - partition_next_offset(partition);
        total += left > (partition->committed > partition->low) ? left : 0;
    }
    return total;
}

static const char *await_backlog(Runner *runner, Broker *broker)
{
    GroupOffsets goal, now;
    const char *failure = broker_offsets(broker, &goal);
    int64_t total = backlog(&goal, &goal), left = total;
    for (Poll poll = poll_start(STANDSTILL_MS); !failure && left > 0 && !interrupt_requested();) {
        runner->progress.read_rows = total - left;
        runner->progress.total_rows = total;
        runner_tick(runner);
        if (!poll_again(&poll))
            return "its consumer has made no progress for a minute";
        failure = broker_offsets(broker, &now);
        if (!failure && backlog(&goal, &now) < left) {
            left = backlog(&goal, &now);
            poll = poll_start(STANDSTILL_MS);
        }
    }
    return failure;
}

/* It may be yet to be created, so the build goes on. */
static void warn_of_missing_topics(Runner *runner, const BrokerStep *step, const Broker *broker)
{
    Strings missing = broker_missing_topics(broker);
    if (missing.count > 0)
        diag_warning(runner->diags, CODE_TOPIC_MISSING, NOWHERE,
                     "the brokers of source '%s' have no %s %s", step->source,
                     missing.count == 1 ? "topic" : "topics",
                     text_name_list(runner->arena, &missing))
            ->hint = text_format(
            runner->arena,
            "create the topic, or correct the source's file and run 'stb source apply %s'",
            step->source);
}

const char *runner_ask_broker(Runner *runner, const BrokerStep *step)
{
    Broker *broker;
    const char *failure = broker_open(runner->arena, &step->subscription, &broker);
    if (!failure && step->task == BROKER_REWIND)
        warn_of_missing_topics(runner, step, broker);
    if (!failure)
        failure = step->task == BROKER_REWIND          ? broker_rewind(broker)
                  : step->task == BROKER_AWAIT_BACKLOG ? await_backlog(runner, broker)
                                                       : read_uncommitted(runner, step, broker);
    broker_close(broker);
    return failure;
}
