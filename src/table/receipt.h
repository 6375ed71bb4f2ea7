/*
 * receipt.h: which files a drain takes from a staging folder or table. docs/drain.md has the
 * format.
 *
 * A receipt is written once, in the staging area, and is open until it is deleted. It counts only
 * while the receiving table's stamp holds its number.
 */
#pragma once

#include "table/table.h"

#define LP_RECEIPT_FOLDER "_lakepack_drain"

typedef struct {
    const char *path; /* below the root, or else the whole location */
    int64_t size;

    /* Only in a folder, where a name may be used again. */
    int64_t modified_ms;
    const char *fingerprint;
} lp_taken_file;

typedef struct {
    int64_t number;
    int64_t after;     /* the stamp that its commit expects */
    const char *stamp; /* that stamp's name */

    const char *table_location;
    const char *table_id;   /* or NULL */
    const char *staging_id; /* or NULL */
    int64_t staging_version;
    LP_LIST(lp_taken_file) files;
} lp_receipt;

typedef struct {
    const char *identity; /* of the staging area; NULL before its first receipt */
    LP_LIST(lp_receipt) open;
} lp_receipts;

/* A number above `after` that no other receipt is likely ever to have. */
int64_t lp_receipt_number_after(int64_t after);

bool lp_is_receipt(const char *location);

/* Each takes the root of the staging area. LP_REFUSED for a receipt of a newer release. */
lp_status lp_receipts_load(lp_store *store, const char *root, lp_arena *arena, lp_receipts *out,
                           lp_error *err);

/* Gives the staging area its identity. It may have several, of which the least counts. */
lp_status lp_receipts_identify(lp_store *store, const char *root, const char *identity,
                               lp_error *err);

lp_status lp_receipt_open(lp_store *store, const char *root, const lp_receipt *receipt,
                          lp_error *err);
lp_status lp_receipt_is_open(lp_store *store, const char *root, int64_t number, bool *out,
                             lp_error *err);
lp_status lp_receipt_close(lp_store *store, const char *root, int64_t number, lp_error *err);

/*
 * LP_REFUSED while a receipt is open. Whatever would move rows between the files of a staging area
 * calls this on the version that it plans on. A folder's commit looks again: folder/overlap.h.
 */
lp_status lp_receipts_check_none(lp_table *staging, lp_error *err);
