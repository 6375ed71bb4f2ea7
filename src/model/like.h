/*
 * like.h: the patterns of SQL's LIKE, where % stands for any text and _ for one character.
 */
#pragma once

#include "base/arena.h"

typedef struct {
    const int16_t *steps; /* bytes, and the two wildcards */
    size_t step_count;
    lp_cursor prefix;      /* what precedes the first wildcard */
    bool is_exact;         /* it has no wildcard */
    bool takes_any_suffix; /* the prefix is followed by % alone */
} lp_like;

/* `escape` makes the next character an ordinary one; zero for none. False when out of memory. */
bool lp_like_compile(lp_cursor pattern, uint8_t escape, lp_arena *arena, lp_like *out);

bool lp_like_matches(const lp_like *like, lp_cursor text);
