/* broker.h: asking Kafka about a consumer group, without ever joining it. */
#pragma once

#include "project/source.h"

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t low, high; /* the oldest offset retained, and the next to be written */
    int64_t committed; /* the next that the group will read; negative if it has none */
} PartitionOffsets;

typedef LIST(PartitionOffsets) GroupOffsets;

typedef struct Broker Broker;

/* Each function below returns NULL, or why it failed. None waits more than 2 s for an answer. */

/* Connects and finds the partitions. A topic that does not exist has none. `*opened` must be closed
 * whatever the result. */
const char *broker_open(Arena *arena, const Subscription *subscription, Broker **opened);
void broker_close(Broker *broker);

typedef enum {
    CONTACT_NONE,    /* no broker answered, which would be so for any subscription */
    CONTACT_REFUSED, /* this one's credentials or settings are at fault */
    CONTACT_MADE,
} BrokerContact;

/* How far broker_open got, and which of the topics it found not to exist. */
BrokerContact broker_contact(const Broker *broker);
Strings broker_missing_topics(const Broker *broker);

const char *broker_offsets(Broker *broker, GroupOffsets *offsets);

typedef struct {
    const char *name;
    int partitions, replicas;
} BrokerTopic;

typedef LIST(BrokerTopic) BrokerTopics;

/* All that the brokers have, not only the subscription's. */
const char *broker_topics(Broker *broker, BrokerTopics *topics);

/* Moves the group's committed offsets, where it has any, back to the oldest retained messages. */
const char *broker_rewind(Broker *broker);

/* A message, by what tells it from one that an earlier topic of the same name had at its offset. */
typedef struct {
    int64_t offset, timestamp_ms; /* the second is -1 if it has none */
    const char *digest;           /* of its bytes; see hash_bytes */
    const char *text;             /* its bytes, up to the first NUL */
} MessageStamp;
typedef LIST(MessageStamp) MessageStamps;

/* Where the group's consumer will go on. */
int64_t partition_next_offset(const PartitionOffsets *partition);

/* For each of `offsets`, the first `limit` messages that the group has yet to commit. Tombstones
 * and empty messages are passed over, as ClickHouse does. */
const char *broker_next_messages(Broker *broker, const GroupOffsets *offsets, size_t limit,
                                 MessageStamps **stamps);
