#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK_SIZE = 2048, LARGEST_BLOCK_SIZE = 256 * 1024 };

struct lp_arena_block {
    struct lp_arena_block *next;
    size_t used;
    size_t capacity;
    alignas(max_align_t) uint8_t bytes[];
};

static void *take_from_new_block(lp_arena *arena, size_t size)
{
    struct lp_arena_block *head = arena->blocks;
    const size_t usual = head ? LP_MIN(head->capacity * 2, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
    const size_t capacity = LP_MAX(size, usual);
    struct lp_arena_block *block = size > SIZE_MAX / 2 ? NULL : lp_alloc(sizeof *block + capacity);
    if (!block) {
        return NULL;
    }
    block->used = size;
    block->capacity = capacity;
    /* A block made for one large item goes behind the head, whose room stays in use. */
    struct lp_arena_block **link = head && size > LARGEST_BLOCK_SIZE ? &head->next : &arena->blocks;
    block->next = *link;
    *link = block;
    return block->bytes;
}

static void *take(lp_arena *arena, size_t size, size_t alignment)
{
    struct lp_arena_block *head = arena->blocks;
    if (head) {
        const size_t start = (head->used + alignment - 1) & ~(alignment - 1);
        if (start <= head->capacity && size <= head->capacity - start) {
            head->used = start + size;
            return head->bytes + start;
        }
    }
    return take_from_new_block(arena, size);
}

void *lp_arena_alloc(lp_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        return NULL;
    }
    void *memory = take(arena, total, alignof(max_align_t));
    return memory ? memset(memory, 0, total) : NULL;
}

char *lp_arena_copy(lp_arena *arena, lp_cursor bytes)
{
    char *copy = take(arena, bytes.len + 1, 1);
    if (copy) {
        if (bytes.len > 0) {
            memcpy(copy, bytes.data, bytes.len);
        }
        copy[bytes.len] = '\0';
    }
    return copy;
}

char *lp_arena_text(lp_arena *arena, const char *text)
{
    return lp_arena_copy(arena, lp_cursor_of_text(text));
}

char *lp_arena_take(lp_arena *arena, lp_buffer *text)
{
    char *copy = text->failed ? NULL : lp_arena_copy(arena, lp_buffer_bytes(text));
    lp_buffer_release(text);
    return copy;
}

bool lp_arena_keep(lp_arena *arena, const char **text)
{
    return !*text || (*text = lp_arena_text(arena, *text));
}

char *lp_arena_format(lp_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void lp_arena_adopt(lp_arena *into, lp_arena *from)
{
    if (!from->blocks) {
        return;
    }
    struct lp_arena_block *last = from->blocks;
    while (last->next) {
        last = last->next;
    }
    struct lp_arena_block **link = into->blocks ? &into->blocks->next : &into->blocks;
    last->next = *link;
    *link = from->blocks;
    from->blocks = NULL;
}

static void free_blocks(struct lp_arena_block *block)
{
    while (block) {
        struct lp_arena_block *next = block->next;
        lp_free(block);
        block = next;
    }
}

void lp_arena_reset(lp_arena *arena)
{
    if (arena->blocks) {
        free_blocks(arena->blocks->next);
        arena->blocks->next = NULL;
        arena->blocks->used = 0;
    }
}

void lp_arena_release(lp_arena *arena)
{
    free_blocks(arena->blocks);
    arena->blocks = NULL;
}

bool lp_list_grow(lp_arena *arena, void *items_address, size_t *capacity, size_t item_size)
{
    const size_t grown = *capacity ? *capacity * 2 : 4;
    void *items = lp_arena_alloc(arena, grown, item_size);
    if (!items) {
        return false;
    }
    if (*capacity > 0) {
        const void *old;
        memcpy(&old, items_address, sizeof old);
        memcpy(items, old, *capacity * item_size);
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
