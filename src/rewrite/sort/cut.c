#include "rewrite/sort/cut.h"

#include <math.h>

/*
 * Sizes, as shares of the target. The fair ones span more than a factor of two, so some level of
 * cells always fits. A file may be shorter still if that keeps it from crossing into a larger cell.
 */
#define SHORTEST 0.62
#define SHORTEST_FAIR 0.8
#define LONGEST_FAIR 1.65

/* Of the maximum; the footer needs the rest. */
#define NEARLY_FULL 0.98

/* Estimates err: files aim this far below the maximum, and may pass their plan by this much. */
#define FILE_MARGIN 0.95
#define OVERRUN 1.15

/* With fewer keys than this to a file, the outline is too coarse to size it. */
enum { FEWEST_KEYS = 48 };

typedef struct {
    double shortest;
    double shortest_fair;
    double ideal;
    double longest;
} size_range;

static void find_border(const lp_arrangement *arrangement, const lp_cut_question *file,
                        const size_range *sizes, lp_cut *cut)
{
    const lp_outlook *ahead = &file->ahead;
    const double size_per_key = ahead->rows_per_key * file->size / file->rows;
    size_t best = SIZE_MAX;
    for (size_t i = 1; i < ahead->count; i++) {
        const double size = file->size + (double)i * size_per_key;
        if (size > sizes->longest) {
            break;
        }
        const lp_key_border border =
            lp_arrangement_border(arrangement, ahead->keys[i - 1], ahead->keys[i]);
        const bool is_allowed =
            size >= (border.depth < file->start_depth ? sizes->shortest : sizes->shortest_fair);
        const bool is_nearer = fabs(size - sizes->ideal) < fabs(cut->expected_size - sizes->ideal);
        if (is_allowed && border.length > 0 &&
            (border.depth < best || (border.depth == best && is_nearer))) {
            best = border.depth;
            cut->expected_size = size;
            cut->border = border;
            cut->key = ahead->keys[i];
        }
    }
}

lp_cut lp_cut_choose(const lp_arrangement *arrangement, const lp_cut_question *file)
{
    const double target = (double)arrangement->task->target_size;
    const double largest = fmax(NEARLY_FULL * (double)arrangement->task->max_size, target);
    const double longest = fmax(fmin(LONGEST_FAIR * target, FILE_MARGIN * largest), target);
    const double size_per_key = file->ahead.rows_per_key * file->size / file->rows;
    const double total = file->size + (double)file->ahead.count * size_per_key;

    /* What is left of the segment is spread evenly, so that it does not end in a runt. */
    const double files = fmax(round(total / target), ceil(total / longest));
    if (files <= 1) {
        return (lp_cut){.expected_size = total, .size_limit = largest};
    }
    const double ideal = total / files;
    lp_cut cut = {.expected_size = ideal, .size_limit = ideal};
    if (size_per_key * FEWEST_KEYS <= target || file->ahead.rows_per_key <= 1) {
        const size_range sizes = {
            .shortest = SHORTEST * target,
            .shortest_fair = fmin(SHORTEST_FAIR * target, files > 2 ? ideal : ideal / OVERRUN),
            .ideal = ideal,
            .longest = fmin(longest, fmax(total - SHORTEST_FAIR * target, ideal * OVERRUN)),
        };
        find_border(arrangement, file, &sizes, &cut);
    }
    if (cut.border.length > 0) {
        cut.size_limit = fmin(fmax(cut.expected_size * OVERRUN, longest), largest);
    }
    return cut;
}

bool lp_cut_excludes(const lp_cut *cut, lp_cursor key)
{
    if (cut->border.length == 0) {
        return false;
    }
    const size_t last = cut->border.length - 1;
    const int order = lp_key_compare_prefix(key, lp_cursor_of(cut->key.data, last));
    return order ? order > 0
                 : key.len > last && key.data[last] >= (cut->key.data[last] & cut->border.mask);
}
