/*
 * footer.h: the end of an ORC file: a compressed footer, a postscript, and the postscript's length.
 */
#pragma once

#include "store/store.h"

/* Zero is empty. */
typedef struct {
    int64_t rows;
    uint64_t writer;         /* zero for the Java library */
    uint64_t writer_version; /* which of that writer's faults had been fixed */
    bool is_proleptic;       /* else early dates may be Julian */

    /* Still encoded, by column number. Columns are numbered depth first, from the root. */
    LP_LIST(lp_cursor) types;
    LP_LIST(lp_cursor) statistics;

    lp_buffer bytes;
    lp_arena arena;
} lp_orc_footer;

/* The footer must be released after a failure too. */
lp_status lp_orc_footer_read(lp_store *store, const char *location, int64_t size,
                             lp_orc_footer *out, lp_error *err);

void lp_orc_footer_release(lp_orc_footer *footer);
