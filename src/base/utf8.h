/*
 * utf8.h: Unicode text, read strictly: no overlong forms, no surrogates.
 */
#pragma once

#include "base/buffer.h"

enum { LP_LAST_CODE_POINT = 0x10ffff, LP_FIRST_SURROGATE = 0xd800, LP_LAST_SURROGATE = 0xdfff };

/* The length of the first character; zero if it is malformed or the text is empty. */
size_t lp_utf8_decode(lp_cursor text, uint32_t *code_point);

void lp_utf8_append(uint32_t code_point, lp_buffer *out);
bool lp_utf8_is_valid(lp_cursor text);

/* The text without a leading byte-order mark. */
lp_cursor lp_utf8_skip_mark(lp_cursor text);

/* Whether a byte is any but the first of its character. */
static inline bool lp_utf8_continues(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The first `count` characters, or all if there are no more. */
lp_cursor lp_utf8_prefix(lp_cursor text, size_t count);

size_t lp_utf8_count(lp_cursor text);

/* A place in a text. Both count from one, and the column counts characters. */
typedef struct {
    size_t line;
    size_t column;
} lp_text_position;

lp_text_position lp_utf8_locate(lp_cursor text, size_t offset);
