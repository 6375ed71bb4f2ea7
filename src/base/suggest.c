#include "base/suggest.h"

#include <strings.h>

#include "base/ascii.h"

enum { LONGEST_NAME = 127, SHORTEST_PREFIX = 3 };

static bool same(char a, char b)
{
    return lp_to_lower((uint8_t)a) == lp_to_lower((uint8_t)b);
}

/* The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_NAME + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++) {
        rows[0][j] = j;
    }
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            const size_t changed = above[j - 1] + !same(a[i - 1], b[j - 1]);
            const size_t gapped = LP_MIN(above[j], row[j - 1]) + 1;
            row[j] = LP_MIN(changed, gapped);
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
                row[j] = LP_MIN(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

void lp_suggestion_offer(lp_suggestion *suggestion, const char *name)
{
    const char *typed = suggestion->typed;
    const size_t typed_length = strlen(typed);
    const size_t length = strlen(name);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME) {
        return;
    }
    const size_t distance = edit_distance(typed, typed_length, name, length);
    const size_t longer = LP_MAX(typed_length, length);
    const size_t shorter = LP_MIN(typed_length, length);
    const bool is_slip = distance < longer && distance <= (longer + 2) / 3;
    const bool is_prefix = shorter >= SHORTEST_PREFIX && strncasecmp(typed, name, shorter) == 0;
    if ((is_slip || is_prefix) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

const char *lp_suggest(const char *typed, const char *const *names, size_t count)
{
    lp_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count; i++) {
        lp_suggestion_offer(&suggestion, names[i]);
    }
    return suggestion.best;
}
