/* compressed_file.h: whether a compressed file is whole. ClickHouse notices that gzip or xz is cut
 * off, but takes what there is of zstd or LZ4 for the whole. */
#pragma once

#include "base/upload.h"

#include <stdbool.h>

bool frames_need_check(const char *encoding);

/* For a file that needs it: whether its last frame ends where it does. Only the heads of the blocks
 * are read. */
bool frames_are_whole(const Upload *file);
