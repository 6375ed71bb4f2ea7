#include "plan/cluster.h"

#include <math.h>
#include <stdlib.h>

#include "plan/mark.h"
#include "plan/range.h"

/* Arrivals count as at least this share of what lies above, so a tiny one sets off no big merge. */
static const double LEAST_STEP = 1.0 / 64;

typedef struct {
    const lp_data_file *file;
    size_t arrival;
    int level; /* LP_UNMARKED if it must be rewritten */
    bool is_taken;
} member;

typedef struct {
    const lp_arranger *arranger;
    int levels;
    member *members;
    size_t count;
    size_t dimensions;

    /* The files that are taken. */
    lp_range hull[LP_MAX_CURVE_KEYS];
    double bytes;
} planner;

/* Bounds on a column say nothing of the order of its buckets. */
static lp_range range_of(const planner *p, const lp_data_file *file, size_t key)
{
    return p->arranger->order->keys[key].transform.kind == LP_TRANSFORM_BUCKET
               ? (lp_range){.has_values = true, .has_nulls = true}
               : lp_range_of(file, key);
}

/* Where further keys order the rows of one value, two files that share it are interleaved. */
static bool meet(const planner *p, lp_range a, lp_range b)
{
    return p->dimensions < p->arranger->order->key_count ? lp_ranges_touch(a, b)
                                                         : lp_ranges_overlap(a, b);
}

static bool is_in_hull(const planner *p, const member *m)
{
    for (size_t key = 0; key < p->dimensions; key++) {
        if (!meet(p, p->hull[key], range_of(p, m->file, key))) {
            return false;
        }
    }
    return true;
}

static void take(planner *p, member *m)
{
    m->is_taken = true;
    p->bytes += lp_file_bytes(m->file);
    for (size_t key = 0; key < p->dimensions; key++) {
        lp_range_widen(&p->hull[key], range_of(p, m->file, key));
    }
}

static void take_nothing(planner *p)
{
    p->bytes = 0;
    memset(p->hull, 0, sizeof p->hull);
    for (size_t i = 0; i < p->count; i++) {
        p->members[i].is_taken = false;
    }
}

/* On a curve, taking one file widens the hull into corners where others lie. */
static void take_overlapped(planner *p, int level)
{
    for (bool has_grown = true; has_grown;) {
        const planner before = *p;
        has_grown = false;
        for (size_t i = 0; i < p->count; i++) {
            member *m = &p->members[i];
            if (m->level == level && !m->is_taken && is_in_hull(&before, m)) {
                take(p, m);
                has_grown = p->dimensions > 1;
            }
        }
    }
}

static double overlapped_bytes(const planner *p, int level)
{
    double bytes = 0;
    for (size_t i = 0; i < p->count; i++) {
        const member *m = &p->members[i];
        bytes += m->level == level && !m->is_taken && is_in_hull(p, m) ? lp_file_bytes(m->file) : 0;
    }
    return bytes;
}

/*
 * With steps of `step` bytes, piling up S bytes in one level has cost S^2 / (2 step) in rewrites,
 * and in two levels about S^1.5 / sqrt(step). A merge into the level below is due once the next
 * step would cost more than the average step does with that merge counted in.
 */
static int choose_level(const planner *p)
{
    if (p->levels < LP_CLUSTERING_LEVELS) {
        return 0;
    }
    const double bottom = overlapped_bytes(p, 0);
    const double middle = overlapped_bytes(p, 1);
    const double above_middle = p->bytes + overlapped_bytes(p, 2);
    const double above_bottom = above_middle + middle;
    const double bottom_step = fmax(p->bytes, above_bottom * LEAST_STEP);
    const double middle_step = fmax(p->bytes, above_middle * LEAST_STEP);
    if (pow(above_bottom, 3) >= 4.5 * bottom_step * bottom * bottom) {
        return 0;
    }
    return above_middle * above_middle >= 2 * middle_step * middle ? 1 : 2;
}

static bool is_misplaced(const planner *p, const member *m)
{
    return m->level == LP_UNMARKED || m->level >= p->levels;
}

/* ---- Placing files in levels ---- */

static int by_lower_bound(const void *left, const void *right)
{
    const member *a = left;
    const member *b = right;
    const int order = lp_range_compare(lp_range_of(a->file, 0), lp_range_of(b->file, 0));
    return order ? order : (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Another writer's sorted file is as good as ours, if it overlaps no other. */
static void adopt_sorted_files(planner *p, const lp_candidates *candidates)
{
    lp_range before = {0};
    for (size_t i = 0; i < p->count; i++) {
        member *m = &p->members[i];
        const lp_range own = range_of(p, m->file, 0);
        const bool is_alone =
            !meet(p, before, own) &&
            (i + 1 == p->count || !meet(p, own, range_of(p, p->members[i + 1].file, 0)));
        if (m->level == LP_UNMARKED && is_alone && !candidates->items[m->arrival].needs_purge &&
            lp_file_is_recorded_in(m->file, p->arranger->order)) {
            m->level = 0;
        }
        lp_range_widen(&before, own);
    }
}

/*
 * Small files gather in the lowest level when new data overlaps nothing. They go along with the
 * next new data; without any, only if the level as a whole is too fine, which one rewrite ends.
 */
static void release_small_files(planner *p)
{
    const lp_plan_rules *rules = p->arranger->rules;
    bool has_work = false;
    int64_t small_count = 0;
    double surplus = 0;
    for (size_t i = 0; i < p->count; i++) {
        const member *m = &p->members[i];
        has_work |= is_misplaced(p, m);
        small_count += m->level == 0 && m->file->size < rules->sizes.min;
        surplus += m->level == 0 ? lp_file_bytes(m->file) - (double)rules->sizes.min : 0;
    }
    if (small_count + has_work < LP_MAX(rules->min_input_files, 2) || (!has_work && surplus >= 0)) {
        return;
    }
    for (size_t i = 0; i < p->count; i++) {
        member *m = &p->members[i];
        m->level = m->level == 0 && m->file->size < rules->sizes.min ? LP_UNMARKED : m->level;
    }
}

static lp_status enrol(planner *p, const lp_candidates *candidates, lp_error *err)
{
    const lp_arranger *arranger = p->arranger;
    p->count = candidates->count;
    LP_TRY_ALLOC(p->members = LP_NEW(arranger->arena, member, p->count), err);
    for (size_t i = 0; i < p->count; i++) {
        const lp_candidate *candidate = &candidates->items[i];
        const int level = lp_mark_read(candidate->file, arranger->fingerprint);
        const bool stays = level >= 0 && !candidate->needs_purge && !arranger->rules->all;
        p->members[i] = (member){candidate->file, i, stays ? level : LP_UNMARKED, false};
    }
    qsort(p->members, p->count, sizeof *p->members, by_lower_bound);
    if (!arranger->rules->all) {
        adopt_sorted_files(p, candidates);
        release_small_files(p);
    }
    return LP_OK;
}

/* ---- Choosing the task. Each gives the level of its outputs, or LP_UNMARKED for no task. ---- */

static int take_all_that_is_due(planner *p)
{
    bool has_work = false;
    for (size_t i = 0; i < p->count; i++) {
        if (is_misplaced(p, &p->members[i])) {
            take(p, &p->members[i]);
            has_work = true;
        }
    }
    if (!has_work) {
        return LP_UNMARKED;
    }
    const int target = choose_level(p);
    for (int level = p->levels - 1; level >= target; level--) {
        take_overlapped(p, level);
    }
    return target;
}

/* Takes files of one level, up to `most` bytes, and what they overlap in another. */
static bool take_step(planner *p, int from, double most, int into)
{
    take_nothing(p);
    bool has_work = false;
    for (size_t i = 0; i < p->count; i++) {
        member *m = &p->members[i];
        if (m->level != from) {
            continue;
        }
        if (p->bytes + lp_file_bytes(m->file) <= most) {
            take(p, m);
            has_work = true;
        } else if (has_work) {
            break;
        }
    }
    take_overlapped(p, into);
    return has_work && lp_budget_allows(p->arranger->budget, p->bytes);
}

/* Unordered files come first, since ordering them gains most. Then the highest level moves down. */
static int take_what_fits(planner *p)
{
    const double budget = (double)p->arranger->budget->left;
    int highest = LP_UNMARKED;
    for (size_t i = 0; i < p->count; i++) {
        highest = LP_MAX(highest, p->members[i].level);
    }
    /* Some level within as many as there are files is empty. */
    const int last = (int)LP_MIN((size_t)(highest + 1), p->count);
    for (int into = 0; into <= last; into++) {
        if (take_step(p, LP_UNMARKED, budget, into)) {
            return into;
        }
    }
    for (int into = 0; highest >= p->levels && into < LP_MIN(highest, last + 1); into++) {
        for (int64_t most = p->arranger->budget->left; most > 0; most = most * 3 / 4) {
            if (take_step(p, highest, (double)most, into)) {
                return into;
            }
            if (p->bytes == 0) {
                break;
            }
        }
    }
    return LP_UNMARKED;
}

/* Equal keys keep the order in which their rows arrived. */
static lp_status add_task(const planner *p, const lp_candidates *candidates,
                          const lp_selection *selection, int level, lp_error *err)
{
    lp_arena *arena = p->arranger->arena;
    bool *is_taken = LP_NEW(arena, bool, p->count);
    LP_TRY_ALLOC(is_taken, err);
    for (size_t i = 0; i < p->count; i++) {
        is_taken[p->members[i].arrival] = p->members[i].is_taken;
    }
    lp_file_list inputs = {0};
    for (size_t i = 0; i < p->count; i++) {
        LP_TRY_ALLOC(!is_taken[i] || LP_PUSH(arena, &inputs, candidates->items[i].file), err);
    }
    lp_task *task;
    return lp_arranger_add_task(p->arranger, selection, inputs, level, &task, err);
}

lp_status lp_plan_cluster(const lp_arranger *arranger, int levels, lp_selection *selection,
                          lp_error *err)
{
    const lp_order *order = arranger->order;
    planner p = {.arranger = arranger,
                 .levels = levels,
                 .dimensions = lp_order_is_lexical(order) ? 1 : order->key_count};
    lp_candidates candidates;
    LP_TRY(lp_arranger_candidates(arranger, selection, levels > LP_SORT_LEVELS, &candidates, err));
    if (candidates.count == 0) {
        return LP_OK;
    }
    LP_TRY(enrol(&p, &candidates, err));
    int level = take_all_that_is_due(&p);
    if (level == LP_UNMARKED) {
        selection->skip_reason = levels > LP_SORT_LEVELS ? "its files are already clustered"
                                                         : "its files are already in that order";
        return LP_OK;
    }
    if (!lp_budget_allows(arranger->budget, p.bytes)) {
        arranger->budget->fell_short = true;
        level = take_what_fits(&p);
    }
    if (level == LP_UNMARKED) {
        selection->skip_reason = LP_OVER_BUDGET;
        return LP_OK;
    }
    return add_task(&p, &candidates, selection, level, err);
}
