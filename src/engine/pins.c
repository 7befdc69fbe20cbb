#include "engine/pins.h"

#include "base/text.h"

static const Pin pins[] = {
    {.platform = "linux-x64",
     .wheel_sha256 = "b10b96f9599fab42ba51d9be80333e1819782bdc8a91b2b26979149693ba431f",
     .npm_name = "lib-linux-x64-gnu",
     .npm_sha256 = "c0d32b129e988f2b9a9a31c9141aecf5e1e2453f9a079efc4d36ab8e3f92b2ad"},
    {.platform = "linux-arm64",
     .wheel_sha256 = "e64c61a868cad97eb375fb17e23b00bf5058cc9d9d94351cb97dde82d212c7d6"},
    {.platform = "darwin-arm64",
     .wheel_sha256 = "2ef970603bb8a5f9d0c14e8d8d228018e25e96887ce42deb923c6ad2307781c5"},
    {.platform = "darwin-x64",
     .wheel_sha256 = "bf5b8eea6c11dd5b1c248bd0266ab260a550788e775e4dc1c5e409afa8f20e9a"},
};

const Pin *pin_of_platform(const char *platform)
{
    for (size_t i = 0; i < COUNT(pins); i++) {
        if (text_equal(pins[i].platform, platform))
            return &pins[i];
    }
    return NULL;
}
