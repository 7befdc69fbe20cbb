#include "operation/compressed_file.h"

#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    int descriptor;
    int64_t at;
    bool has_failed;
} Walk;

/* A little-endian number of up to four bytes. */
static uint32_t take(Walk *walk, size_t size)
{
    unsigned char bytes[4] = {0};
    walk->has_failed |= pread(walk->descriptor, bytes, size, walk->at) != (ssize_t)size;
    walk->at += (int64_t)size;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* RFC 8878, section 3.1.1. */
static void pass_zstd_frame(Walk *walk)
{
    enum { SINGLE_SEGMENT = 0x20, HAS_CHECKSUM = 0x04, REPEATED_BYTE = 1 };
    static const int id_sizes[] = {0, 1, 2, 4}, length_sizes[] = {0, 2, 4, 8};
    uint32_t flags = take(walk, 1);
    bool has_one_more =
        !(flags & SINGLE_SEGMENT) || flags >> 6 == 0; /* the window, or the length */
    walk->at += has_one_more + id_sizes[flags & 3] + length_sizes[flags >> 6];
    for (bool is_last = false; !is_last && !walk->has_failed;) {
        uint32_t head = take(walk, 3);
        is_last = head & 1;
        walk->at += (head >> 1 & 3) == REPEATED_BYTE ? 1 : head >> 3;
    }
    walk->at += flags & HAS_CHECKSUM ? 4 : 0;
}

static void pass_lz4_frame(Walk *walk)
{
    enum { HAS_BLOCK_CHECKSUMS = 0x10, HAS_LENGTH = 0x08, HAS_CHECKSUM = 0x04, HAS_ID = 0x01 };
    uint32_t flags = take(walk, 1);
    walk->at += 2 + (flags & HAS_LENGTH ? 8 : 0) + (flags & HAS_ID ? 4 : 0);
    for (uint32_t head; (head = take(walk, 4)) != 0 && !walk->has_failed;)
        walk->at += (int64_t)(head & INT32_MAX) + (flags & HAS_BLOCK_CHECKSUMS ? 4 : 0);
    walk->at += flags & HAS_CHECKSUM ? 4 : 0;
}

bool frames_need_check(const char *encoding)
{
    return text_equal(encoding, "zstd") || text_equal(encoding, "lz4");
}

bool frames_are_whole(const Upload *file)
{
    const uint32_t zstd = 0xFD2FB528, lz4 = 0x184D2204, skippable = 0x184D2A50;
    Walk walk = {.descriptor = open(file->path, O_RDONLY | O_CLOEXEC)};
    while (walk.at < file->size && !walk.has_failed) {
        uint32_t magic = take(&walk, 4);
        if (magic == zstd) {
            pass_zstd_frame(&walk);
        } else if (magic == lz4) {
            pass_lz4_frame(&walk);
        } else {
            uint32_t length = take(&walk, 4);
            walk.at += length;
            walk.has_failed |= magic >> 4 != skippable >> 4;
        }
    }
    if (walk.descriptor >= 0)
        close(walk.descriptor);
    return !walk.has_failed && walk.at == file->size;
}
