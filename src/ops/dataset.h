/*
 * dataset.h: a table opened for reading, through what has been gathered about it.
 *
 * A folder is answered from its saved inventory while that is young enough, and is refreshed
 * otherwise. An Iceberg or Delta table is always opened at its head; once it has been refreshed,
 * its files come from a mirror, which is made again when the head has moved.
 *
 * What was saved and proves damaged is gathered again.
 *
 * Unless a refresh is what was asked for, trouble with the state database stops nothing.
 */
#pragma once

#include "ops/target.h"
#include "table/folder/gather.h"
#include "table/mirror.h"

enum { LP_DEFAULT_EXPIRY_MS = 3 * 60 * 60 * 1000 };

/* An operation that finds a folder's file gone or changed starts again, this often in all. */
enum { LP_FOLDER_ATTEMPTS = 3 };

typedef enum {
    LP_DATASET_SAVED,   /* as it was saved, until that expires */
    LP_DATASET_CURRENT, /* a folder as it is now; a table without its mirror */
    LP_DATASET_REFRESH, /* as it is now, and saved without fail */
} lp_dataset_mode;

typedef struct {
    lp_dataset_mode mode;
    const int64_t *max_age_ms; /* in place of the dataset's expiry, or NULL */
    bool saves_nothing;
    const char *scanned; /* the predicate that scans will have, or NULL */

    /* Of a refresh. */
    const char *where;
    bool force;
    const lp_file_format *format;
    const int64_t *expire_after_ms;
} lp_dataset_request;

/* Zero is closed. The caller closes the table, after this. */
typedef struct {
    lp_arena arena;
    const char *location; /* these two name it in the state database, as far as they are known */
    const char *alias;

    lp_table *table;
    lp_mirror mirror;
    bool has_mirror;

    bool was_gathered; /* by this opening, and not earlier */
    lp_gather_counts counts;
    int64_t refreshed_ms; /* LP_UNKNOWN if all of it never was */
    int64_t expire_after_ms;
    const char *trouble; /* why the state database could not be used, or NULL */
} lp_open_dataset;

/* Close it after a failure too. */
lp_status lp_dataset_open(const lp_session *session, const lp_target *target,
                          const lp_dataset_request *request, lp_open_dataset *out, lp_error *err);

/* Sets only `location` and `alias`, and works on a table that is gone. */
lp_status lp_dataset_identify(const lp_session *session, const lp_target *target,
                              lp_open_dataset *out, lp_error *err);

/* As the table's scan, but see mirror.h. */
lp_status lp_dataset_scan(const lp_open_dataset *dataset, const lp_scan_options *options,
                          lp_file_visitor visit, void *argument, lp_error *err);

void lp_open_dataset_release(lp_open_dataset *dataset);
