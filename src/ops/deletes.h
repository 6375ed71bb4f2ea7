/*
 * deletes.h: the distinct delete files and vectors that apply to some data files.
 */
#pragma once

#include "base/map.h"
#include "model/file.h"

/* Zero is empty. The delete files are borrowed from their table. */
typedef struct {
    LP_LIST(const lp_delete_file *) files; /* in the order that they were met */
    lp_map by_address;
    lp_arena arena;
} lp_delete_set;

lp_status lp_delete_set_add(lp_delete_set *set, const lp_data_file *file, lp_error *err);
bool lp_delete_set_has(const lp_delete_set *set, const lp_delete_file *file);
void lp_delete_set_release(lp_delete_set *set);
