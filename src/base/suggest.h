/*
 * suggest.h: the valid name that a mistyped one most likely stands for.
 */
#pragma once

#include <stddef.h>

/* Set `typed` and leave the rest zero; offer each valid name; then read `best`. */
typedef struct {
    const char *typed;
    const char *best; /* borrowed; NULL while none is near enough */
    size_t distance;
} lp_suggestion;

/* Case does not count, and of two that are equally near the first is kept. */
void lp_suggestion_offer(lp_suggestion *suggestion, const char *name);

/* The nearest of `names`, or NULL if none is near enough. */
const char *lp_suggest(const char *typed, const char *const *names, size_t count);
