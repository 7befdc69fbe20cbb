/* Sending a fill in chunks, and telling how far it is. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "execute/runner.h"

enum { EVENT_EVERY_MS = 1000 };

static ChunkRound first_round(Runner *runner, const FillStep *fill)
{
    size_t node_count = client_node_count(runner->execution->client);
    ChunkRound round = {.chunks = NEW_ARRAY(runner->arena, Chunks, node_count)};
    for (size_t node = 0; node < node_count; node++) {
        const char *listing =
            map_get(&runner->parameters, runner_value_name(runner, fill->parts, node));
        if (!listing || !runner_includes_node(runner, &fill->statement, node))
            continue;
        Chunks chunks = round.chunks[node] = chunks_of(runner->arena, listing, fill->chunk_rows);
        round.count = chunks.count > round.count ? chunks.count : round.count;
        EACH(i, chunks)
            runner->progress.total_rows += chunks.items[i].rows;
    }
    return round;
}

static int64_t rows_in_round(const Runner *runner, const ChunkRound *round)
{
    int64_t rows = 0;
    for (size_t node = 0; node < client_node_count(runner->execution->client); node++) {
        if (round->number < round->chunks[node].count)
            rows += round->chunks[node].items[round->number].rows;
    }
    return rows;
}

/* A query also counts what it reads of the tables that it joins. */
void runner_note_chunk_progress(Runner *runner, int64_t read_rows)
{
    const ChunkRound *round = runner->round;
    Progress *progress = &runner->progress;
    int64_t done = round->rows_before + (read_rows < round->rows ? read_rows : round->rows);
    if (done <= progress->read_rows)
        return;
    progress->read_rows = done;
    progress->eta_ms = (int64_t)((double)(clock_ms() - runner->started_ms) *
                                 (double)(progress->total_rows - done) / (double)done);
}

static void report_progress(Runner *runner, const FillStep *fill)
{
    ChunkRound *round = runner->round;
    const Progress *progress = &runner->progress;
    bool is_last = round->number + 1 == round->count;
    if (round->count == 1 || (!is_last && clock_ms() - round->reported_ms < EVENT_EVERY_MS))
        return;
    round->reported_ms = clock_ms();
    size_t sequence = runner->execution->results.count + 1;
    run_log_event(runner->execution->run_log, "statement_progress", &fill->statement.step,
                  JSON_OBJECT({"statementSequence", json_integer((json_int_t)sequence)},
                              {"model", json_text(fill->model)},
                              {"completedRows", json_integer(progress->read_rows)},
                              {"totalRows", json_integer(progress->total_rows)},
                              {"completedChunks", json_integer((json_int_t)round->number + 1)},
                              {"totalChunks", json_integer((json_int_t)round->count)},
                              {"etaMs", json_integer(progress->eta_ms)}));
}

/* The first round has the query id that was announced. Each later one needs its own, which is also
 * its deduplication token. */
static Reply send_round(Runner *runner, const FillStep *fill)
{
    if (runner->round->number == 0)
        return runner_send(runner, &fill->statement);
    if (interrupt_requested() || !lock_watch_check(runner))
        return (Reply){FAILURE_INTERRUPTED, .message = "interrupted", .body = ""};
    runner->query_id = text_format(runner->arena, "%s-%s",
                                   client_next_query_id(runner->execution->client, runner->arena),
                                   fill->statement.step.id);
    return runner_send(runner, &fill->statement);
}

Reply runner_send_chunks(Runner *runner, const FillStep *fill)
{
    ChunkRound round = first_round(runner, fill);
    Reply whole = {.body = ""};
    runner->round = &round;
    for (; round.number < round.count; round.number++) {
        round.rows_before += round.rows;
        round.rows = rows_in_round(runner, &round);
        Reply reply = send_round(runner, fill);
        if (reply.failure) {
            whole = reply;
            break;
        }
        bool is_known = whole.written_rows >= 0 && reply.written_rows >= 0;
        whole.written_rows = is_known ? whole.written_rows + reply.written_rows : -1;
        runner_note_chunk_progress(runner, round.rows);
        report_progress(runner, fill);
        runner_tick(runner);
    }
    runner->round = NULL;
    return whole;
}
