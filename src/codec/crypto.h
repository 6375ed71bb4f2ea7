/*
 * crypto.h: the digests that requests are signed with, and their usual spellings.
 */
#pragma once

#include "base/buffer.h"

enum { LP_SHA256_SIZE = 32, LP_MD5_SIZE = 16 };

/* False if the system's OpenSSL cannot compute it. */
bool lp_sha256(lp_cursor bytes, uint8_t digest[LP_SHA256_SIZE]);
bool lp_hmac_sha256(lp_cursor key, lp_cursor bytes, uint8_t digest[LP_SHA256_SIZE]);
bool lp_md5(lp_cursor bytes, uint8_t digest[LP_MD5_SIZE]);

/* Writes two lower-case digits for each byte and a NUL, and returns `text`. */
const char *lp_hex_encode(lp_cursor bytes, char *text);

/* The standard alphabet, padded. Decoding takes the URL alphabet too, and needs no padding. */
void lp_base64_encode(lp_cursor bytes, lp_buffer *out);
bool lp_base64_decode(lp_cursor text, lp_buffer *out);
