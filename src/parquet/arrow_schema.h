/*
 * arrow_schema.h: the footer key "ARROW:schema", from which Arrow's readers restore the types that
 * Parquet cannot state. It is a FlatBuffer (Arrow's Schema.fbs) in base64, which we edit in place.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define LP_ARROW_SCHEMA_KEY "ARROW:schema"

/* One of the schema's own keys, which Arrow prefers to the footer's. */
typedef struct {
    lp_cursor name;
    lp_cursor value;
} lp_arrow_key;

/* A column that is read as indices into its distinct values. */
typedef struct {
    size_t leaf;
    size_t bits_at; /* where the width of an index is stored */
    bool is_signed;
} lp_arrow_dictionary;

/* Zero is empty. */
typedef struct {
    lp_buffer bytes;
    lp_buffer columns; /* equal for equal columns, whatever their layout and their indices' width */
    LP_LIST(lp_arrow_key) keys;
    LP_LIST(lp_arrow_dictionary) dictionaries;
    bool has_ordered_dictionary; /* whose order only its dictionary pages tell */
    lp_arena arena;
} lp_arrow_schema;

/* LP_CORRUPT if it is damaged or has a type unknown to us. Release it after a failure too. */
lp_status lp_arrow_schema_decode(const char *text, lp_arrow_schema *out, lp_error *err);

/* False, and nothing changes, if the new value is longer. */
bool lp_arrow_schema_set_key(lp_arrow_schema *schema, lp_arrow_key *key, lp_cursor value);

/* Makes the indices wide enough for that many distinct values. */
void lp_arrow_schema_fit_indices(lp_arrow_schema *schema, const lp_arrow_dictionary *dictionary,
                                 int64_t values);

/* NULL when out of memory. */
const char *lp_arrow_schema_encode(const lp_arrow_schema *schema, lp_arena *arena);

void lp_arrow_schema_release(lp_arrow_schema *schema);
