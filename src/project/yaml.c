/* YAML 1.1 from libyaml's events: plain scalars get their types here, and so do merge keys. */
#include "base/text.h"
#include "project/codes.h"
#include "project/formats.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

typedef struct {
    Diags *diags;
    Locator locator;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    Map anchors;
} Yaml;

static Span mark_span(const Yaml *yaml, yaml_mark_t start, yaml_mark_t end)
{
    return locator_span(&yaml->locator, start.index, end.index);
}

static Span event_span(const Yaml *yaml)
{
    return mark_span(yaml, yaml->event.start_mark, yaml->event.end_mark);
}

static Value *refuse(Yaml *yaml, Span span, const char *problem)
{
    diag_error(yaml->diags, CODE_YAML_SYNTAX, span, "invalid YAML: %s", problem);
    return NULL;
}

static void report_parser_error(Yaml *yaml)
{
    const yaml_parser_t *parser = &yaml->parser;
    Span span = mark_span(yaml, parser->problem_mark, parser->problem_mark);
    if (parser->error == YAML_READER_ERROR && parser->problem_offset < span.document->length)
        span.start = span.end = (uint32_t)parser->problem_offset;
    const char *at = span.document->text + span.start;
    Diag *diag = diag_error(yaml->diags, CODE_YAML_SYNTAX, span, "invalid YAML: %s",
                            parser->problem ? parser->problem : "it cannot be read");
    if (*at == '\t')
        diag_hint(diag, "indent with spaces; YAML does not allow tabs there");
    else if (strstr(span.document->text, "\u00a0"))
        diag_hint(diag, "the file has no-break spaces, which YAML does not take for spaces");
    else if (*at == '{' && span.start > 0 && at[-1] == '$')
        diag_hint(diag, "inside { } or [ ], put text with a ${...} in \"quotes\"");
    else if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        diag_note(diag, mark_span(yaml, parser->context_mark, parser->context_mark),
                  "%s that starts here", parser->context);
}

static bool advance(Yaml *yaml)
{
    yaml_event_delete(&yaml->event);
    if (yaml_parser_parse(&yaml->parser, &yaml->event))
        return true;
    report_parser_error(yaml);
    return false;
}

/* Whether `text` is one of the words, in lower case, capitalised or in upper case. */
static bool is_spelling(const char *text, const char *const *words)
{
    for (; *words; words++) {
        if (!text_equal_any_case(text, *words))
            continue;
        bool is_upper = text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '\0';
        return is_upper || text_equal(text + 1, *words + 1);
    }
    return false;
}

static Value *read_number(Arena *arena, Span span, const char *text)
{
    const char *unsigned_text = text + (*text == '-' || *text == '+');
    if (!isdigit((unsigned char)unsigned_text[*unsigned_text == '.']))
        return NULL;
    const char *digits = text_replace(arena, text, "_", "");
    char *end;
    errno = 0;
    long long integer = strtoll(digits, &end, 0);
    if (!*end && !errno)
        return value_new_integer(arena, span, integer);
    if (!*end)
        return value_new(arena, VALUE_FLOAT, span, digits);
    double number = strtod(digits, &end);
    bool is_float = !*end && strchr(digits, '.') && !strpbrk(digits, "xX");
    return is_float ? value_new_float(arena, span, number) : NULL;
}

static Value *read_plain(Arena *arena, Span span, const char *text)
{
    static const char *const nulls[] = {"~", "null", NULL};
    static const char *const truths[] = {"true", "yes", "on", NULL};
    static const char *const untruths[] = {"false", "no", "off", NULL};
    if (!*text || is_spelling(text, nulls))
        return value_new(arena, VALUE_NULL, span, "null");
    if (is_spelling(text, truths) || is_spelling(text, untruths))
        return value_new_bool(arena, span, is_spelling(text, truths));
    Value *number = read_number(arena, span, text);
    return number ? number : value_new(arena, VALUE_STRING, span, text);
}

static const char *scalar_text(const Yaml *yaml)
{
    return text_copy(yaml->diags->arena, (const char *)yaml->event.data.scalar.value);
}

static Value *read_scalar(Yaml *yaml)
{
    const char *text = scalar_text(yaml), *tag = (const char *)yaml->event.data.scalar.tag;
    Span span = event_span(yaml);
    if (strlen(text) != yaml->event.data.scalar.length)
        return refuse(yaml, span, "text cannot hold the character U+0000");
    if (tag && !text_starts_with(tag, "tag:yaml.org,2002:"))
        return refuse(yaml, span, "custom tags are not supported");
    bool is_plain = yaml->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (tag ? text_equal(tag, YAML_STR_TAG) : !is_plain)
        return value_new(yaml->diags->arena, VALUE_STRING, span, text);
    Value *value = read_plain(yaml->diags->arena, span, text);
    value->is_bare = true;
    return value;
}

static const Value *read_node(Yaml *yaml, int depth);

/* Aliases share their nodes, so a few lines can stand for more than any reader could walk. */
static bool is_within_limits(Yaml *yaml, const Value *value)
{
    if (value->depth > VALUE_DEPTH_LIMIT)
        report_too_deep(yaml->diags, event_span(yaml));
    else if (value->weight > VALUE_WEIGHT_LIMIT)
        diag_error(yaml->diags, CODE_INPUT_LIMIT, event_span(yaml),
                   "with its aliases written out, the file would exceed the limit of %d MiB",
                   VALUE_WEIGHT_LIMIT >> 20);
    else
        return true;
    return false;
}

static Value *read_list(Yaml *yaml, int depth)
{
    Value *list = value_new(yaml->diags->arena, VALUE_LIST, event_span(yaml), NULL);
    while (advance(yaml)) {
        if (yaml->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        const Value *item = read_node(yaml, depth + 1);
        if (!item)
            break;
        value_add(yaml->diags->arena, list, (Entry){.value = item});
        if (!is_within_limits(yaml, list))
            break;
    }
    return NULL;
}

/* Adds the keys that `map` lacks from `source`, a mapping or a list of them. */
static bool merge(Yaml *yaml, Value *map, const Value *source)
{
    if (source->kind != VALUE_MAP && source->kind != VALUE_LIST)
        return refuse(yaml, source->span, "'<<' takes a mapping or a list of mappings");
    EACH(i, source->entries) {
        Entry entry = source->entries.items[i];
        if (!entry.key && !merge(yaml, map, entry.value))
            return false;
        if (entry.key && !value_entry(map, entry.key))
            value_add(yaml->diags->arena, map, entry);
    }
    return true;
}

static Value *read_map(Yaml *yaml, int depth)
{
    Arena *arena = yaml->diags->arena;
    Value *map = value_new(arena, VALUE_MAP, event_span(yaml), NULL);
    Value *merged = value_new(arena, VALUE_LIST, map->span, NULL);
    while (advance(yaml)) {
        if (yaml->event.type == YAML_MAPPING_END_EVENT) {
            map->weight += merged->weight;
            return merge(yaml, map, merged) && is_within_limits(yaml, map) ? map : NULL;
        }
        /* A key such as `on` or `no` keeps its spelling. */
        const char *written = yaml->event.type == YAML_SCALAR_EVENT ? scalar_text(yaml) : NULL;
        const Value *key = read_node(yaml, depth + 1);
        if (key && !value_is_scalar(key))
            return refuse(yaml, key->span, "a key cannot be a list or a mapping");
        const Value *value = key && advance(yaml) ? read_node(yaml, depth + 1) : NULL;
        if (!value)
            break;
        if (key->is_bare && text_equal(key->text, "<<"))
            value_add(arena, merged, (Entry){.value = value});
        else
            value_add_written(yaml->diags, map,
                              (Entry){written ? written : key->text, key->span, value});
        if (!is_within_limits(yaml, map) || !is_within_limits(yaml, merged))
            break;
    }
    return NULL;
}

static const Value *read_node(Yaml *yaml, int depth)
{
    const yaml_event_t *event = &yaml->event;
    if (event->type == YAML_ALIAS_EVENT) {
        const Value *value = map_get(&yaml->anchors, (const char *)event->data.alias.anchor);
        return value ? value : refuse(yaml, event_span(yaml), "no anchor of this name ends above");
    }
    if (depth > VALUE_DEPTH_LIMIT) {
        report_too_deep(yaml->diags, event_span(yaml));
        return NULL;
    }
    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t *label = is_scalar ? event->data.scalar.anchor
                               : is_list ? event->data.sequence_start.anchor
                                         : event->data.mapping_start.anchor;
    const char *anchor = text_copy(yaml->diags->arena, (const char *)label);
    const Value *value = is_scalar ? read_scalar(yaml)
                         : is_list ? read_list(yaml, depth)
                                   : read_map(yaml, depth);
    if (anchor)
        map_put(&yaml->anchors, anchor, value);
    return value;
}

/* stream = STREAM-START { DOCUMENT-START node DOCUMENT-END } STREAM-END */
static const Value *read_stream(Yaml *yaml)
{
    const Value *root =
        value_new(yaml->diags->arena, VALUE_NULL, locator_span(&yaml->locator, 0, 0), "null");
    while (advance(yaml)) {
        if (yaml->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (yaml->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        Span start = event_span(yaml);
        const Value *value = advance(yaml) ? read_node(yaml, 0) : NULL;
        if (!value)
            break;
        if (value->kind != VALUE_NULL && root->kind != VALUE_NULL)
            return refuse(yaml, start, "a second document starts here; a file holds only one");
        root = value->kind == VALUE_NULL ? root : value;
    }
    return NULL;
}

const Value *yaml_parse(Diags *diags, const Document *document)
{
    Yaml yaml = {.diags = diags,
                 .locator = locator_make(diags->arena, document),
                 .anchors.arena = diags->arena};
    if (!yaml_parser_initialize(&yaml.parser))
        bug("libyaml did not start");
    yaml_parser_set_input_string(&yaml.parser, (const unsigned char *)document->text,
                                 document->length);
    const Value *root = read_stream(&yaml);
    yaml_event_delete(&yaml.event);
    yaml_parser_delete(&yaml.parser);
    return root;
}
