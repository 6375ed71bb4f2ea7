/*
 * filer.h: writes sorted rows into files of the right size, one column to a thread.
 */
#pragma once

#include "rewrite/output.h"
#include "rewrite/rota.h"
#include "rewrite/sort/cut.h"

/* Zero beyond the first group of fields, which the caller sets and keeps alive. */
typedef struct {
    const lp_rewriter *rewriter;
    lp_store *sink; /* NULL to count the bytes only */
    const lp_write_spec *spec;
    lp_compression compression;
    const lp_properties *marks; /* footer keys, read when a file ends */
    int64_t row_group_size;
    size_t dictionary_memory; /* a row group also ends when its dictionaries take this much */
    const lp_arrangement *arrangement;
    const lp_block_set *set;
    const lp_outline *outline;
    double progress_per_row;
    lp_arena *arena; /* for the entries of `outputs` */

    lp_file_list outputs;
    double ratio; /* bytes written for a row's weight; zero until known */
    lp_rota rota;

    /* The segment. */
    bool is_started;
    lp_key_prefixes prefixes;
    lp_buffer stretch; /* the prefix of its current one */
    const lp_partition *partition;
    lp_write_spec segment_spec;
    lp_arena segment_arena;
    size_t segment_rows;

    /* The file. */
    lp_output output;
    lp_pq_schema written;
    lp_pq_node written_root;
    size_t rows;
    size_t weight;
    size_t start_depth;
    bool has_cut;
    lp_cut cut;
} lp_filer;

/* An lp_row_consumer, whose argument is the filer. */
lp_status lp_filer_add(void *filer, const lp_row_ref *refs, size_t count, lp_error *err);

/* Ends the last file. */
lp_status lp_filer_finish(lp_filer *filer, lp_error *err);

/* Discards an unfinished file. The finished ones are the caller's. */
void lp_filer_close(lp_filer *filer);
