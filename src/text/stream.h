/*
 * stream.h: a stored text file as UTF-8, a piece at a time, whatever its compression and encoding.
 */
#pragma once

#include <iconv.h>

#include "store/sequence.h"

/* The most that a reader holds of one row or value. */
enum { LP_TEXT_MAX_ITEM = 16 * LP_MB };

typedef struct {
    lp_buffer text; /* what has been read; the caller drops from its front */
    bool at_end;    /* `text` reaches the end of the file */

    lp_sequence file;
    struct z_stream_s *inflater; /* NULL unless gzipped */
    bool inside_member;
    const char *encoding; /* NULL for UTF-8 */
    iconv_t converter;
    lp_buffer encoded; /* the start of a character that is not whole yet */
} lp_text_stream;

/* Reads the first piece, without a byte-order mark. Close the stream after a failure too. */
lp_status lp_text_open(lp_text_stream *stream, lp_store *store, const char *location, int64_t size,
                       lp_error *err);

/* Reads on until `text` has `wanted` bytes, or the file ends. */
lp_status lp_text_fill(lp_text_stream *stream, size_t wanted, lp_error *err);

void lp_text_close(lp_text_stream *stream);

/* Judges by the start of a file. */
bool lp_text_is_binary(lp_cursor sample);

/* Copies a column's name. One that is not UTF-8 is taken as Windows-1252, as Excel saves it. */
lp_status lp_text_copy_name(lp_cursor name, lp_arena *arena, const char **out, lp_error *err);
