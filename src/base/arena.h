/* arena.h: memory that is freed all at once, when a command, request or reload ends.
 * Allocation succeeds or ends the process, so no caller checks for NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(form, first) __attribute__((format(printf, form, first)))

typedef struct ArenaBlock ArenaBlock;

/* Ready to use when zeroed. Not thread-safe: each thread keeps its own. */
typedef struct {
    ArenaBlock *blocks;
    char *next, *end;
} Arena;

/* Returns zeroed memory, aligned for pointers, 64-bit integers and doubles. */
void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));

/* Returns `new_size` bytes that start with the `old_size` bytes at `old`, which may be NULL. */
void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size)
    __attribute__((returns_nonnull));

/* Frees everything. The arena can be used again. */
void arena_free(Arena *arena);

/* The same, but it keeps one block, so that a scratch arena costs little to use again and again. */
void arena_clear(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (count)))

/* Reports a mistake of ours, as opposed to the user's, and aborts. */
void bug(const char *form, ...) PRINTF_LIKE(1, 2) __attribute__((noreturn));
