#include "base/term.h"

#include "base/environment.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool term_is_interactive(FILE *stream)
{
    return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

bool term_has_colour(FILE *stream)
{
    return term_is_interactive(stream) && !environment_value("NO_COLOR");
}

size_t term_width(FILE *stream)
{
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void term_paint(Buf *out, bool colour, Style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",   [STYLE_DIM] = "2",     [STYLE_RED] = "31",
        [STYLE_GREEN] = "32", [STYLE_YELLOW] = "33", [STYLE_CYAN] = "36",
    };
    if (colour)
        buf_printf(out, "\x1b[%sm%s\x1b[0m", codes[style], text);
    else
        buf_add(out, text);
}

static bool is_control(const unsigned char *character)
{
    bool is_c0 = character[0] < ' ' && character[0] != '\n' && character[0] != '\t';
    bool is_c1 = character[0] == 0xc2 && character[1] < 0xa0;
    return is_c0 || is_c1 || character[0] == 0x7f;
}

char *term_printable(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = utf8_length(text, (size_t)(end - text));
        if (length == 0 || is_control((const unsigned char *)text)) {
            buf_printf(&out, "\\x%02x", (unsigned char)*text++);
        } else {
            buf_bytes(&out, text, length);
            text += length;
        }
    }
    return buf_text(&out);
}
