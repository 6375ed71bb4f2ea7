/*
 * ascii.h: character classes that no locale changes.
 */
#pragma once

#include "base/bytes.h"

static inline bool lp_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool lp_is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool lp_is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline int lp_to_lower(int c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* The byte that two hexadecimal digits spell, or -1. The second is read only after a valid one. */
static inline int lp_hex_byte(const uint8_t *digits)
{
    int byte = 0;
    for (int i = 0; i < 2; i++) {
        const int c = lp_to_lower(digits[i]);
        if (!lp_is_digit(c) && (c < 'a' || c > 'f')) {
            return -1;
        }
        byte = byte * 16 + (lp_is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return byte;
}

/* Equality without regard to case. */
static inline bool lp_cursor_is_word(lp_cursor text, const char *word)
{
    size_t i = 0;
    while (i < text.len && word[i] && lp_to_lower(text.data[i]) == lp_to_lower((uint8_t)word[i])) {
        i++;
    }
    return i == text.len && !word[i];
}

/* Whether a text, which may be NULL, is "true" in any case. */
static inline bool lp_text_is_true(const char *text)
{
    return text && lp_cursor_is_word(lp_cursor_of_text(text), "true");
}

/* Drops `n` bytes, which must be there. */
static inline void lp_cursor_skip(lp_cursor *text, size_t n)
{
    if (n > 0) {
        text->data += n;
        text->len -= n;
    }
}

/* Drops the first byte if it is `c`. */
static inline bool lp_cursor_accept(lp_cursor *text, char c)
{
    const bool found = text->len > 0 && text->data[0] == (uint8_t)c;
    lp_cursor_skip(text, found);
    return found;
}

/* Drops a sign if there is one, and says whether it was a minus. */
static inline bool lp_cursor_take_minus(lp_cursor *text)
{
    return !lp_cursor_accept(text, '+') && lp_cursor_accept(text, '-');
}

/* Without white space at either end. */
static inline lp_cursor lp_cursor_trim(lp_cursor text)
{
    while (text.len > 0 && lp_is_space(text.data[0])) {
        lp_cursor_skip(&text, 1);
    }
    while (text.len > 0 && lp_is_space(text.data[text.len - 1])) {
        text.len--;
    }
    return text;
}

/* Takes the next run of bytes that are not white space. It is empty at the end. */
static inline lp_cursor lp_cursor_take_word(lp_cursor *text)
{
    *text = lp_cursor_trim(*text);
    lp_cursor word = lp_cursor_of(text->data, 0);
    while (word.len < text->len && !lp_is_space(text->data[word.len])) {
        word.len++;
    }
    lp_cursor_skip(text, word.len);
    return word;
}
