/*
 * credential.h: a credential that threads share, fetched when first needed and again before it
 * expires. One thread fetches at a time.
 */
#pragma once

#include "base/arena.h"

/* What a kind of credential does not have is NULL. */
typedef struct {
    const char *id;
    const char *secret;
    const char *token;
    const char *source; /* where it came from, for messages: "the profile 'dev'" */
    int64_t expires_ms; /* since 1970; zero for never */
} lp_credential;

typedef struct lp_credential_cache lp_credential_cache;

/* Fills `out`, which starts as zero, with texts that last as long as `arena`. */
typedef lp_status (*lp_credential_fetch)(void *argument, lp_arena *arena, lp_credential *out,
                                         lp_error *err);

lp_status lp_credential_cache_open(lp_credential_fetch fetch, void *argument,
                                   lp_credential_cache **out, lp_error *err);
void lp_credential_cache_close(lp_credential_cache *cache);

/* Copies the credential into `arena`. If renewing fails, the old one serves until it expires. */
lp_status lp_credential_get(lp_credential_cache *cache, lp_arena *arena, lp_credential *out,
                            lp_error *err);

/* A server called it expired: the next get fetches anew, unless one did a moment ago. */
void lp_credential_reject(lp_credential_cache *cache);
