#include "engine/pins.h"

#include "base/text.h"

static const Pin pins[] = {
    {.platform = "linux-x64",
     .npm_name = "lib-linux-x64-gnu",
     .archive_sha256 = "c0d32b129e988f2b9a9a31c9141aecf5e1e2453f9a079efc4d36ab8e3f92b2ad"},
};

const Pin *pin_of_platform(const char *platform)
{
    for (size_t i = 0; i < COUNT(pins); i++) {
        if (text_equal(pins[i].platform, platform))
            return &pins[i];
    }
    return NULL;
}
