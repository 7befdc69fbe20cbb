#include "resource/pull_kind.h"

static const PullKind postgres = {
    .noun = "source",
    .not_appending = "has 'append: false'",
    .why_no_replay = "what Postgres feeds is pulled again, not replayed",
    .loss_of_appended = "holds the rows of earlier pulls from PostgreSQL; the rebuild pulls once, "
                        "and may lose that history",
};

static const PullKind schedule = {
    .noun = "model",
    .not_appending = "does not append",
    .why_no_replay = "what a schedule feeds is refreshed again, not replayed",
    .loss_of_appended = "holds the rows of earlier refreshes; the rebuild refreshes once, and may "
                        "lose that history",
    .loss_of_replaced = "is replaced by each refresh from now on; its rows may be the only copy "
                        "of older history",
};

const PullKind *pull_kind(const Source *source)
{
    return source_is_declared(source) ? &postgres : &schedule;
}

bool source_is_declared(const Source *source)
{
    return source && source->kind != SOURCE_SCHEDULE;
}
