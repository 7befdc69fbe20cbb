#include "plan/flow/expiry.h"

#include "base/text.h"
#include "sql/parser.h"

static const SqlNode *ttl_of(Arena *arena, const Relation *table)
{
    return table->ttl ? sql_try_parse(arena, sql_parse_ttl, table->ttl) : NULL;
}

Sql expiry_test(Arena *arena, const Relation *table)
{
    const SqlNode *ttl = ttl_of(arena, table);
    SqlList rules = {0};
    for (const SqlNode *rule = ttl ? ttl->first : NULL; rule; rule = rule->next) {
        Sql test =
            SQL_FORMAT(arena, "(?) <= now()", sql_parsed(span_text(arena, rule->first->span)));
        for (const SqlNode *phrase = rule->first->next; test && phrase; phrase = phrase->next) {
            if (text_equal(phrase->text, "WHERE"))
                test = SQL_FORMAT(arena, "? AND (?)", test,
                                  sql_parsed(span_text(arena, phrase->first->span)));
            else if (!text_equal(phrase->text, "DELETE"))
                test = NULL;
        }
        if (test)
            PUSH(arena, rules, test);
    }
    return rules.count > 0 ? sql_join(arena, &rules, LITERAL(" OR ")) : NULL;
}

bool expiry_rolls_up(Arena *arena, const Relation *table)
{
    const SqlNode *ttl = ttl_of(arena, table);
    SQL_WALK(node, ttl) {
        if (node->kind == AST_PHRASE && text_equal(node->text, "GROUP BY"))
            return true;
    }
    return false;
}
