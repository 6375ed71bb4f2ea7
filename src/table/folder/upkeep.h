/*
 * upkeep.h: changing a plain folder, and its past. These are operations of table.h.
 */
#pragma once

#include "table/folder/claim.h"
#include "table/folder/contents.h"
#include "table/folder/route.h"
#include "table/table.h"

/* Ends the name of a new file until it enters the folder. */
#define LP_STAGED_SUFFIX ".new"

/* Part of an open folder. Zero is one that has not been claimed. */
typedef struct {
    lp_claim *claim;
    lp_folder_contents baseline; /* listed before any file is read for rewriting */
    lp_map link_targets;         /* the locations that links in the folder lead to */
    bool has_retired_summary;
    lp_route route; /* from the newest version to this one */
} lp_upkeep;

void lp_upkeep_release(lp_upkeep *upkeep);

/* upkeep.c */
lp_status lp_folder_claim(lp_table *table, const lp_claim_request *request, lp_arena *arena,
                          lp_texts *notes, lp_error *err);
lp_status lp_folder_check_writable(lp_table *table, lp_error *err);

/* The folder's claim, which only looks unless more was asked for. */
lp_status lp_folder_need_claim(lp_table *table, lp_claim **out, lp_error *err);

/* Gives a folder that was reopened the claim of the one before. */
void lp_folder_share_claim(lp_table *from, lp_table *to);

/* Turns the spec for reading a folder into that for rewriting it, if it was claimed. */
void lp_folder_adapt_spec(lp_table *table, lp_write_spec *spec);

/* Why a data file is never rewritten, or NULL. */
const char *lp_folder_obstacle(lp_table *table, const char *location, bool is_link);

/* commit.c */
lp_status lp_folder_commit(lp_table *table, lp_change *change, lp_commit_result *out,
                           lp_error *err);
const char *lp_folder_find_conflict(lp_table *table, const lp_file_list *inputs, lp_arena *arena);
lp_status lp_folder_find_intact(lp_table *table, const lp_file_list *inputs, lp_arena *arena,
                                lp_file_list *out, lp_error *err);

/* past.c */
lp_status lp_folder_go_back(lp_table *newest, int64_t version, lp_error *err);
lp_status lp_folder_scan_returning(lp_table *table, const lp_scan_options *options,
                                   lp_file_visitor visit, void *argument, lp_error *err);
bool lp_folder_has_left(lp_table *table, const char *location);
lp_status lp_folder_history(lp_table *table, const lp_history_options *options, lp_arena *arena,
                            lp_history *out, lp_error *err);
lp_status lp_folder_check_restore(lp_table *table, lp_table *target, lp_arena *arena,
                                  lp_restore_outlook *out, lp_error *err);

/* reach.c */
lp_status lp_folder_retention(lp_table *table, lp_retention_rules *out, lp_error *err);
lp_status lp_folder_survey(lp_table *table, lp_survey *survey, lp_error *err);
