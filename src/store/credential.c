#include "store/credential.h"

#include <pthread.h>

#include "base/clock.h"

enum {
    RENEW_EARLY_MS = 5 * 60 * 1000,
    /* The threads that waited for a fetch share its outcome, rather than each repeating it. */
    MOMENT_MS = 1000,
    RENEW_AGAIN_MS = 10 * 1000,
};

struct lp_credential_cache {
    lp_credential_fetch fetch;
    void *argument;
    pthread_mutex_t lock;

    /* Guarded by the lock. */
    lp_arena arena;
    lp_credential held;
    bool is_held;
    int64_t fetch_at_ms;
    int64_t rejected_ms;
    lp_status last_status;
    lp_error last_error;
};

lp_status lp_credential_cache_open(lp_credential_fetch fetch, void *argument,
                                   lp_credential_cache **out, lp_error *err)
{
    lp_credential_cache *cache = lp_alloc_zeroed(1, sizeof *cache);
    LP_TRY_ALLOC(cache, err);
    cache->fetch = fetch;
    cache->argument = argument;
    pthread_mutex_init(&cache->lock, NULL);
    *out = cache;
    return LP_OK;
}

void lp_credential_cache_close(lp_credential_cache *cache)
{
    if (cache) {
        pthread_mutex_destroy(&cache->lock);
        lp_arena_release(&cache->arena);
        lp_free(cache);
    }
}

static bool is_usable(const lp_credential_cache *cache, int64_t now)
{
    return cache->is_held && (cache->held.expires_ms == 0 || now < cache->held.expires_ms);
}

static void fetch(lp_credential_cache *cache)
{
    lp_arena arena = {0};
    lp_credential fresh = {0};
    cache->last_status = cache->fetch(cache->argument, &arena, &fresh, &cache->last_error);
    const int64_t now = lp_clock_now_ms();
    if (cache->last_status != LP_OK) {
        lp_arena_release(&arena);
        cache->fetch_at_ms = now + (is_usable(cache, now) ? RENEW_AGAIN_MS : MOMENT_MS);
        return;
    }
    lp_arena_release(&cache->arena);
    cache->arena = arena;
    cache->held = fresh;
    cache->is_held = true;
    const int64_t early = LP_MIN((fresh.expires_ms - now) / 2, RENEW_EARLY_MS);
    cache->fetch_at_ms =
        fresh.expires_ms == 0 ? INT64_MAX : LP_MAX(fresh.expires_ms - early, now + MOMENT_MS);
}

static lp_status get_locked(lp_credential_cache *cache, lp_arena *arena, lp_credential *out,
                            lp_error *err)
{
    if (lp_clock_now_ms() >= cache->fetch_at_ms) {
        fetch(cache);
    }
    if (cache->last_status != LP_OK && !is_usable(cache, lp_clock_now_ms())) {
        *err = cache->last_error;
        return cache->last_status;
    }
    *out = cache->held;
    LP_TRY_ALLOC(lp_arena_keep(arena, &out->id) && lp_arena_keep(arena, &out->secret) &&
                     lp_arena_keep(arena, &out->token) && lp_arena_keep(arena, &out->source),
                 err);
    return LP_OK;
}

lp_status lp_credential_get(lp_credential_cache *cache, lp_arena *arena, lp_credential *out,
                            lp_error *err)
{
    pthread_mutex_lock(&cache->lock);
    const lp_status status = get_locked(cache, arena, out, err);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void lp_credential_reject(lp_credential_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    const int64_t now = lp_clock_now_ms();
    if (now >= cache->rejected_ms + MOMENT_MS) {
        cache->rejected_ms = now;
        cache->fetch_at_ms = 0;
    }
    pthread_mutex_unlock(&cache->lock);
}
