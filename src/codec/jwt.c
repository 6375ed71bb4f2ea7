#include "codec/jwt.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "codec/crypto.h"

enum { LONGEST_SIGNATURE = 1024 };

/* Base64 in the URL alphabet, without padding. */
static void append_segment(lp_cursor bytes, lp_buffer *out)
{
    const size_t start = out->len;
    lp_base64_encode(bytes, out);
    while (out->len > start && out->data[out->len - 1] == '=') {
        out->len--;
    }
    for (size_t i = start; i < out->len; i++) {
        out->data[i] = out->data[i] == '+' ? '-' : out->data[i] == '/' ? '_' : out->data[i];
    }
}

static lp_status append_header_and_claims(const lp_json *claims, const char *key_id, lp_buffer *out,
                                          lp_error *err)
{
    lp_buffer text = {0};
    lp_buffer_text(&text, "{\"alg\":\"RS256\",\"typ\":\"JWT\"");
    if (key_id) {
        lp_buffer_text(&text, ",\"kid\":");
        lp_json_write_string(lp_cursor_of_text(key_id), &text);
    }
    lp_buffer_byte(&text, '}');
    append_segment(lp_buffer_bytes(&text), out);
    lp_buffer_byte(out, '.');
    text.len = 0;
    const lp_status status = lp_json_write(claims, LP_JSON_COMPACT, &text, err);
    append_segment(lp_buffer_bytes(&text), out);
    out->failed |= text.failed;
    lp_buffer_release(&text);
    return status == LP_OK ? lp_buffer_check(out, err) : status;
}

static bool sign_rs256(const char *pem, lp_cursor text, uint8_t *signature, size_t *length)
{
    char no_passphrase[] = ""; /* or OpenSSL would ask on the terminal */
    BIO *source = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase) : NULL;
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    const bool done = key && signer && EVP_PKEY_base_id(key) == EVP_PKEY_RSA &&
                      EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
                      EVP_DigestSign(signer, signature, length, text.data, text.len) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(source);
    ERR_clear_error();
    return done;
}

lp_status lp_jwt_sign(const lp_json *claims, const char *key, const char *key_id, lp_buffer *out,
                      lp_error *err)
{
    const size_t start = out->len;
    LP_TRY(append_header_and_claims(claims, key_id, out, err));
    uint8_t signature[LONGEST_SIGNATURE];
    size_t length = sizeof signature;
    if (!sign_rs256(key, lp_cursor_of(out->data + start, out->len - start), signature, &length)) {
        return lp_fail(err, LP_USAGE, "the private key is not an RSA key in PEM");
    }
    lp_buffer_byte(out, '.');
    append_segment(lp_cursor_of(signature, length), out);
    return lp_buffer_check(out, err);
}
