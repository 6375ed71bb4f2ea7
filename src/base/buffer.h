/*
 * buffer.h: owned, growing bytes.
 *
 * Running out of memory is sticky: the buffer is marked, and one lp_buffer_check after a run of
 * appends reports it. Encoders therefore read as straight lines.
 */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

/* Fast loops may read or write this far past the room that was reserved. */
enum { LP_PADDING = 64 };

/* Zero is empty. */
typedef struct {
    uint8_t *data;
    size_t len;
    size_t capacity; /* not counting the padding */
    bool failed;
} lp_buffer;

/* For lp_buffer_reserve alone. */
uint8_t *lp_buffer_grow(lp_buffer *buffer, size_t extra);

/* Makes room for `extra` bytes and returns where they start, or NULL. The length is unchanged. */
static inline uint8_t *lp_buffer_reserve(lp_buffer *buffer, size_t extra)
{
    if (buffer->data && extra <= buffer->capacity - buffer->len) {
        return buffer->data + buffer->len;
    }
    return lp_buffer_grow(buffer, extra);
}

/* Lengthens the buffer by `extra` unset bytes and returns them, or NULL. */
static inline void *lp_buffer_extend(lp_buffer *buffer, size_t extra)
{
    uint8_t *room = lp_buffer_reserve(buffer, extra);
    if (room) {
        buffer->len += extra;
    }
    return room;
}

/* Replaces the contents by `count` unset items and returns them, or NULL. */
static inline void *lp_buffer_resize(lp_buffer *buffer, size_t count, size_t item_size)
{
    size_t size;
    buffer->len = 0;
    return lp_buffer_extend(buffer,
                            __builtin_mul_overflow(count, item_size, &size) ? SIZE_MAX : size);
}

static inline void lp_buffer_append(lp_buffer *buffer, const void *data, size_t len)
{
    uint8_t *room = lp_buffer_extend(buffer, len);
    if (room && len > 0) {
        memcpy(room, data, len);
    }
}

static inline void lp_buffer_byte(lp_buffer *buffer, uint8_t byte)
{
    lp_buffer_append(buffer, &byte, 1);
}

static inline void lp_buffer_u32(lp_buffer *buffer, uint32_t value)
{
    lp_buffer_append(buffer, &value, sizeof value);
}

static inline void lp_buffer_text(lp_buffer *buffer, const char *text)
{
    lp_buffer_append(buffer, text, strlen(text));
}

static inline void lp_buffer_prepend(lp_buffer *buffer, lp_cursor bytes)
{
    if (bytes.len > 0 && lp_buffer_extend(buffer, bytes.len)) {
        memmove(buffer->data + bytes.len, buffer->data, buffer->len - bytes.len);
        memcpy(buffer->data, bytes.data, bytes.len);
    }
}

/* Removes the first `count` bytes, which must be there. */
static inline void lp_buffer_drop_front(lp_buffer *buffer, size_t count)
{
    if (count > 0) {
        buffer->len -= count;
        memmove(buffer->data, buffer->data + count, buffer->len);
    }
}

/* Appends an unsigned LEB128 number. */
void lp_buffer_varint(lp_buffer *buffer, uint64_t value);
void lp_buffer_format(lp_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline lp_cursor lp_buffer_bytes(const lp_buffer *buffer)
{
    return lp_cursor_of(buffer->data, buffer->len);
}

/* The contents as a C string, valid until the next change. */
const char *lp_buffer_string(lp_buffer *buffer);

static inline lp_status lp_buffer_check(const lp_buffer *buffer, lp_error *err)
{
    return buffer->failed ? lp_no_memory(err) : LP_OK;
}

/* Frees the bytes and restores zero. */
void lp_buffer_release(lp_buffer *buffer);
