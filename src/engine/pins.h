/* pins.h: the builds of the embedded ClickHouse that stb accepts. Its makers publish each release
 * twice: on npm as the library libchdb, and on PyPI as a Python module. */
#pragma once

#define LIBRARY_VERSION "26.7.3-stable.1"
#define MODULE_VERSION "26.7.3"

typedef struct {
    const char *platform;     /* as platform_name() spells it */
    const char *wheel_sha256; /* of the PyPI package chdb-core */
    const char *npm_name;     /* within the scope @chdb; NULL if only the wheel is pinned */
    const char *npm_sha256;
} Pin;

/* NULL if nothing is pinned for that platform. */
const Pin *pin_of_platform(const char *platform);
