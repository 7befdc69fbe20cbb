/* Each Kafka source's offsets, and the list of topics on its brokers. No group is joined. */
#include "base/interrupt.h"
#include "base/json.h"
#include "base/lanes.h"
#include "base/text.h"
#include "compile/statements.h"
#include "kafka/broker.h"
#include "monitor/readings.h"
#include "resource/source_kind.h"

/* A client of librdkafka has one consumer group, and spends most of its time waiting. */
enum { CLIENTS_AT_ONCE = 16 };

/* The look-up of one source, which has a thread to itself. */
typedef struct SourceLookup {
    const Source *source;
    const Strings *secrets;
    const struct SourceLookup *first; /* the one before it with the same brokers, or NULL */
    Arena arena;
    const char *silence;    /* why no broker answered, or NULL */
    json_t *state, *topics; /* each may be NULL */
} SourceLookup;

typedef LIST(SourceLookup *) SourceLookups;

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

static json_t *topics_json(Broker *broker)
{
    BrokerTopics topics;
    if (broker_topics(broker, &topics))
        return NULL;
    json_t *array = json_array();
    EACH(i, topics)
        json_array_append_new(array,
                              JSON_OBJECT({"name", json_text(topics.items[i].name)},
                                          {"partitions", json_integer(topics.items[i].partitions)},
                                          {"replicas", json_integer(topics.items[i].replicas)}));
    return array;
}

static const char *masked(SourceLookup *lookup, const char *text)
{
    return text ? secrets_masked(&lookup->arena, lookup->secrets, text) : NULL;
}

static void look_up(size_t item, void *lookups)
{
    SourceLookup *lookup = ((SourceLookups *)lookups)->items[item];
    if (interrupt_requested())
        return;
    const char *failure = lookup->first ? lookup->first->silence : NULL;
    BrokerContact contact = CONTACT_NONE;
    GroupOffsets offsets = {0};
    Strings missing = {0};
    if (!failure) {
        Subscription subscription = source_subscription(lookup->source);
        Broker *broker;
        failure = broker_open(&lookup->arena, &subscription, &broker);
        contact = broker_contact(broker);
        missing = broker_missing_topics(broker);
        lookup->silence = contact == CONTACT_NONE ? failure : NULL;
        if (!failure && !(lookup->first && lookup->first->topics))
            lookup->topics = topics_json(broker);
        if (!failure)
            failure = broker_offsets(broker, &offsets);
        broker_close(broker);
    }
    lookup->state = JSON_SET(
        offsets_json(&offsets), {"is_reachable", json_boolean(contact == CONTACT_MADE)},
        {"is_refused", json_boolean(contact == CONTACT_REFUSED)},
        {"address", json_text(masked(lookup, lookup->source->kafka.broker_list))},
        {"missing_topics", json_strings(&missing)}, {"error", json_text(masked(lookup, failure))});
}

/* Releases the look-ups. */
static json_t *lookups_json(const SourceLookups *lookups)
{
    json_t *sources = json_object(), *clusters = json_object();
    EACH(i, *lookups) {
        SourceLookup *lookup = lookups->items[i];
        const char *address = masked(lookup, lookup->source->kafka.broker_list);
        if (lookup->state)
            json_object_set_new(sources, lookup->source->name, lookup->state);
        if (lookup->topics && !json_object_get(clusters, address))
            json_object_set(clusters, address, lookup->topics);
        json_decref(lookup->topics);
        arena_free(&lookup->arena);
    }
    return JSON_OBJECT({"sources", sources}, {"clusters", clusters});
}

/* One source of each list of brokers goes first, so that one that is down is waited for only once.
 */
json_t *brokers_read(Arena *arena, const Manifest *manifest, const Map *names)
{
    Strings secrets = render_secret_values(arena, manifest);
    Map first_of = {.arena = arena};
    SourceLookups all = {0}, firsts = {0}, others = {0};
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (!source_is_managed(source) || (names && !map_get(names, source->name)))
            continue;
        SourceLookup *lookup = NEW(arena, SourceLookup);
        *lookup = (SourceLookup){source, &secrets,
                                 .first = map_get(&first_of, source->kafka.broker_list)};
        PUSH(arena, all, lookup);
        if (lookup->first) {
            PUSH(arena, others, lookup);
        } else {
            PUSH(arena, firsts, lookup);
            map_put(&first_of, source->kafka.broker_list, lookup);
        }
    }
    lanes_share(firsts.count, CLIENTS_AT_ONCE, look_up, &firsts);
    lanes_share(others.count, CLIENTS_AT_ONCE, look_up, &others);
    return lookups_json(&all);
}
