/*
 * run.h: one run of `vacuum`, as its files share it. ops/vacuum.c states the invariants.
 */
#pragma once

#include "ops/call.h"
#include "plan/sweep.h"
#include "state/audit.h"

typedef struct {
    lp_call *call;
    lp_retention_rules rules; /* the table's, as they were when it was planned */
    lp_retention retention;
    const char *orphans_in; /* a folder, as the user spelled it; or NULL */
    lp_survey survey;
    lp_listing listing;
    lp_sweep sweep;

    lp_audit audit;
    bool has_expired;        /* LP_CHANGE_EXPIRE succeeded */
    bool has_committed;      /* and that changed the table */
    bool may_have_committed; /* it got no answer */
    bool in_table_history;   /* LP_CHANGE_VACUUMED left a mark */
    int64_t version;
} lp_vacuum;

/* Where files are deleted. Every file in a plain folder is live, so its replaced ones are apart. */
static inline const char *lp_vacuum_folder(const lp_table *table)
{
    return table->swaps_files ? table->replaced_location : table->location;
}

/* plan.c: surveys and lists the open table, and plans the sweep. It writes nothing. */
lp_status lp_vacuum_plan(lp_vacuum *vacuum, lp_error *err);

/*
 * delete.c: deletes the files that are still planned, gives each its fate and records those
 * that are gone. A file that cannot be deleted fails it, once the others have been tried.
 */
lp_status lp_vacuum_delete(lp_vacuum *vacuum, lp_error *err);

/* The rest is in report.c. */

typedef struct {
    int64_t files;
    int64_t bytes;
} lp_vacuum_amount;

lp_vacuum_amount lp_vacuum_total(const lp_sweep *sweep, lp_fate fate);

/* A file as results and the audit log show it. */
lp_json *lp_vacuum_file_json(const lp_doomed *doomed, lp_arena *arena);

/* Puts the settings, the warnings and what is left alone in the result. */
lp_status lp_vacuum_report_plan(lp_vacuum *vacuum, lp_error *err);

/* Puts totals and versions in the result: of the plan, or for LP_FATE_DELETED of what was done. */
lp_status lp_vacuum_report_totals(lp_vacuum *vacuum, lp_fate fate, lp_error *err);

/* Adds a row for each file with that fate. */
lp_status lp_vacuum_report_files(lp_vacuum *vacuum, lp_fate fate, lp_error *err);
