/* letters_report.h: what `stb dead-letters list` and `purge` print. */
#pragma once

#include "state/letter_listing.h"

/* No line is wider than `width`; 0 cuts none short. */
const char *letters_list_text(Arena *arena, const LetterListing *listing, size_t width);
json_t *letters_list_json(Arena *arena, const LetterListing *listing);

const char *letters_purge_preview_text(Arena *arena, const LetterListing *listing, size_t width);
const char *letters_purge_text(Arena *arena, const LetterListing *listing);
json_t *letters_purge_json(const LetterListing *listing);
