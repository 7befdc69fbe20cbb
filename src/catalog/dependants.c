#include "catalog/dependants.h"

#include "base/text.h"

const char *dependant_text(Arena *arena, const Dependant *dependant)
{
    const char *engine = dependant->engine;
    const char *kind = !engine                            ? ""
                       : text_equal(engine, "Dictionary") ? "the dictionary "
                       : text_ends_with(engine, "View")   ? "the view "
                                                          : "the table ";
    return text_format(arena, "%s'%s.%s'", kind, dependant->database, dependant->name);
}
