#include "project/declarations.h"

#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/header.h"
#include "project/keys.h"
#include "sql/quote.h"

#include <string.h>

static const char *check_declared_name(Value *name)
{
    bool is_lower = !name->text[strspn(name->text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    return is_lower && *name->text != '_' ? NULL : "a lower-case name that starts with a letter";
}

static const char *const renderings[] = {"value_list", "array", NULL};

/* `value` and `type` may be null, which the checked copy drops; they are read as written. */
static const Key constant_keys[] = {
    {"name", KEY_NAME, .required = true, .check = check_declared_name},
    {"value", .kind = KEY_ANY},
    {"type", .kind = KEY_ANY},
    {"render_as", KEY_CHOICE, .choices = renderings},
    {0},
};

static const Key enum_keys[] = {
    {"name", KEY_NAME, .required = true, .check = check_declared_name},
    {"members", KEY_ANY, .required = true},
    {0},
};

static const void *read_constant(Diags *diags, const Value *written, const Value *checked)
{
    Literal *literal = NEW(diags->arena, Literal);
    const Entry *value = value_entry(written, "value");
    if (!value && !value_entry(checked, "value"))
        diag_error(diags, CODE_MISSING_KEY, written->span, "a constant needs 'value'");
    if (value && !value_is(value_at(checked, "render_as"), VALUE_INVALID))
        *literal = (Literal){constant_sql(diags, written), value->value};
    return literal;
}

static bool is_member_name(const char *name)
{
    return text_is_identifier(name) && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

static void add_member(Diags *diags, Map *members, const Entry *entry, ValueKind kind)
{
    const Value *value = entry->value;
    const char *name = entry->key ? entry->key : value->kind == VALUE_STRING ? value->text : "";
    Span span = entry->key ? entry->key_span : value->span;
    Literal *literal = NEW(diags->arena, Literal);
    if (!is_member_name(name))
        diag_error(diags, CODE_BAD_NAME, span, "an enum's member must be an upper-case name");
    else if (map_get(members, name))
        diag_error(diags, CODE_DUPLICATE_NAME, span, "the enum has two members '%s'", name);
    else if (value->kind != kind)
        diag_error(diags, CODE_BAD_VALUE, value->span,
                   "the values of an enum must be all text or all whole numbers");
    else if (kind == VALUE_STRING)
        *literal = (Literal){sql_text(SQL_FORMAT(diags->arena, "?", TEXT(value->text))), value};
    else
        *literal = (Literal){value_new_integer(diags->arena, span, value->integer)->text, value};
    map_put(members, name, literal);
}

static const void *read_enum(Diags *diags, const Value *written, const Value *checked)
{
    (void)written;
    Map *members = NEW(diags->arena, Map);
    members->arena = diags->arena;
    const Value *given = value_at(checked, "members");
    if (!value_is_valid(given))
        return members;
    if (given->entries.count == 0 || given->kind == VALUE_SET) {
        diag_error(diags, CODE_BAD_VALUE, given->span,
                   "'members' must be [A, B] or (A 1, B 2), with at least one member");
        return members;
    }
    bool is_numbered =
        given->kind == VALUE_MAP && given->entries.items[0].value->kind == VALUE_INTEGER;
    EACH(i, given->entries)
        add_member(diags, members, &given->entries.items[i],
                   is_numbered ? VALUE_INTEGER : VALUE_STRING);
    return members;
}

typedef struct {
    const char *folder, *keyword, *noun, *subject;
    const Key *keys;
    const void *(*read)(Diags *diags, const Value *written, const Value *checked);
} DeclarationKind;

/* False if the declaration has no usable name. */
static bool declare(Diags *diags, const DeclarationKind *kind, const Value *written, Map *declared,
                    Map *names)
{
    Reader reader = {.diags = diags, .subject = kind->subject};
    const Value *checked = keys_read(&reader, written, kind->keys);
    const Value *name = value_at(checked, "name");
    const void *declaration = kind->read(diags, written, checked);
    if (!value_is_valid(name))
        return false;
    const Value *earlier = map_get(names, name->text);
    if (earlier)
        diag_note(diag_error(diags, CODE_DUPLICATE_NAME, name->span, "there are two %ss '%s'",
                             kind->noun, name->text),
                  earlier->span, "the other one is here");
    map_put(names, name->text, name);
    map_put(declared, name->text, declaration);
    return true;
}

/* False if some declarations could not be read. */
static bool load_kind(Diags *diags, const char *root, const DeclarationKind *kind, Map *declared)
{
    bool is_whole = true;
    Map names = {.arena = diags->arena};
    Strings paths = files_below(diags, root, kind->folder);
    EACH(i, paths) {
        if (!files_match(diags, paths.items[i], ".sql"))
            continue;
        const Document *document = files_read(diags, root, paths.items[i]);
        Header header = {.rest = document ? span_whole(document) : NOWHERE};
        bool parsed = document != NULL;
        while (parsed && (parsed = header_parse(diags, header.rest, kind->keyword, &header))) {
            is_whole &= declare(diags, kind, header.entries, declared, &names);
            if (header_skip_blank(header.rest).start == header.rest.end)
                break;
        }
        is_whole &= parsed;
    }
    return is_whole;
}

const Declarations *declarations_load(Diags *diags, const char *root)
{
    static const DeclarationKind constants = {"constants",  "CONSTANT",    "constant",
                                              "a constant", constant_keys, read_constant};
    static const DeclarationKind enums = {"enums", "ENUM", "enum", "an enum", enum_keys, read_enum};
    Declarations *all = NEW(diags->arena, Declarations);
    all->constants.arena = all->enums.arena = diags->arena;
    all->is_partial = !load_kind(diags, root, &constants, &all->constants);
    all->is_partial |= !load_kind(diags, root, &enums, &all->enums);
    return all;
}
