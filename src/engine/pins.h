/* pins.h: the builds of the embedded ClickHouse that stb accepts, as its makers publish them on
 * npm. packaging/engine.sha256 has the checksum of the library inside. */
#pragma once

#define LIBRARY_VERSION "26.7.3-stable.1"

typedef struct {
    const char *platform; /* as platform_name() spells it */
    const char *npm_name; /* within the scope @chdb */
    const char *archive_sha256;
} Pin;

/* NULL if nothing is pinned for that platform. */
const Pin *pin_of_platform(const char *platform);
