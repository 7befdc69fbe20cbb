#include "resource/codes.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

/* A PostgreSQL table, which a refreshable view pulls on a schedule. */
static Sql table_function(const Render *render, const Source *source)
{
    const char *variable = source->postgres.password_env;
    const char *password = !variable                           ? NULL
                           : render->secrets == SECRETS_MASKED ? MASK
                                                               : source->postgres.password;
    return SQL_FORMAT(render->arena, "postgresql(?, ?, ?, ?, ?)", TEXT(source->postgres.address),
                      TEXT(source->postgres.database), TEXT(source->postgres.table),
                      TEXT(source->postgres.user), TEXT(password ? password : ""));
}

/* The loader lets through only digits and a unit that it knows. */
static Sql refresh(Arena *arena, const Source *source)
{
    return SQL_FORMAT(arena, "EVERY ??", sql_parsed(source->schedule.interval),
                      LITERAL_IF(source->schedule.appends, " APPEND"));
}

static void add_secrets(Arena *arena, const Source *source, Strings *secrets)
{
    if (source->postgres.password && *source->postgres.password)
        PUSH(arena, *secrets, source->postgres.password);
}

static bool check_password(Diags *diags, const Source *source)
{
    const char *variable = source->postgres.password_env;
    if (!variable || source->postgres.password)
        return true;
    diag_error(diags, CODE_SECRET_UNSET, value_at(source->definition, "password_env")->span,
               "the environment variable %s, which holds the password of source '%s', is not set",
               variable, source->name);
    return false;
}

const SourceKind postgres_source_kind = {
    .name = "postgres",
    .is_pulled = true,
    .pull.noun = "source",
    .pull.not_appending = "has 'append: false'",
    .pull.why_no_replay = "what Postgres feeds is pulled again, not replayed",
    .pull.loss_of_appended = "holds the rows of earlier pulls from PostgreSQL; the rebuild pulls "
                             "once, and may lose that history",
    .read = table_function,
    .refresh = refresh,
    .add_secrets = add_secrets,
    .check_secrets = check_password,
};

/* What drives a refreshable model. It has the schedule of a pull, and nothing to read. */
const SourceKind schedule_source_kind = {
    .name = "schedule",
    .is_pulled = true,
    .pull.noun = "model",
    .pull.not_appending = "does not append",
    .pull.why_no_replay = "what a schedule feeds is refreshed again, not replayed",
    .pull.loss_of_appended = "holds the rows of earlier refreshes; the rebuild refreshes once, and "
                             "may lose that history",
    .pull.loss_of_replaced = "is replaced by each refresh from now on; its rows may be the only "
                             "copy of older history",
    .refresh = refresh,
};
