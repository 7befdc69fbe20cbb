/* Syntax of its own that ClickHouse reads as calls: CASE, INTERVAL, CAST, EXTRACT and the like. */
#include "base/text.h"
#include "sql/grammar.h"

typedef struct {
    const char *spellings;
    const char *name;     /* as in toIntervalDay */
    const char *extracts; /* the function that EXTRACT calls */
} Unit;

static const Unit units[] = {
    {"NANOSECOND NANOSECONDS SQL_TSI_NANOSECOND NS", "Nanosecond", "toNanosecond"},
    {"MICROSECOND MICROSECONDS SQL_TSI_MICROSECOND MCS", "Microsecond", "toMicrosecond"},
    {"MILLISECOND MILLISECONDS SQL_TSI_MILLISECOND MS", "Millisecond", "toMillisecond"},
    {"SECOND SECONDS SQL_TSI_SECOND SS S", "Second", "toSecond"},
    {"MINUTE MINUTES SQL_TSI_MINUTE MI N", "Minute", "toMinute"},
    {"HOUR HOURS SQL_TSI_HOUR HH H", "Hour", "toHour"},
    {"DAY DAYS SQL_TSI_DAY DD D", "Day", "toDayOfMonth"},
    {"WEEK WEEKS SQL_TSI_WEEK WK WW", "Week", "toISOWeek"},
    {"MONTH MONTHS SQL_TSI_MONTH MM M", "Month", "toMonth"},
    {"QUARTER QUARTERS SQL_TSI_QUARTER QQ Q", "Quarter", "toQuarter"},
    {"YEAR YEARS SQL_TSI_YEAR YYYY YY", "Year", "toYear"},
};

static const Unit *unit_at(const Parser *p, size_t ahead)
{
    for (size_t i = 0; i < COUNT(units); i++) {
        if (sees_one_of(p, ahead, units[i].spellings))
            return &units[i];
    }
    return NULL;
}

static const Unit *expect_unit(Parser *p)
{
    const Unit *unit = unit_at(p, 0);
    if (!unit)
        parser_fail(p, "a unit of time such as DAY");
    p->at++;
    return unit;
}

/* An expression whose alias may lack its AS, if one of `followers` comes after that alias. */
static SqlNode *parse_before(Parser *p, const char *followers)
{
    size_t start = p->at;
    SqlNode *expression = parse_expression(p);
    bool is_bare =
        !sees_one_of(p, 0, followers) && sees_one_of(p, 1, followers) && sees_bare_alias(p);
    return take(p, "AS") || is_bare ? parse_alias_of(p, expression, start) : expression;
}

static SqlNode *interval_of(Parser *p, const Unit *unit, SqlNode *count, size_t start)
{
    return node_over(p, AST_CALL, text_format(p->arena, "toInterval%s", unit->name), start, count);
}

/* The intervals in a string such as '1 day 2 hours', or NULL if it is not of that form. */
static SqlNode *intervals_in(Parser *p, const SqlNode *string, size_t start)
{
    SqlNode *tuple = node_new(p, AST_TUPLE, NULL, start);
    Document *document = document_new(p->arena, NULL, string->text);
    SqlLexer lexer = sql_lexer(span_whole(document));
    for (SqlToken count; (count = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        const char *sign = sql_token_is(count, "-") ? "-" : "";
        if (*sign || sql_token_is(count, "+"))
            count = sql_scan_significant(&lexer);
        SqlToken word = sql_scan_significant(&lexer);
        Token token;
        token_fill(&token, word);
        const Unit *unit =
            unit_at(&(Parser){.document = document, .tokens = &token, .count = 1}, 0);
        if (count.kind != TOKEN_NUMBER || !unit)
            return NULL;
        const char *number = text_format(p->arena, "%s%s", sign, span_text(p->arena, count.span));
        node_add(p, tuple, interval_of(p, unit, node_new(p, AST_NUMBER, number, start), start));
    }
    return tuple->first == tuple->last ? tuple->first : tuple;
}

/* interval = "INTERVAL" ( expression unit | string [ unit "TO" unit ] ) */
static SqlNode *parse_interval(Parser *p)
{
    size_t start = p->at++;
    if (peek(p, 0).kind == TOKEN_STRING) {
        SqlNode *string = parse_string(p), *intervals = intervals_in(p, string, start);
        if (intervals)
            return intervals;
        if (unit_at(p, 0) && sees_at(p, 1, "TO") && unit_at(p, 2)) {
            const Unit *first = unit_at(p, 0), *last = unit_at(p, 2);
            p->at += 3;
            const char *range = text_format(p->arena, "%s TO %s", first->name, last->name);
            SqlNode *phrase = node_over(p, AST_PHRASE, "INTERVAL", start, string);
            return node_add(p, phrase, node_new(p, AST_PHRASE, range, start + 2));
        }
        p->at--;
    }
    SqlNode *count = parse_aliased(p);
    if (sees_bare_alias(p) && !unit_at(p, 0) && unit_at(p, 1))
        count = parse_alias_of(p, count, start + 1);
    return interval_of(p, expect_unit(p), count, start);
}

/* case = "CASE" [ e ] "WHEN" e "THEN" e { "WHEN" e "THEN" e } [ "ELSE" e ] "END" */
static SqlNode *parse_case(Parser *p)
{
    const char *words = "WHEN THEN ELSE END";
    SqlNode *call = node_new(p, AST_CALL, "multiIf", p->at++);
    if (!sees(p, "WHEN")) {
        call->text = "caseWithExpression";
        node_add(p, call, parse_before(p, words));
    }
    expect(p, "WHEN");
    do {
        node_add(p, call, parse_before(p, words));
        expect(p, "THEN");
        node_add(p, call, parse_before(p, words));
    } while (take(p, "WHEN"));
    node_add(p, call,
             take(p, "ELSE") ? parse_before(p, words) : node_new(p, AST_CONSTANT, "NULL", p->at));
    return node_close(p, call, "END");
}

/* keyword-operand = interval | case | ( "DATE" | "TIMESTAMP" ) string
 * None of these words is reserved: `interval - 1` subtracts from a column. */
SqlNode *parse_keyword_operand(Parser *p)
{
    size_t start = p->at;
    if (sees(p, "CASE WHEN"))
        return parse_case(p);
    if (sees(p, "CASE") || sees(p, "INTERVAL"))
        return parser_attempt(p, sees(p, "CASE") ? parse_case : parse_interval);
    const char *word = peek(p, 1).kind == TOKEN_STRING ? TAKE_FIRST(p, "DATE", "TIMESTAMP") : NULL;
    if (!word)
        return NULL;
    return node_over(p, AST_CALL, *word == 'D' ? "toDate" : "toDateTime", start, parse_string(p));
}

static SqlNode *parse_loose_argument(Parser *p)
{
    return parse_before(p, ", ) FROM FOR IN PLACING");
}

/* Adds the remaining arguments, after commas or any of `separators`, and takes the ")". */
static SqlNode *finish_arguments(Parser *p, SqlNode *call, const char *separators)
{
    while (sees_one_of(p, 0, separators)) {
        p->at++;
        node_add(p, call, parse_loose_argument(p));
    }
    return node_close(p, call, ")");
}

static SqlNode *read_separated(Parser *p, SqlNode *call, const char *separators)
{
    if (!sees(p, ")"))
        node_add(p, call, parse_loose_argument(p));
    return finish_arguments(p, call, separators);
}

/* The readers below start after "name(" and fill in `call`, which began at the token `start`. */

/* cast = e [ alias ] ( "AS" type | "," e ) ")" */
static SqlNode *read_cast(Parser *p, SqlNode *call, size_t start)
{
    SqlNode *operand = parse_expression(p);
    size_t as = sees(p, "AS");
    if (sees_name(p, as) && sees_one_of(p, as + 1, "AS ,")) {
        p->at += as;
        operand = parse_alias_of(p, operand, start + 2);
    }
    node_add(p, call, operand);
    if (sees(p, ","))
        return finish_arguments(p, call, ",");
    expect(p, "AS");
    call->kind = AST_CAST;
    call->text = NULL;
    return node_close(p, node_add(p, call, parse_type(p)), ")");
}

/* extract = field "FROM" e ")" | arguments */
static SqlNode *read_extract(Parser *p, SqlNode *call, size_t start)
{
    static const struct {
        const char *field, *function;
    } fields[] = {{"EPOCH", "toUnixTimestamp"},
                  {"DOY", "toDayOfYear"},
                  {"ISODOW", "toDayOfWeek"},
                  {"ISOYEAR", "toISOYear"}};
    if (!sees_at(p, 1, "FROM"))
        return read_separated(p, call, ",");
    const Unit *unit = unit_at(p, 0);
    call->text = unit ? unit->extracts : NULL;
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (sees(p, fields[i].field))
            call->text = fields[i].function;
    }
    if (call->text) {
        p->at += 2;
        return read_separated(p, call, ",");
    }
    /* These stand for whole formulas, and stay as they are. */
    const char *field = TAKE_FIRST(p, "DOW FROM", "DECADE FROM", "CENTURY FROM", "MILLENNIUM FROM",
                                   "TIMEZONE_HOUR FROM", "TIMEZONE_MINUTE FROM");
    if (!field)
        parser_fail(p, "a unit of time such as DAY");
    call->text = "EXTRACT";
    SqlNode *phrase = node_over(p, AST_PHRASE, field, start + 2, parse_loose_argument(p));
    return node_close(p, node_add(p, call, phrase), ")");
}

/* substring = e ( "FROM" | "," ) e [ ( "FOR" | "," ) e ] ")"; overlay also has "PLACING" */
static SqlNode *read_substring(Parser *p, SqlNode *call, size_t start)
{
    (void)start;
    return read_separated(p, call, ", FROM FOR PLACING");
}

/* trim = ( "BOTH" | "LEADING" | "TRAILING" ) e "FROM" e ")" | arguments */
static SqlNode *read_trim(Parser *p, SqlNode *call, size_t start)
{
    (void)start;
    const char *side =
        sees_one_of(p, 1, ", )") ? NULL : TAKE_FIRST(p, "BOTH", "LEADING", "TRAILING");
    if (!side)
        return read_separated(p, call, ",");
    call->text = *side == 'B' ? "trimBoth" : *side == 'L' ? "trimLeft" : "trimRight";
    SqlNode *characters = parse_loose_argument(p);
    expect(p, "FROM");
    SqlNode *text = parse_loose_argument(p);
    if (characters->kind == AST_STRING && characters->length == 0) {
        expect(p, ")");
        return text;
    }
    return node_close(p, node_add(p, node_add(p, call, text), characters), ")");
}

/* position = needle "IN" haystack ")" | arguments */
static SqlNode *read_position(Parser *p, SqlNode *call, size_t start)
{
    (void)start;
    size_t ahead = 0, outer = p->barrier;
    while (!sees_one_of(p, ahead, "IN , )") && peek(p, ahead).kind != TOKEN_END)
        ahead = sees_at(p, ahead, "NOT IN") ? ahead + 2 : past_brackets(p, ahead);
    if (!sees_at(p, ahead, "IN"))
        return read_separated(p, call, ",");
    p->barrier = p->at + ahead;
    SqlNode *needle = parse_loose_argument(p);
    p->barrier = outer;
    expect(p, "IN");
    node_add(p, call, parse_loose_argument(p));
    return node_close(p, node_add(p, call, needle), ")");
}

/* date-add = unit "," count "," date ")" | arguments */
static SqlNode *read_date_add(Parser *p, SqlNode *call, size_t start)
{
    if (!unit_at(p, 0) || !sees_at(p, 1, ","))
        return read_separated(p, call, ",");
    const Unit *unit = expect_unit(p);
    expect(p, ",");
    SqlNode *interval = interval_of(p, unit, parse_loose_argument(p), start + 2);
    expect(p, ",");
    node_add(p, call, parse_loose_argument(p));
    return node_close(p, node_add(p, call, interval), ")");
}

/* date-diff = unit "," e "," e [ "," e ] ")" | arguments */
static SqlNode *read_date_diff(Parser *p, SqlNode *call, size_t start)
{
    if (!unit_at(p, 0) || !sees_at(p, 1, ","))
        return read_separated(p, call, ",");
    const char *unit = text_lower(p->arena, expect_unit(p)->name);
    return finish_arguments(p, node_add(p, call, string_new(p, unit, start + 2)), ",");
}

SqlNode *parse_special_call(Parser *p)
{
    static const struct {
        const char *spelling, *name;
        SqlNode *(*read)(Parser *p, SqlNode *call, size_t start);
    } specials[] = {
        {"CAST", "CAST", read_cast},
        {"EXTRACT", "extract", read_extract},
        {"SUBSTRING", "substring", read_substring},
        {"OVERLAY", "overlay", read_substring},
        {"OVERLAYUTF8", "overlayUTF8", read_substring},
        {"TRIM", "trimBoth", read_trim},
        {"LTRIM", "trimLeft", read_trim},
        {"RTRIM", "trimRight", read_trim},
        {"POSITION", "position", read_position},
        {"DATEADD", "plus", read_date_add},
        {"DATE_ADD", "plus", read_date_add},
        {"TIMESTAMPADD", "plus", read_date_add},
        {"TIMESTAMP_ADD", "plus", read_date_add},
        {"DATESUB", "minus", read_date_add},
        {"DATE_SUB", "minus", read_date_add},
        {"TIMESTAMPSUB", "minus", read_date_add},
        {"TIMESTAMP_SUB", "minus", read_date_add},
        {"DATEDIFF", "dateDiff", read_date_diff},
        {"DATE_DIFF", "dateDiff", read_date_diff},
        {"TIMESTAMPDIFF", "dateDiff", read_date_diff},
        {"TIMESTAMP_DIFF", "dateDiff", read_date_diff},
    };
    size_t start = p->at;
    if (sees(p, "TRY_CAST"))
        parser_refuse(p, "ClickHouse has no TRY_CAST",
                      "use accurateCastOrNull(x, 'T') or a function such as toInt64OrNull(x), "
                      "and cast its result");
    if (sees(p, "EXISTS") && sees_subquery(p, 1)) {
        p->at++;
        return node_over(p, AST_OPERATOR, "EXISTS", start, parse_subquery(p));
    }
    for (size_t i = 0; i < COUNT(specials); i++) {
        if (sees(p, specials[i].spelling)) {
            p->at += 2;
            return specials[i].read(p, node_new(p, AST_CALL, specials[i].name, start), start);
        }
    }
    return NULL;
}
