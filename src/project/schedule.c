#include "project/schedule.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static const char *const units[] = {"SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH"};

/* `integer` becomes the position of the unit, which must be among the first `unit_count`. */
static bool is_interval(Value *refresh, size_t unit_count)
{
    const char *text = refresh->text;
    size_t digits = strspn(text, DIGITS), spaces = strspn(text + digits, " \t\n");
    const char *unit = text + digits + spaces;
    for (size_t i = 0; strspn(text, "0") < digits && spaces > 0 && i < unit_count; i++) {
        size_t length = strlen(units[i]);
        refresh->integer = (int64_t)i;
        if (strncasecmp(unit, units[i], length) == 0 &&
            (!unit[length] || text_equal_any_case(unit + length, "s")))
            return true;
    }
    return false;
}

const char *schedule_check_of_source(Value *refresh)
{
    enum { UP_TO_DAY = 4 };
    return is_interval(refresh, UP_TO_DAY)
               ? NULL
               : "a number above zero and SECOND, MINUTE, HOUR or DAY, such as \"15 MINUTE\"";
}

const char *schedule_check_of_model(Value *refresh)
{
    enum { MOST_DIGITS = 6 };
    return is_interval(refresh, COUNT(units)) && strspn(refresh->text, DIGITS) <= MOST_DIGITS
               ? NULL
               : "a number above zero and SECOND, MINUTE, HOUR, DAY, WEEK or MONTH, such as "
                 "\"20 MINUTE\"";
}

Schedule schedule_read(Arena *arena, const Value *map, bool appends_by_default)
{
    const char *written = value_text(map, "refresh", "1");
    return (Schedule){text_format(arena, "%.*s %s", (int)strspn(written, DIGITS), written,
                                  units[value_integer(map, "refresh", 0)]),
                      value_integer(map, "append", appends_by_default)};
}
