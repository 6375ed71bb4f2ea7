/*
 * presorted.h: inputs that are in order already, and are merged straight from their files.
 *
 * Files whose keys follow one another form a chain, which is one run. So a merge holds as many
 * files open as overlap, however many there are.
 */
#pragma once

#include "rewrite/sort/arrangement.h"
#include "rewrite/sort/intake.h"
#include "rewrite/sort/merge.h"
#include "rewrite/sort/outline.h"

/* What it takes to open a source again. */
typedef struct {
    const lp_data_file *entry;
    const lp_binding *binding;
    lp_deleted_rows deleted;
} lp_shelved_source;

lp_status lp_shelved_source_open(const lp_shelved_source *shelved, lp_context *context,
                                 lp_store *store, lp_source *out, lp_error *err);

/* Zero beyond the first group of fields, which the caller sets and keeps alive. */
typedef struct {
    lp_store *store;
    const lp_arrangement *arrangement;
    lp_intake intake; /* unused: the pattern for those that read the files */

    /* Those that proved not to be in order, or overlap too many others. They need sorting. */
    LP_LIST(lp_shelved_source) rejected;

    lp_arena arena;
    LP_LIST(struct lp_sorted_file) files;
    LP_LIST(struct lp_chain) chains;
} lp_presorted;

/* Reads a bound source's keys, to check their order and to add them to the outline. */
lp_status lp_presorted_add(lp_presorted *presorted, const lp_source *source, lp_outline *outline,
                           lp_error *err);

/* Forms chains, and rejects those that cannot be read at once within `memory`. */
lp_status lp_presorted_link(lp_presorted *presorted, size_t memory, lp_error *err);

/* Appends an lp_run for each chain. */
void lp_presorted_list_runs(lp_presorted *presorted, lp_buffer *runs);

void lp_presorted_close(lp_presorted *presorted);
