#include "parquet/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/value.h"
#include "parquet/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNTRANSLATED UINT32_MAX

/* A slot is zero, or eight bits of the hash above the entry's index plus one. */
enum { INDEX_BITS = 24, INDEX_MASK = (1 << INDEX_BITS) - 1 };

/* Values are hashed a batch ahead of their probes, so that the cache misses overlap. */
enum { BATCH = 128, FEWEST_SLOTS = 1024 };

void lp_pq_dictionary_clear(lp_pq_dictionary *dictionary, size_t width)
{
    lp_pq_value_buffer_clear(&dictionary->values, width);
    dictionary->slots.len = 0;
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

/* Keeps the slots at most half full once `extra` entries are added. */
static lp_status make_room(lp_pq_dictionary *dictionary, size_t extra, lp_error *err)
{
    const size_t wanted = 2 * (dictionary->values.count + extra);
    if (wanted <= dictionary->slots.len / sizeof(uint32_t)) {
        return LP_OK;
    }
    const size_t count = (size_t)1 << lp_pq_bit_width(LP_MAX(wanted, FEWEST_SLOTS) - 1);
    lp_pq_values values;
    LP_TRY(lp_pq_value_buffer_view(&dictionary->values, &values, err));
    uint32_t *slots = lp_buffer_resize(&dictionary->slots, count, sizeof *slots);
    LP_TRY_ALLOC(slots, err);
    memset(slots, 0, count * sizeof *slots);
    for (size_t i = 0; i < values.count; i++) {
        const uint32_t hash = hash_of(lp_pq_value_at(&values, i), values.width);
        size_t at = hash & (count - 1);
        while (slots[at]) {
            at = (at + 1) & (count - 1);
        }
        slots[at] = (hash & ~(uint32_t)INDEX_MASK) | (uint32_t)(i + 1);
    }
    return LP_OK;
}

/* The first slot from `at` that is empty or has the hash's tag. */
INLINE size_t find_tag(const uint32_t *slots, size_t mask, size_t at, uint32_t hash)
{
    while (slots[at] && (slots[at] ^ hash) > INDEX_MASK) {
        at = (at + 1) & mask;
    }
    return at;
}

/* False when out of memory. Inlined with a constant width, hashing and comparing are a few moves.
 */
INLINE bool intern_batch(lp_pq_dictionary *dictionary, const lp_pq_values *values, size_t width,
                         size_t first, size_t count, uint32_t *out)
{
    const lp_pq_values from = *values;
    lp_pq_value_buffer *entries = &dictionary->values;
    uint32_t *slots = (void *)dictionary->slots.data;
    const size_t mask = dictionary->slots.len / sizeof *slots - 1;
    uint32_t hashes[BATCH];
    uint32_t places[BATCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(value_at(&from, width, first + i), width);
        __builtin_prefetch(&slots[hashes[i] & mask]);
    }
    for (size_t i = 0; i < count; i++) {
        places[i] = (uint32_t)find_tag(slots, mask, hashes[i] & mask, hashes[i]);
    }
    for (size_t i = 0; i < count && entries->count > 0; i++) {
        const uint32_t number = slots[places[i]] & INDEX_MASK;
        const uint8_t *entry = entry_at(entries, width, number - (number > 0));
        __builtin_prefetch(entry);
        if (width == 0) {
            __builtin_prefetch(entry + 48);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const lp_cursor value = value_at(&from, width, first + i);
        size_t at = places[i];
        while (slots[at] && !entry_equals(entry_at(entries, width, (slots[at] & INDEX_MASK) - 1),
                                          width, value)) {
            at = find_tag(slots, mask, (at + 1) & mask, hashes[i]);
        }
        if (!slots[at]) {
            lp_pq_value_buffer_add(entries, value);
            if (entries->data.failed || entries->offsets.failed) {
                return false;
            }
            slots[at] = (hashes[i] & ~(uint32_t)INDEX_MASK) | (uint32_t)entries->count;
        }
        out[i] = (slots[at] & INDEX_MASK) - 1;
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

    /* Writers number values as they first meet them, so a page needs the next stretch of entries.
     */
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
    kernels->remap(vector->indices, vector->present, table, out);
    return LP_OK;
}

void lp_pq_dictionary_release(lp_pq_dictionary *dictionary)
{
    lp_pq_value_buffer_release(&dictionary->values);
    lp_buffer_release(&dictionary->slots);
    lp_buffer_release(&dictionary->translation);
}
