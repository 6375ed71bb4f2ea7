/*
 * splicer.h: pours sources, in order, into new files of the right size.
 *
 * Row groups of the inputs are queued as pieces. A step then moves all the queued pieces, one
 * column to a thread. Between steps the splicer decides whether a row group or a file should end.
 */
#pragma once

#include "rewrite/column.h"
#include "rewrite/output.h"
#include "rewrite/pace.h"
#include "rewrite/rewrite.h"
#include "rewrite/rota.h"

/* Zero beyond the first group of fields, which the caller sets and keeps alive. */
typedef struct {
    const lp_rewriter *rewriter;
    lp_store *sink; /* NULL to count the bytes only */
    const lp_write_spec *spec;
    const lp_pq_schema *target;
    const lp_partition *partition;
    lp_compression compression;
    const lp_properties *marks; /* footer keys, read when a file ends */
    lp_pace pace;
    lp_arena *arena; /* for the entries of `outputs` */

    lp_file_list outputs;
    lp_page_counts pages;

    lp_output output;
    struct lp_splice_column *columns;
    lp_rota rota;
    lp_buffer pieces;
    double queued;    /* bytes of input in the pieces */
    int64_t buffered; /* the open row group's size after the last step */
    bool measured;    /* and whether that is exact */
} lp_splicer;

/* The weight of a source in the pace's `input_left`. */
double lp_splicer_weight(const lp_data_file *entry, const lp_deleted_rows *deleted);

/* Takes all of a bound source's live rows. It is borrowed until the next drain. */
lp_status lp_splicer_add(lp_splicer *splicer, lp_source *source, lp_error *err);

/* Moves what is queued, so that the sources can be closed. */
lp_status lp_splicer_drain(lp_splicer *splicer, lp_error *err);

/* Ends the last file. */
lp_status lp_splicer_finish(lp_splicer *splicer, lp_error *err);

/* After a failure: whether it came of reusing a page that ended in the middle of a row. */
bool lp_splicer_reused_half_a_row(const lp_splicer *splicer);

/* Discards an unfinished file. The finished ones are the caller's. */
void lp_splicer_close(lp_splicer *splicer);
