/* Stands in for a host that outlives one command, in the project of the working folder. Each line
 * of standard input gets a line of JSON back:
 *
 *     tick               runs the due audits; the scheduler's state, and the names that `ran`
 *     results            the last stored results
 *     letters [MODEL]    the dead letters, two at most */
#include "base/json.h"
#include "base/text.h"
#include "operation/workspace.h"
#include "quality/scheduler.h"
#include "report/scheduler_json.h"
#include "state/dead_letters.h"
#include "state/last_results.h"

#include <stdio.h>

typedef struct {
    ScheduleHealth health;
    Map tried;
} Host;

static json_t *tick(Host *host, AuditRun *run)
{
    ScheduleStatus status = {0};
    if (run->client &&
        scheduler_read_status(run->client, run->diags, run->manifest, &host->tried, &status))
        scheduler_run_due(&status, &host->tried, run);
    const Diag *error = diags_first_error(run->diags);
    schedule_end_tick(&host->health, error ? error->message : NULL, status.now_ms);

    json_t *state = scheduler_json(&host->health, true, &status), *ran = json_array();
    EACH(i, run->results)
        json_array_append_new(ran, json_text(run->results.items[i].audit->name));
    json_object_set_new(state, "ran", ran);
    return state;
}

static json_t *answer(Host *host, Diags *diags, const Strings *words)
{
    Connection connection;
    const Manifest *manifest = workspace_compile(diags, &(Overrides){0});
    Client *client = manifest && config_connection(manifest->config, diags, &connection)
                         ? client_open(diags->arena, &connection)
                         : NULL;
    json_t *json = NULL;
    if (strings_contain(words, "tick"))
        json = tick(host, &(AuditRun){client, diags, .manifest = manifest});
    else if (client && strings_contain(words, "results"))
        json = last_results_json(client, diags, manifest, ONLY_OWN);
    else if (client)
        json = dead_letters_json(client, diags, manifest->config->database, ONLY_OWN,
                                 words->count > 1 ? words->items[1] : NULL, 2);
    client_close(client);
    return json ? json : diags_json(diags);
}

int main(void)
{
    Arena lasting = {0};
    Host host = {.tried.arena = &lasting};
    for (char line[256]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        Arena arena = {0};
        Strings words = text_split(&arena, line, " \n");
        puts(json_to_line(&arena, answer(&host, &(Diags){.arena = &arena}, &words)));
        arena_free(&arena);
    }
    arena_free(&lasting);
    return 0;
}
