#include "execute/grants.h"

#include "base/text.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"
#include "sql/table_engine.h"
#include "workflow/summary.h"

static const struct {
    Privilege privilege;
    Sql name;
} privileges[] = {
    {MAY_SELECT, LITERAL("SELECT")},
    {MAY_INSERT, LITERAL("INSERT")},
    {MAY_CREATE_TABLE, LITERAL("CREATE TABLE")},
    {MAY_CREATE_VIEW, LITERAL("CREATE VIEW")},
    {MAY_DROP_TABLE, LITERAL("DROP TABLE")},
    {MAY_DROP_VIEW, LITERAL("DROP VIEW")},
    {MAY_SYNC_REPLICA, LITERAL("SYSTEM SYNC REPLICA")},
    {MAY_CREATE_DICTIONARY, LITERAL("CREATE DICTIONARY")},
    {MAY_DROP_DICTIONARY, LITERAL("DROP DICTIONARY")},
};

typedef struct {
    Client *client; /* of one node */
    Arena *arena;
    const char *database;
    Statements statements;
} GrantCheck;

static bool lacks(const GrantCheck *check, Sql grant)
{
    Reply reply =
        client_read(check->client, check->arena, SQL_FORMAT(check->arena, "CHECK GRANT ?", grant));
    return !reply.failure && text_equal(reply_value(check->arena, &reply), "0");
}

/* `relation` is NULL for the whole database. */
static Sql grant_on(const GrantCheck *check, unsigned wanted, const char *relation)
{
    SqlList names = {0};
    for (size_t i = 0; i < COUNT(privileges); i++) {
        if (wanted & privileges[i].privilege)
            PUSH(check->arena, names, privileges[i].name);
    }
    Sql tables = relation ? SQL_FORMAT(check->arena, "?", NAME(relation)) : LITERAL("*");
    return SQL_FORMAT(check->arena, "? ON ?.?", sql_join(check->arena, &names, LITERAL(", ")),
                      NAME(check->database), tables);
}

/* A grant may be on single tables or on a prefix, so the database's is not the last word. */
static bool is_missing(const GrantCheck *check, Privilege privilege)
{
    if (!lacks(check, grant_on(check, privilege, NULL)))
        return false;
    EACH(i, check->statements) {
        const Grants *grants = &check->statements.items[i]->grants;
        if ((grants->privileges & privilege) &&
            lacks(check, grant_on(check, privilege, grants->relation)))
            return true;
    }
    return false;
}

static void find_missing_privileges(const GrantCheck *check, Strings *grants)
{
    unsigned needed = 0, missing = 0;
    EACH(i, check->statements)
        needed |= check->statements.items[i]->grants.privileges;
    if (!needed || !lacks(check, grant_on(check, needed, NULL)))
        return;
    for (size_t i = 0; i < COUNT(privileges); i++) {
        if ((needed & privileges[i].privilege) && is_missing(check, privileges[i].privilege))
            missing |= privileges[i].privilege;
    }
    if (missing)
        PUSH(check->arena, *grants, sql_text(grant_on(check, missing, NULL)));
}

static void find_missing_engines(const GrantCheck *check, Strings *grants)
{
    Strings engines = {0};
    EACH(i, check->statements) {
        const char *engine = sql_text(check->statements.items[i]->grants.engine);
        if (engine)
            strings_add_once(check->arena, &engines, engine_name(check->arena, engine));
    }
    EACH(i, engines) {
        Sql grant = SQL_FORMAT(check->arena, "TABLE ENGINE ON ?", NAME(engines.items[i]));
        if (lacks(check, grant))
            PUSH(check->arena, *grants, sql_text(grant));
    }
}

static bool check_node(const GrantCheck *check, Diags *diags)
{
    Strings missing = {0};
    find_missing_privileges(check, &missing);
    find_missing_engines(check, &missing);
    if (missing.count == 0)
        return true;

    const char *grants = strings_join(check->arena, &missing, ", ");
    Diag *diag =
        diag_error(diags, CODE_MISSING_GRANT, NOWHERE, "this command needs %s, which user '%s' %s",
                   grants, client_connection(check->client)->username,
                   client_doing(check->client, check->arena, "lacks"));
    diag_note(diag, NOWHERE, "nothing was changed");
    client_hint_grant(check->client, diag, grants);
    return false;
}

/* Each server has its own users, unless they are set up to share them. */
bool grants_check(Client *client, Diags *diags, const Workflow *workflow, const char *database)
{
    GrantCheck check = {NULL, diags->arena, database, workflow_statements(workflow)};
    bool is_allowed = true;
    for (size_t i = 0; i < client_node_count(client); i++) {
        check.client = client_node(client, i);
        is_allowed &= check_node(&check, diags);
    }
    return is_allowed;
}
