/*
 * tokens.h: who may use the server.
 *
 * A token is 256 random bits, so its SHA-256 alone is stored: a slow hash would add nothing.
 */
#pragma once

#include "state/database.h"

enum { LP_TOKEN_TEXT_SIZE = sizeof "lp_" + 64, LP_TOKEN_NAME_SIZE = 65 };

typedef struct {
    char name[LP_TOKEN_NAME_SIZE];
    bool is_read_only;
    int64_t created_ms;
} lp_token;

typedef LP_LIST(lp_token) lp_token_list;

/* Writes the secret, which is never shown again. LP_USAGE for a name that is taken or unfit. */
lp_status lp_tokens_create(lp_database *database, const char *name, bool is_read_only,
                           char secret[LP_TOKEN_TEXT_SIZE], lp_error *err);

/* In the order of their names. */
lp_status lp_tokens_list(lp_database *database, lp_arena *arena, lp_token_list *out, lp_error *err);

/* LP_NOT_FOUND if none has that name. */
lp_status lp_tokens_revoke(lp_database *database, const char *name, lp_error *err);

/* LP_NOT_FOUND unless the secret is a token's. Its time tells nothing of how near a guess came. */
lp_status lp_tokens_identify(lp_database *database, lp_cursor secret, lp_token *out, lp_error *err);
