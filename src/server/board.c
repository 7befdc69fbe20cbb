#include "server/board.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

const char *const post_names[POST_KINDS] = {"project", "compile",   "connection", "warehouse",
                                            "brokers", "scheduler", "child"};

void board_open(Board *board)
{
    *board = (Board){0};
    pthread_mutex_init(&board->mutex, NULL);
}

void board_close(Board *board)
{
    for (PostKind kind = 0; kind < POST_KINDS; kind++)
        arena_free(&board->posts[kind].arena);
    pthread_mutex_destroy(&board->mutex);
}

void board_post(Board *board, PostKind kind, json_t *document)
{
    Arena arena = {0};
    const char *text = json_to_line(&arena, document);
    pthread_mutex_lock(&board->mutex);
    Arena old = board->posts[kind].arena;
    board->posts[kind].version += !text_equal(text, board->posts[kind].text);
    board->posts[kind].arena = arena;
    board->posts[kind].text = text;
    board->posts[kind].posted_ms = clock_ms();
    pthread_mutex_unlock(&board->mutex);
    arena_free(&old);
}

const char *board_read(Board *board, PostKind kind, Arena *arena)
{
    pthread_mutex_lock(&board->mutex);
    const char *text = board->posts[kind].text;
    text = text ? text_copy(arena, text) : "null";
    pthread_mutex_unlock(&board->mutex);
    return text;
}

json_t *board_versions(Board *board)
{
    json_t *versions = json_object();
    pthread_mutex_lock(&board->mutex);
    for (PostKind kind = 0; kind < POST_KINDS; kind++) {
        if (board->posts[kind].text)
            json_object_set_new(
                versions, post_names[kind],
                JSON_OBJECT({"version", json_integer((json_int_t)board->posts[kind].version)},
                            {"age_ms", json_integer((json_int_t)(clock_ms() -
                                                                 board->posts[kind].posted_ms))}));
    }
    pthread_mutex_unlock(&board->mutex);
    return versions;
}
