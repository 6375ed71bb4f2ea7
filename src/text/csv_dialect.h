/*
 * csv_dialect.h: how a CSV file is written and where its table starts, judged from its first rows.
 */
#pragma once

#include "text/csv_rows.h"
#include "text/inference.h"

enum { LP_CSV_SAMPLE_ROWS = 100 };

typedef struct {
    lp_csv_syntax syntax;
    lp_decimal_mark mark;
    size_t start;  /* the bytes above the table: titles, comments, blank rows */
    int64_t lines; /* the lines in them */
    bool has_header;
} lp_csv_dialect;

/* `at_end` says that the sample is the whole file. */
lp_status lp_csv_find_dialect(lp_cursor sample, bool at_end, lp_csv_dialect *out, lp_error *err);
