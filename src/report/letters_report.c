#include "report/letters_report.h"

#include "base/dates.h"
#include "base/grid.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"

#define NO_LETTERS "There are no dead letters.\n"

static const char *const kind_names[] = {"model", "source", "removed"};

static const char *second_text(Arena *arena, int64_t milliseconds)
{
    return text_format(arena, "%.19s", utc_text(arena, milliseconds));
}

static void put_line(Buf *out, const char *indent, const char *text, size_t width)
{
    enum { INDENT_AT_MOST = 4 };
    Grid line = {0};
    GRID_ROW(out->arena, line, text);
    grid_put(out, &line, indent, width > INDENT_AT_MOST ? width - INDENT_AT_MOST : 0);
}

static void put_owner(Buf *out, const LetterOwner *owner, size_t width)
{
    Arena *arena = out->arena;
    buf_printf(out, "%s (%s): %s, from %s to %s UTC\n", term_printable(arena, owner->name),
               owner->kind == OWNER_REMOVED ? "no longer in the project" : kind_names[owner->kind],
               text_counted(arena, (uint64_t)owner->letters, "letter"),
               second_text(arena, owner->oldest_ms), second_text(arena, owner->newest_ms));
    int64_t others = owner->letters;
    EACH(i, owner->causes) {
        const LetterCause *cause = &owner->causes.items[i];
        const char *why = cause->error ? cause->error
                                       : text_format(arena, "cannot cast %s",
                                                     strings_join(arena, &cause->columns, ", "));
        put_line(out, "  ",
                 text_format(arena, "%7s  %s, such as %s",
                             text_grouped(arena, (uint64_t)cause->letters), why, cause->example),
                 width);
        others -= cause->letters;
    }
    if (others > 0)
        buf_printf(out, "  %7s  other causes\n", text_grouped(arena, (uint64_t)others));
}

static bool has_owner(const LetterListing *listing, LetterOwnerKind kind)
{
    EACH(i, listing->owners) {
        if (listing->owners.items[i].kind == kind)
            return true;
    }
    return false;
}

/* A new object; an empty one if somebody has inserted a letter whose payload is none. */
static json_t *payload_json(const Letter *letter)
{
    json_t *payload = json_loads(letter->payload, JSON_ALLOW_NUL, NULL);
    if (json_is_object(payload))
        return payload;
    json_decref(payload);
    return json_object();
}

static void put_letter(Buf *out, const Letter *letter, size_t width)
{
    Arena *arena = out->arena;
    buf_printf(out, "%s  %s", second_text(arena, letter->set_aside_ms),
               term_printable(arena, letter->owner));
    if (letter->partition && letter->offset)
        buf_printf(out, "  partition %s, offset %s", letter->partition, letter->offset);
    buf_byte(out, '\n');
    Strings bad = {0}, sound = {0};
    json_t *payload = payload_json(letter), *value;
    const char *name;
    json_object_foreach(payload, name, value) {
        const char *text = json_string_value(value);
        const char *pair =
            text_format(arena, "%s = %s", name, text ? grid_quoted(arena, text) : "NULL");
        if (strings_contain(&letter->failed_columns, name))
            PUSH(arena, bad, pair);
        else if (text && !text_equal(name, role_columns[ROLE_PARTITION]) &&
                 !text_equal(name, role_columns[ROLE_OFFSET]))
            PUSH(arena, sound, pair);
    }
    json_decref(payload);
    EACH(i, bad)
        put_line(out, "  ! ", bad.items[i], width);
    if (sound.count > 0)
        put_line(out, "    ", strings_join(arena, &sound, ", "), width);
}

const char *letters_list_text(Arena *arena, const LetterListing *listing, size_t width)
{
    if (listing->total == 0)
        return NO_LETTERS;
    Buf out = {.arena = arena};
    EACH(i, listing->owners)
        put_owner(&out, &listing->owners.items[i], width);
    if ((int64_t)listing->newest.count >= listing->total)
        buf_add(&out, "\nNewest first:\n");
    else if (listing->newest.count > 0)
        buf_printf(&out, "\nThe newest %s (--limit shows more):\n",
                   text_grouped(arena, listing->newest.count));
    EACH(i, listing->newest)
        put_letter(&out, &listing->newest.items[i], width);
    buf_add(&out,
            "\nOnce the cause is put right and built, 'stb dead-letters retry' takes them in.\n"
            "'stb dead-letters purge' deletes them.\n");
    return buf_text(&out);
}

static json_t *owners_json(Arena *arena, const LetterListing *listing)
{
    json_t *owners = json_array();
    EACH(i, listing->owners) {
        const LetterOwner *owner = &listing->owners.items[i];
        json_t *causes = json_array();
        EACH(j, owner->causes) {
            const LetterCause *cause = &owner->causes.items[j];
            json_array_append_new(causes,
                                  JSON_OBJECT({"failed_columns", json_strings(&cause->columns)},
                                              {"error", json_text(cause->error)},
                                              {"example", json_text(cause->example)},
                                              {"letters", json_integer(cause->letters)}));
        }
        json_array_append_new(owners,
                              JSON_OBJECT({"name", json_text(owner->name)},
                                          {"kind", json_text(kind_names[owner->kind])},
                                          {"letters", json_integer(owner->letters)},
                                          {"oldest", json_text(utc_text(arena, owner->oldest_ms))},
                                          {"newest", json_text(utc_text(arena, owner->newest_ms))},
                                          {"causes", causes}));
    }
    return owners;
}

static json_t *position_json(const char *number)
{
    return number ? json_integer(text_integer(number)) : json_null();
}

json_t *letters_list_json(Arena *arena, const LetterListing *listing)
{
    json_t *letters = json_array();
    EACH(i, listing->newest) {
        const Letter *letter = &listing->newest.items[i];
        json_array_append_new(
            letters,
            JSON_OBJECT({"name", json_text(letter->owner)},
                        {"quarantined_at", json_text(utc_text(arena, letter->set_aside_ms))},
                        {"failed_columns", json_strings(&letter->failed_columns)},
                        {"payload", payload_json(letter)},
                        {"kafka_partition", position_json(letter->partition)},
                        {"kafka_offset", position_json(letter->offset)}));
    }
    return JSON_OBJECT({"total", json_integer(listing->total)},
                       {"owners", owners_json(arena, listing)}, {"letters", letters});
}

const char *letters_purge_preview_text(Arena *arena, const LetterListing *listing, size_t width)
{
    Buf out = {.arena = arena};
    EACH(i, listing->owners)
        put_owner(&out, &listing->owners.items[i], width);
    buf_byte(&out, '\n');
    if (has_owner(listing, OWNER_MODEL))
        buf_add(&out, "A model's rows can then no longer be retried. A rebuild still reads those "
                      "that its input has.\n");
    if (has_owner(listing, OWNER_SOURCE))
        buf_add(&out,
                "A source's messages are in no other table, so no rebuild brings them back.\n");
    buf_add(&out, "Letters that arrive from now on stay.\n");
    return buf_text(&out);
}

const char *letters_purge_text(Arena *arena, const LetterListing *listing)
{
    Strings names = {0};
    EACH(i, listing->owners)
        PUSH(arena, names, listing->owners.items[i].name);
    return listing->total == 0
               ? NO_LETTERS
               : text_format(arena, "Deleted %s of %s.\n",
                             text_counted(arena, (uint64_t)listing->total, "dead letter"),
                             term_printable(arena, text_name_list(arena, &names)));
}

json_t *letters_purge_json(const LetterListing *listing)
{
    json_t *owners = json_array();
    EACH(i, listing->owners) {
        const LetterOwner *owner = &listing->owners.items[i];
        json_array_append_new(owners, JSON_OBJECT({"name", json_text(owner->name)},
                                                  {"kind", json_text(kind_names[owner->kind])},
                                                  {"letters", json_integer(owner->letters)}));
    }
    return JSON_OBJECT({"deleted", json_integer(listing->total)}, {"owners", owners});
}
