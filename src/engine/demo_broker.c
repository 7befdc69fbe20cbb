#include "engine/demo_broker.h"

#include "base/assets.h"
#include "clickhouse/codes.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <string.h>

enum { PARTITIONS = 3, FLUSH_TIMEOUT_MS = 30 * 1000 };

struct DemoBroker {
    rd_kafka_t *producer;
    rd_kafka_mock_cluster_t *cluster; /* owned by the producer */
};

DemoBroker *demo_broker_start(Diags *diags, const char *const *topics, size_t topic_count)
{
    char reason[256] = "";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "test.mock.num.brokers", "1", NULL, 0);
    rd_kafka_conf_set(conf, "enable.idempotence", "true", NULL, 0);
    rd_kafka_conf_set_log_cb(conf, NULL);
    DemoBroker *broker = NEW(diags->arena, DemoBroker);
    broker->producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    if (!broker->producer) {
        rd_kafka_conf_destroy(conf);
        diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE, "could not start the demo's broker: %s",
                   reason);
        return NULL;
    }
    broker->cluster = rd_kafka_handle_mock_cluster(broker->producer);
    for (size_t i = 0; i < topic_count; i++)
        rd_kafka_mock_topic_create(broker->cluster, topics[i], PARTITIONS, 1);
    return broker;
}

void demo_broker_stop(DemoBroker *broker)
{
    if (broker)
        rd_kafka_destroy(broker->producer);
}

const char *demo_broker_address(const DemoBroker *broker)
{
    return rd_kafka_mock_cluster_bootstraps(broker->cluster);
}

const char *demo_broker_engine_config(void)
{
    return asset_text("src/engine/demo_broker.xml");
}

bool demo_broker_send(DemoBroker *broker, const char *topic, const char *key, const char *message)
{
    rd_kafka_poll(broker->producer, 0);
    return rd_kafka_producev(broker->producer, RD_KAFKA_V_TOPIC(topic),
                             RD_KAFKA_V_KEY(key, strlen(key)),
                             RD_KAFKA_V_VALUE((void *)message, strlen(message)),
                             RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                             RD_KAFKA_V_END) == RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool demo_broker_flush(DemoBroker *broker)
{
    return rd_kafka_flush(broker->producer, FLUSH_TIMEOUT_MS) == RD_KAFKA_RESP_ERR_NO_ERROR;
}
