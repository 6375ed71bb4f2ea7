/*
 * vended.h: the storage credentials that a REST catalog hands out with a table, on their way to
 * the store. They hold below that table's folders only, and are renewed before they expire.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "catalog/rest/client.h"

typedef struct {
    lp_rest_client *client;
    pthread_mutex_t lock;

    /* Guarded by the lock. */
    lp_arena arena;
    lp_map grants; /* by prefix */
} lp_vended;

void lp_vended_open(lp_vended *vended, lp_rest_client *client);

/* Takes them from the reply to a request for `path`, which is asked again to renew them. */
lp_status lp_vended_accept(lp_vended *vended, const char *path, const lp_json *reply,
                           lp_error *err);

/* Withdraws them from the store. */
void lp_vended_close(lp_vended *vended);

/* Whether a server may set this key. Ours stay: files to read, proxies, and commit-safety. */
bool lp_vended_allows(const char *key);
