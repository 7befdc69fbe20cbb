/* letter_selection.h: whose dead letters a command is about. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

typedef struct {
    LIST(const Source *) sources; /* managed ones */
    Models models;                /* in the manifest's order */
    Strings names;                /* of both, and of what has left the project */
    bool is_selected;             /* otherwise it is all that there are */
} LetterChoice;

/* `owners` are names that have letters, which may be selected even if the project no longer has
 * them. Reports and returns false if a selector names nothing. */
bool letters_choose(Diags *diags, const Manifest *manifest, const Strings *selectors,
                    const Strings *owners, LetterChoice *choice);

/* Projects that share a database share its table of dead letters too. */
bool letters_are_own(const Catalog *catalog, const char *owner);

/* A condition: the letter is of one of those. */
Sql letters_of(Arena *arena, const Strings *owners);
