#include "state/tokens.h"

#include <openssl/crypto.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/utf8.h"
#include "codec/crypto.h"

enum { SECRET_BYTES = 32 };
enum { NAME, IS_READ_ONLY, CREATED_MS, SHA256 };

static const char SELECT_TOKENS[] =
    "SELECT name, is_read_only, created_ms, sha256 FROM tokens ORDER BY name";

static lp_status hash(lp_cursor secret, uint8_t digest[LP_SHA256_SIZE], lp_error *err)
{
    return lp_sha256(secret, digest) ? LP_OK : lp_fail(err, LP_IO, "OpenSSL has no SHA-256");
}

static lp_token read_token(lp_statement *row)
{
    lp_token token = {.is_read_only = lp_statement_integer(row, IS_READ_ONLY) != 0,
                      .created_ms = lp_statement_integer(row, CREATED_MS)};
    const char *name = lp_statement_text(row, NAME);
    snprintf(token.name, sizeof token.name, "%s", name ? name : "");
    return token;
}

lp_status lp_tokens_create(lp_database *database, const char *name, bool is_read_only,
                           char secret[LP_TOKEN_TEXT_SIZE], lp_error *err)
{
    if (strlen(name) >= LP_TOKEN_NAME_SIZE || !lp_utf8_is_valid(lp_cursor_of_text(name))) {
        return lp_fail(err, LP_USAGE, "a token's name is at most %d bytes of UTF-8",
                       LP_TOKEN_NAME_SIZE - 1);
    }
    uint8_t random[SECRET_BYTES];
    char digits[2 * SECRET_BYTES + 1];
    lp_random_bytes(random, sizeof random);
    snprintf(secret, LP_TOKEN_TEXT_SIZE, "lp_%s",
             lp_hex_encode(lp_cursor_of(random, sizeof random), digits));
    uint8_t digest[LP_SHA256_SIZE];
    LP_TRY(hash(lp_cursor_of_text(secret), digest, err));

    lp_statement insert = lp_statement_prepare(
        database, "INSERT INTO tokens (name, sha256, is_read_only, created_ms) VALUES (?, ?, ?, ?)"
                  " ON CONFLICT (name) DO NOTHING");
    lp_statement_bind_text(&insert, name);
    lp_statement_bind_bytes(&insert, lp_cursor_of(digest, sizeof digest));
    lp_statement_bind_integer(&insert, is_read_only);
    lp_statement_bind_integer(&insert, lp_clock_now_ms());
    LP_TRY(lp_statement_run(&insert, err));
    if (lp_database_rows_changed(database) == 0) {
        return lp_fail(err, LP_USAGE, "there is a token named '%s' already: revoke it first", name);
    }
    return LP_OK;
}

lp_status lp_tokens_list(lp_database *database, lp_arena *arena, lp_token_list *out, lp_error *err)
{
    lp_statement query = lp_statement_prepare(database, SELECT_TOKENS);
    bool kept = true;
    while (kept && lp_statement_step(&query)) {
        kept = LP_PUSH(arena, out, read_token(&query));
    }
    LP_TRY(lp_statement_end(&query, err));
    return kept ? LP_OK : lp_no_memory(err);
}

lp_status lp_tokens_revoke(lp_database *database, const char *name, lp_error *err)
{
    lp_statement removal = lp_statement_prepare(database, "DELETE FROM tokens WHERE name = ?");
    lp_statement_bind_text(&removal, name);
    LP_TRY(lp_statement_run(&removal, err));
    if (lp_database_rows_changed(database) == 0) {
        return lp_fail(err, LP_NOT_FOUND, "there is no token named '%s'", name);
    }
    return LP_OK;
}

lp_status lp_tokens_identify(lp_database *database, lp_cursor secret, lp_token *out, lp_error *err)
{
    uint8_t digest[LP_SHA256_SIZE];
    LP_TRY(hash(secret, digest, err));
    bool is_known = false;
    lp_statement query = lp_statement_prepare(database, SELECT_TOKENS);
    while (lp_statement_step(&query)) {
        const lp_cursor stored = lp_statement_bytes(&query, SHA256);
        if (stored.len == sizeof digest && CRYPTO_memcmp(stored.data, digest, sizeof digest) == 0) {
            *out = read_token(&query);
            is_known = true;
        }
    }
    LP_TRY(lp_statement_end(&query, err));
    return is_known ? LP_OK : lp_fail(err, LP_NOT_FOUND, "the token is unknown, or was revoked");
}
