/* Quarantine guards the last cast of each column. Whatever parses text before that still throws,
 * and then the whole block is rejected. */
#include "base/text.h"
#include "compile/warnings/lint.h"
#include "compile/warnings/lint_parts.h"
#include "sql/parser.h"

#include <string.h>

/* Each list has a space around every word. */
static const char conversions[] =
    " toInt8 toInt16 toInt32 toInt64 toInt128 toInt256 toUInt8 toUInt16 toUInt32 toUInt64 toUInt128"
    " toUInt256 toBFloat16 toFloat32 toFloat64 toDecimal32 toDecimal64 toDecimal128 toDecimal256"
    " toDate toDate32 toDateTime toDateTime64 toTime64 toUUID toIPv4 toIPv6 accurateCast ";
static const char parsers[] =
    " parseDateTime parseDateTime64 parseDateTimeBestEffort parseDateTime32BestEffort"
    " parseDateTime64BestEffort parseDateTimeBestEffortUS parseDateTime64BestEffortUS"
    " parseDateTimeInJodaSyntax parseDateTime64InJodaSyntax parseReadableSize IPv4StringToNum"
    " IPv6StringToNum toModifiedJulianDay ";
static const char decoders[] = " base32Decode base58Decode base64Decode base64URLDecode ";
static const char text_functions[] =
    " JSONExtractString JSONExtractRaw JSON_VALUE JSON_QUERY simpleJSONExtractString"
    " simpleJSONExtractRaw visitParamExtractString visitParamExtractRaw extract regexpExtract"
    " extractURLParameter substring substr substringUTF8 substringIndex left right trim trimBoth"
    " trimLeft trimRight lower upper replace replaceOne replaceAll replaceRegexpOne"
    " replaceRegexpAll splitByChar splitByString splitByRegexp extractAll extractGroups"
    " JSONExtractArrayRaw base64Decode tryBase64Decode ";
/* These give text if their first argument is text. */
static const char passing_functions[] =
    " assumeNotNull coalesce ifNull nullIf concat toString toNullable arrayElement ";

static const struct {
    const char *name, *advice;
} others[] = {
    {"toBool", "accurateCastOrNull(..., 'Bool')"},
    {"toUnixTimestamp", "toDateTimeOrNull"},
};

static bool is_among(const Lint *lint, const char *list, const SqlNode *call)
{
    return call->kind == AST_CALL && strcasestr(list, text_format(lint->arena, " %s ", call->text));
}

static bool is_text_type(const Lint *lint, const char *type)
{
    TypeFacts facts = sql_type_facts(lint->arena, type);
    return (facts.family == TYPE_STRING || facts.element == TYPE_STRING) && !facts.function;
}

/* NULL if the node is no cast. */
static const char *type_of_cast(const Lint *lint, const SqlNode *node)
{
    const SqlNode *type = sql_cast_type(&(Diags){.arena = lint->arena}, node);
    return type ? span_text(lint->arena, type->span) : NULL;
}

static bool encloses(const SqlNode *outer, const SqlNode *node)
{
    return node->span.start >= outer->span.start && node->span.end <= outer->span.end;
}

static const SqlNode *alias_named(const SqlNode *select, const SqlNode *name)
{
    const SqlNode *item = name->first ? NULL : lint_item_named(select, name->text);
    const SqlNode *with = name->first || item ? NULL : sql_child(select, AST_WITH);
    for (const SqlNode *part = with ? with->first : NULL; part; part = part->next) {
        if (part->kind == AST_ALIAS && text_equal(part->text, name->text))
            item = part;
    }
    return item && item->kind == AST_ALIAS && !encloses(item, name) ? item : NULL;
}

/* Whether the value is known to be text from the rows. Aliases may go round in circles. */
static bool is_text(const Lint *lint, const SqlNode *node)
{
    enum { MOST_STEPS = 32 };
    for (int step = 0; node && step < MOST_STEPS; step++) {
        const char *type = type_of_cast(lint, node);
        if (type || is_among(lint, text_functions, node))
            return (!type || is_text_type(lint, type)) &&
                   sql_column_names(lint->arena, node).count > 0;
        if (node->kind == AST_CALL && text_equal(node->text, "JSONExtract") && node->last)
            return node->last->kind == AST_STRING && is_text_type(lint, node->last->text);
        if (node->kind != AST_NAME) {
            bool passes = node->kind == AST_ALIAS || node->kind == AST_ELEMENT ||
                          is_among(lint, passing_functions, node);
            node = passes ? node->first : NULL;
            continue;
        }
        const SqlNode *select = sql_ancestor(node, AST_SELECT), *alias = alias_named(select, node);
        InputColumn column =
            alias ? (InputColumn){.item = alias} : lint_input_column(lint, select, node);
        if (column.type)
            return is_text_type(lint, column.type);
        node = column.item;
    }
    return false;
}

static bool is_last_cast(const Lint *lint, const SqlNode *node)
{
    return node->parent->kind == AST_ALIAS &&
           node->parent->parent == sql_child(sql_first_select(lint->query), AST_COLUMNS);
}

/* A branch is evaluated only for the rows that take it, which its author has presumably checked. */
static bool is_in_branch(const Lint *lint, const SqlNode *node)
{
    for (; node->parent && node->parent->kind != AST_SELECT; node = node->parent) {
        if (node != node->parent->first &&
            is_among(lint, " if multiIf caseWithExpression ", node->parent))
            return true;
    }
    return false;
}

/* What to use in place of a node that throws on bad text, or NULL if it does not. */
static const char *safe_form(const Lint *lint, const SqlNode *node)
{
    const char *type = type_of_cast(lint, node);
    if (type)
        return !is_text_type(lint, type) && !sql_type_facts(lint->arena, type).is_nullable &&
                       !is_last_cast(lint, node) && is_text(lint, node->first)
                   ? "accurateCastOrNull"
                   : NULL;
    if (node->kind != AST_CALL || !node->first || node->first->kind == AST_STRING)
        return NULL;
    if (is_among(lint, decoders, node))
        return text_format(lint->arena, "tryB%s", node->text + 1);
    if (is_among(lint, parsers, node) ||
        (is_among(lint, conversions, node) && is_text(lint, node->first)))
        return text_format(lint->arena, "%sOrNull", node->text);
    for (size_t i = 0; i < COUNT(others); i++) {
        if (text_equal(node->text, others[i].name) && is_text(lint, node->first))
            return others[i].advice;
    }
    return NULL;
}

void lint_parsing(const Lint *lint)
{
    SQL_WALK(node, lint->query) {
        const char *safe = safe_form(lint, node);
        if (!safe || is_in_branch(lint, node))
            continue;
        bool is_cast = type_of_cast(lint, node);
        Diag *diag = diag_warning(
            lint->diags, CODE_THROWS_BEFORE_QUARANTINE, node->span,
            "%s%s throws on bad text, which stops model '%s' although it quarantines: only the "
            "last cast of each column is guarded",
            is_cast ? "this inner cast" : node->text, is_cast ? "" : "()", lint->model->name);
        if (text_starts_with(safe, "try"))
            diag_hint(diag, "use %s, which gives an empty text", safe);
        else
            diag_hint(diag, "use %s; a NULL that reaches the last cast sets the row aside", safe);
    }
}
