#include "plan/start_time.h"

#include "base/text.h"
#include "plan/codes.h"

#include <string.h>
#include <time.h>

/* A cursor over the text. After the first mismatch it stays failed. */
typedef struct {
    const char *next;
    bool failed;
} Scan;

static bool accept(Scan *scan, const char *choices)
{
    bool matches = *scan->next && strchr(choices, *scan->next);
    scan->next += matches;
    return matches;
}

static int take_digits(Scan *scan, const char *after, int count, int highest)
{
    scan->failed |= *after && !accept(scan, after);
    int value = 0;
    for (int i = 0; i < count && !scan->failed; i++) {
        scan->failed = !accept(scan, "0123456789");
        value = scan->failed ? 0 : value * 10 + (scan->next[-1] - '0');
    }
    scan->failed |= value > highest;
    return value;
}

static int take_milliseconds(Scan *scan)
{
    if (!accept(scan, "."))
        return 0;
    size_t length = strspn(scan->next, "0123456789");
    scan->failed |= length < 1 || length > 6;
    int value = 0;
    for (size_t i = 0; i < 3; i++)
        value = value * 10 + (i < length ? scan->next[i] - '0' : 0);
    scan->next += length;
    return value;
}

/* Z, +02, +0200 or +02:00, in seconds. */
static long take_offset(Scan *scan)
{
    if (accept(scan, "Z") || !accept(scan, "+-"))
        return 0;
    long sign = scan->next[-1] == '-' ? -1 : 1;
    long hours = take_digits(scan, "", 2, 23);
    long minutes = accept(scan, ":") || *scan->next ? take_digits(scan, "", 2, 59) : 0;
    return sign * (hours * 60 + minutes) * 60;
}

const char *start_time_parse(Diags *diags, const char *option, const char *text)
{
    Scan scan = {.next = text_trim(diags->arena, text)};
    struct tm given = {.tm_year = take_digits(&scan, "", 4, 9999) - 1900};
    given.tm_mon = take_digits(&scan, "-", 2, 12) - 1;
    given.tm_mday = take_digits(&scan, "-", 2, 31);
    int milliseconds = 0;
    long offset = 0;
    if (accept(&scan, "T ")) {
        given.tm_hour = take_digits(&scan, "", 2, 23);
        given.tm_min = take_digits(&scan, ":", 2, 59);
        given.tm_sec = take_digits(&scan, ":", 2, 59);
        milliseconds = take_milliseconds(&scan);
        offset = take_offset(&scan);
    }

    /* timegm turns the 30th of February into a day in March, which gives it away. */
    struct tm normal = given, utc;
    time_t instant = timegm(&normal) - offset;
    bool exists = normal.tm_mon == given.tm_mon && normal.tm_mday == given.tm_mday;
    gmtime_r(&instant, &utc);
    bool fits = utc.tm_year >= 0 && utc.tm_year < 400; /* the range of DateTime64 */
    if (!scan.failed && !*scan.next && exists && fits) {
        char seconds[32];
        strftime(seconds, sizeof seconds, "%Y-%m-%d %H:%M:%S", &utc);
        return text_format(diags->arena, "%s.%03d", seconds, milliseconds);
    }
    Diag *diag = diag_error(diags, CODE_BAD_REQUEST, NOWHERE, "%s '%s' is not %s", option, text,
                            scan.failed || *scan.next || !exists ? "a valid date or time"
                                                                 : "between 1900 and 2299");
    diag_hint(diag, "write 2031-03-09 or 2031-03-09T14:05:00; that is UTC unless it ends in an "
                    "offset such as +02:00");
    return NULL;
}
