#include "codec/crypto.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool lp_sha256(lp_cursor bytes, uint8_t digest[LP_SHA256_SIZE])
{
    return EVP_Digest(bytes.data, bytes.len, digest, NULL, EVP_sha256(), NULL) == 1;
}

bool lp_hmac_sha256(lp_cursor key, lp_cursor bytes, uint8_t digest[LP_SHA256_SIZE])
{
    return key.len <= INT_MAX && HMAC(EVP_sha256(), key.len ? key.data : (const uint8_t *)"",
                                      (int)key.len, bytes.data, bytes.len, digest, NULL);
}

bool lp_md5(lp_cursor bytes, uint8_t digest[LP_MD5_SIZE])
{
    return EVP_Digest(bytes.data, bytes.len, digest, NULL, EVP_md5(), NULL) == 1;
}

const char *lp_hex_encode(lp_cursor bytes, char *text)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.len; i++) {
        text[2 * i] = digits[bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    text[2 * bytes.len] = '\0';
    return text;
}

void lp_base64_encode(lp_cursor bytes, lp_buffer *out)
{
    for (size_t start = 0; start < bytes.len; start += 3) {
        const size_t count = LP_MIN(bytes.len - start, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++) {
            group |= (uint32_t)bytes.data[start + i] << (16 - 8 * i);
        }
        for (size_t i = 0; i < 4; i++) {
            lp_buffer_byte(out, i <= count ? (uint8_t)BASE64[group >> (18 - 6 * i) & 63] : '=');
        }
    }
}

bool lp_base64_decode(lp_cursor text, lp_buffer *out)
{
    while (text.len > 0 && text.data[text.len - 1] == '=') {
        text.len--;
    }
    uint32_t pending = 0;
    int bits = 0;
    for (size_t i = 0; i < text.len; i++) {
        const int c = text.data[i] == '-' ? '+' : text.data[i] == '_' ? '/' : text.data[i];
        const char *digit = memchr(BASE64, c, 64);
        if (!digit) {
            return false;
        }
        pending = pending << 6 | (uint32_t)(digit - BASE64);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            lp_buffer_byte(out, (uint8_t)(pending >> bits));
        }
    }
    return bits < 6;
}
