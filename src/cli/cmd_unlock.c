#include "base/term.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "clickhouse/codes.h"
#include "execute/recover.h"
#include "state/heartbeat.h"

#include <stdlib.h>

static bool is_abandoned(Invocation *call, Client *client, const char *database,
                         const LockState *lock)
{
    bool is_alive;
    Reply reply = heartbeat_judge(client, call->arena, database, lock, &is_alive);
    if (reply.failure && !call->options.force)
        return !client_report(client, call->diags, &reply,
                              text_format(call->arena, "tell whether %s, is still alive",
                                          lock_describe(call->arena, lock)));
    if (!is_alive)
        return true;
    Diag *diag = diag_error(call->diags, CODE_LOCKED, NOWHERE,
                            "database '%s' is locked by %s, and that run is still alive", database,
                            lock_describe(call->arena, lock));
    diag_hint(diag, "wait for it, or stop it with Ctrl-C; a run on another machine counts as "
                    "alive for 45 s after its last heartbeat");
    return false;
}

static Reply abandon_swap(Arena *arena, Client *client, const char *database,
                          const LockOwner *owner)
{
    bool has_begun;
    recover_statements(client, arena, owner);
    Reply reply = swap_abandon(client, arena, database, &has_begun);
    if (has_begun && !reply.failure)
        puts("Abandoned its swap. Those models may be unfed and lack rows until they are rebuilt.");
    return reply;
}

static Reply take_away(Invocation *call, Client *client, const char *database,
                       const LockState *lock)
{
    Arena *arena = call->arena;
    printf("The lock is held by %s.\n", term_printable(arena, lock_describe(arena, lock)));
    fflush(stdout);
    LockOwner owner = lock_revoke(client, arena, database, &lock->owner);
    FinishedSwap swap = {0};
    Reply reply =
        call->options.abandon_swap ? abandon_swap(arena, client, database, &owner) : (Reply){0};
    if (!reply.failure)
        reply = recover_run(client, arena, database, &owner, &swap);
    if (reply.failure == FAILURE_SERVER && swap.models.count > 0)
        reply.hint = "correct the cause and run 'stb unlock' again; or give the swap up with "
                     "--abandon-swap, and then rebuild its models";
    if (reply.failure)
        return reply;
    if (swap.models.count > 0)
        printf("Finished the swap of %s%s.\n",
               term_printable(arena, text_name_list(arena, &swap.models)),
               swap.is_spoiled ? ", where rows may be missing" : "");
    if (!lock->owner.run_id)
        puts("Released the lock. Any statement of that run goes on to its end.");
    else if (recover_finds_work(client, arena, database))
        puts("Stopped its statements, resumed its sources and released the lock. A work table is "
             "left, since it is larger than this user may drop.");
    else
        puts("Stopped its statements, resumed its sources, dropped its work tables and released "
             "the lock.");
    return reply;
}

static bool unlock(Invocation *call, Client *client, const char *database)
{
    Arena *arena = call->arena;
    LockStates locks;
    Reply reply = lock_read_all(client, arena, database, &locks);
    /* A run that holds both tables leaves its signs of life in the first. */
    if (locks.count == 2 && locks.items[0].owner.run_id &&
        text_equal(locks.items[0].owner.run_id, locks.items[1].owner.run_id))
        locks.count = 1;
    EACH(i, locks) {
        if (!is_abandoned(call, client, database, &locks.items[i]))
            return false;
    }
    for (size_t i = 0; !reply.failure && i < locks.count; i++)
        reply = take_away(call, client, database, &locks.items[i]);
    if (reply.failure)
        return !client_report(client, call->diags, &reply,
                              text_format(arena, "unlock database '%s'", database));
    if (locks.count == 0)
        printf("Database '%s' is not locked.\n", term_printable(arena, database));
    else
        puts("'stb plan' shows whether it left models unfinished.");
    return true;
}

static int run(Invocation *call)
{
    const Config *config = load_config(call);
    Client *client = config ? connect_to_target(call, config) : NULL;
    bool ok = client && unlock(call, client, config->database);
    client_close(client);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const Option unlock_options[] = {
    {"--abandon-swap", OPTION_SWITCH, FIELD(abandon_swap),
     .help = "give up a swap that cannot be finished; its models then need a rebuild"},
    {"--force", OPTION_SWITCH, FIELD(force),
     .help = "go on even if the run's heartbeats cannot be read"},
    {0},
};

const Command unlock_command = {
    .name = "unlock",
    .summary = "Clean up and release the lock of a run whose machine was lost",
    .details = "You do not need it after a run was killed, because that run cleans up by itself.\n"
               "It refuses while the run that holds the lock is alive.",
    .options = {unlock_options, project_options, connection_options},
    .run = run,
};
