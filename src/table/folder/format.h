/*
 * format.h: which file format a folder has, and what each of its files is.
 */
#pragma once

#include <pthread.h>

#include "model/declaration.h"
#include "store/store.h"
#include "table/folder/inventory.h"

enum { LP_FORMAT_SAMPLES = 8 };

typedef struct {
    uint64_t hash;
    lp_buffer location;
    int64_t size;
    int64_t stands_for; /* this many files */
} lp_format_sample;

/* The files of a listing, by what their names say. */
typedef struct {
    atomic_int_least64_t named[LP_FILE_JSON + 1];

    /* Of those that say nothing; the same ones whatever the order of the listing. */
    pthread_mutex_t lock;
    lp_format_sample samples[LP_FORMAT_SAMPLES];
} lp_format_census;

#define LP_FORMAT_CENSUS_EMPTY \
    { \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* It may be called from several threads. */
lp_status lp_format_census_add(lp_format_census *census, const char *location, int64_t size,
                               lp_error *err);
void lp_format_census_release(lp_format_census *census);

/* Sets the inventory's format to that of most files, looking into the samples if need be. */
lp_status lp_format_choose(lp_store *store, lp_format_census *census, lp_inventory *inventory,
                           lp_error *err);

/* Gives a listed entry its kind where its name or size decides that. Reasons are static. */
void lp_format_judge_name(const lp_inventory *inventory, lp_entry *entry);

/*
 * Opens a file, and completes its entry and packed schema in `arena`. One that cannot be read as
 * the format is no failure. LP_NOT_FOUND or LP_CONFLICT if it is gone or changed since the listing.
 * The declaration may be NULL.
 */
lp_status lp_format_read_entry(lp_store *store, const char *location, lp_file_format format,
                               const lp_declaration *declaration, lp_arena *arena, lp_entry *entry,
                               lp_cursor *schema, lp_error *err);
