/* Each Kafka source's offsets, and the list of topics on its brokers. No group is joined. */
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "compile/statements.h"
#include "kafka/broker.h"
#include "monitor/readings.h"
#include "resource/source_kind.h"

typedef struct {
    Arena *arena;
    Strings secrets;
    Map failures;     /* by broker list, so that one that is down is waited for only once */
    json_t *clusters; /* by masked broker list: its topics */
} Round;

/* A partition that the group has never committed owes nothing if it is empty; else who knows. */
static int64_t lag_of(const PartitionOffsets *one)
{
    if (one->committed < 0)
        return one->high == one->low ? 0 : -1;
    return one->high > one->committed ? one->high - one->committed : 0;
}

static json_t *offsets_json(const GroupOffsets *offsets)
{
    json_t *partitions = json_array();
    int64_t total = offsets->count > 0 ? 0 : -1;
    EACH(i, *offsets) {
        const PartitionOffsets *one = &offsets->items[i];
        total = total < 0 || lag_of(one) < 0 ? -1 : total + lag_of(one);
        json_array_append_new(
            partitions, JSON_OBJECT({"topic", json_text(one->topic)},
                                    {"partition", json_integer((int)one->partition)},
                                    {"low", json_count(one->low)}, {"end", json_count(one->high)},
                                    {"committed", json_count(one->committed)},
                                    {"lag", json_count(lag_of(one))}));
    }
    return JSON_OBJECT({"lag", json_count(total)}, {"partitions", partitions});
}

static void list_topics(Round *round, Broker *broker, const char *broker_list)
{
    const char *address = secrets_masked(round->arena, &round->secrets, broker_list);
    BrokerTopics topics;
    if (json_object_get(round->clusters, address) || broker_topics(broker, &topics))
        return;
    json_t *array = json_array();
    EACH(i, topics)
        json_array_append_new(array,
                              JSON_OBJECT({"name", json_text(topics.items[i].name)},
                                          {"partitions", json_integer(topics.items[i].partitions)},
                                          {"replicas", json_integer(topics.items[i].replicas)}));
    json_object_set_new(round->clusters, address, array);
}

static json_t *ask_about(Round *round, const Source *source)
{
    const char *broker_list = source->kafka.broker_list;
    const char *failure = map_get(&round->failures, broker_list);
    BrokerContact contact = CONTACT_NONE;
    GroupOffsets offsets = {0};
    Strings missing = {0};
    if (!failure) {
        Subscription subscription = source_subscription(source);
        Broker *broker;
        failure = broker_open(round->arena, &subscription, &broker);
        contact = broker_contact(broker);
        missing = broker_missing_topics(broker);
        if (contact == CONTACT_NONE)
            map_put(&round->failures, broker_list, failure);
        if (!failure) {
            list_topics(round, broker, broker_list);
            failure = broker_offsets(broker, &offsets);
        }
        broker_close(broker);
    }
    return JSON_SET(
        offsets_json(&offsets), {"is_reachable", json_boolean(contact == CONTACT_MADE)},
        {"is_refused", json_boolean(contact == CONTACT_REFUSED)},
        {"address", json_text(secrets_masked(round->arena, &round->secrets, broker_list))},
        {"missing_topics", json_strings(&missing)},
        {"error",
         json_text(failure ? secrets_masked(round->arena, &round->secrets, failure) : NULL)});
}

json_t *brokers_read(Arena *arena, const Manifest *manifest, const Map *names)
{
    Round round = {arena, render_secret_values(arena, manifest), {.arena = arena}, json_object()};
    json_t *sources = json_object();
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (source_is_managed(source) && (!names || map_get(names, source->name)) &&
            !interrupt_requested())
            json_object_set_new(sources, source->name, ask_about(&round, source));
    }
    return JSON_OBJECT({"sources", sources}, {"clusters", round.clusters});
}
