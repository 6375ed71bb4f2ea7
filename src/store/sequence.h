/*
 * sequence.h: one object read from front to back, a window at a time.
 */
#pragma once

#include "store/store.h"

/* Set the first three members, and leave the rest zero. */
typedef struct {
    lp_store *store;
    const char *location;
    int64_t size; /* as listed */

    int64_t position; /* of the next byte */
    lp_buffer window;
    size_t passed; /* the window's bytes before `position` */
} lp_sequence;

/*
 * Lends the next `wanted` bytes or more, until the next call; fewer only at the end.
 * LP_CORRUPT if the object no longer has the size that it was listed with.
 */
lp_status lp_sequence_peek(lp_sequence *sequence, size_t wanted, lp_cursor *out, lp_error *err);

static inline int64_t lp_sequence_left(const lp_sequence *sequence)
{
    return sequence->size - sequence->position;
}

/* Passes bytes, which must be left. Those beyond the window are never fetched. */
void lp_sequence_skip(lp_sequence *sequence, int64_t count);

void lp_sequence_close(lp_sequence *sequence);
