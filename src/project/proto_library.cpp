/* Google's parser and checks for .proto files, and its descriptors into our plain data. */
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <jansson.h>

#include <map>
#include <string>

extern "C" {
#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/proto.h"
}

namespace
{
namespace pb = google::protobuf;

#if GOOGLE_PROTOBUF_VERSION < 4022000
using Text = const std::string &;
#define RecordError AddError
#else
using Text = absl::string_view;
#endif

/* The library recurses once for each level of braces and of imports. */
enum { NESTING_LIMIT = 64, TAB_WIDTH = 8 };

char *copy(Arena *arena, Text text)
{
    return text_copy_bytes(arena, text.data(), text.size());
}

template <typename List, typename Item> void push(Arena *arena, List &list, const Item &item)
{
    list.items = static_cast<Item *>(
        list_make_room(arena, list.items, list.count, &list.capacity, sizeof item));
    list.items[list.count++] = item;
}

/* The library counts from 0, and in bytes, but for a tab. */
Span span_at(const Document *document, int line, int column)
{
    uint32_t at = 0;
    for (; line > 0 && at < document->length; at++)
        line -= document->text[at] == '\n';
    for (int seen = 0; seen < column && at < document->length; at++)
        seen += document->text[at] == '\t' ? TAB_WIDTH - seen % TAB_WIDTH : 1;
    uint32_t end = at;
    while (text_is_name_byte(document->text[end]) || document->text[end] == '.')
        end++;
    return Span{document, at, end};
}

/* One file on its way into the pool. Only its first mistake is reported: the rest follow from it.
 */
struct File : pb::io::ErrorCollector, pb::DescriptorPool::ErrorCollector {
    Diags *diags = nullptr;
    const Document *document = nullptr;
    pb::compiler::SourceLocationTable places;
    pb::FileDescriptorProto parsed;
    bool has_failed = false;

    void RecordError(int line, int column, Text message) override
    {
        if (!has_failed)
            diag_error(diags, CODE_BAD_PROTO, span_at(document, line, column), "%s",
                       copy(diags->arena, message));
        has_failed = true;
    }

    void RecordError(Text /*file*/, Text /*element*/, const pb::Message *part, ErrorLocation kind,
                     Text message) override
    {
        int line = 0, column = 0;
        places.Find(part, kind, &line, &column);
        RecordError(line, column, message);
    }

    void check_nesting()
    {
        pb::io::ArrayInputStream bytes(document->text, static_cast<int>(document->length));
        pb::io::Tokenizer tokens(&bytes, this);
        for (int depth = 0; !has_failed && tokens.Next();) {
            depth += (tokens.current().text == "{") - (tokens.current().text == "}");
            if (depth > NESTING_LIMIT)
                RecordError(tokens.current().line, tokens.current().column,
                            "The definitions are nested too deeply.");
        }
    }

    bool parse()
    {
        check_nesting();
        if (has_failed)
            return false;
        pb::io::ArrayInputStream bytes(document->text, static_cast<int>(document->length));
        pb::io::Tokenizer tokens(&bytes, this);
        pb::compiler::Parser parser;
        parser.RecordErrorsTo(this);
        parser.RecordSourceLocationsTo(&places);
#if GOOGLE_PROTOBUF_VERSION < 4022000
        pb::LogSilencer no_advice_on_stderr;
#endif
        return parser.Parse(&tokens, &parsed) && !has_failed;
    }

    Span place_of_import(Text name) const
    {
        int line = 0, column = 0;
        places.FindImport(&parsed, std::string(name), &line, &column);
        return span_at(document, line, column);
    }
};

struct Loader {
    Diags *diags;
    const char *root, *first_path;
    pb::DescriptorPool pool;

    /* Relative to the root, or null. */
    const char *find_import(const char *name) const
    {
        Arena *arena = diags->arena;
        for (std::string folder = first_path; !folder.empty();) {
            folder.pop_back();
            folder.erase(folder.rfind('/') + 1);
            const char *path = text_format(arena, "%s%s", folder.c_str(), name);
            if (path_exists(path_join(arena, root, path)))
                return path;
        }
        return nullptr;
    }

    bool load_built_in(const std::string &name)
    {
        const pb::FileDescriptor *file = pb::DescriptorPool::generated_pool()->FindFileByName(name);
        if (!file)
            return false;
        for (int i = 0; i < file->dependency_count(); i++)
            load_built_in(std::string(file->dependency(i)->name()));
        pb::FileDescriptorProto copied;
        file->CopyTo(&copied);
        return pool.BuildFile(copied) != nullptr;
    }

    bool load_import(const File &file, const std::string &name, int depth)
    {
        if (pool.FindFileByName(name) || load_built_in(name))
            return true;
        const char *path = find_import(name.c_str());
        if (path && depth < NESTING_LIMIT)
            return load(name, path, depth + 1) != nullptr;
        diag_error(diags, CODE_BAD_PROTO, file.place_of_import(name),
                   path ? "the imports of '%s' go round in a circle"
                        : "there is no '%s' beside the file, or in a folder above it",
                   name.c_str());
        return false;
    }

    const pb::FileDescriptor *load(const std::string &name, const char *path, int depth)
    {
        File file;
        file.diags = diags;
        file.document = files_read(diags, root, path);
        if (!file.document || !file.parse())
            return nullptr;
        file.parsed.set_name(name);
        for (const std::string &import : file.parsed.dependency()) {
            if (!load_import(file, import, depth))
                return nullptr;
        }
        return pool.BuildFileCollectingErrors(file.parsed, &file);
    }
};

/* Without recursion, since messages may refer to each other in chains of any length. */
struct Converter {
    Arena *arena;
    std::map<const pb::Descriptor *, ProtoMessage *> known;
    std::vector<const pb::Descriptor *> unfilled;

    ProtoMessage *message_of(const pb::Descriptor *descriptor)
    {
        ProtoMessage *&message = known[descriptor];
        if (!message) {
            message = NEW(arena, ProtoMessage);
            unfilled.push_back(descriptor);
        }
        return message;
    }

    const char *default_of(const pb::FieldDescriptor *field) const
    {
        pb::FieldDescriptorProto written;
        field->CopyTo(&written);
        if (!field->has_default_value())
            return nullptr;
        if (field->cpp_type() != pb::FieldDescriptor::CPPTYPE_STRING)
            return copy(arena, written.default_value());
        std::string quoted = "\"";
        for (char byte : field->default_value_string())
            quoted += text_format(arena, "\\%03o", static_cast<unsigned char>(byte));
        return copy(arena, quoted + "\"");
    }

    ProtoField field_of(const pb::FieldDescriptor *descriptor)
    {
        ProtoField field = {};
        field.name = copy(arena, descriptor->name());
        field.number = descriptor->number();
        field.type = copy(arena, descriptor->type_name());
        field.is_repeated = descriptor->is_repeated();
        field.is_map = descriptor->is_map();
        field.has_presence = descriptor->has_presence() && !descriptor->is_required();
        field.default_value = default_of(descriptor);
        if (descriptor->message_type())
            field.message = message_of(descriptor->message_type());
        const pb::EnumDescriptor *labels = descriptor->enum_type();
        for (int i = 0; labels && i < labels->value_count(); i++) {
            const pb::EnumValueDescriptor *label = labels->value(i);
            if (labels->FindValueByNumber(label->number()) == label)
                push(arena, field.labels, ProtoLabel{copy(arena, label->name()), label->number()});
        }
        return field;
    }

    void add_indexes(ProtoMessage *message, const pb::Descriptor *descriptor)
    {
        if (descriptor->containing_type())
            add_indexes(message, descriptor->containing_type());
        push(arena, message->indexes, descriptor->index());
    }

    const ProtoMessage *convert(const pb::Descriptor *first)
    {
        const ProtoMessage *result = message_of(first);
        while (!unfilled.empty()) {
            const pb::Descriptor *descriptor = unfilled.back();
            unfilled.pop_back();
            ProtoMessage *message = known[descriptor];
            message->name = copy(arena, descriptor->name());
            message->is_wrapper = descriptor->file()->name() == "google/protobuf/wrappers.proto";
            add_indexes(message, descriptor);
            for (int i = 0; i < descriptor->field_count(); i++)
                push(arena, message->fields, field_of(descriptor->field(i)));
        }
        return result;
    }
};

/* `name` may have its package before it or not. */
const pb::Descriptor *find_message(Diags *diags, const pb::FileDescriptor *file, const Value *name)
{
    for (const std::string &prefix : {std::string(file->package()) + ".", std::string()}) {
        const pb::Descriptor *found = file->pool()->FindMessageTypeByName(prefix + name->text);
        if (found && found->file() == file)
            return found;
    }
    Arena *arena = diags->arena;
    Strings names = {};
    for (int i = 0; i < file->message_type_count(); i++)
        push(arena, names, static_cast<const char *>(copy(arena, file->message_type(i)->name())));
    Diag *diag = diag_error(diags, CODE_BAD_PROTO, name->span, "'%s' has no message '%s'",
                            copy(arena, file->name()), name->text);
    if (!diag_suggest(diag, name->text, &names) && names.count > 0)
        diag_hint(diag, "it has %s", text_name_list(arena, &names));
    return nullptr;
}
} // namespace

const ProtoMessage *proto_read(Diags *diags, const char *root, const Value *path, const Value *name)
{
    if (!path_exists(path_join(diags->arena, root, path->text))) {
        diag_error(diags, CODE_UNREADABLE, path->span, "the project has no file '%s'", path->text);
        return nullptr;
    }
    Loader loader{diags, root, path->text, {}};
    const pb::FileDescriptor *file = loader.load(path->text, path->text, 0);
    const pb::Descriptor *message = file ? find_message(diags, file, name) : nullptr;
    return message ? Converter{diags->arena, {}, {}}.convert(message) : nullptr;
}
