/*
 * memory.h: the process's one memory budget. Everything we allocate is counted against it, so a
 * length forged in a file ends in an error and not in the kernel's out-of-memory killer.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Sets the budget, which is unlimited until then. Call it before other threads start. */
void lp_memory_set_limit(size_t bytes);
size_t lp_memory_limit(void);
size_t lp_memory_used(void);
size_t lp_memory_available(void);

/* Gives the system back what was freed and kept for reuse. For a process that falls idle. */
void lp_memory_trim(void);

/* As malloc, calloc, realloc and free. NULL when the budget or the system has no room. */
void *lp_alloc(size_t size);
void *lp_alloc_zeroed(size_t count, size_t size);
void *lp_realloc(void *memory, size_t size);
void lp_free(void *memory);

void lp_error_set_no_memory(lp_error *err);
#define lp_no_memory(err) (lp_error_set_no_memory(err), LP_NO_MEMORY)

/* Returns early if an allocation gave NULL (or false): LP_TRY_ALLOC(name = copy(...), err). */
#define LP_TRY_ALLOC(allocation, err) \
    do { \
        if (!(allocation)) { \
            return lp_no_memory(err); \
        } \
    } while (0)
