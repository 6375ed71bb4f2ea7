/*
 * datasets.h: what has been gathered about datasets, in the state database.
 *
 * A dataset is an outline and pages, all opaque here. A page is stored under the hash of its bytes,
 * so saving writes only those that are new. All of it can be gathered again from the store.
 */
#pragma once

#include "base/buffer.h"
#include "state/database.h"

/* Of outlines and pages. What a newer lakepack encoded is refused, and left as it is. */
enum { LP_DATASET_ENCODING = 1 };

typedef struct {
    const char *location; /* resolved */
    bool is_declared;     /* a metastore's table, which may share its folder with a plain dataset */
    const char *alias;    /* the catalog and name that led to it, or NULL */

    /* All that the outline holds for, such as a table's version. */
    const char *stamp;
    int64_t refreshed_ms;    /* when the last gathering of all of it began; zero if none has */
    int64_t expire_after_ms; /* negative for the default */

    /* Rises whenever we change the files. It is stale until a gathering that began later is saved.
     */
    int64_t generation;
    bool is_stale;
    lp_cursor outline; /* empty if it is damaged */
} lp_dataset;

/* One dataset as it was at one moment, whatever is saved meanwhile. */
typedef struct {
    lp_dataset dataset;
    lp_database *database;
    int64_t id;
    lp_arena arena;
} lp_saved_dataset;

/* `*out` is NULL if there is none. */
lp_status lp_dataset_load(const char *location, bool is_declared, lp_saved_dataset **out,
                          lp_error *err);

/* Appends a page. LP_CORRUPT if it is missing or damaged. */
lp_status lp_dataset_read_page(lp_saved_dataset *saved, uint64_t hash, lp_buffer *out,
                               lp_error *err);

/* Takes NULL. */
void lp_dataset_close(lp_saved_dataset *saved);

uint64_t lp_dataset_hash(lp_cursor bytes);

typedef struct {
    const uint64_t *hashes;
    size_t count;

    /* Gives the bytes of the page at an index, which last until the next call. */
    lp_status (*read)(void *argument, size_t index, lp_cursor *out, lp_error *err);
    void *argument;
} lp_dataset_pages;

/* Replaces a dataset in one transaction. Its `generation` is the one that was loaded, or zero. */
lp_status lp_dataset_save(const lp_dataset *dataset, const lp_dataset_pages *pages, lp_error *err);

/* Both mean the datasets at a location or with an alias; either may be NULL. */
lp_status lp_dataset_is_known(const char *location, const char *alias, bool *out, lp_error *err);
lp_status lp_dataset_forget(const char *location, const char *alias, bool *was_known,
                            lp_error *err);

/* Marks the datasets at, in and around a location as stale, as far as the database allows. */
void lp_dataset_expire(const char *location);
