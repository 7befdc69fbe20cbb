/* model_kinds.h: the kinds of model. Those that have or fill a table are in table_model.c,
 * and each other one has a file of this folder. */
#pragma once

#include "project/project.h"
#include "resource/model.h"

extern const ModelKind table_model_kind, refreshable_model_kind, feeder_model_kind, seed_model_kind;
extern const ModelKind view_model_kind, dictionary_model_kind;

const ModelKind *model_kind_of(ModelKindId id);
