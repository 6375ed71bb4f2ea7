/*
 * landed.h: the files of a staging folder, whose names may be used again at any moment: telling
 * whether one is still the file that was read, and removing it only if it is.
 */
#pragma once

#include "ops/drain/staging.h"

enum { LP_FINGERPRINT_SIZE = 40 };

/* Of a listed file. LP_NOT_FOUND if it has gone. */
lp_status lp_landed_fingerprint(lp_store *store, const lp_object *file,
                                char text[LP_FINGERPRINT_SIZE], lp_error *err);

/* `found` may be NULL, and is from a listing unless it is local. */
lp_status lp_landed_is_same(lp_store *store, const lp_taken_file *taken, const lp_object *found,
                            bool *same, lp_error *err);

/* Lists all that is below the root: location to lp_object. Release the map after a failure too. */
lp_status lp_landed_list(const lp_staging *staging, lp_arena *arena, lp_map *out, lp_error *err);

/* As lp_staging_ops.empty. */
lp_status lp_landed_remove(lp_staging *staging, const lp_receipt *receipt, lp_error *err);

/* Puts back the listed files that a killed run was holding, for a receipt that has since closed. */
lp_status lp_landed_recover(const lp_staging *staging, const lp_map *listed, bool *any,
                            lp_error *err);
