#include "cli/next_steps.h"

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "engine/library.h"

#include <string.h>

void next_steps_begin(Arena *arena, const char *folder)
{
    printf("\nNext:\n");
    if (!text_equal(folder, ".")) {
        bool is_plain = !strpbrk(folder, " \t\"'$&()*;<>?[\\]`{|}~!#");
        printf(is_plain ? "  cd %s\n" : "  cd '%s'\n",
               term_printable(arena, text_replace(arena, folder, "'", "'\\''")));
    }
    if (!path_exists(library_path(arena)))
        printf("  stb engine install\n");
}
