/*
 * call.h: one run of an operation, as the operation sees it. What the call holds is released when
 * the run ends, however it ends.
 */
#pragma once

#include "ops/dataset.h"

struct lp_call {
    const lp_session *session;
    const lp_request *request;
    const lp_argument *arguments; /* the request's */

    lp_json *result;
    lp_arena *arena;  /* the result's, which outlives the call */
    lp_arena scratch; /* lasts as long as the call */

    lp_table *table;         /* set by lp_call_open_table */
    lp_open_dataset dataset; /* what the table came through, if it is only read */
    const lp_target *target;
    lp_target own_target;
};

/* Runs a request on one table: `target`, or for NULL the one that the request names. */
lp_status lp_call_run(const lp_session *session, const lp_request *request, const lp_target *target,
                      lp_arena *arena, lp_json **result, lp_error *err);

/* The parameters that lp_call_open_table reads, and the columns that it fills. */
#define LP_TABLE_PARAMETER \
    { \
        .name = "table", .type = LP_PARAMETER_TEXT, .placeholder = "TABLE", \
        .help = "A path or URL, or [catalog.]namespace.table", .positional = true, \
        .required = true, .remote = true \
    }
#define LP_VERSION_PARAMETER \
    { \
        .name = "version", .type = LP_PARAMETER_INTEGER, .placeholder = "VERSION", \
        .help = "A Delta version or an Iceberg snapshot id", .default_rule = "the newest", \
        .minimum = INT64_MIN + 1, .remote = true \
    }
#define LP_WORK_DIR_PARAMETER \
    { \
        .name = "work_dir", .type = LP_PARAMETER_TEXT, .placeholder = "DIR", \
        .help = "Where a plain folder's journal and replaced files are kept, on its store", \
        .default_rule = "the last one given, else beside the folder" \
    }
#define LP_TABLE_COLUMNS \
    {"location", LP_COLUMN_TEXT, "The table's root"}, \
    { \
        "format", LP_COLUMN_TEXT, "iceberg, delta or folder" \
    }

/* Opens the table that the request names, at its `version` if it has one. */
lp_status lp_call_open_table(lp_call *call, lp_error *err);

/* Opens its newest version, whatever the request's `version` is for. */
lp_status lp_call_open_newest(lp_call *call, lp_error *err);

/*
 * Takes hold of the open table, with the request's `work_dir` and `output`, if it swaps its files.
 * One that `changes` is reopened.
 */
lp_status lp_call_claim_table(lp_call *call, bool changes, lp_error *err);

/* Tells the user if readers could, or in a dry run would, see rows twice. */
void lp_call_warn_of_window(lp_call *call, bool is_plan);

/* Opens it for reading, through what has been gathered about it, in place of any open table. */
lp_status lp_call_open_dataset(lp_call *call, const lp_dataset_request *request, lp_error *err);

/* Sets `target` alone. */
lp_status lp_call_open_target(lp_call *call, lp_error *err);

/* Puts another version, or LP_VERSION_HEAD, in place of the open table, which is closed. */
lp_status lp_call_reopen_table(lp_call *call, int64_t version, lp_error *err);

/* The options that were given, for whoever reads the table's history. */
lp_status lp_call_record_parameters(lp_call *call, lp_properties *out, lp_error *err);

/* Adds an item to the operation's `rows_column`. The row is borrowed. */
lp_status lp_call_add_row(lp_call *call, const lp_json *row, lp_error *err);

/* Adds to the result's `warnings`. */
void lp_call_warn(lp_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says what the operation is doing, and starts its count of bytes afresh. Zero is no total. */
void lp_call_begin_phase(lp_call *call, const char *phase, int64_t total_bytes);
