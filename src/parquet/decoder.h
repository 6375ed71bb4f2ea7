/*
 * decoder.h: turns the pages of one column chunk into vectors, checking all that they hold.
 */
#pragma once

#include "parquet/encodings.h"

/* Zero is empty. */
typedef struct {
    const lp_pq_node *leaf;
    lp_codec codec;

    /* The chunk's dictionary, once its page was decoded. */
    uint64_t dictionary_id;
    lp_pq_values dictionary;
    size_t dictionary_size;
    lp_buffer dictionary_bytes;
    lp_pq_value_decoder dictionary_decoder;

    /* The last data page, or run of pages. */
    lp_pq_vector vector;
    lp_pq_stored stored; /* what of it could be reused; the caller decides whether to say so */
    lp_buffer bytes;
    lp_buffer repetition;
    lp_buffer definition;
    lp_buffer indices;
    lp_pq_value_decoder value_decoder;
} lp_pq_decoder;

/* Forgets the chunk before, and keeps the memory. */
void lp_pq_decoder_start(lp_pq_decoder *decoder, const lp_pq_node *leaf, lp_codec codec);

/* The page's body is not needed afterwards. */
lp_status lp_pq_decoder_load_dictionary(lp_pq_decoder *decoder, const lp_pq_page *page,
                                        lp_error *err);

/* Decodes a data page into `vector`, which may borrow from the page's body. */
lp_status lp_pq_decoder_load(lp_pq_decoder *decoder, const lp_pq_page *page, lp_error *err);

/* Adds an indexed page to the end of an indexed `vector`. */
lp_status lp_pq_decoder_extend(lp_pq_decoder *decoder, const lp_pq_page *page, lp_error *err);

void lp_pq_decoder_release(lp_pq_decoder *decoder);
