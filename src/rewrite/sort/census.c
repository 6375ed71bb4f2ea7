#include "rewrite/sort/census.h"

#include <stdlib.h>

#include "rewrite/deletes.h"
#include "rewrite/sort/scan.h"

enum { MOST_VALUES = 65536 };

typedef struct {
    lp_value value;
    double rows;
    double bytes;
} tally;

typedef struct {
    pthread_mutex_t lock;
    lp_map tallies; /* by a value's stored bytes */
    lp_arena arena; /* for the map's keys and values */
    size_t key_bytes;
    size_t key_limit;
    tally nulls;
    bool has_failed; /* memory ran out, and the map is not to be touched again */
} census;

/* ---- Counting in bounded memory (Misra and Gries) ---- */

/* The value's bytes, if any, are the entry's key. NULL when out of memory. */
static tally *add_tally(census *self, lp_map_entry *entry, tally first)
{
    tally *added = LP_NEW(&self->arena, tally, 1);
    entry->key.data = (const uint8_t *)lp_arena_copy(&self->arena, entry->key);
    if (!added || !entry->key.data) {
        return NULL;
    }
    *added = first;
    if (added->value.kind == LP_VALUE_BYTES) {
        added->value.bytes = entry->key;
    }
    self->key_bytes += entry->key.len;
    return entry->value = added;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static lp_status find_median_bytes(const lp_map *tallies, double *median, lp_error *err)
{
    double *bytes = lp_alloc(tallies->count * sizeof *bytes);
    LP_TRY_ALLOC(bytes, err);
    for (size_t i = 0; i < tallies->count; i++) {
        bytes[i] = ((const tally *)tallies->entries[i].value)->bytes;
    }
    qsort(bytes, tallies->count, sizeof *bytes, compare_doubles);
    *median = bytes[tallies->count / 2];
    lp_free(bytes);
    return LP_OK;
}

/* Takes the median from every tally, which at least half of them do not survive. */
static lp_status forget_rarest(census *self, lp_error *err)
{
    double median;
    LP_TRY(find_median_bytes(&self->tallies, &median, err));
    lp_map old = self->tallies;
    lp_arena old_arena = self->arena;
    self->tallies = (lp_map){0};
    self->arena = (lp_arena){0};
    self->key_bytes = 0;
    bool kept = true;
    for (size_t i = 0; kept && i < old.count; i++) {
        tally rest = *(const tally *)old.entries[i].value;
        if (rest.bytes > median) {
            rest.rows *= 1 - median / rest.bytes;
            rest.bytes -= median;
            lp_map_entry *entry = lp_map_insert(&self->tallies, old.entries[i].key);
            kept = entry && add_tally(self, entry, rest);
        }
    }
    lp_map_release(&old);
    lp_arena_release(&old_arena);
    return kept ? LP_OK : lp_no_memory(err);
}

static lp_status count_value(census *self, const lp_scanned *at, lp_cursor stored, double rows,
                             double row_size, lp_error *err)
{
    lp_map_entry *entry = lp_map_insert(&self->tallies, stored);
    LP_TRY_ALLOC(entry, err);
    if (!entry->value) {
        const tally first = {.value = lp_value_from_stored(at->field.leaf, stored)};
        LP_TRY_ALLOC(add_tally(self, entry, first), err);
    }
    tally *counted = entry->value;
    counted->rows += rows;
    counted->bytes += rows * row_size;
    return self->tallies.count > MOST_VALUES || self->key_bytes > self->key_limit
               ? forget_rarest(self, err)
               : LP_OK;
}

/* ---- Reading ---- */

/* `repeats` tells how often each dictionary entry occurs, or is NULL to count row by row. */
static lp_status count_values(census *self, const lp_scanned *at, const lp_pq_vector *vector,
                              const uint32_t *repeats, lp_error *err)
{
    const lp_pq_file *file = &at->source->file;
    const double row_size = (double)file->size / (double)file->footer.rows;
    const double nulls = (double)(vector->entries - vector->present);
    self->nulls.rows += nulls;
    self->nulls.bytes += nulls * row_size;
    for (size_t i = 0; i < (repeats ? vector->values.count : vector->present); i++) {
        if (!repeats) {
            LP_TRY(count_value(self, at, lp_pq_vector_value(vector, i), 1, row_size, err));
        } else if (repeats[i] > 0) {
            LP_TRY(count_value(self, at, lp_pq_value_at(&vector->values, i), repeats[i], row_size,
                               err));
        }
    }
    return LP_OK;
}

static lp_status count_vector(void *argument, const lp_scanned *at, const lp_pq_vector *vector,
                              lp_error *err)
{
    census *self = argument;
    uint32_t *repeats = NULL;
    if (vector->indices && vector->values.count <= 4 * vector->present) {
        LP_TRY_ALLOC(repeats = lp_alloc_zeroed(vector->values.count, sizeof *repeats), err);
        for (size_t i = 0; i < vector->present; i++) {
            repeats[vector->indices[i]]++;
        }
    }
    pthread_mutex_lock(&self->lock);
    lp_status status = self->has_failed ? lp_no_memory(err) : LP_OK;
    if (status == LP_OK) {
        status = count_values(self, at, vector, repeats, err);
    }
    self->has_failed = status != LP_OK;
    pthread_mutex_unlock(&self->lock);
    lp_free(repeats);
    return status;
}

/* ---- The result ---- */

static int by_value(const void *a, const void *b)
{
    return lp_value_compare(&((const lp_value_count *)a)->value,
                            &((const lp_value_count *)b)->value);
}

static bool list_tally(const tally *counted, lp_arena *arena, lp_value_counts *out)
{
    lp_value_count count = {counted->value, (int64_t)(counted->rows + 0.5),
                            (int64_t)(counted->bytes + 0.5)};
    return count.rows == 0 || (lp_value_keep(&count.value, arena) && LP_PUSH(arena, out, count));
}

/* NaNs are one value, whatever their bytes. */
static void join_equal_values(lp_value_counts *counts)
{
    size_t last = 0;
    for (size_t i = 1; i < counts->count; i++) {
        if (by_value(&counts->items[last], &counts->items[i]) == 0) {
            counts->items[last].rows += counts->items[i].rows;
            counts->items[last].bytes += counts->items[i].bytes;
        } else {
            counts->items[++last] = counts->items[i];
        }
    }
    counts->count = last + 1;
}

static lp_status list_tallies(const census *self, lp_arena *arena, lp_value_counts *out,
                              lp_error *err)
{
    LP_TRY_ALLOC(list_tally(&self->nulls, arena, out), err);
    for (size_t i = 0; i < self->tallies.count; i++) {
        LP_TRY_ALLOC(list_tally(self->tallies.entries[i].value, arena, out), err);
    }
    if (out->count > 1) {
        qsort(out->items, out->count, sizeof *out->items, by_value);
        join_equal_values(out);
    }
    return LP_OK;
}

lp_status lp_count_values(const lp_rewriter *rewriter, const lp_file_list *files, int32_t field_id,
                          lp_arena *arena, lp_value_counts *out, lp_error *err)
{
    *out = (lp_value_counts){0};
    if (!lp_field_is_orderable(rewriter->spec->schema, field_id)) {
        return lp_fail(err, LP_USAGE, "data files do not store that column, or it has no order");
    }
    const int64_t memory = lp_rewriter_memory(rewriter);
    const lp_delete_reader deletes = {rewriter->context, rewriter->store, rewriter->spec,
                                      memory / 2};
    census self = {.lock = PTHREAD_MUTEX_INITIALIZER, .key_limit = (size_t)memory / 8};
    lp_arena scratch = {0};
    lp_deleted_rows *deleted = NULL;
    lp_status status = lp_deletes_resolve(&deletes, files, &scratch, &deleted, err);
    if (status == LP_OK) {
        const lp_key_scan scan = {rewriter, files, deleted, &(lp_sort_key){.field_id = field_id},
                                  1};
        status = lp_key_scan_run(&scan, count_vector, &self, err);
    }
    if (status == LP_OK) {
        status = list_tallies(&self, arena, out, err);
    }
    lp_map_release(&self.tallies);
    lp_arena_release(&self.arena);
    lp_arena_release(&scratch);
    return status;
}
