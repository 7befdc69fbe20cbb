/* Stopping a run that has lost its lock. ClickHouse cannot make DDL depend on a condition, so the
 * run looks at the lock before each change. Only a statement that is on its way escapes that. */
#include "base/clock.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/recover.h"
#include "execute/runner.h"
#include "state/lock.h"

/* A look before every change would add a fifth to a large build, and double one on a far server.
 * In those cases a look serves for less time than another run needs to get from its claim to its
 * first change, since that run reads the catalog in between. */
enum {
    SMALL_RUN_LOOKS = 100,
    LARGE_RUN_TRUST_MS = 25,
    NEAR_MS = 10,
    TRUSTED_TRIPS = 8,
    LONGEST_TRUST_MS = 1000,
    /* An answer that is so much later than usual is asked for again: we may have slept since. */
    LATE_ANSWER_MS = 50,
    MOST_LOOKS = 3,
};

static int64_t age_ms(const LockWatch *lock_watch)
{
    return clock_ms() - lock_watch->confirmed_ms;
}

static Reply look(Runner *runner, Client *client, Arena *arena)
{
    LockWatch *lock_watch = &runner->lock_watch;
    int64_t asked_ms = clock_ms();
    bool is_held;
    Reply reply = lock_confirm(client, arena, runner->database, runner->prefixes,
                               runner->owner.run_id, &is_held);
    if (reply.failure)
        return reply;
    int64_t trip_ms = clock_ms() - asked_ms;
    if (lock_watch->looks++ == 0 || trip_ms < lock_watch->shortest_trip_ms)
        lock_watch->shortest_trip_ms = trip_ms;
    lock_watch->is_lost |= !is_held;
    if (is_held)
        lock_watch->confirmed_ms = asked_ms;
    return reply;
}

/* The distance is known only after a few looks. */
static bool is_trusted(const LockWatch *lock_watch)
{
    if (lock_watch->looks >= SMALL_RUN_LOOKS && age_ms(lock_watch) < LARGE_RUN_TRUST_MS)
        return true;
    return lock_watch->looks >= TRUSTED_TRIPS && lock_watch->shortest_trip_ms > NEAR_MS &&
           age_ms(lock_watch) < TRUSTED_TRIPS * lock_watch->shortest_trip_ms &&
           age_ms(lock_watch) < LONGEST_TRUST_MS;
}

static void report_loss(Runner *runner)
{
    Arena *arena = runner->arena;
    LockState lock;
    lock_read(runner->execution->client, arena, runner->database, &lock);
    Diag *diag = diag_error(runner->diags, CODE_LOCK_LOST, NOWHERE,
                            "this run no longer holds the lock of database '%s', so it has stopped",
                            runner->database);
    if (lock.is_held && !text_equal(lock.owner.run_id, runner->owner.run_id))
        diag_note(diag, NOWHERE, "it is now held by %s", lock_describe(arena, &lock));
    else
        diag_note(diag, NOWHERE, "'stb unlock' took it away, or its table was dropped");
    if (runner->lock_watch.last_change)
        diag_note(diag, NOWHERE, "the last change that it sent, perhaps too late, was to %s",
                  runner->lock_watch.last_change->doing);
    diag_hint(diag, "another run may have built since; 'stb plan' shows what is left to do");
    runner->failure = diag;
}

bool lock_watch_check(Runner *runner)
{
    LockWatch *lock_watch = &runner->lock_watch;
    Client *client = runner->execution->client;
    for (int i = 0; !lock_watch->is_lost && i < MOST_LOOKS; i++) {
        if (is_trusted(lock_watch))
            return true;
        int64_t patience_ms = 2 * lock_watch->shortest_trip_ms + LATE_ANSWER_MS;
        Reply reply = look(runner, client, runner->arena);
        if (reply.failure) {
            const char *doing =
                text_format(runner->arena, "check the lock of database '%s'", runner->database);
            runner->failure = client_report(client, runner->diags, &reply,
                                            client_doing(client, runner->arena, doing));
            return false;
        }
        if (age_ms(lock_watch) < patience_ms)
            break;
    }
    if (lock_watch->is_lost)
        report_loss(runner);
    return !lock_watch->is_lost;
}

bool lock_watch_explains_failure(Runner *runner, const Reply *reply)
{
    if (!runner->lock_watch.is_lost && reply->failure == FAILURE_SERVER)
        look(runner, runner->execution->client, runner->arena);
    if (runner->lock_watch.is_lost)
        report_loss(runner);
    return runner->lock_watch.is_lost;
}

void lock_watch_poll(Runner *runner, Client *beside)
{
    LockWatch *lock_watch = &runner->lock_watch;
    if (lock_watch->is_lost || age_ms(lock_watch) < LONGEST_TRUST_MS ||
        clock_ms() - lock_watch->watched_ms < LONGEST_TRUST_MS)
        return;
    Arena scratch = {0};
    look(runner, beside, &scratch);
    lock_watch->watched_ms = clock_ms();
    if (lock_watch->is_lost && !runner->execution->has_run_all_steps)
        recover_statements(beside, &scratch, &runner->owner);
    arena_free(&scratch);
}

bool lock_watch_is_recent(const LockWatch *lock_watch)
{
    return lock_watch->looks > 0 && !lock_watch->is_lost &&
           age_ms(lock_watch) < (int64_t)LOCK_SILENCE_SECONDS * 1000;
}
