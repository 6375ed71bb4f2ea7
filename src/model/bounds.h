/*
 * bounds.h: shortening a column's bounds so that they still enclose its values.
 */
#pragma once

#include "base/buffer.h"
#include "base/utf8.h"

typedef enum {
    LP_CUT_BYTES,      /* binary: `limit` counts bytes */
    LP_CUT_TEXT_BYTES, /* text: `limit` counts bytes, and the cut falls between characters */
    LP_CUT_CHARACTERS, /* text: `limit` counts code points */
} lp_cut;

/* A prefix of the value, which is at or below it. */
lp_cursor lp_bound_cut_lower(lp_cursor value, lp_cut how, size_t limit);

/*
 * Appends the value if it fits, else a prefix rounded up; text stays valid UTF-8. False, with
 * nothing appended, if no such bound exists (all 0xFF, all U+10FFFF, or malformed text).
 */
bool lp_bound_cut_upper(lp_cursor value, lp_cut how, size_t limit, lp_buffer *out);
