/*
 * scope.h: the directories that a predicate on partition columns names, judged by their paths
 * alone, so that the others need not be listed.
 */
#pragma once

#include "model/declaration.h"
#include "model/predicate.h"
#include "store/store.h"
#include "table/folder/inventory.h"
#include "table/folder/layout.h"

typedef struct {
    lp_folder_layout layout;
    const lp_partition_spec *spec;
    const lp_filter *filter;
} lp_folder_scope;

/*
 * Learns the columns from the declaration, else from an earlier inventory, else by following one
 * path down to its files. The first two may be NULL. LP_USAGE for any other column.
 */
lp_status lp_folder_scope_make(lp_store *store, const char *root, const char *where,
                               const lp_declaration *declaration, const lp_inventory *previous,
                               lp_arena *arena, lp_folder_scope *out, lp_error *err);

/*
 * Whether the files of a directory are in the scope or, with `or_below`, those of any directory in
 * it may be. All is in a NULL scope. It may be called from several threads.
 */
lp_status lp_folder_scope_test(const lp_folder_scope *scope, const char *path, bool or_below,
                               bool *out, lp_error *err);
