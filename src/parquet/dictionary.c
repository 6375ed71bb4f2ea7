#include "parquet/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/value.h"
#include "parquet/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNTRANSLATED UINT32_MAX

/* Values are hashed a batch ahead of their probes, so that the cache misses overlap. */
enum { BATCH = 128, BUCKET_SLOTS = 8, FEWEST_BUCKETS = 128 };

/*
 * The slots fill from the first, and a full bucket overflows into the next. All tags are compared
 * at once, so finding a known value takes one cache line and no branch that could be mispredicted.
 */
typedef struct {
    uint8_t indices[BUCKET_SLOTS][3];
    uint8_t tags[BUCKET_SLOTS]; /* eight bits of the hash; zero in an empty slot */
} bucket;

typedef struct {
    bucket *buckets;
    size_t mask;
} table_view;

void lp_pq_dictionary_clear(lp_pq_dictionary *dictionary, size_t width)
{
    lp_pq_value_buffer_clear(&dictionary->values, width);
    dictionary->buckets.len = 0;
    dictionary->source_id = 0;
}

INLINE lp_cursor value_at(const lp_pq_values *values, size_t width, size_t index)
{
    return width ? lp_cursor_of(values->data + index * width, width)
                 : lp_pq_value_at(values, index);
}

INLINE uint32_t hash_of(lp_cursor value, size_t width)
{
    if (width == 4 || width == 8) {
        const uint64_t bits = width == 4 ? lp_load_u32(value.data) : lp_load_u64(value.data);
        const lp_uint128 product = (lp_uint128)(bits ^ XXH_PRIME64_2) * XXH_PRIME64_1;
        const uint64_t folded = (uint64_t)(product >> 64) ^ (uint64_t)product;
        return (uint32_t)(folded >> 32) ^ (uint32_t)folded;
    }
    return (uint32_t)XXH3_64bits(value.data, value.len);
}

INLINE const uint8_t *entry_at(const lp_pq_value_buffer *entries, size_t width, size_t index)
{
    return entries->data.data +
           (width ? index * width : lp_load_u32(entries->offsets.data + 4 * index));
}

/* Both sides are padded, so short strings are compared as words, without a call. */
INLINE bool entry_equals(const uint8_t *entry, size_t width, lp_cursor value)
{
    if (width) {
        return memcmp(entry, value.data, width) == 0;
    }
    if (lp_load_u32(entry) != value.len) {
        return false;
    }
    entry += 4;
    if (value.len < 8) {
        return ((lp_load_u64(entry) ^ lp_load_u64(value.data)) &
                ~(UINT64_MAX << (8 * value.len))) == 0;
    }
    return memcmp(entry, value.data, value.len) == 0;
}

/* The buckets start up to one into their buffer, so that none lies in two cache lines. */
INLINE table_view table_of(const lp_pq_dictionary *dictionary)
{
    uint8_t *start = dictionary->buckets.data;
    _Static_assert(sizeof(bucket) <= LP_PADDING, "the last bucket reaches into the padding");
    return (table_view){.buckets = (void *)(start + -(uintptr_t)start % sizeof(bucket)),
                        .mask = dictionary->buckets.len / sizeof(bucket) - 1};
}

INLINE uint8_t tag_of(uint32_t hash)
{
    return (uint8_t)LP_MAX(hash >> 24, 1);
}

/* Sets the top bit in the byte of each slot with that tag. Only the lowest of them is certain. */
INLINE uint64_t match_tag(const bucket *in, uint8_t tag)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    const uint64_t differences = lp_load_u64(in->tags) ^ tag * ones;
    return (differences - ones) & ~differences & ones << 7;
}

/* Without a match, the last slot. */
INLINE size_t first_slot(uint64_t matches)
{
    return (size_t)__builtin_ctzll(matches | UINT64_C(1) << 63) / 8;
}

/* Zero in an empty slot. */
INLINE uint32_t index_in(const bucket *in, size_t slot)
{
    return lp_load_u32((const uint8_t *)in + slot * sizeof in->indices[0]) & 0xffffff;
}

INLINE void insert(table_view table, uint32_t hash, uint32_t index)
{
    size_t at = hash & table.mask;
    while (table.buckets[at].tags[BUCKET_SLOTS - 1]) {
        at = (at + 1) & table.mask;
    }
    bucket *into = &table.buckets[at];
    const size_t slot = first_slot(match_tag(into, 0));
    into->tags[slot] = tag_of(hash);
    memcpy(into->indices[slot], &index, sizeof into->indices[slot]);
}

/* Keeps the slots at most half full once `extra` entries are added. */
static lp_status make_room(lp_pq_dictionary *dictionary, size_t extra, lp_error *err)
{
    const size_t wanted = 2 * (dictionary->values.count + extra) / BUCKET_SLOTS + 1;
    if (wanted <= dictionary->buckets.len / sizeof(bucket)) {
        return LP_OK;
    }
    const size_t count = (size_t)1 << lp_pq_bit_width(LP_MAX(wanted, FEWEST_BUCKETS) - 1);
    lp_pq_values values;
    LP_TRY(lp_pq_value_buffer_view(&dictionary->values, &values, err));
    LP_TRY_ALLOC(lp_buffer_resize(&dictionary->buckets, count, sizeof(bucket)), err);
    const table_view table = table_of(dictionary);
    memset(table.buckets, 0, count * sizeof(bucket));
    for (size_t i = 0; i < values.count; i++) {
        insert(table, hash_of(lp_pq_value_at(&values, i), values.width), (uint32_t)i);
    }
    return LP_OK;
}

/* False when out of memory. */
INLINE bool find_or_add(table_view table, lp_pq_value_buffer *entries, size_t width,
                        lp_cursor value, uint32_t hash, uint32_t *index)
{
    for (size_t at = hash & table.mask;; at = (at + 1) & table.mask) {
        const bucket *in = &table.buckets[at];
        for (uint64_t matches = match_tag(in, tag_of(hash)); matches; matches &= matches - 1) {
            *index = index_in(in, first_slot(matches));
            if (entry_equals(entry_at(entries, width, *index), width, value)) {
                return true;
            }
        }
        if (!in->tags[BUCKET_SLOTS - 1]) {
            break;
        }
    }
    *index = (uint32_t)entries->count;
    lp_pq_value_buffer_add(entries, value);
    if (entries->data.failed || entries->offsets.failed) {
        return false;
    }
    insert(table, hash, *index);
    return true;
}

/* False when out of memory. With a constant width, hashing and comparing are a few moves. */
INLINE bool intern_batch(lp_pq_dictionary *dictionary, const lp_pq_values *values, size_t width,
                         size_t first, size_t count, uint32_t *out)
{
    const lp_pq_values from = *values;
    lp_pq_value_buffer *entries = &dictionary->values;
    const table_view table = table_of(dictionary);
    const bool can_guess = entries->count > 0;
    uint32_t hashes[BATCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(value_at(&from, width, first + i), width);
        __builtin_prefetch(&table.buckets[hashes[i] & table.mask]);
    }
    /* The first slot with a value's tag is nearly always its own. */
    for (size_t i = 0; i < count && can_guess; i++) {
        const bucket *in = &table.buckets[hashes[i] & table.mask];
        out[i] = index_in(in, first_slot(match_tag(in, tag_of(hashes[i]))));
        __builtin_prefetch(width ? entries->data.data + out[i] * width
                                 : entries->offsets.data + out[i] * sizeof(uint32_t));
    }
    for (size_t i = 0; i < count && can_guess && width == 0; i++) {
        __builtin_prefetch(entry_at(entries, 0, out[i]));
        __builtin_prefetch(entry_at(entries, 0, out[i]) + 48);
    }
    for (size_t i = 0; i < count; i++) {
        const lp_cursor value = value_at(&from, width, first + i);
        const bool guessed =
            can_guess && entry_equals(entry_at(entries, width, out[i]), width, value);
        if (!guessed && !find_or_add(table, entries, width, value, hashes[i], &out[i])) {
            return false;
        }
    }
    return true;
}

static lp_status intern(lp_pq_dictionary *dictionary, const lp_pq_values *from, size_t first,
                        size_t count, uint32_t *out, lp_error *err)
{
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t size = LP_MIN(count - done, BATCH);
        const size_t at = first + done;
        LP_TRY(make_room(dictionary, size, err));
        bool added;
        switch (from->width) {
        case 0:
            added = intern_batch(dictionary, from, 0, at, size, out + done);
            break;
        case 4:
            added = intern_batch(dictionary, from, 4, at, size, out + done);
            break;
        case 8:
            added = intern_batch(dictionary, from, 8, at, size, out + done);
            break;
        default:
            added = intern_batch(dictionary, from, from->width, at, size, out + done);
        }
        LP_TRY_ALLOC(added, err);
    }
    return LP_OK;
}

static lp_status meet_source(lp_pq_dictionary *dictionary, const lp_pq_vector *vector,
                             lp_error *err)
{
    if (dictionary->source_id != vector->dictionary_id) {
        uint32_t *table =
            lp_buffer_resize(&dictionary->translation, vector->values.count, sizeof *table);
        LP_TRY_ALLOC(table, err);
        memset(table, 0xff, vector->values.count * sizeof *table);
        dictionary->source_id = vector->dictionary_id;
        dictionary->translated = 0;
        dictionary->unchanged = 0;
    }
    return LP_OK;
}

/* Adds only the entries that rows use, so that nothing of a deleted row is kept. */
static lp_status translate_used(lp_pq_dictionary *dictionary, const lp_pq_vector *vector,
                                uint32_t *out, lp_error *err)
{
    uint32_t *table = (void *)dictionary->translation.data;
    for (size_t i = 0; i < vector->present; i++) {
        const uint32_t index = vector->indices[i];
        if (table[index] == UNTRANSLATED) {
            LP_TRY(intern(dictionary, &vector->values, index, 1, &table[index], err));
        }
        out[i] = table[index];
    }
    return LP_OK;
}

lp_status lp_pq_dictionary_index(lp_pq_dictionary *dictionary, const lp_pq_vector *vector,
                                 uint32_t *out, bool *unchanged, lp_error *err)
{
    *unchanged = false;
    if (!vector->indices || vector->present == 0) {
        return intern(dictionary, &vector->values, 0, vector->present, out, err);
    }
    LP_TRY(meet_source(dictionary, vector, err));
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    const size_t needed = (size_t)kernels->highest_index(vector->indices, vector->present) + 1;

    /* Writers number values as they meet them, so a page needs the next stretch of entries. */
    if (vector->filtered || needed > dictionary->translated + vector->present) {
        return translate_used(dictionary, vector, out, err);
    }
    uint32_t *table = (void *)dictionary->translation.data;
    const size_t first = dictionary->translated;
    if (needed > first) {
        LP_TRY(intern(dictionary, &vector->values, first, needed - first, table + first, err));
        dictionary->translated = needed;
    }
    while (dictionary->unchanged < needed &&
           table[dictionary->unchanged] == dictionary->unchanged) {
        dictionary->unchanged++;
    }
    *unchanged = dictionary->unchanged >= needed;
    kernels->remap(vector->indices, vector->present, table, needed, out);
    return LP_OK;
}

void lp_pq_dictionary_release(lp_pq_dictionary *dictionary)
{
    lp_pq_value_buffer_release(&dictionary->values);
    lp_buffer_release(&dictionary->buckets);
    lp_buffer_release(&dictionary->translation);
}
