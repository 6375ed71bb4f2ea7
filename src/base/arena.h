/*
 * arena.h: memory freed by lifetime. An arena is used by one thread at a time.
 * Whatever allocates returns NULL (or false) when the budget has no room.
 */
#pragma once

#include "base/buffer.h"

/* Zero is empty. */
typedef struct {
    struct lp_arena_block *blocks;
} lp_arena;

/* Zeroed room for `count` items, aligned for any type. Not NULL for a count of zero. */
void *lp_arena_alloc(lp_arena *arena, size_t count, size_t size);
#define LP_NEW(arena, type, count) ((type *)lp_arena_alloc((arena), (count), sizeof(type)))

/* Copies are followed by a NUL, and are not aligned. */
char *lp_arena_copy(lp_arena *arena, lp_cursor bytes);
char *lp_arena_text(lp_arena *arena, const char *text);
char *lp_arena_format(lp_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Copies what was built in `text`, and releases it. NULL too if an append had failed. */
char *lp_arena_take(lp_arena *arena, lp_buffer *text);

/* Makes a borrowed text, which may be NULL, last as long as the arena. */
bool lp_arena_keep(lp_arena *arena, const char **text);

/* Moves all that `from` holds into `into`, where it stays at the same addresses. */
void lp_arena_adopt(lp_arena *into, lp_arena *from);

/* Forgets the contents, and keeps the newest block for reuse. */
void lp_arena_reset(lp_arena *arena);

/* Frees everything and restores zero. */
void lp_arena_release(lp_arena *arena);

/* A growing array in an arena. Zero is empty. Pushing may move the items. */
#define LP_LIST(type) \
    struct { \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count; \
        size_t capacity; \
    }

/* Appends a value; false when out of memory. `list` is evaluated more than once. */
#define LP_PUSH(arena, list, ...) \
    (((list)->count < (list)->capacity || \
      lp_list_grow((arena), &(list)->items, &(list)->capacity, sizeof *(list)->items)) && \
     ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, true))

/* For LP_PUSH alone. */
bool lp_list_grow(lp_arena *arena, void *items_address, size_t *capacity, size_t item_size);

typedef LP_LIST(const char *) lp_texts;
