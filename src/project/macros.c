/* Our side of the conversation with macro_host.py, which describes the messages. */
#include "project/macros.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/python.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { LISTED_MACROS = 20 };

struct Macros {
    Map defined; /* name to Macro */
    Map files;   /* path to Document */
    Map missing; /* the places of settings and calls whose macro was reported as unknown */
    bool is_running;
    bool is_partial; /* some did not load, so an unknown name may be no mistake */
    Process host;
    Buf reply;
};

void macros_stop(Macros *macros)
{
    if (macros->is_running)
        process_finish(&macros->host);
    macros->is_running = false;
}

/* The host answers each request with exactly one line. */
static bool read_reply(Macros *macros)
{
    Buf *reply = &macros->reply;
    buf_truncate(reply, 0);
    while (reply->length == 0 || reply->data[reply->length - 1] != '\n') {
        char chunk[16384];
        ssize_t length = read(macros->host.output, chunk, sizeof chunk);
        if (length > 0)
            buf_bytes(reply, chunk, (size_t)length);
        else if (length == 0 || errno != EINTR)
            return false;
    }
    return true;
}

static void report_lost_host(Macros *macros, Diags *diags, Span span, bool has_answered)
{
    int status = process_finish(&macros->host);
    macros->is_running = false;
    macros->is_partial = true;
    Diag *diag = diag_error(diags, span.document ? CODE_MACRO_CALL : CODE_MACRO_LOAD, span,
                            "'%s', which runs the macros, %s", python_program(),
                            has_answered && !python_is_too_old(status)
                                ? "printed something of its own as it started"
                                : python_ending(diags->arena, status));
    if (!span.document)
        diag_hint(diag_about("macros", diag), PYTHON_CHOICE_HINT);
}

/* Takes over the reference to `request`. Returns the reply, or NULL if the host is gone. */
static const Value *ask(Macros *macros, Diags *diags, Span span, json_t *request)
{
    Arena scratch = {0};
    const char *line = text_format(&scratch, "%s\n", json_to_line(&scratch, request));
    bool has_answered = macros->is_running &&
                        descriptor_write(macros->host.input, line, strlen(line)) &&
                        read_reply(macros);
    arena_free(&scratch);
    json_t *json = has_answered ? json_loads(macros->reply.data, 0, NULL) : NULL;
    const Value *reply = json_is_object(json) ? value_from_json(diags->arena, json) : NULL;
    json_decref(json);
    if (!reply && macros->is_running)
        report_lost_host(macros, diags, span, has_answered);
    return reply;
}

/* From a map with `file` and `line`. */
static Span line_span(const Macros *macros, const Value *place)
{
    return python_line_span(map_get(&macros->files, value_text(place, "file", "")),
                            value_integer(place, "line", 1));
}

static void report_failure(const Macros *macros, Diags *diags, const char *code, Span span,
                           const Value *failure)
{
    Diag *diag = diag_error(diags, code, span, "%s", value_text(failure, "error", "it failed"));
    diag->hint = value_text(failure, "hint", NULL);
    const Entries *notes = value_entries(failure, "notes");
    EACH(i, *notes) {
        const Value *note = notes->items[i].value;
        diag_note(diag, line_span(macros, note), "%s", value_text(note, "message", ""));
    }
}

static json_t *literals_json(const Map *literals)
{
    json_t *object = json_object();
    EACH(i, literals->entries) {
        const Literal *literal = literals->entries.items[i].value;
        json_object_set_new(object, literals->entries.items[i].key,
                            literal->sql ? value_to_json(literal->value) : json_null());
    }
    return object;
}

static json_t *setup_request(const Config *config, const Declarations *declarations)
{
    json_t *enums = json_object();
    EACH(i, declarations->enums.entries) {
        const MapEntry *entry = &declarations->enums.entries.items[i];
        json_object_set_new(enums, entry->key, literals_json(entry->value));
    }
    return JSON_OBJECT({"do", json_text("set_up")}, {"root", json_text(config->root)},
                       {"target", json_text(config->target)},
                       {"database", json_text(config->target_database)},
                       {"variables", value_to_json(variables_all(config->variables))},
                       {"constants", literals_json(&declarations->constants)}, {"enums", enums});
}

static void define(Macros *macros, Diags *diags, const Value *found)
{
    Macro *macro = NEW(diags->arena, Macro);
    *macro = (Macro){value_text(found, "name", ""), value_text(found, "description", NULL),
                     line_span(macros, found)};
    const Macro *earlier = map_get(&macros->defined, macro->name);
    if (text_equal(macro->name, "const") || text_equal(macro->name, "enum"))
        diag_error(diags, CODE_DUPLICATE_NAME, macro->span,
                   "a macro cannot be called '%s', because @%s is built in", macro->name,
                   macro->name);
    else if (earlier)
        diag_note(diag_error(diags, CODE_DUPLICATE_NAME, macro->span, "there are two macros '%s'",
                             macro->name),
                  earlier->span, "the other one is here");
    else
        map_put(&macros->defined, macro->name, macro);
}

static void load_file(Macros *macros, Diags *diags, const Document *file)
{
    json_t *request = JSON_OBJECT({"do", json_text("load")}, {"file", json_text(file->path)},
                                  {"text", json_text(file->text)});
    const Value *reply = ask(macros, diags, (Span){file, 0, 0}, request);
    if (value_at(reply, "error")) {
        report_failure(macros, diags, CODE_MACRO_LOAD, line_span(macros, reply), reply);
        macros->is_partial = true;
    }
    const Entries *found = value_entries(reply, "macros");
    EACH(i, *found)
        define(macros, diags, found->items[i].value);
}

static bool start_host(Macros *macros, Diags *diags)
{
    static const char *const modules[] = {"src/project/macro_host.py", NULL};
    ProcessSpec spec = {.input = STREAM_PIPE, .output = STREAM_PIPE};
    macros->is_running = python_start(&macros->host, spec, modules);
    if (!macros->is_running) {
        Diag *diag =
            diag_error(diags, CODE_MACRO_LOAD, NOWHERE, "cannot start '%s' to run the macros: %s",
                       python_program(), strerror(errno));
        diag_hint(diag_about("macros", diag), PYTHON_INSTALL_HINT);
        macros->is_partial = true;
    }
    return macros->is_running;
}

Macros *macros_start(Diags *diags, const Config *config, const Declarations *declarations)
{
    Arena *arena = diags->arena;
    Macros *macros = NEW(arena, Macros);
    macros->defined.arena = macros->files.arena = macros->missing.arena = arena;
    macros->reply.arena = arena;
    Strings paths = files_below(diags, config->root, "macros");
    EACH(i, paths) {
        if (strstr(paths.items[i], "/_") || !files_match(diags, paths.items[i], ".py"))
            continue;
        const Document *file = files_read(diags, config->root, paths.items[i]);
        if (file)
            map_put(&macros->files, file->path, file);
        macros->is_partial |= !file;
    }
    if (macros->files.entries.count == 0 || !start_host(macros, diags))
        return macros;
    ask(macros, diags, NOWHERE, setup_request(config, declarations));
    EACH(i, macros->files.entries)
        load_file(macros, diags, macros->files.entries.items[i].value);
    return macros;
}

const Map *macros_defined(const Macros *macros)
{
    return &macros->defined;
}

const Macro *macros_find(Macros *macros, Diags *diags, const Value *name)
{
    Arena *arena = diags->arena;
    const Macro *macro = map_get(&macros->defined, name->text);
    if (macro || macros->is_partial)
        return macro;
    const char *place = text_format(arena, "%s:%u", name->span.document->path, name->span.start);
    if (map_get(&macros->missing, place))
        return NULL;
    map_put(&macros->missing, place, name);

    Strings known = {0};
    for (size_t i = 0; i < macros->defined.entries.count && i < LISTED_MACROS; i++)
        PUSH(arena, known, macros->defined.entries.items[i].key);
    strings_sort(&known);
    Diag *diag =
        diag_error(diags, CODE_UNKNOWN_MACRO, name->span, "there is no macro '%s'", name->text);
    if (known.count == 0)
        diag_hint(diag, "a macro is a top-level function in a .py file under macros/");
    else if (!diag_suggest_key(diags, diag, name->text, &macros->defined))
        diag_hint(diag, "the macros are: %s%s", strings_join(arena, &known, ", "),
                  known.count < macros->defined.entries.count ? " and more" : "");
    return NULL;
}

static const char *ask_for_text(Macros *macros, Diags *diags, Span span, json_t *request)
{
    const Value *reply = ask(macros, diags, span, request);
    if (value_at(reply, "error"))
        report_failure(macros, diags, CODE_MACRO_CALL, span, reply);
    return value_text(reply, "text", NULL);
}

const char *macros_call(Macros *macros, Diags *diags, Span call, bool is_virtual)
{
    return ask_for_text(macros, diags, call,
                        JSON_OBJECT({"do", json_text("call")},
                                    {"text", json_text(span_text(diags->arena, call))},
                                    {"virtual", json_boolean(is_virtual)}));
}

const char *macros_name_source(Macros *macros, Diags *diags, const Macro *macro, const Value *topic)
{
    const char *name = ask_for_text(macros, diags, topic->span,
                                    JSON_OBJECT({"do", json_text("name_source")},
                                                {"macro", json_text(macro->name)},
                                                {"topic", json_text(topic->text)}));
    if (!name || text_is_identifier(name))
        return name;
    Diag *diag = diag_error(diags, CODE_BAD_NAME, topic->span,
                            "macro '%s' named this source '%s', but a name has only letters, "
                            "digits and '_'",
                            macro->name, name);
    diag_note(diag, macro->span, "'%s' is defined here", macro->name);
    return NULL;
}

const char *macros_name_pipeline(Macros *macros, Diags *diags, const Macro *macro, json_t *context)
{
    return ask_for_text(macros, diags, macro->span,
                        JSON_OBJECT({"do", json_text("name_pipeline")},
                                    {"macro", json_text(macro->name)}, {"context", context}));
}
