#include "project/landing.h"

const LandingColumn landing_columns[] = {
    {"kafka_key", LITERAL("String"), LITERAL("_key")},
    {"kafka_value", LITERAL("String"), LITERAL("message")},
    {"kafka_topic", LITERAL("String"), LITERAL("_topic")},
    {"kafka_partition", LITERAL("Int32"), LITERAL("_partition")},
    {"kafka_offset", LITERAL("Int64"), LITERAL("_offset")},
    {"kafka_timestamp", LITERAL("Nullable(DateTime64(3))"), LITERAL("_timestamp_ms")},
    {"_replay_partition", LITERAL("Int32"), LITERAL("_partition")},
    {"_replay_offset", LITERAL("Int64"), LITERAL("_offset")},
    {"_replay_timestamp", LITERAL("Nullable(DateTime64(3))"), LITERAL("_timestamp_ms")},
    {"kafka_header_keys", LITERAL("Array(String)"), LITERAL("_headers.name")},
    {"kafka_header_values", LITERAL("Array(String)"), LITERAL("_headers.value")},
    {"kafka_landed_at", LITERAL("DateTime64(3)"), LITERAL("now64(3)")},
    {"_replay_landed_at", LITERAL("DateTime64(3)"), LITERAL("now64(3)")},
    {0},
};
