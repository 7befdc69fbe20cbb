/* upload.h: a local file as the data of a statement. It is read piece by piece while it is sent. */
#pragma once

#include <stdint.h>

typedef struct Upload {
    const char *path;
    int64_t size;         /* so many bytes are sent, from its start */
    const char *encoding; /* how it is compressed, as HTTP calls that; or NULL */
} Upload;
