/*
 * presence.h: which of very many files exist, for the price of one listing.
 *
 * A file that the listing cannot speak for (outside the folder, or behind a link) is asked about
 * by name, and the answer is remembered.
 */
#pragma once

#include <pthread.h>

#include "store/listing.h"

/* Private. */
typedef struct {
    lp_context *context;
    lp_store *store;
    const char *root;
    lp_listing listing;
    bool is_exhaustive; /* what lies below the root and was not listed is absent */

    pthread_mutex_t lock; /* guards the rest */
    lp_map asked;         /* a location to a value, which is NULL if the file is absent */
    lp_arena arena;
} lp_presence;

/* Lists what is below `root`, which is borrowed. Close it after a failure, too. */
lp_status lp_presence_open(lp_presence *presence, lp_context *context, lp_store *store,
                           const char *root, lp_error *err);

/* Sets `exists` for each location; a store's doubt is an error. Safe from several threads. */
lp_status lp_presence_check(lp_presence *presence, const char *const *locations, size_t count,
                            bool *exists, lp_error *err);

void lp_presence_close(lp_presence *presence);
