/*
 * delete_index.h: which delete files of a snapshot apply to a data file ("Scan Planning").
 */
#pragma once

#include "table/iceberg/inventory.h"

typedef LP_LIST(const lp_ice_file *) lp_ice_file_list;

/* Zero is empty. */
typedef struct {
    const lp_ice_metadata *metadata;
    lp_arena arena;
    lp_map by_target;         /* vectors, and position files that name one data file */
    lp_map by_partition;      /* the other position files, and equality files */
    lp_ice_file_list global;  /* equality files of an unpartitioned spec */
    lp_ice_file_list matched; /* the result of the last match */
} lp_ice_delete_index;

/* The arguments are borrowed. Release the index after a failure too. */
lp_status lp_ice_delete_index_build(lp_ice_delete_index *index, const lp_ice_metadata *metadata,
                                    const lp_ice_contents *contents, lp_error *err);

/* Sets `index->matched`. */
lp_status lp_ice_delete_index_match(lp_ice_delete_index *index, const lp_ice_file *data,
                                    lp_error *err);

/* An equality file that applies within this partition alone, and came after `sequence`; or NULL. */
const lp_ice_file *lp_ice_delete_index_find_confined(const lp_ice_delete_index *index,
                                                     const lp_partition *partition,
                                                     int64_t sequence);

void lp_ice_delete_index_release(lp_ice_delete_index *index);
