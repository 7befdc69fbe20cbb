#include "resource/object.h"

const char *object_type_name(ObjectType type)
{
    static const char *const names[] = {[OBJECT_TABLE] = "table",
                                        [OBJECT_VIEW] = "view",
                                        [OBJECT_MATERIALIZED_VIEW] = "materialized_view",
                                        [OBJECT_DICTIONARY] = "dictionary",
                                        [OBJECT_KAFKA_TABLE] = "kafka_table",
                                        [OBJECT_DISTRIBUTED_TABLE] = "table"};
    return names[type];
}
