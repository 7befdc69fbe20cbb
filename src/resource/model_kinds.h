/* model_kinds.h: the kinds of model. Each is a file of this folder. */
#pragma once

#include "project/project.h"
#include "resource/model.h"

extern const ModelKind table_model_kind, view_model_kind;

const ModelKind *model_kind_of(ModelKindId id);
