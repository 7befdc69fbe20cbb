#include "compile/templates.h"

#include "base/text.h"
#include "compile/codes.h"
#include "project/codes.h"
#include "project/files.h"
#include "sql/quote.h"

#include <ctype.h>

static const Setting built_ins[] = {
    {"accepted_values", "SELECT * FROM __ref(@'model') WHERE (@column) NOT IN (@'values')"},
    {"expression_is_true", "SELECT * FROM __ref(@'model') WHERE NOT (@expression)"},
    {"not_null", "SELECT * FROM __ref(@'model') WHERE (@column) IS NULL"},
    {"unique", "SELECT @column, count() AS occurrences FROM __ref(@'model')\n"
               "WHERE (@column) IS NOT NULL GROUP BY @column HAVING count() > 1"},
};

static const char unique_together[] =
    "SELECT @columns, count() AS occurrences FROM __ref(@'model')\n"
    "GROUP BY @columns HAVING count() > 1";

Map templates_collect(Diags *diags, const Project *project)
{
    Map templates = {.arena = diags->arena};
    for (size_t i = 0; i < COUNT(built_ins); i++) {
        CheckBlock *block = NEW(diags->arena, CheckBlock);
        block->name = built_ins[i].name;
        block->body.text = span_of_text(diags->arena, built_ins[i].value);
        map_put(&templates, block->name, block);
    }
    EACH(i, project->templates) {
        const CheckBlock *block = &project->templates.items[i];
        const CheckBlock *earlier = map_get(&templates, block->name);
        if (earlier && earlier->path)
            diag_about(block->path, diag_error(diags, CODE_DUPLICATE_NAME, NOWHERE,
                                               "there are two generic audits '%s': this one and %s",
                                               block->name, earlier->path));
        map_put(&templates, block->name, block);
    }
    return templates;
}

typedef struct {
    Diags *diags;
    const CheckBlock *template;
    const Attachment *attachment;
    Map used; /* the names of the placeholders met so far */
    Splice splice;
} Filling;

typedef struct {
    const char *name; /* NULL if there is no placeholder at this '@' */
    bool is_quoted;
    Span span;
} Placeholder;

/* "@" name | "@'" name "'" */
static Placeholder read_placeholder(const Filling *filling, Span text, uint32_t at)
{
    const char *bytes = text.document->text;
    bool is_quoted = at + 1 < text.end && bytes[at + 1] == '\'';
    uint32_t start = at + 1 + is_quoted, end = start;
    while (end < text.end && text_is_name_byte(bytes[end]))
        end++;
    if (end == start || isdigit((unsigned char)bytes[start]) ||
        (is_quoted && (end == text.end || bytes[end] != '\'')))
        return (Placeholder){0};
    const char *name = span_text(filling->diags->arena, (Span){text.document, start, end});

    /* Such as in an e-mail address: an '@' inside a word counts only if there is an argument. */
    if (at > 0 && text_is_name_byte(bytes[at - 1]) &&
        !value_entry(filling->attachment->arguments, name))
        return (Placeholder){0};
    return (Placeholder){name, is_quoted, {text.document, at, end + is_quoted}};
}

static void put_item(Filling *filling, const Placeholder *placeholder, const Value *item)
{
    Arena *arena = filling->diags->arena;
    bool is_built_in = !filling->template->path, is_text = item->kind == VALUE_STRING;
    bool is_supplied_column =
        filling->attachment->has_column && text_equal(placeholder->name, "column");
    if (!value_is_scalar(item) || item->kind == VALUE_NULL ||
        (placeholder->is_quoted && !is_text && !is_built_in))
        diag_error(filling->diags, CODE_AUDIT_ARGUMENT, item->span,
                   "'%s' of audit '%s' takes %s, not %s", placeholder->name,
                   filling->template->name,
                   placeholder->is_quoted && !is_built_in ? "text or a list of texts"
                                                          : "text, numbers or booleans",
                   value_kind_name(item));
    else if (placeholder->is_quoted && is_text)
        splice_replace(&filling->splice, item->span,
                       sql_text(SQL_FORMAT(arena, "?", TEXT(item->text))));
    else if (is_built_in && is_supplied_column)
        splice_replace(&filling->splice, item->span,
                       sql_text(SQL_FORMAT(arena, "?", NAME(item->text))));
    else
        splice_copy(&filling->splice, value_source(arena, item));
}

static void put_argument(Filling *filling, const Placeholder *placeholder)
{
    const Attachment *attachment = filling->attachment;
    const Entry *argument = value_entry(attachment->arguments, placeholder->name);
    bool is_first_use = !map_get(&filling->used, placeholder->name);
    map_put(&filling->used, placeholder->name, filling);
    if (!argument && is_first_use) {
        Diag *diag = diag_error(filling->diags, CODE_AUDIT_ARGUMENT, attachment->span,
                                "audit '%s' needs the argument '%s'", attachment->template,
                                placeholder->name);
        if (filling->template->path)
            diag_note(diag, placeholder->span, "it is used here");
        diag_hint(diag, "write %s (%s ...)", attachment->template, placeholder->name);
    }
    if (!argument)
        return;
    const Value *value = argument->value;
    if (value->kind != VALUE_LIST)
        put_item(filling, placeholder, value);
    else if (value->entries.count == 0)
        diag_error(filling->diags, CODE_AUDIT_ARGUMENT, value->span, "'%s' cannot be empty",
                   placeholder->name);
    for (size_t i = 0; value->kind == VALUE_LIST && i < value->entries.count; i++) {
        if (i > 0)
            splice_replace(&filling->splice, value->span, ", ");
        put_item(filling, placeholder, value->entries.items[i].value);
    }
}

/* A built-in template is in no file, so findings in it point at the attachment. */
static void put_literal(Filling *filling, Span text)
{
    if (filling->template->path)
        splice_copy(&filling->splice, text);
    else
        splice_replace(&filling->splice, filling->attachment->span,
                       span_text(filling->diags->arena, text));
}

static void check_all_used(const Filling *filling)
{
    const Attachment *attachment = filling->attachment;
    EACH(i, attachment->arguments->entries) {
        const Entry *argument = &attachment->arguments->entries.items[i];
        bool is_supplied = text_equal(argument->key, "model") ||
                           (attachment->has_column && text_equal(argument->key, "column"));
        if (map_get(&filling->used, argument->key) || (is_supplied && !filling->template->path))
            continue;
        if (is_supplied)
            diag_error(filling->diags, CODE_AUDIT_ARGUMENT, attachment->span,
                       "audit '%s' is attached to a %s, but does not use @%s", attachment->template,
                       argument->key, argument->key);
        else
            diag_suggest_key(filling->diags,
                             diag_error(filling->diags, CODE_AUDIT_ARGUMENT, argument->key_span,
                                        "audit '%s' has no argument '%s'", attachment->template,
                                        argument->key),
                             argument->key, &filling->used);
    }
}

Span templates_fill(Diags *diags, const CheckBlock *template, const Attachment *attachment)
{
    size_t errors = diags->errors;
    Filling filling = {
        diags, template, attachment, {.arena = diags->arena}, {.text.arena = diags->arena}};
    Span rest = template->body.text;
    if (!template->path && text_equal(template->name, "unique") &&
        value_entry(attachment->arguments, "columns"))
        rest = span_of_text(diags->arena, unique_together);

    for (uint32_t at = rest.start; at < rest.end; at++) {
        Placeholder placeholder = rest.document->text[at] == '@'
                                      ? read_placeholder(&filling, rest, at)
                                      : (Placeholder){0};
        if (!placeholder.name)
            continue;
        put_literal(&filling, (Span){rest.document, rest.start, at});
        put_argument(&filling, &placeholder);
        rest.start = placeholder.span.end;
        at = rest.start - 1;
        if (filling.splice.text.length > EXPANSION_LIMIT) {
            diag_error(diags, CODE_INPUT_LIMIT, attachment->span,
                       "with its arguments, audit '%s' grows beyond the limit of %d MiB",
                       attachment->template, EXPANSION_LIMIT >> 20);
            return NOWHERE;
        }
    }
    put_literal(&filling, rest);
    check_all_used(&filling);
    return diags->errors == errors ? span_whole(splice_finish(&filling.splice)) : NOWHERE;
}
