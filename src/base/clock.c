#include "base/clock.h"

#include "base/text.h"

#include <inttypes.h>
#include <time.h>

enum { FIRST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 50 };

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

char *clock_duration_text(Arena *arena, int64_t milliseconds)
{
    int64_t seconds = milliseconds / 1000;
    if (seconds == 0)
        return text_format(arena, "%" PRId64 " ms", milliseconds);
    if (seconds < 60)
        return text_format(arena, "%.1f s", (double)milliseconds / 1000);
    return text_format(arena, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
}

char *clock_period_text(Arena *arena, int64_t seconds)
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

char *clock_utc_text(Arena *arena, int64_t milliseconds)
{
    struct tm parts = utc_parts(milliseconds);
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    return text_format(arena, "%s.%03d", text, (int)(milliseconds % 1000));
}

char *clock_utc_stamp(Arena *arena, int64_t milliseconds)
{
    struct tm parts = utc_parts(milliseconds);
    char text[32];
    strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", &parts);
    return text_copy(arena, text);
}

Poll poll_start(int64_t timeout_ms)
{
    return (Poll){clock_ms() + timeout_ms, FIRST_PAUSE_MS};
}

bool poll_again(Poll *poll)
{
    if (clock_ms() >= poll->deadline_ms)
        return false;
    nanosleep(&(struct timespec){.tv_nsec = poll->pause_ms * 1000000}, NULL);
    poll->pause_ms += poll->pause_ms / 2;
    if (poll->pause_ms > LONGEST_PAUSE_MS)
        poll->pause_ms = LONGEST_PAUSE_MS;
    return true;
}
