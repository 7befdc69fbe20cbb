#include "execute/settings_check.h"

#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/runner.h"
#include "plan/codes.h"
#include "plan/preconditions/user_settings.h"
#include "workflow/summary.h"

#include <string.h>

typedef struct {
    Client *client; /* of one node */
    Diags *diags;
    Arena *arena;
    const Profile *profile;
    const char *user;
} NodeCheck;

static bool open_check(NodeCheck *check, Client *client, Diags *diags)
{
    Reply reply;
    *check = (NodeCheck){client, diags, diags->arena, client_profile(client, diags->arena, &reply),
                         client_connection(client)->username};
    if (!check->profile)
        client_report(client, diags, &reply,
                      client_doing(client, diags->arena, "read the user's settings"));
    return check->profile != NULL;
}

static bool refuse(const NodeCheck *check, const char *doing, const char *reason, const char *hint)
{
    Diag *diag = diag_error(check->diags, CODE_SETTING_FORBIDDEN, NOWHERE, "cannot %s: %s",
                            client_doing(check->client, check->arena, doing), reason);
    diag_note(diag, NOWHERE, "nothing was changed");
    diag->hint = hint;
    return false;
}

/* All that the executor and the client will send with the step, but for its query parameters. */
static Settings settings_of_step(const NodeCheck *check, const Statement *statement,
                                 const Topology *topology)
{
    Settings settings = {0};
    EACH(i, statement->settings)
        PUSH(check->arena, settings, statement->settings.items[i]);
    add_topology_settings(check->arena, topology, &settings);
    if (statement->step.kind == STEP_FILL)
        PUSH(check->arena, settings, (Setting){"insert_deduplication_token", "stb-trial"});
    size_t size = strlen(sql_text(statement_sent_sql(statement))) + 1;
    if (size > DEFAULT_MAX_QUERY_SIZE)
        PUSH(check->arena, settings,
             (Setting){"max_query_size", text_format(check->arena, "%zu", size)});
    const Settings *overrides = &check->profile->for_writes;
    EACH(i, *overrides) {
        if (!settings_find(&settings, overrides->items[i].name))
            PUSH(check->arena, settings, overrides->items[i]);
    }
    return settings;
}

static const char *settings_key(Arena *arena, const Settings *settings)
{
    Buf key = {.arena = arena};
    EACH(i, *settings)
        buf_printf(&key, "%s=%s\n", settings->items[i].name, settings->items[i].value);
    return buf_text(&key);
}

/* A replay's settings may name a whole profile, so only the server knows what they come to. */
static const char *harm_among(Arena *arena, const Settings *sent, const char *answer)
{
    Profile profile = {.arena = arena};
    if (!profile_read(&profile, answer, 0))
        return "its settings cut answers short";
    if (!text_equal(profile_value(&profile, "readonly"), "0"))
        return "its settings make it read-only";
    EACH(i, profile.for_writes) {
        const char *name = profile.for_writes.items[i].name;
        if (!settings_find(sent, name))
            return text_format(arena, "its settings come to %s = '%s', which can spoil its result",
                               name, profile_value(&profile, name));
    }
    return NULL;
}

static bool try_settings(const NodeCheck *check, const Statement *statement,
                         const Settings *settings)
{
    Arena *arena = check->arena;
    const FillStep *fill = step_as(&statement->step, STEP_FILL);
    bool is_authored = fill && fill->has_authored_settings;
    Request request = {is_authored ? profile_query(arena) : LITERAL("SELECT 1"), *settings,
                       .is_read = true, .interruptible = true};
    Reply reply = client_send(check->client, arena, &request);
    if (reply.failure && reply.failure != FAILURE_SERVER)
        return !client_report(check->client, check->diags, &reply,
                              client_doing(check->client, arena, "try the settings"));
    const char *reason = reply.failure ? message_without_echo(arena, reply.message)
                         : is_authored ? harm_among(arena, settings, reply.body)
                                       : NULL;
    if (!reason)
        return true;
    const char *hint =
        is_authored
            ? text_format(arena, "correct the replay settings of model '%s' or its pipeline",
                          fill->model)
            : NULL;
    if (reply.code == SERVER_SETTING_CONSTRAINT)
        hint = text_format(arena, "%s%san administrator can let user '%s' change that setting",
                           hint ? hint : "", hint ? "; or " : "", check->user);
    return refuse(check, statement->step.doing, reason, hint);
}

static bool check_workflow(const NodeCheck *check, const Workflow *workflow,
                           const Topology *topology)
{
    const char *readonly = profile_value(check->profile, "readonly");
    if (readonly && !text_equal(readonly, "0"))
        return refuse(
            check, "change the database",
            text_format(check->arena, "user '%s' has readonly = %s", check->user, readonly),
            "connect as a user who may write");
    ProfileRisk risk = profile_risk(check->profile, check->arena, check->user, true);
    if (risk.fact)
        return refuse(check, "change the database safely", risk.fact, risk.hint);

    Map tried = {.arena = check->arena};
    Statements statements = workflow_statements(workflow);
    EACH(i, statements) {
        const Statement *statement = statements.items[i];
        Settings settings = settings_of_step(check, statement, topology);
        const char *key = settings.count ? settings_key(check->arena, &settings) : NULL;
        if (!key || map_get(&tried, key))
            continue;
        map_put(&tried, key, statement);
        if (!try_settings(check, statement, &settings))
            return false;
    }
    return true;
}

/* Each server has its own profiles, unless they are set up to share them. */
bool settings_check_workflow(Client *client, Diags *diags, const Workflow *workflow,
                             const Topology *topology)
{
    for (size_t i = 0; !workflow_is_empty(workflow) && i < client_node_count(client); i++) {
        NodeCheck check;
        if (!open_check(&check, client_node(client, i), diags) ||
            !check_workflow(&check, workflow, topology))
            return false;
    }
    return true;
}

bool settings_check_limits(Client *client, Diags *diags, const Plan *plan)
{

    for (size_t i = 0; plan_has_work(plan) && i < client_node_count(client); i++) {
        NodeCheck check;
        if (!open_check(&check, client_node(client, i), diags) ||
            !profile_check_limits(plan, diags, check.profile, check.user))
            return false;
    }
    return true;
}

/* Kafka's consumers run under the server's default profile, and so do most writers. */
static LiveSettings read_live_settings(const NodeCheck *check)
{
    Sql sql = LITERAL(
        "WITH (SELECT groupArray(inherit_profile) FROM system.settings_profile_elements\n"
        "  WHERE profile_name = 'default') AS parents\n"
        "SELECT setting_name, value FROM system.settings_profile_elements\n"
        "WHERE (profile_name = 'default' OR has(parents, profile_name)) AND value IS NOT NULL\n"
        "ORDER BY profile_name != 'default', index DESC");
    Reply reply;
    Rows rows = client_read_rows(check->client, check->arena, sql, 2, &reply);
    LiveSettings live = {.is_known = !reply.failure};
    EACH(i, rows)
        PUSH(check->arena, live.settings,
             (Setting){rows.items[i].items[0], rows.items[i].items[1]});
    reply = client_read(check->client, check->arena, LITERAL("SELECT serverTimezone()"));
    live.time_zone = reply.failure ? NULL : reply_value(check->arena, &reply);
    return live;
}

bool settings_review_plan(Client *client, Diags *diags, Plan *plan)
{
    if (!profile_check_models(plan, diags))
        return false;
    for (size_t i = 0; i < client_node_count(client); i++) {
        NodeCheck check;
        if (!open_check(&check, client_node(client, i), diags))
            return false;
        profile_warn_of_risk(plan, check.profile, check.user);
        Settings suspects =
            profile_meaningful_settings(plan, check.profile, &client_connection(client)->settings);
        if (suspects.count > 0) {
            LiveSettings live = read_live_settings(&check);
            profile_warn_of_meaning(plan, &suspects, &live, check.user);
        }
    }
    return true;
}

void settings_warn_of_risk(Client *client, Diags *diags)
{
    const Profile *profile = client_known_profile(client);
    if (!profile || profile->why_unknown)
        return;
    ProfileRisk risk =
        profile_risk(profile, diags->arena, client_connection(client)->username, false);
    if (risk.fact)
        diag_warning(diags, CODE_ANSWERS_MAY_BE_CUT, NOWHERE,
                     "what was read of the database may be incomplete: %s", risk.fact)
            ->hint = risk.hint;
}
