#include "base/random.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/ascii.h"

void lp_random_bytes(void *out, size_t size)
{
    uint8_t *at = out;
    while (size > 0) {
        const ssize_t got = getrandom(at, size, 0);
        if (got >= 0) {
            at += got;
            size -= (size_t)got;
        } else if (errno != EINTR) {
            /* Names that might collide with another writer's are worse than a stop. */
            perror("lakepack: the system gives no random numbers");
            abort();
        }
    }
}

uint64_t lp_random_u64(void)
{
    uint64_t value = 0;
    lp_random_bytes(&value, sizeof value);
    return value;
}

static bool dash_precedes(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

const char *lp_uuid_new(char text[LP_UUID_TEXT_SIZE])
{
    uint8_t bytes[16] = {0};
    lp_random_bytes(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return lp_uuid_format(bytes, text);
}

const char *lp_uuid_format(const uint8_t bytes[16], char text[LP_UUID_TEXT_SIZE])
{
    static const char digits[] = "0123456789abcdef";
    char *at = text;
    for (size_t i = 0; i < 16; i++) {
        if (dash_precedes(i)) {
            *at++ = '-';
        }
        *at++ = digits[bytes[i] >> 4];
        *at++ = digits[bytes[i] & 0x0f];
    }
    *at = '\0';
    return text;
}

bool lp_uuid_parse(const char *text, uint8_t bytes[16])
{
    for (size_t i = 0; i < 16; i++, text += 2) {
        if (dash_precedes(i) && *text++ != '-') {
            return false;
        }
        const int byte = lp_hex_byte((const uint8_t *)text);
        if (byte < 0) {
            return false;
        }
        bytes[i] = (uint8_t)byte;
    }
    return *text == '\0';
}
