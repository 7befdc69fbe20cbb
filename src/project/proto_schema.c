#include "project/proto_schema.h"

#include "base/hash.h"
#include "base/text.h"
#include "project/codes.h"
#include "sql/quote.h"
#include "sql/type_facts.h"

#include <string.h>

enum { PROPOSAL_DEPTH_LIMIT = 32, PROPOSAL_SIZE_LIMIT = 1 << 16 };

typedef struct {
    Arena *arena;
    LIST(const ProtoMessage *) around;
    const char *problem;
    Buf out;
} Proposal;

static void propose_field(Proposal *proposal, const ProtoField *field, bool may_be_absent);

static const char *scalar_type(const char *name)
{
    static const char *const types[][2] = {
        {"double", "Float64"}, {"float", "Float32"},  {"bool", "Bool"},      {"bytes", BYTES_TYPE},
        {"uint32", "UInt32"},  {"fixed32", "UInt32"}, {"uint64", "UInt64"},  {"fixed64", "UInt64"},
        {"int32", "Int32"},    {"sint32", "Int32"},   {"sfixed32", "Int32"}, {"int64", "Int64"},
        {"sint64", "Int64"},   {"sfixed64", "Int64"}};
    for (size_t i = 0; i < COUNT(types); i++) {
        if (text_equal(types[i][0], name))
            return types[i][1];
    }
    return "String";
}

static void propose_message(Proposal *proposal, const ProtoMessage *message)
{
    EACH(i, proposal->around) {
        if (proposal->around.items[i] == message)
            proposal->problem = text_format(proposal->arena, "%s contains itself", message->name);
    }
    if (message->fields.count == 0)
        proposal->problem = text_format(proposal->arena, "%s has no fields", message->name);
    if (proposal->around.count > PROPOSAL_DEPTH_LIMIT || proposal->out.length > PROPOSAL_SIZE_LIMIT)
        proposal->problem = "it is too large";
    PUSH(proposal->arena, proposal->around, message);
    buf_add(&proposal->out, "Tuple(");
    for (size_t i = 0; i < message->fields.count && !proposal->problem; i++) {
        const ProtoField *field = &message->fields.items[i];
        buf_add(&proposal->out, i ? ", " : "");
        sql_quote_name(&proposal->out, field->name);
        buf_byte(&proposal->out, ' ');
        propose_field(proposal, field, field->has_presence && !field->default_value);
    }
    buf_byte(&proposal->out, ')');
    proposal->around.count--;
}

static void propose_value(Proposal *proposal, const ProtoField *field, bool may_be_absent)
{
    if (text_equal(field->type, "group"))
        proposal->problem = "it has a group";
    else if (!field->message)
        buf_printf(&proposal->out, may_be_absent ? "Nullable(%s)" : "%s", scalar_type(field->type));
    else if (field->message->is_wrapper && may_be_absent)
        propose_value(proposal, &field->message->fields.items[0], true);
    else
        propose_message(proposal, field->message);
}

static void propose_field(Proposal *proposal, const ProtoField *field, bool may_be_absent)
{
    buf_add(&proposal->out, field->is_map ? "Map(" : field->is_repeated ? "Array(" : "");
    if (field->is_map) {
        propose_value(proposal, &field->message->fields.items[0], false);
        buf_add(&proposal->out, ", ");
    }
    propose_value(proposal, field->is_map ? &field->message->fields.items[1] : field,
                  may_be_absent);
    buf_add(&proposal->out, field->is_repeated ? ")" : "");
}

static FieldProposal propose(Arena *arena, const ProtoField *field)
{
    Proposal proposal = {arena, .out.arena = arena};
    propose_field(&proposal, field, field->has_presence && !field->default_value);
    return (FieldProposal){field->name, proposal.problem ? NULL : buf_text(&proposal.out),
                           proposal.problem};
}

FieldProposals proto_propose(Arena *arena, const ProtoMessage *message)
{
    FieldProposals proposals = {0};
    EACH(i, message->fields)
        PUSH(arena, proposals, propose(arena, &message->fields.items[i]));
    return proposals;
}

#define TEXT_START "syntax = \"proto2\"; package "
#define WRAPPER_PACKAGE "google.protobuf"

typedef struct {
    Diags *diags;
    Strings definitions;
    bool has_wrappers;
} Writer;

static const char *write_field(Writer *writer, const ProtoMessage *message, MessageField declared);

/* The name of a new message with these lines. */
static const char *define(Writer *writer, const char *lines)
{
    Arena *arena = writer->diags->arena;
    const char *name = text_format(arena, "Type%zu", writer->definitions.count + 1);
    PUSH(arena, writer->definitions, text_format(arena, "message %s {%s }", name, lines));
    return name;
}

/* Labels belong to the scope around their enum, so each enum gets a message of its own. */
static const char *define_enum(Writer *writer, const ProtoField *field)
{
    Buf lines = {.arena = writer->diags->arena};
    buf_add(&lines, " enum _Labels {");
    EACH(i, field->labels)
        buf_printf(&lines, " %s = %d;", field->labels.items[i].name, field->labels.items[i].number);
    buf_add(&lines, " }");
    return text_format(lines.arena, "%s._Labels", define(writer, buf_text(&lines)));
}

static const char *define_wrapper(Writer *writer, const ProtoMessage *wrapper)
{
    Arena *arena = writer->diags->arena;
    strings_add_once(arena, &writer->definitions,
                     text_format(arena, "message %s { optional %s value = 1; }", wrapper->name,
                                 wrapper->fields.items[0].type));
    writer->has_wrappers = true;
    return wrapper->name;
}

static const char *define_message(Writer *writer, const ProtoMessage *message, const SqlNode *tuple)
{
    Buf lines = {.arena = writer->diags->arena};
    SQL_CHILDREN(part, tuple)
        buf_add(&lines,
                write_field(writer, message, (MessageField){part->text, part->span, part->first}));
    return define(writer, buf_text(&lines));
}

static bool fits_scalar(const ProtoField *field, const SqlNode *type)
{
    if (text_equal(field->type, "bytes") && field_type_is(type, "String"))
        return false;
    return !field_type_is(type, "Tuple") && !field_type_is(type, "Array") &&
           !field_type_is(type, "Map") && !field_type_is(type, "Variant");
}

/* The type of one of the field's values, as a .proto names it; NULL if `type` does not fit. */
static const char *write_value(Writer *writer, const ProtoField *field, const SqlNode *type)
{
    const ProtoMessage *message = field->message;
    const SqlNode *values = sql_type_plain(type);
    if (text_equal(field->type, "group"))
        return NULL;
    if (message && field_type_is(values, "Tuple"))
        return define_message(writer, message, values);
    if (message)
        return message->is_wrapper && field_type_is_nullable(type) &&
                       fits_scalar(&message->fields.items[0], values)
                   ? define_wrapper(writer, message)
                   : NULL;
    if (!fits_scalar(field, values))
        return NULL;
    return field->labels.count > 0 ? define_enum(writer, field) : field->type;
}

/* What stands before the field's name; NULL if `type` does not fit. */
static const char *write_type(Writer *writer, const ProtoField *field, const SqlNode *type)
{
    Arena *arena = writer->diags->arena;
    if (field->is_repeated && !field_type_is(type, field->is_map ? "Map" : "Array"))
        return NULL;
    if (field->is_map) {
        const char *key = write_value(writer, &field->message->fields.items[0], type->first);
        const char *value = write_value(writer, &field->message->fields.items[1], type->last);
        return key && value ? text_format(arena, "map<%s, %s>", key, value) : NULL;
    }
    const char *value = write_value(writer, field, field->is_repeated ? type->first : type);
    return value ? text_format(arena, "%s %s", field->is_repeated ? "repeated" : "optional", value)
                 : NULL;
}

static const ProtoField *find_field(Diags *diags, const ProtoMessage *message,
                                    MessageField declared)
{
    Strings names = {0};
    EACH(i, message->fields) {
        if (text_equal(message->fields.items[i].name, declared.name))
            return &message->fields.items[i];
        PUSH(diags->arena, names, message->fields.items[i].name);
    }
    diag_suggest(diag_error(diags, CODE_BAD_FIELD, declared.span, "message %s has no field '%s'",
                            message->name, declared.name),
                 declared.name, &names);
    return NULL;
}

static void report_misfit(Diags *diags, const ProtoField *field, const SqlNode *type)
{
    FieldProposal proposal = propose(diags->arena, field);
    Diag *diag = diag_error(diags, CODE_BAD_FIELD, type->span, "field '%s' cannot be read as %s",
                            field->name, span_text(diags->arena, type->span));
    if (proposal.type)
        diag_hint(diag, "it can as %s", proposal.type);
    else
        diag_note(diag, NOWHERE, "%s", proposal.problem);
}

static const char *write_field(Writer *writer, const ProtoMessage *message, MessageField declared)
{
    Arena *arena = writer->diags->arena;
    const ProtoField *field = find_field(writer->diags, message, declared);
    const char *type = field ? write_type(writer, field, declared.type) : NULL;
    if (field && !type)
        report_misfit(writer->diags, field, declared.type);
    if (!type)
        return "";
    return text_format(
        arena, " %s %s = %d%s;", type, field->name, field->number,
        field->default_value ? text_format(arena, " [default = %s]", field->default_value) : "");
}

/* proto2 can say all that proto3 can, as far as reading goes. ClickHouse knows a wrapper by its
 * full name. Otherwise each text gets a package of its own, since up to 26.3 all share one scope.
 */
const char *proto_schema_text(Diags *diags, const ProtoMessage *message,
                              const MessageFields *fields)
{
    Writer writer = {.diags = diags};
    Buf lines = {.arena = diags->arena};
    EACH(i, *fields)
        buf_add(&lines, write_field(&writer, message, fields->items[i]));
    PUSH(diags->arena, writer.definitions,
         text_format(diags->arena, "message " PROTO_MESSAGE_NAME " {%s }", buf_text(&lines)));
    const char *body = strings_join(diags->arena, &writer.definitions, " ");
    const char *package =
        writer.has_wrappers ? WRAPPER_PACKAGE
                            : text_format(diags->arena, "stb_%.16s", hash_text(diags->arena, body));
    return text_format(diags->arena, TEXT_START "%s; %s", package, body);
}

bool proto_text_has_wrappers(const char *text)
{
    return text_starts_with(text, TEXT_START WRAPPER_PACKAGE ";");
}

static int zigzag_size(size_t number)
{
    return number < 64 ? 1 : number < 8192 ? 2 : 3;
}

/* A zero, the schema's id, and the counted indexes; a lone index of 0 is written as no indexes. */
int proto_confluent_prefix(const ProtoMessage *message)
{
    int size = 1 + 4 + zigzag_size(message->indexes.count);
    if (message->indexes.count == 1 && message->indexes.items[0] == 0)
        return size;
    EACH(i, message->indexes)
        size += zigzag_size((size_t)message->indexes.items[i]);
    return size;
}
