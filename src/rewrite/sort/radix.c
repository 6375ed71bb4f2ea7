/*
 * Eight bytes of each key are copied beside its reference, and sorted from their highest varying
 * bit down. Rows that then tie load their next eight. Large ranges are cut into slices for the
 * threads, and so are their buckets.
 */
#include "rewrite/sort/radix.h"

#include <assert.h>
#include <stdlib.h>

#include "rewrite/sort/key.h"

enum {
    FEW = 24, /* sorted by insertion */
    WIDEST_DIGIT = 11,
    SLICE = 128 * 1024,
    MOST_SLICES = 32,
    DEEPEST = 8, /* ties within ties; beyond that, keys are compared whole */
};

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    lp_row_ref ref;
} item;

_Static_assert(2 * sizeof(item) == LP_SORT_BYTES_PER_ROW, "items and their spares");

/* Items whose keys are equal before `offset`, and as many spare ones. */
typedef struct {
    lp_context *context;
    const lp_block_set *set;
    item *items;
    item *spare;
    size_t count;
    size_t offset;
    int depth;
    bool keys_go_on; /* beyond the words that are loaded */
} range;

static lp_status sort_by_keys(range self, lp_error *err);
static lp_status sort_by_words(const range *self, lp_error *err);

static range subrange(const range *whole, size_t first, size_t end)
{
    range part = *whole;
    part.items += first;
    part.spare += first;
    part.count = end - first;
    return part;
}

static size_t slice_count(const range *self)
{
    return LP_MIN(self->count / SLICE + 1, MOST_SLICES);
}

static range slice_of(const range *self, size_t index)
{
    const size_t slices = slice_count(self);
    return subrange(self, self->count * index / slices, self->count * (index + 1) / slices);
}

static lp_status for_each_slice(const range *self, lp_work work, void *argument, lp_error *err)
{
    const size_t slices = slice_count(self);
    return slices == 1 ? work(argument, 0, err)
                       : lp_parallel_for(self->context->compute, slices, work, argument, err);
}

/* The bits in which any word differs from `word`. */
static uint64_t varying_bits(const range *self, uint64_t word)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < self->count; i++) {
        bits |= self->items[i].word ^ word;
    }
    return bits;
}

/* ---- Small ranges, and ties ---- */

static lp_status break_tie(range tie, lp_error *err)
{
    tie.offset += sizeof(uint64_t);
    tie.depth++;
    return tie.keys_go_on && tie.count > 1 ? sort_by_keys(tie, err) : LP_OK;
}

static lp_status sort_few(const range *self, lp_error *err)
{
    item *items = self->items;
    for (size_t i = 1; i < self->count; i++) {
        const item next = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].word > next.word; at--) {
            items[at] = items[at - 1];
        }
        items[at] = next;
    }
    for (size_t first = 0, end = 1; self->keys_go_on && end <= self->count; end++) {
        if (end == self->count || items[end].word != items[first].word) {
            LP_TRY(break_tie(subrange(self, first, end), err));
            first = end;
        }
    }
    return LP_OK;
}

static int compare_whole(const void *left, const void *right, void *set)
{
    const lp_row_ref a = ((const item *)left)->ref;
    const lp_row_ref b = ((const item *)right)->ref;
    const int order = lp_cursor_compare(lp_block_set_key(set, a), lp_block_set_key(set, b));
    return order ? order : (a > b) - (a < b);
}

/* ---- One digit ---- */

typedef struct {
    const range *range;
    int shift;
    size_t buckets;
    uint32_t *places; /* for each slice and bucket: its count; where it goes; where it ends */
} split;

static lp_status count_digits(void *argument, size_t index, lp_error *err)
{
    (void)err;
    const split self = *(const split *)argument;
    const range slice = slice_of(self.range, index);
    uint32_t *counts = memset(self.places + index * self.buckets, 0, self.buckets * sizeof *counts);
    for (size_t i = 0; i < slice.count; i++) {
        counts[slice.items[i].word >> self.shift & (self.buckets - 1)]++;
    }
    return LP_OK;
}

static void place_buckets(const split *self, size_t slices)
{
    uint32_t place = 0;
    for (size_t bucket = 0; bucket < self->buckets; bucket++) {
        for (size_t slice = 0; slice < slices; slice++) {
            const uint32_t count = self->places[slice * self->buckets + bucket];
            self->places[slice * self->buckets + bucket] = place;
            place += count;
        }
    }
}

static lp_status scatter(void *argument, size_t index, lp_error *err)
{
    (void)err;
    const split self = *(const split *)argument;
    const range slice = slice_of(self.range, index);
    item *to = self.range->spare;
    uint32_t *places = self.places + index * self.buckets;
    for (size_t i = 0; i < slice.count; i++) {
        to[places[slice.items[i].word >> self.shift & (self.buckets - 1)]++] = slice.items[i];
    }
    return LP_OK;
}

static lp_status sort_bucket(void *argument, size_t bucket, lp_error *err)
{
    const split *self = argument;
    const uint32_t *ends = self->places + (slice_count(self->range) - 1) * self->buckets;
    const range part = subrange(self->range, bucket > 0 ? ends[bucket - 1] : 0, ends[bucket]);
    memcpy(part.items, part.spare, part.count * sizeof(item));
    return sort_by_words(&part, err);
}

static lp_status split_in_parallel(split *self, lp_error *err)
{
    lp_context *context = self->range->context;
    LP_TRY(lp_check_cancelled(context, err));
    LP_TRY(for_each_slice(self->range, count_digits, self, err));
    place_buckets(self, slice_count(self->range));
    LP_TRY(for_each_slice(self->range, scatter, self, err));
    return lp_parallel_for(context->compute, self->buckets, sort_bucket, self, err);
}

/* Neighbouring small buckets are in order among themselves, so one insertion sort serves them. */
static lp_status split_alone(split self, lp_error *err)
{
    uint32_t ends[1 << WIDEST_DIGIT];
    const range *whole = self.range;
    self.places = ends;
    LP_TRY(count_digits(&self, 0, err));
    place_buckets(&self, 1);
    LP_TRY(scatter(&self, 0, err));
    memcpy(whole->items, whole->spare, whole->count * sizeof(item));
    size_t unsorted = 0;
    for (size_t bucket = 0, first = 0; bucket < self.buckets; first = ends[bucket++]) {
        if (ends[bucket] - first > FEW) {
            const range small = subrange(whole, unsorted, first);
            const range large = subrange(whole, first, ends[bucket]);
            LP_TRY(sort_few(&small, err));
            LP_TRY(sort_by_words(&large, err));
            unsorted = ends[bucket];
        }
    }
    const range small = subrange(whole, unsorted, whole->count);
    return sort_few(&small, err);
}

static lp_status sort_by_words(const range *self, lp_error *err)
{
    if (self->count <= FEW) {
        return sort_few(self, err);
    }
    const uint64_t varying = varying_bits(self, self->items[0].word);
    if (varying == 0) {
        return break_tie(*self, err);
    }
    const int highest = 64 - __builtin_clzll(varying);
    const int bits = LP_MIN(LP_MIN(64 - __builtin_clzll(self->count), WIDEST_DIGIT), highest);
    split digit = {.range = self, .shift = highest - bits, .buckets = (size_t)1 << bits};
    if (slice_count(self) == 1) {
        return split_alone(digit, err);
    }
    LP_TRY_ALLOC(digit.places = lp_alloc(slice_count(self) * digit.buckets * sizeof(uint32_t)),
                 err);
    const lp_status status = split_in_parallel(&digit, err);
    lp_free(digit.places);
    return status;
}

/* ---- Loading words ---- */

typedef struct {
    const range *range;
    uint64_t first_word;
    atomic_uint_least64_t varying;
    atomic_bool keys_go_on;
} loading;

static lp_status load_words(void *argument, size_t index, lp_error *err)
{
    (void)err;
    loading *self = argument;
    const range slice = slice_of(self->range, index);
    size_t longest = 0;
    for (size_t i = 0; i < slice.count; i++) {
        const lp_cursor key = lp_block_set_key(slice.set, slice.items[i].ref);
        slice.items[i].word = lp_key_word(key, slice.offset);
        longest = LP_MAX(longest, key.len);
    }
    self->varying |= varying_bits(&slice, self->first_word);
    if (longest > slice.offset + sizeof(uint64_t)) {
        self->keys_go_on = true;
    }
    return LP_OK;
}

static lp_status sort_by_keys(range self, lp_error *err)
{
    if (self.depth > DEEPEST) {
        qsort_r(self.items, self.count, sizeof(item), compare_whole, (void *)self.set);
        return LP_OK;
    }
    /* Bytes that all keys share are passed over, so that a word holds what tells them apart. */
    for (;;) {
        const lp_cursor first = lp_block_set_key(self.set, self.items[0].ref);
        loading words = {.range = &self, .first_word = lp_key_word(first, self.offset)};
        LP_TRY(for_each_slice(&self, load_words, &words, err));
        self.keys_go_on = words.keys_go_on;
        const size_t shared = words.varying ? (size_t)__builtin_clzll(words.varying) / 8 : 8;
        if (!self.keys_go_on || shared == 0 || (shared < 8 && self.count <= FEW)) {
            return sort_by_words(&self, err);
        }
        self.offset += shared;
    }
}

/* ---- The sort ---- */

typedef struct {
    range all;
    lp_row_ref *refs;
    atomic_uint_least64_t balance; /* the references put in, less those taken out */
} sorting;

static lp_status list_rows(void *argument, size_t index, lp_error *err)
{
    (void)err;
    sorting *self = argument;
    const range slice = slice_of(&self->all, index);
    const lp_block *blocks = slice.set->blocks;
    size_t slot = 0;
    size_t row = (size_t)(slice.items - self->all.items);
    uint64_t sum = 0;
    for (size_t i = 0; i < slice.count; i++, row++) {
        while (row >= blocks[slot].rows) {
            row -= blocks[slot++].rows;
        }
        sum += slice.items[i].ref = lp_row_ref_of(slot, row);
    }
    self->balance += sum;
    return LP_OK;
}

static lp_status take_refs(void *argument, size_t index, lp_error *err)
{
    (void)err;
    sorting *self = argument;
    const range slice = slice_of(&self->all, index);
    lp_row_ref *refs = self->refs + (slice.items - self->all.items);
    uint64_t sum = 0;
    for (size_t i = 0; i < slice.count; i++) {
        sum += refs[i] = slice.items[i].ref;
    }
    self->balance -= sum;
    return LP_OK;
}

static lp_status sort_all(sorting *self, lp_error *err)
{
    range *all = &self->all;
    LP_TRY_ALLOC(all->items = lp_alloc(all->count * sizeof(item)), err);
    LP_TRY_ALLOC(all->spare = lp_alloc(all->count * sizeof(item)), err);
    LP_TRY(for_each_slice(all, list_rows, self, err));
    if (all->count > 1) {
        LP_TRY(sort_by_keys(*all, err));
    }
    /* The spare items' memory has been touched already, so it is the cheapest for the result. */
    self->refs = (void *)all->spare;
    LP_TRY(for_each_slice(all, take_refs, self, err));
    assert(self->balance == 0);
    LP_TRY_ALLOC(self->refs = lp_realloc(all->spare, all->count * sizeof *self->refs), err);
    all->spare = NULL;
    return LP_OK;
}

lp_status lp_radix_sort(lp_context *context, const lp_block_set *set, lp_row_ref **out,
                        lp_error *err)
{
    sorting self = {.all = {.context = context, .set = set, .count = set->rows}};
    const lp_status status = sort_all(&self, err);
    *out = status == LP_OK ? self.refs : NULL;
    lp_free(self.all.items);
    lp_free(self.all.spare);
    return status;
}
