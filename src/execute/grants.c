#include "execute/grants.h"

#include "base/text.h"
#include "catalog/metadata.h"
#include "clickhouse/codes.h"
#include "sql/lexer.h"
#include "sql/quote.h"

typedef struct {
    const char *privilege;
    bool is_for_teardown, is_for_tables, is_for_replicas;
    bool is_for_pauses; /* DETACH counts as a drop, and ATTACH as a creation */
} Need;

static const Need needs[] = {
    {"SELECT", .is_for_tables = true},
    {"INSERT", .is_for_tables = true},
    {"CREATE TABLE", .is_for_tables = true, .is_for_pauses = true},
    {"CREATE VIEW", .is_for_tables = false},
    {"DROP TABLE", .is_for_teardown = true, .is_for_tables = true, .is_for_pauses = true},
    {"DROP VIEW", .is_for_teardown = true},
    {"SYSTEM SYNC REPLICA", .is_for_tables = true, .is_for_replicas = true},
};

static bool applies(const Plan *plan, const Need *need)
{
    return !need->is_for_replicas || plan->catalog->topology.has_replicas;
}

static bool lacks(Client *client, Arena *arena, const char *grant)
{
    Reply reply = client_read(client, arena, SQL_FORMAT(arena, "CHECK GRANT ?", RAW(grant)));
    return !reply.failure && text_equal(reply_value(arena, &reply), "0");
}

/* `relation` is NULL for the whole database. */
static const char *grant_on(const Plan *plan, const char *privileges, const char *relation)
{
    return SQL_FORMAT(plan->arena, "? ON ?.?", RAW(privileges), NAME(plan->catalog->database),
                      relation ? NAME(relation) : RAW("*"));
}

static bool uses_work_tables(const Plan *plan)
{
    EACH(i, plan->handovers) {
        if (plan->handovers.items[i]->method != HANDOVER_NONE)
            return true;
    }
    return false;
}

/* A grant may be on single tables or on a prefix, so the database's is not the last word. */
static bool is_missing(Client *client, const Plan *plan, const Need *need)
{
    if (!lacks(client, plan->arena, grant_on(plan, need->privilege, NULL)))
        return false;
    const Actions *actions = need->is_for_teardown ? &plan->teardown : &plan->creation;
    EACH(i, *actions) {
        const Action *action = &actions->items[i];
        if (text_equal(action->kind, "table") == need->is_for_tables &&
            lacks(client, plan->arena, grant_on(plan, need->privilege, action->relation)))
            return true;
    }
    if (uses_work_tables(plan) && !need->is_for_replicas &&
        lacks(client, plan->arena, grant_on(plan, need->privilege, WORK_PREFIX "snapshot_1")))
        return true;
    const Strings *paused = &plan->workflow.paused;
    for (size_t i = 0; need->is_for_pauses && i < paused->count; i++) {
        if (lacks(client, plan->arena, grant_on(plan, need->privilege, paused->items[i])))
            return true;
    }
    return false;
}

static void find_missing_privileges(Client *client, const Plan *plan, Strings *grants)
{
    Arena *arena = plan->arena;
    Strings all = {0}, missing = {0};
    for (size_t i = 0; i < COUNT(needs); i++) {
        if (applies(plan, &needs[i]))
            PUSH(arena, all, needs[i].privilege);
    }
    if (!lacks(client, arena, grant_on(plan, strings_join(arena, &all, ", "), NULL)))
        return;
    for (size_t i = 0; i < COUNT(needs); i++) {
        if (applies(plan, &needs[i]) && is_missing(client, plan, &needs[i]))
            PUSH(arena, missing, needs[i].privilege);
    }
    if (missing.count > 0)
        PUSH(arena, *grants, grant_on(plan, strings_join(arena, &missing, ", "), NULL));
}

static void find_missing_engines(Client *client, const Plan *plan, Strings *grants)
{
    Arena *arena = plan->arena;
    Strings needed = {0};
    EACH(i, plan->creation) {
        const char *sql = plan->creation.items[i].engine;
        if (!sql)
            continue;
        SqlLexer lexer = sql_lexer(span_of_text(arena, sql));
        const char *engine = sql_token_value(arena, sql_scan_significant(&lexer), NULL);
        strings_add_once(arena, &needed, SQL_FORMAT(arena, "TABLE ENGINE ON ?", NAME(engine)));
    }
    if (uses_work_tables(plan))
        strings_add_once(arena, &needed, "TABLE ENGINE ON MergeTree");
    EACH(i, needed) {
        if (lacks(client, arena, needed.items[i]))
            PUSH(arena, *grants, needed.items[i]);
    }
}

static bool check_node(Client *client, Diags *diags, const Plan *plan)
{
    Strings missing = {0};
    find_missing_privileges(client, plan, &missing);
    find_missing_engines(client, plan, &missing);
    if (missing.count == 0)
        return true;
    const char *user = client_connection(client)->username;
    const char *grants = strings_join(plan->arena, &missing, ", ");
    Diag *diag =
        diag_error(diags, CODE_MISSING_GRANT, NOWHERE, "this build needs %s, which user '%s' %s",
                   grants, user, client_doing(client, plan->arena, "lacks"));
    diag_note(diag, NOWHERE, "nothing was changed");
    diag_hint(diag, "an administrator can allow it with: %s",
              SQL_FORMAT(plan->arena, "GRANT ? TO ?", RAW(grants), NAME(user)));
    return false;
}

/* Each server has its own users, unless they are set up to share them. */
bool grants_check(Client *client, Diags *diags, const Plan *plan)
{
    bool is_allowed = true;
    for (size_t i = 0; plan_has_work(plan) && i < client_node_count(client); i++)
        is_allowed &= check_node(client_node(client, i), diags, plan);
    return is_allowed;
}
