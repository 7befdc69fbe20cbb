/* kafka_ddl.h: the three objects of a Kafka source, as they are without an inbox. */
#pragma once

#include "project/source.h"
#include "resource/object.h"

char *render_kafka_table(const Render *render, const Source *source);

char *render_landing_table(const Render *render, const Source *source);

char *render_landing_view(const Render *render, const Source *source);
