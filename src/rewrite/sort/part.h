/*
 * part.h: one column of a few thousand rows, decoded so that any row is found at once.
 *
 * Every entry has a slot, nulls too. A column with few distinct values keeps them in one dictionary
 * that all its parts share, and its slots are 16-bit indices. If the dictionary outgrows that,
 * later parts hold their own values, and the earlier ones stay as they are.
 */
#pragma once

#include "parquet/dictionary.h"

/* What all parts of a column have in common. Zero beyond the first group of fields. */
typedef struct {
    size_t width;    /* of a value; zero for byte arrays */
    uint8_t defined; /* the highest definition level */
    bool repeats;
    size_t dictionary_limit; /* in bytes; zero once parts hold their own values */

    bool has_nulls;
    bool has_shared_parts;
    lp_pq_encoding encoding; /* of the last input page that was not indexed */
    lp_pq_dictionary dictionary;
    lp_pq_values shared; /* a view of the dictionary */
    uint64_t shared_id;
    size_t longest_shared;
    size_t interned;
} lp_held_column;

/* Whether every part so far holds indices. */
static inline bool lp_held_column_shares(const lp_held_column *column)
{
    return column->dictionary_limit > 0;
}

void lp_held_column_release(lp_held_column *column);

/* All that is needed to find a part's arrays in its memory. */
typedef struct {
    uint32_t rows;
    uint32_t entries;
    uint32_t data_size;
    uint32_t row_size; /* on average, with every value spelled out */
    bool is_shared;
    bool has_offsets;
    bool has_nulls;
    bool is_lumpy; /* some rows may be far larger than the average */
} lp_part_shape;

/* Zero is empty. */
typedef struct {
    /* A slot is an index; else an offset into `data`; else `stride` bytes of it. */
    uint16_t *indices;
    uint32_t *offsets;
    uint8_t *data; /* PLAIN values. Equal byte arrays may be stored once. */
    size_t stride;

    uint8_t *definition; /* NULL if every entry has a value */
    uint8_t *repetition; /* these two in repeated columns only */
    uint32_t *starts;    /* each row's first entry, and the end of the last */

    lp_part_shape shape;
    uint8_t *memory; /* holds all the arrays */
    size_t size;
} lp_part;

/* Where the PLAIN form of an entry's value starts. */
static inline const uint8_t *lp_part_address(const lp_part *part, const lp_held_column *column,
                                             size_t entry)
{
    if (part->indices) {
        return lp_pq_values_bytes(&column->shared, part->indices[entry], 1).data;
    }
    return part->data + (part->offsets ? part->offsets[entry] : entry * part->stride);
}

static inline bool lp_part_has_value(const lp_part *part, const lp_held_column *column,
                                     size_t entry)
{
    return !part->definition || part->definition[entry] == column->defined;
}

/* The entry must have a value. */
static inline lp_cursor lp_part_value(const lp_part *part, const lp_held_column *column,
                                      size_t entry)
{
    const uint8_t *at = lp_part_address(part, column, entry);
    return column->width ? lp_cursor_of(at, column->width) : lp_cursor_of(at + 4, lp_load_u32(at));
}

/* The bytes of a row, with every value spelled out. */
size_t lp_part_row_size(const lp_part *part, const lp_held_column *column, size_t row);

/* Makes room for a part of that shape, with its arrays unset. */
lp_status lp_part_allocate(lp_part *part, const lp_held_column *column, lp_part_shape shape,
                           lp_error *err);
void lp_part_release(lp_part *part);

/*
 * Collects vectors into a part. Zero with a column is empty. One builder at a time may work on a
 * column, unless all are given only what was gathered from it.
 */
typedef struct {
    lp_held_column *column;
    size_t rows;
    size_t entries;
    size_t present;
    lp_buffer repetition;
    lp_buffer definition;
    lp_buffer indices;
    lp_pq_value_buffer values;
} lp_part_builder;

/* An lp_vector_visitor, whose argument is the builder. */
lp_status lp_part_builder_add(void *builder, const lp_pq_vector *vector, lp_error *err);
lp_status lp_part_builder_finish(lp_part_builder *builder, lp_part *out, lp_error *err);
void lp_part_builder_release(lp_part_builder *builder);

/* The bytes collected so far. This never shrinks. */
static inline size_t lp_part_builder_size(const lp_part_builder *builder)
{
    return builder->repetition.len + builder->definition.len + builder->indices.len +
           builder->values.data.len + builder->values.offsets.len;
}
