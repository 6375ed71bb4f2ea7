/*
 * bytes.h: borrowed bytes, and bounds-checked reading from them. Every length in a file is
 * untrusted: it is compared with what remains before a pointer is formed.
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "file formats are read in place");

#define LP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define LP_MAX(a, b) ((a) > (b) ? (a) : (b))

#define LP_KB INT64_C(1024)
#define LP_MB (1024 * LP_KB)
#define LP_GB (1024 * LP_MB)

/* Borrowed bytes. `data` may be NULL when `len` is zero. */
typedef struct {
    const uint8_t *data;
    size_t len;
} lp_cursor;

static inline lp_cursor lp_cursor_of(const void *data, size_t len)
{
    return (lp_cursor){.data = data, .len = len};
}

static inline lp_cursor lp_cursor_of_text(const char *text)
{
    return lp_cursor_of(text, strlen(text));
}

/* Orders as unsigned bytes; a prefix comes first. */
static inline int lp_cursor_compare(lp_cursor a, lp_cursor b)
{
    const size_t shared = LP_MIN(a.len, b.len);
    const int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool lp_cursor_equal(lp_cursor a, lp_cursor b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* How many bytes both start with. */
static inline size_t lp_cursor_shared_prefix(lp_cursor a, lp_cursor b)
{
    size_t shared = 0;
    while (shared < a.len && shared < b.len && a.data[shared] == b.data[shared]) {
        shared++;
    }
    return shared;
}

static inline bool lp_cursor_is(lp_cursor bytes, const char *text)
{
    return lp_cursor_equal(bytes, lp_cursor_of_text(text));
}

/* Either may be NULL, which equals only NULL. */
static inline bool lp_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool lp_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool lp_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text);
    const size_t wanted = strlen(suffix);
    return length >= wanted && memcmp(text + length - wanted, suffix, wanted) == 0;
}

/* Little-endian loads and stores at any alignment. */
static inline uint32_t lp_load_u32(const void *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t lp_load_u64(const void *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void lp_store_u32(void *at, uint32_t value)
{
    memcpy(at, &value, sizeof value);
}

static inline void lp_store_u64(void *at, uint64_t value)
{
    memcpy(at, &value, sizeof value);
}

static inline uint64_t lp_zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t lp_zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Splits off `n` bytes. On failure, `in` is unchanged. */
static inline lp_status lp_cursor_take(lp_cursor *in, uint64_t n, lp_cursor *out, lp_error *err)
{
    if (n > in->len) {
        return lp_fail(err, LP_CORRUPT, "need %" PRIu64 " bytes, have %zu", n, in->len);
    }
    *out = lp_cursor_of(in->data, (size_t)n);
    if (n > 0) {
        in->data += n;
        in->len -= (size_t)n;
    }
    return LP_OK;
}

static inline lp_status lp_cursor_u32(lp_cursor *in, uint32_t *out, lp_error *err)
{
    lp_cursor bytes;
    LP_TRY(lp_cursor_take(in, sizeof *out, &bytes, err));
    *out = lp_load_u32(bytes.data);
    return LP_OK;
}

/* Reads an unsigned LEB128 number. */
static inline lp_status lp_cursor_varint(lp_cursor *in, uint64_t *out, lp_error *err)
{
    uint64_t value = 0;
    for (size_t i = 0; i < in->len && i < 10; i++) {
        value |= (uint64_t)(in->data[i] & 0x7f) << (7 * i);
        if (in->data[i] < 0x80) {
            in->data += i + 1;
            in->len -= i + 1;
            *out = value;
            return LP_OK;
        }
    }
    return lp_fail(err, LP_CORRUPT, "a variable-length number does not end");
}
