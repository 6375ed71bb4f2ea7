/*
 * footer.h: what a Parquet footer says, as far as reading the pages needs it.
 */
#pragma once

#include "codec/compress.h"
#include "model/properties.h"
#include "parquet/schema.h"

typedef struct {
    lp_codec codec;
    int64_t offset; /* of its first page */
    int64_t size;   /* stored, with the page headers */
    int64_t uncompressed_size;
    int64_t entries;
    bool has_offset_index; /* which promises that pages start on row boundaries */

    /* As the writer recorded them; empty and zero if it did not. New files get fresh ones. */
    lp_cursor claimed_minimum;
    lp_cursor claimed_maximum;
    int64_t claimed_nulls;
    bool claims_nulls;
    bool has_legacy_bounds; /* `min` and `max`, which were found by signed comparison */
} lp_pq_chunk;

typedef struct {
    int64_t rows;
    int64_t size;
    const lp_pq_chunk *chunks; /* one for each leaf */
} lp_pq_row_group;

typedef struct {
    lp_pq_schema schema;
    lp_cursor encoded_schema; /* equal bytes mean an equal schema */
    int64_t rows;             /* summed over the row groups: some writers leave the total at zero */
    const lp_pq_row_group *row_groups;
    size_t row_group_count;
    lp_properties keys;
    bool has_binary_keys;   /* one holds a NUL, at which its text ends */
    const char *created_by; /* never NULL */
} lp_pq_footer;

/*
 * Decodes FileMetaData, and checks that every chunk lies before `data_end`. The footer borrows
 * `bytes`. Encryption, and columns kept in other files, are LP_REFUSED.
 */
lp_status lp_pq_footer_decode(lp_cursor bytes, int64_t data_end, lp_arena *arena, lp_pq_footer *out,
                              lp_error *err);
