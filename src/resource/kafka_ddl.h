/* kafka_ddl.h: the three objects of a Kafka source, as they are without an inbox. */
#pragma once

#include "project/source.h"
#include "resource/object.h"

Sql render_kafka_table(const Render *render, const Source *source);

Sql render_landing_table(const Render *render, const Source *source);

Sql render_landing_view(const Render *render, const Source *source);
