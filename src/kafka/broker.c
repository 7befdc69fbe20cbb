#include "kafka/broker.h"

#include "base/address.h"
#include "base/certificates.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#include <librdkafka/rdkafka.h>
#include <string.h>

enum {
    PATIENCE_MS = 2000,
    LOCAL_PATIENCE_MS = 150,
    FIRST_TRY_MS = 25,
    LEAVE_PATIENCE_MS = 55 * 1000 /* longer than the default session timeout */
};

struct Broker {
    Arena *arena;
    rd_kafka_t *handle;
    rd_kafka_topic_partition_list_t *partitions;
    const char *fatal; /* set once waiting any longer is useless */
    bool is_local;     /* its one address is on this machine */
    bool was_refused;  /* not final, since a name's addresses are tried one after the other */
    bool is_silent;    /* a question went unanswered */
    Strings missing;
};

static void note_error(rd_kafka_t *handle, int error, const char *reason, void *context)
{
    (void)handle;
    Broker *broker = context;
    if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        broker->was_refused = true;
    if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION)
        broker->fatal = "the broker refused the credentials";
    if (error == RD_KAFKA_RESP_ERR__SSL)
        broker->fatal = text_format(broker->arena,
                                    "TLS failed (a private authority goes in the source's "
                                    "lookup_settings, as ssl_ca_location): %s",
                                    reason);
}

/* librdkafka's own complaint would repeat the value, which may be a secret. */
static void set_property(Broker *broker, rd_kafka_conf_t *conf, const char *name, const char *value)
{
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, NULL, 0);
    if (result != RD_KAFKA_CONF_OK)
        broker->fatal = text_format(broker->arena, "librdkafka has no %s '%s'",
                                    result == RD_KAFKA_CONF_UNKNOWN ? "setting" : "such value for",
                                    text_replace(broker->arena, name, ".", "_"));
}

static rd_kafka_conf_t *configure(Broker *broker, const Subscription *subscription)
{
    static const Setting passed_on[] = {
        {"kafka_security_protocol", "security.protocol"},
        {"kafka_sasl_mechanism", "sasl.mechanism"},
        {"kafka_sasl_username", "sasl.username"},
        {"kafka_sasl_password", "sasl.password"},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", subscription->broker_list, NULL, 0);
    rd_kafka_conf_set(conf, "group.id", subscription->group, NULL, 0);
    rd_kafka_conf_set(conf, "client.id", "stb", NULL, 0);
    rd_kafka_conf_set(conf, "enable.auto.commit", "false", NULL, 0);
    rd_kafka_conf_set(conf, "enable.partition.eof", "true", NULL, 0);
    rd_kafka_conf_set(conf, "allow.auto.create.topics", "false", NULL, 0);
    rd_kafka_conf_set(conf, "reconnect.backoff.ms", "10", NULL, 0);
    rd_kafka_conf_set(conf, "ssl.ca.location", certificates_file_for_openssl(), NULL, 0);
    rd_kafka_conf_set(conf, "socket.nagle.disable", "true", NULL, 0);
    EACH(i, subscription->settings) {
        const Setting *setting = &subscription->settings.items[i];
        for (size_t j = 0; j < COUNT(passed_on); j++) {
            if (text_equal(setting->name, passed_on[j].name))
                set_property(broker, conf, passed_on[j].value, setting->value);
        }
    }
    EACH(i, subscription->properties)
        set_property(broker, conf, subscription->properties.items[i].name,
                     subscription->properties.items[i].value);
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_error_cb(conf, note_error);
    rd_kafka_conf_set_opaque(conf, broker);
    return conf;
}

static int64_t patience_ms(const Broker *broker)
{
    return broker->fatal                             ? 0
           : broker->is_local && broker->was_refused ? LOCAL_PATIENCE_MS
                                                     : PATIENCE_MS;
}

/* librdkafka would wait out the whole timeout even for a port that refuses connections, so the
 * time is spent in growing slices, with a look at its errors in between. */
static const struct rd_kafka_metadata *read_metadata(Broker *broker, rd_kafka_topic_t *topic)
{
    const struct rd_kafka_metadata *metadata = NULL;
    int64_t started_ms = clock_ms();
    for (int64_t slice = FIRST_TRY_MS, left;
         (left = started_ms + patience_ms(broker) - clock_ms()) > 0; slice *= 2) {
        int timeout = (int)(slice < left ? slice : left);
        if (!rd_kafka_metadata(broker->handle, 0, topic, &metadata, timeout))
            return metadata;
        rd_kafka_poll(broker->handle, 0);
    }
    return NULL;
}

/* A topic that does not exist has no partitions. */
static const char *add_partitions(Broker *broker, const char *topic_name)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(broker->handle, topic_name, NULL);
    if (!topic)
        return "the topic's name is not valid";
    const struct rd_kafka_metadata *metadata = read_metadata(broker, topic);
    rd_kafka_topic_destroy(topic);
    broker->is_silent = !metadata;
    if (!metadata)
        return broker->fatal         ? broker->fatal
               : broker->was_refused ? "no broker accepts a connection"
                                     : "no broker answered within 2 s";
    rd_kafka_resp_err_t error = metadata->topic_cnt > 0 ? metadata->topics[0].err : 0;
    for (int i = 0; metadata->topic_cnt > 0 && i < metadata->topics[0].partition_cnt; i++)
        rd_kafka_topic_partition_list_add(broker->partitions, topic_name,
                                          metadata->topics[0].partitions[i].id);
    rd_kafka_metadata_destroy(metadata);
    if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        PUSH(broker->arena, broker->missing, topic_name);
    return error && error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? rd_kafka_err2str(error)
                                                                     : NULL;
}

const char *broker_open(Arena *arena, const Subscription *subscription, Broker **opened)
{
    Broker *broker = *opened = NEW(arena, Broker);
    broker->arena = arena;
    const char *list = subscription->broker_list;
    broker->is_local = !strchr(list, ',') && address_is_loopback(address_host(arena, list));
    broker->partitions = rd_kafka_topic_partition_list_new(0);
    rd_kafka_conf_t *conf = configure(broker, subscription);
    char reason[256];
    if (!broker->fatal)
        broker->handle = rd_kafka_new(RD_KAFKA_CONSUMER, conf, reason, sizeof reason);
    if (!broker->handle) {
        rd_kafka_conf_destroy(conf);
        return broker->fatal ? broker->fatal : text_copy(arena, reason);
    }
    Strings topics = text_split(arena, subscription->topic_list, ", ");
    const char *failure = NULL;
    for (size_t i = 0; i < topics.count && !failure; i++)
        failure = add_partitions(broker, topics.items[i]);
    return failure;
}

BrokerContact broker_contact(const Broker *broker)
{
    return broker->fatal || !broker->handle ? CONTACT_REFUSED
           : broker->is_silent              ? CONTACT_NONE
                                            : CONTACT_MADE;
}

Strings broker_missing_topics(const Broker *broker)
{
    return broker->missing;
}

void broker_close(Broker *broker)
{
    rd_kafka_topic_partition_list_destroy(broker->partitions);
    if (broker->handle)
        rd_kafka_destroy_flags(broker->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

/* In place of a time, ListOffsets takes the two logical offsets. librdkafka sends one request to
 * each leader, and all of them at once. Leaves the answers in `broker->partitions`. */
static rd_kafka_resp_err_t read_watermarks(Broker *broker, int64_t which)
{
    for (int i = 0; i < broker->partitions->cnt; i++)
        broker->partitions->elems[i].offset = which;
    return rd_kafka_offsets_for_times(broker->handle, broker->partitions, PATIENCE_MS);
}

/* The first error: that of the whole request, or a partition's. */
static rd_kafka_resp_err_t first_error(const Broker *broker, rd_kafka_resp_err_t error)
{
    for (int i = 0; i < broker->partitions->cnt && !error; i++)
        error = broker->partitions->elems[i].err;
    return error;
}

static int64_t answer_for(const Broker *broker, const PartitionOffsets *one)
{
    return rd_kafka_topic_partition_list_find(broker->partitions, one->topic, one->partition)
        ->offset;
}

const char *broker_offsets(Broker *broker, GroupOffsets *offsets)
{
    *offsets = (GroupOffsets){0};
    rd_kafka_topic_partition_list_t *partitions = broker->partitions;
    if (partitions->cnt == 0)
        return NULL;
    GroupOffsets found = {0};
    rd_kafka_resp_err_t error =
        first_error(broker, rd_kafka_committed(broker->handle, partitions, PATIENCE_MS));
    for (int i = 0; i < partitions->cnt; i++) {
        const rd_kafka_topic_partition_t *one = &partitions->elems[i];
        PUSH(broker->arena, found,
             (PartitionOffsets){text_copy(broker->arena, one->topic), one->partition,
                                .committed = one->offset});
    }
    if (!error)
        error = first_error(broker, read_watermarks(broker, RD_KAFKA_OFFSET_BEGINNING));
    EACH(i, found)
        found.items[i].low = answer_for(broker, &found.items[i]);
    if (!error)
        error = first_error(broker, read_watermarks(broker, RD_KAFKA_OFFSET_END));
    EACH(i, found)
        found.items[i].high = answer_for(broker, &found.items[i]);
    if (error)
        return rd_kafka_err2str(error);
    *offsets = found;
    return NULL;
}

const char *broker_topics(Broker *broker, BrokerTopics *topics)
{
    *topics = (BrokerTopics){0};
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t error = rd_kafka_metadata(broker->handle, 1, NULL, &metadata, PATIENCE_MS);
    if (error)
        return rd_kafka_err2str(error);
    for (int i = 0; i < metadata->topic_cnt; i++) {
        const struct rd_kafka_metadata_topic *topic = &metadata->topics[i];
        PUSH(broker->arena, *topics,
             (BrokerTopic){text_copy(broker->arena, topic->topic), topic->partition_cnt,
                           topic->partition_cnt ? topic->partitions[0].replica_cnt : 0});
    }
    rd_kafka_metadata_destroy(metadata);
    return NULL;
}

/* The synchronous form of a commit has no timeout. */
static rd_kafka_resp_err_t try_commit(Broker *broker,
                                      const rd_kafka_topic_partition_list_t *positions)
{
    rd_kafka_queue_t *results = rd_kafka_queue_new(broker->handle);
    rd_kafka_resp_err_t error =
        rd_kafka_commit_queue(broker->handle, positions, results, NULL, NULL);
    if (!error) {
        rd_kafka_event_t *result = rd_kafka_queue_poll(results, PATIENCE_MS);
        error = result ? rd_kafka_event_error(result) : RD_KAFKA_RESP_ERR__TIMED_OUT;
        rd_kafka_event_destroy(result);
    }
    rd_kafka_queue_destroy(results);
    return error;
}

/* Only an empty group takes offsets from outside, and a consumer that was dropped a moment ago may
 * not have left it yet. */
static const char *commit(Broker *broker, const rd_kafka_topic_partition_list_t *positions)
{
    for (Poll poll = poll_start(LEAVE_PATIENCE_MS);;) {
        rd_kafka_resp_err_t error = try_commit(broker, positions);
        if (error != RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID &&
            error != RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS)
            return error ? rd_kafka_err2str(error) : NULL;
        if (!poll_again(&poll))
            return "its consumer group is in use, so the offsets could not be moved back, and the "
                   "messages before them will not land";
    }
}

const char *broker_rewind(Broker *broker)
{
    GroupOffsets offsets;
    const char *failure = broker_offsets(broker, &offsets);
    rd_kafka_topic_partition_list_t *positions = rd_kafka_topic_partition_list_new(0);
    EACH(i, offsets) {
        const PartitionOffsets *one = &offsets.items[i];
        if (one->committed > one->low)
            rd_kafka_topic_partition_list_add(positions, one->topic, one->partition)->offset =
                one->low;
    }
    if (!failure && positions->cnt > 0)
        failure = commit(broker, positions);
    rd_kafka_topic_partition_list_destroy(positions);
    return failure;
}

/* An offset beyond the end is left from an earlier topic, and the consumer starts over. */
int64_t partition_next_offset(const PartitionOffsets *partition)
{
    bool is_retained =
        partition->committed > partition->low && partition->committed <= partition->high;
    return is_retained ? partition->committed : partition->low;
}

static size_t place_of(const GroupOffsets *offsets, const rd_kafka_message_t *message)
{
    size_t i = 0;
    while (offsets->items[i].partition != message->partition ||
           !text_equal(offsets->items[i].topic, rd_kafka_topic_name(message->rkt)))
        i++;
    return i;
}

/* Returns whether its partition has now been read far enough. */
static bool add_stamp(Arena *arena, MessageStamps *stamps, const rd_kafka_message_t *message,
                      size_t limit)
{
    if (!message->err && message->len > 0)
        PUSH(arena, *stamps,
             (MessageStamp){message->offset, rd_kafka_message_timestamp(message, NULL),
                            hash_bytes(arena, message->payload, message->len),
                            text_copy_bytes(arena, message->payload, message->len)});
    return message->err || stamps->count == limit;
}

static rd_kafka_resp_err_t read_stamps(Broker *broker, const GroupOffsets *offsets, size_t limit,
                                       MessageStamps *stamps, int unread)
{
    bool *is_read = NEW_ARRAY(broker->arena, bool, offsets->count);
    rd_kafka_resp_err_t error = 0;
    while (unread > 0 && !error) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(broker->handle, PATIENCE_MS);
        if (!message)
            return RD_KAFKA_RESP_ERR__TIMED_OUT;
        error = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF ? 0 : message->err;
        size_t i = error ? 0 : place_of(offsets, message);
        if (!error && !is_read[i] && add_stamp(broker->arena, &stamps[i], message, limit)) {
            rd_kafka_topic_partition_list_t *done = rd_kafka_topic_partition_list_new(1);
            rd_kafka_topic_partition_list_add(done, offsets->items[i].topic, message->partition);
            rd_kafka_pause_partitions(broker->handle, done);
            rd_kafka_topic_partition_list_destroy(done);
            is_read[i] = true;
            unread--;
        }
        rd_kafka_message_destroy(message);
    }
    return error;
}

const char *broker_next_messages(Broker *broker, const GroupOffsets *offsets, size_t limit,
                                 MessageStamps **stamps)
{
    *stamps = NEW_ARRAY(broker->arena, MessageStamps, offsets->count);
    rd_kafka_topic_partition_list_t *starts = rd_kafka_topic_partition_list_new(0);
    EACH(i, *offsets) {
        const PartitionOffsets *one = &offsets->items[i];
        if (partition_next_offset(one) < one->high)
            rd_kafka_topic_partition_list_add(starts, one->topic, one->partition)->offset =
                partition_next_offset(one);
    }
    rd_kafka_resp_err_t error = rd_kafka_assign(broker->handle, starts);
    if (!error)
        error = read_stamps(broker, offsets, limit, *stamps, starts->cnt);
    rd_kafka_assign(broker->handle, NULL);
    rd_kafka_topic_partition_list_destroy(starts);
    return error ? rd_kafka_err2str(error) : NULL;
}
