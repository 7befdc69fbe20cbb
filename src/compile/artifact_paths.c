#include "compile/artifact_paths.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <string.h>

/* File systems stop at 255 bytes, so a long name ends in a hash. */
const char *path_part(Arena *arena, const char *name)
{
    enum { LONGEST = 240, KEPT = 220 };
    char *part = text_copy(arena, name);
    bool is_dots = text_equal(name, ".") || text_equal(name, "..");
    for (char *p = part; *p; p++) {
        if (*p == '/' || *p == '\\' || (unsigned char)*p < ' ' || is_dots)
            *p = '_';
    }
    if (strlen(part) <= LONGEST)
        return part;
    int kept = KEPT;
    while (((unsigned char)part[kept] & 0xc0) == 0x80)
        kept--;
    return text_format(arena, "%.*s_%.12s", kept, part, hash_text(arena, name));
}

const char *artifact_path_of_test(Arena *arena, const SqlTest *test)
{
    Strings expected = {0};
    EACH(i, test->expectations) {
        if (test->expectations.items[i].model)
            PUSH(arena, expected, test->expectations.items[i].model->name);
    }
    strings_sort(&expected);
    const char *group = test->mode == TEST_MACRO ? text_format(arena, "macro %s", test->name)
                        : expected.count == 0    ? test->name
                                                 : strings_join(arena, &expected, "__");
    return text_format(arena, "compiled/tests/%s%s/%s.sql", expected.count > 1 ? "_chain_/" : "",
                       path_part(arena, group), path_part(arena, test->name));
}

const char *artifact_path_of_audit(Arena *arena, const Audit *audit)
{
    const char *path = audit->attached_to ? audit->path : audit->path + strlen("audits/");
    const char *stem = path_stem(arena, path);
    if (audit->is_named)
        stem = text_format(arena, "%s__%s", stem, audit->name);
    return text_format(arena, "compiled/audits/%.*s%s.sql", (int)(path_name(path) - path), path,
                       path_part(arena, stem));
}
