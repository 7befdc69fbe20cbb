#include "resource/model_kinds.h"

const ModelKind *model_kind_of(ModelKindId id)
{
    static const ModelKind *const kinds[] = {
        [MODEL_TABLE] = &table_model_kind,
        [MODEL_VIEW] = &view_model_kind,
    };
    return kinds[id];
}
