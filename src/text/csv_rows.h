/*
 * csv_rows.h: CSV text split into rows of cells: RFC 4180, with any line ending and delimiter.
 */
#pragma once

#include "base/buffer.h"

typedef struct {
    uint8_t delimiter;      /* a line feed, for a file of one column */
    bool backslash_escapes; /* inside quotes, as Spark writes */
} lp_csv_syntax;

typedef enum {
    LP_CSV_ROW,
    LP_CSV_END,        /* nothing is left */
    LP_CSV_NEEDS_MORE, /* the row may go on beyond the text */
    LP_CSV_OPEN_QUOTE, /* the file ends inside quotes */
} lp_csv_outcome;

/* Zero is empty. One is reused for every row. */
typedef struct {
    const lp_cursor *cells; /* trimmed and without their quotes; escapes are still in them */
    size_t width;
    size_t filled;       /* cells that are not empty; zero in a blank row */
    size_t stray_quotes; /* closing quotes that are followed by more of their cell */
    int64_t line_breaks; /* its own, and those in quotes */
    lp_buffer storage;   /* the caller checks it for failure */
} lp_csv_row;

/*
 * Takes a row from the front of `text`, which is unchanged unless the outcome is LP_CSV_ROW.
 * Cells beyond LP_MAX_FILE_FIELDS are counted, but not kept.
 */
lp_csv_outcome lp_csv_take_row(lp_cursor *text, bool at_end, lp_csv_syntax syntax, lp_csv_row *row);
