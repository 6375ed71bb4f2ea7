#include "base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Precedes every allocation, and keeps malloc's alignment. */
typedef union {
    size_t size;
    max_align_t alignment;
} header;

static size_t limit = SIZE_MAX / 2;
static atomic_size_t used;

void lp_memory_set_limit(size_t bytes)
{
    limit = bytes < SIZE_MAX / 2 ? bytes : SIZE_MAX / 2;
#ifdef __GLIBC__
    /*
     * Page buffers are freed by one thread and wanted again by another. One heap that keeps what
     * is freed makes resident memory follow the budget, and spares faulting the pages in again.
     */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

void lp_memory_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

size_t lp_memory_limit(void)
{
    return limit;
}

size_t lp_memory_used(void)
{
    return atomic_load_explicit(&used, memory_order_relaxed);
}

size_t lp_memory_available(void)
{
    const size_t now = lp_memory_used();
    return now < limit ? limit - now : 0;
}

static void refund(size_t size)
{
    atomic_fetch_sub_explicit(&used, size, memory_order_relaxed);
}

static bool charge(size_t size)
{
    if (size > limit) {
        return false;
    }
    if (atomic_fetch_add_explicit(&used, size, memory_order_relaxed) > limit - size) {
        refund(size);
        return false;
    }
    return true;
}

void *lp_realloc(void *memory, size_t size)
{
    header *old = memory ? (header *)memory - 1 : NULL;
    const size_t old_size = old ? old->size : 0;
    const size_t growth = size > old_size ? size - old_size : 0;
    if (!charge(growth)) {
        return NULL;
    }
    header *block = realloc(old, sizeof *block + size);
    if (!block) {
        refund(growth);
        return NULL;
    }
    if (size < old_size) {
        refund(old_size - size);
    }
    block->size = size;
    return block + 1;
}

void *lp_alloc(size_t size)
{
    return lp_realloc(NULL, size);
}

void *lp_alloc_zeroed(size_t count, size_t size)
{
    size_t total;
    void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : lp_alloc(total);
    return memory ? memset(memory, 0, total) : NULL;
}

void lp_free(void *memory)
{
    if (memory) {
        header *block = (header *)memory - 1;
        refund(block->size);
        free(block);
    }
}

void lp_error_set_no_memory(lp_error *err)
{
    if (limit == SIZE_MAX / 2) {
        lp_error_set(err, "out of memory");
    } else {
        lp_error_set(err, "out of memory within the budget of %zu MB; raise --memory", limit >> 20);
    }
}
