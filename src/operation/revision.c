#include "operation/revision.h"

#include "clickhouse/codes.h"
#include "clickhouse/target.h"
#include "compile/statements.h"
#include "engine/engine.h"
#include "operation/workspace.h"

Revision *revision_compile(const Overrides *overrides)
{
    Arena first = {0};
    Revision *revision = NEW(&first, Revision);
    revision->arena = first;
    revision->holders = 1;
    Arena *arena = revision->findings.arena = revision->connection_findings.arena =
        &revision->arena;
    revision->manifest = workspace_compile(&revision->findings, overrides);
    if (!revision->manifest)
        return revision;
    target_connection(revision->manifest->config, &revision->connection_findings,
                      &revision->connection);
    revision->secrets = render_secret_values(arena, revision->manifest);
    if (revision->connection.password && *revision->connection.password)
        PUSH(arena, revision->secrets, revision->connection.password);
    return revision;
}

Revision *revision_hold(Revision *revision)
{
    revision->holders++;
    return revision;
}

void revision_release(Revision *revision)
{
    if (!revision || --revision->holders > 0)
        return;
    Arena arena = revision->arena;
    arena_free(&arena);
}

static bool find_engine(const Revision *revision, Diags *diags, bool starts, Connection *connection)
{
    Engine engine = engine_of_project(diags->arena, revision->manifest->config->root);
    if (!engine.pid && !starts) {
        diag_hint(
            diag_error(diags, CODE_UNREACHABLE, NOWHERE, "the embedded ClickHouse is stopped"),
            "run 'stb engine start', or in the pages refresh the warehouse");
        return false;
    }
    if (!engine.pid && !engine_start(&engine, diags))
        return false;
    engine.connection.settings = connection->settings;
    *connection = engine.connection;
    return true;
}

Client *revision_connect(const Revision *revision, Diags *diags, bool starts_engine)
{
    const Diag *flaw = diags_first_error(&revision->connection_findings);
    if (flaw) {
        diag_error(diags, flaw->code, flaw->span, "%s", flaw->message)->hint = flaw->hint;
        return NULL;
    }
    Connection connection = revision->connection;
    if (connection.embedded && !find_engine(revision, diags, starts_engine, &connection))
        return NULL;
    Client *client = client_open(diags->arena, &connection);
    client_add_secrets(client, &revision->secrets);
    return client;
}

const char *revision_mask(const Revision *revision, Arena *arena, const char *text)
{
    return secrets_masked(arena, &revision->secrets, text);
}
