#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

uint8_t *lp_buffer_grow(lp_buffer *buffer, size_t extra)
{
    uint8_t *data = NULL;
    size_t capacity = 0;
    if (extra < SIZE_MAX / 4) {
        capacity = LP_MAX(buffer->len + extra, buffer->capacity + buffer->capacity / 2 + 64);
        data = lp_realloc(buffer->data, capacity + LP_PADDING);
    }
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->len;
}

void lp_buffer_varint(lp_buffer *buffer, uint64_t value)
{
    uint8_t *at = lp_buffer_reserve(buffer, 10);
    if (!at) {
        return;
    }
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at++ = (uint8_t)value;
    buffer->len = (size_t)(at - buffer->data);
}

void lp_buffer_format(lp_buffer *buffer, const char *format, ...)
{
    /* Most texts are short, and are formatted once. The NUL may land in the padding. */
    size_t room = 128;
    for (;;) {
        char *at = (char *)lp_buffer_reserve(buffer, room);
        if (!at) {
            return;
        }
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(at, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length <= room) {
            buffer->len += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

const char *lp_buffer_string(lp_buffer *buffer)
{
    if (!buffer->data) {
        return "";
    }
    buffer->data[buffer->len] = '\0'; /* in the padding at worst */
    return (const char *)buffer->data;
}

void lp_buffer_release(lp_buffer *buffer)
{
    lp_free(buffer->data);
    *buffer = (lp_buffer){0};
}
