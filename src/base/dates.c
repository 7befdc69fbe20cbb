#include "base/dates.h"

#include "base/text.h"

#include <inttypes.h>
#include <time.h>

char *duration_text(Arena *arena, int64_t milliseconds)
{
    int64_t seconds = milliseconds / 1000;
    if (seconds == 0)
        return text_format(arena, "%" PRId64 " ms", milliseconds);
    if (seconds < 60)
        return text_format(arena, "%.1f s", (double)milliseconds / 1000);
    return text_format(arena, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
}

char *period_text(Arena *arena, int64_t seconds)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}};
    for (size_t i = 0; seconds > 0 && i < COUNT(units); i++) {
        if (seconds % units[i].seconds == 0)
            return text_format(arena, "%" PRId64 "%c", seconds / units[i].seconds, units[i].letter);
    }
    return text_format(arena, "%" PRId64 "s", seconds);
}

static struct tm utc_parts(int64_t milliseconds)
{
    time_t seconds = (time_t)(milliseconds / 1000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    return parts;
}

char *utc_text(Arena *arena, int64_t milliseconds)
{
    struct tm parts = utc_parts(milliseconds);
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    return text_format(arena, "%s.%03d", text, (int)(milliseconds % 1000));
}

char *utc_stamp(Arena *arena, int64_t milliseconds)
{
    struct tm parts = utc_parts(milliseconds);
    char text[32];
    strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", &parts);
    return text_copy(arena, text);
}
