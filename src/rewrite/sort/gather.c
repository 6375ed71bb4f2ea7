/*
 * Nearly every load here misses the cache. So a batch of rows goes through several short loops,
 * each with one miss an item and no item waiting for another, and the misses overlap.
 */
#include "rewrite/sort/gather.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    BATCH_ROWS = 2048,
    BATCH_BYTES = 256 * 1024,
    LOOKAHEAD = 24,
    LARGE_DICTIONARY = 1024 * 1024,
};

/* Where an entry is; then, if it has a value, where that is. */
typedef struct {
    union {
        const lp_part *part;
        const uint8_t *value;
    };
    size_t entry;
} place;

typedef struct {
    const lp_block_set *set;
    size_t index;
    const lp_held_column *column;
    lp_vector_visitor visit;
    void *argument;

    lp_buffer places;
    lp_buffer repetition;
    lp_buffer definition;
    lp_buffer slots; /* indices, or the offsets of byte arrays */
    lp_buffer data;
} gatherer;

/* ---- Entries ---- */

INLINE place place_of(const lp_block *blocks, size_t column, lp_row_ref ref)
{
    return (place){.part = &blocks[lp_row_ref_slot(ref)].parts[column],
                   .entry = lp_row_ref_row(ref)};
}

static lp_status find_rows(gatherer *self, const lp_row_ref *refs, lp_pq_vector *vector,
                           lp_error *err)
{
    const lp_block *blocks = self->set->blocks;
    const size_t column = self->index;
    const size_t rows = vector->rows;
    place *places = lp_buffer_resize(&self->places, rows, sizeof *places);
    LP_TRY_ALLOC(places, err);
    for (size_t i = 0; i < rows; i++) {
        places[i] = place_of(blocks, column, refs[i]);
    }
    vector->entries = rows;
    return LP_OK;
}

static lp_status find_lists(gatherer *self, const lp_row_ref *refs, lp_pq_vector *vector,
                            lp_error *err)
{
    const lp_block *blocks = self->set->blocks;
    uint32_t bounds[BATCH_ROWS][2];
    size_t entries = 0;
    for (size_t i = 0; i < vector->rows; i++) {
        const place row = place_of(blocks, self->index, refs[i]);
        memcpy(bounds[i], &row.part->starts[row.entry], sizeof bounds[i]);
    }
    size_t rows = 0;
    for (; rows < vector->rows && entries * sizeof(place) < BATCH_BYTES; rows++) {
        entries += bounds[rows][1] - bounds[rows][0];
    }
    place *places = lp_buffer_resize(&self->places, entries, sizeof *places);
    uint8_t *repetition = lp_buffer_resize(&self->repetition, entries, 1);
    LP_TRY_ALLOC(places && repetition, err);
    for (size_t i = 0, at = 0; i < rows; i++) {
        /* Most lists are short. Four places, spilling into the padding, spare them a branch. */
        const lp_part *part = place_of(blocks, self->index, refs[i]).part;
        const size_t length = bounds[i][1] - bounds[i][0];
        for (size_t j = 0; j < LP_PADDING / sizeof *places; j++) {
            places[at + j] = (place){.part = part, .entry = bounds[i][0] + j};
        }
        for (size_t j = LP_PADDING / sizeof *places; j < length; j++) {
            places[at + j] = (place){.part = part, .entry = bounds[i][0] + j};
        }
        at += length;
    }
    for (size_t i = 0; i < entries; i++) {
        repetition[i] = places[i].part->repetition[places[i].entry];
    }
    vector->rows = rows;
    vector->entries = entries;
    vector->repetition = repetition;
    return LP_OK;
}

/* Leaves only the places of entries that have a value. */
static lp_status find_present(gatherer *self, lp_pq_vector *vector, lp_error *err)
{
    const uint8_t defined = self->column->defined;
    const size_t entries = vector->entries;
    place *places = (void *)self->places.data;
    uint8_t *definition = lp_buffer_resize(&self->definition, entries, 1);
    LP_TRY_ALLOC(definition, err);
    vector->definition = defined > 0 ? definition : NULL;
    vector->present = entries;
    if (!self->column->has_nulls) {
        memset(definition, defined, entries);
        return LP_OK;
    }
    for (size_t i = 0; i < entries; i++) {
        const uint8_t *levels = places[i].part->definition;
        definition[i] = levels ? levels[places[i].entry] : defined;
    }
    size_t present = 0;
    for (size_t i = 0; i < entries; i++) {
        places[present] = places[i];
        present += definition[i] == defined;
    }
    vector->present = present;
    return LP_OK;
}

/* ---- Values ---- */

static lp_status visit_indices(gatherer *self, lp_pq_vector *vector, lp_error *err)
{
    const lp_held_column *column = self->column;
    const place *places = (const void *)self->places.data;
    const size_t count = vector->present;
    uint32_t *indices = lp_buffer_resize(&self->slots, count, sizeof *indices);
    LP_TRY_ALLOC(indices, err);
    for (size_t i = 0; i < count; i++) {
        indices[i] = places[i].part->indices[places[i].entry];
    }
    vector->values = column->shared;
    vector->indices = indices;
    vector->dictionary_id = column->shared_id;
    vector->filtered = true; /* a file's dictionary gets only the values of its own rows */
    vector->dictionary_gain = column->dictionary.values.data.len > LARGE_DICTIONARY ? 2 : 0;
    return self->visit(self->argument, vector, err);
}

/* Inlined with a constant width, each copy is one move. */
INLINE void copy_fixed(const place *places, size_t count, size_t width, uint8_t *to)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * width, places[i].value, width);
    }
}

static lp_status visit_fixed(gatherer *self, lp_pq_vector *vector, lp_error *err)
{
    const place *places = (const void *)self->places.data;
    const size_t width = self->column->width;
    uint8_t *data = lp_buffer_resize(&self->data, vector->present, width);
    LP_TRY_ALLOC(data, err);
    if (width == sizeof(uint64_t)) {
        copy_fixed(places, vector->present, sizeof(uint64_t), data);
    } else if (width == sizeof(uint32_t)) {
        copy_fixed(places, vector->present, sizeof(uint32_t), data);
    } else {
        copy_fixed(places, vector->present, width, data);
    }
    vector->values = (lp_pq_values){.count = vector->present, .width = width, .data = data};
    return self->visit(self->argument, vector, err);
}

/* Copies values until a batch's bytes are reached, and tells how many. */
static lp_status copy_byte_arrays(gatherer *self, const place *places, size_t count,
                                  lp_pq_values *out, lp_error *err)
{
    uint32_t *offsets = lp_buffer_resize(&self->slots, count + 1, sizeof *offsets);
    self->data.len = 0;
    LP_TRY_ALLOC(offsets && lp_buffer_reserve(&self->data, 0), err);
    size_t i = 0;
    for (; i < count && self->data.len < BATCH_BYTES; i++) {
        const uint8_t *ahead = places[LP_MIN(i + LOOKAHEAD, count - 1)].value;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + LP_PADDING - 1);
        const size_t size = 4 + (size_t)lp_load_u32(places[i].value);
        offsets[i] = (uint32_t)self->data.len;
        uint8_t *to = lp_buffer_extend(&self->data, size);
        LP_TRY_ALLOC(to, err);
        if (size <= LP_PADDING) {
            memcpy(to, places[i].value, LP_PADDING);
        } else {
            memcpy(to, places[i].value, size);
        }
    }
    offsets[i] = (uint32_t)self->data.len;
    *out = (lp_pq_values){.count = i, .data = self->data.data, .offsets = offsets};
    return LP_OK;
}

/* The entries that come before the value after the first `values`. */
static size_t entries_holding(const lp_pq_vector *vector, size_t values, uint8_t defined)
{
    if (values == vector->present) {
        return vector->entries;
    }
    size_t entries = 0;
    for (; values > 0; entries++) {
        values -= !vector->definition || vector->definition[entries] == defined;
    }
    return entries;
}

static lp_status visit_byte_arrays(gatherer *self, lp_pq_vector *rest, lp_error *err)
{
    const uint8_t defined = self->column->defined;
    const place *places = (const void *)self->places.data;
    while (rest->entries > 0) {
        LP_TRY(copy_byte_arrays(self, places, rest->present, &rest->values, err));
        places += rest->values.count;
        const size_t entries = entries_holding(rest, rest->values.count, defined);
        const lp_pq_vector front = lp_pq_vector_take_entries(rest, entries, defined);
        LP_TRY(self->visit(self->argument, &front, err));
    }
    return LP_OK;
}

static lp_status visit_values(gatherer *self, lp_pq_vector *vector, lp_error *err)
{
    const lp_held_column *column = self->column;
    const size_t count = vector->present;
    if (lp_held_column_shares(column) && count > 0) {
        return visit_indices(self, vector, err);
    }
    place *places = (void *)self->places.data;
    for (size_t i = 0; i < count; i++) {
        places[i].value = lp_part_address(places[i].part, column, places[i].entry);
    }
    return column->width ? visit_fixed(self, vector, err) : visit_byte_arrays(self, vector, err);
}

static lp_status gather(gatherer *self, const lp_row_ref *refs, size_t count, lp_error *err)
{
    for (size_t done = 0; done < count;) {
        lp_pq_vector vector = {.rows = LP_MIN(count - done, BATCH_ROWS),
                               .encoding = self->column->encoding};
        LP_TRY((self->column->repeats ? find_lists : find_rows)(self, refs + done, &vector, err));
        done += vector.rows;
        LP_TRY(find_present(self, &vector, err));
        LP_TRY(visit_values(self, &vector, err));
    }
    return LP_OK;
}

lp_status lp_gather_column(const lp_block_set *set, size_t column, const lp_row_ref *refs,
                           size_t count, lp_vector_visitor visit, void *argument, lp_error *err)
{
    gatherer self = {set, column, &set->columns[column], visit, .argument = argument};
    const lp_status status = gather(&self, refs, count, err);
    lp_buffer_release(&self.places);
    lp_buffer_release(&self.repetition);
    lp_buffer_release(&self.definition);
    lp_buffer_release(&self.slots);
    lp_buffer_release(&self.data);
    return status;
}

lp_status lp_gather_block(const lp_block_set *set, const lp_row_ref *refs, size_t count,
                          lp_block *out, lp_error *err)
{
    lp_status status = lp_block_start(out, set, count, err);
    for (size_t i = 0; i <= set->leaf_count && status == LP_OK; i++) {
        lp_part_builder builder = {.column = &set->columns[i]};
        status = lp_gather_column(set, i, refs, count, lp_part_builder_add, &builder, err);
        if (status == LP_OK) {
            status = lp_part_builder_finish(&builder, &out->parts[i], err);
        }
        lp_part_builder_release(&builder);
    }
    return status == LP_OK ? lp_block_weigh(out, set, err) : status;
}
