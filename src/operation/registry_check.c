#include "operation/registry_check.h"

#include "base/text.h"
#include "kafka/registry.h"
#include "plan/codes.h"
#include "sql/canonical.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

static bool loses_values(Arena *arena, const SqlNode *declared, const SqlNode *exact);

/* ClickHouse reads a record into a Tuple only if they have the same fields. */
static bool tuple_loses_values(Arena *arena, const SqlNode *declared, const SqlNode *exact)
{
    size_t kept = 0;
    SQL_CHILDREN(wanted, exact) {
        SQL_CHILDREN(field, declared)
            kept += text_equal(field->text, wanted->text) &&
                    !loses_values(arena, field->first, wanted->first);
    }
    return kept != sql_child_count(exact) || kept != sql_child_count(declared);
}

static bool plain_loses_values(Arena *arena, const SqlNode *declared, const SqlNode *exact)
{
    const char *ours = span_text(arena, declared->span), *theirs = span_text(arena, exact->span);
    TypeFacts has = sql_type_facts(arena, ours), needs = sql_type_facts(arena, theirs);
    if (field_type_is_bytes(exact))
        return field_type_is(declared, "String");
    if (needs.family == TYPE_DECIMAL)
        return !field_type_is_bytes(declared) && !sql_types_equal(ours, theirs);
    if (has.family != needs.family)
        return (has.family == TYPE_STRING) != (needs.family == TYPE_STRING) &&
               has.family != TYPE_OTHER && has.family != TYPE_ENUM && needs.family != TYPE_OTHER;
    return has.bits < needs.bits || has.precision != needs.precision;
}

/* Whether some value of the type `exact` would be changed, or could not be read. */
static bool loses_values(Arena *arena, const SqlNode *declared, const SqlNode *exact)
{
    if (field_type_is_nullable(exact) && !field_type_is_nullable(declared))
        return true;
    declared = sql_type_plain(declared);
    exact = sql_type_plain(exact);
    if (field_type_is(exact, "Variant"))
        return !field_type_is(declared, "Variant");
    if (!field_type_is(exact, "Tuple") && !field_type_is(exact, "Array") &&
        !field_type_is(exact, "Map"))
        return plain_loses_values(arena, declared, exact);
    if (!field_type_is(declared, exact->text))
        return true;
    return field_type_is(exact, "Tuple") ? tuple_loses_values(arena, declared, exact)
                                         : loses_values(arena, declared->last, exact->last);
}

static bool declares_part_of(Arena *arena, const MessageFields *fields, const char *path)
{
    const char *prefix = text_format(arena, "%s.", path);
    EACH(i, *fields) {
        if (text_starts_with(fields->items[i].name, prefix))
            return true;
    }
    return false;
}

static void warn_of_type(Plan *plan, const Source *source, const MessageField *declared,
                         const char *exact)
{
    const SqlNode *tree = exact ? sql_try_parse(plan->arena, sql_parse_type, exact) : NULL;
    if (tree && loses_values(plan->arena, declared->type, tree))
        plan_warn(plan, NULL, CODE_REGISTRY_DIFFERS, source->kafka.table,
                  "source '%s' reads '%s' as %s, and in the registry it is %s", source->name,
                  declared->name, span_text(plan->arena, declared->type->span), exact)
            ->hint = "values may be changed, or whole messages become dead letters; correct the "
                     "type in 'schema'";
}

static void compare(Plan *plan, const Source *source, const AvroFields *newest)
{
    Arena *arena = plan->arena;
    const MessageFields *fields = &source->kafka.decoding.fields;
    Strings left_out = {0};
    EACH(i, *newest) {
        const AvroField *field = &newest->items[i];
        const char *name = field->proposal.name;
        const MessageField *declared = message_fields_find(fields, name);
        if (declared)
            warn_of_type(plan, source, declared, field->proposal.type);
        else if (field->proposal.type && !declares_part_of(arena, fields, name) &&
                 (!field->parent || declares_part_of(arena, fields, field->parent)))
            PUSH(arena, left_out, name);
    }
    if (left_out.count > 0)
        plan_warn(plan, NULL, CODE_REGISTRY_DIFFERS, source->kafka.table,
                  "the registry has %s that source '%s' does not land, and that no rebuild can "
                  "recover: %s",
                  text_counted(arena, left_out.count, "field"), source->name,
                  text_name_list(arena, &left_out))
            ->hint = text_format(arena, "'stb source schema %s' prints a 'schema' with all of them",
                                 source->name);
}

static bool check_source(Diags *diags, Plan *plan, const Source *source)
{
    const SourcePlan *source_plan = source_plan_of(plan, source);
    RegistryAnswer answer = registry_ask(plan->arena, &source->kafka.decoding.registry);
    if (answer.is_wrong && source_plan &&
        strings_contain(&source_plan->created, source->kafka.table)) {
        diag_error(diags, CODE_BAD_REGISTRY_ANSWER,
                   value_entry(source->definition, "schema_registry")->key_span, "%s",
                   answer.failure)
            ->hint = answer.hint;
        return false;
    }
    if (answer.failure)
        plan_warn(plan, NULL, CODE_REGISTRY_SILENT, source->kafka.table,
                  "the 'schema' of source '%s' was not checked: %s", source->name, answer.failure)
            ->hint = answer.hint ? answer.hint
                                 : "if ClickHouse cannot reach it either, messages become dead "
                                   "letters until 'stb dead-letters retry'";
    else
        compare(plan, source, &answer.fields);
    return true;
}

static bool is_read_in_mode(const Plan *plan, const Source *source)
{
    EACH(i, plan->project->pipelines) {
        const Pipeline *pipeline = plan->project->pipelines.items[i];
        if (pipeline->source == source && pipeline->mode == plan->request.mode)
            return true;
    }
    return false;
}

/* Those outside the scope too: a field that is not landed is lost while nothing changes. */
bool registry_check(Diags *diags, Plan *plan)
{
    bool is_sound = true;
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        if (source->kafka.decoding.format == FORMAT_AVRO &&
            (source_plan_of(plan, source) || is_read_in_mode(plan, source)))
            is_sound &= check_source(diags, plan, source);
    }
    return is_sound;
}
