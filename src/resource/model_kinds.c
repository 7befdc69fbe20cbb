#include "resource/model_kinds.h"

const ModelKind *model_kind_of(ModelKindId id)
{
    static const ModelKind *const kinds[] = {
        [MODEL_TABLE] = &table_model_kind,           [MODEL_VIEW] = &view_model_kind,
        [MODEL_DICTIONARY] = &dictionary_model_kind, [MODEL_REFRESHABLE] = &refreshable_model_kind,
        [MODEL_FEEDER] = &feeder_model_kind,         [MODEL_SEED] = &seed_model_kind,
    };
    return kinds[id];
}
