/*
 * dataset_report.h: what a reader should know of a folder, and of the age of its metadata.
 */
#pragma once

#include "ops/call.h"

#define LP_MAX_AGE_PARAMETER \
    { \
        .name = "max_age", .type = LP_PARAMETER_DURATION, .placeholder = "DURATION", \
        .help = "Refresh a folder first if its metadata is as old as this; 0s always does", \
        .default_rule = "the folder's expiry", .remote = true \
    }
#define LP_REFRESHED_AT_COLUMN \
    { \
        "refreshed_at", LP_COLUMN_TEXT, "When the metadata of all its files was gathered" \
    }
#define LP_FOLDER_COLUMNS \
    {"file_format", LP_COLUMN_TEXT, "A folder's: parquet, orc, avro, csv or json"}, \
        {"ignored_count", LP_COLUMN_INTEGER, "A folder's markers, checksums and hidden things"}, \
        {"skipped_count", LP_COLUMN_INTEGER, "Its empty, half-written and foreign files"}, \
    { \
        "skipped", LP_COLUMN_LIST, "The first thousand of those, each with the reason" \
    }

/* Opens the call's table through its saved metadata, by `max_age`, and sets `refreshed_at`. */
lp_status lp_call_open_saved(lp_call *call, lp_error *err);

/* Warns of all that makes a folder's answers incomplete or doubtful. Nothing for a table. */
lp_status lp_warn_of_folder(lp_call *call, lp_error *err);

/* The same, and sets LP_FOLDER_COLUMNS. */
lp_status lp_report_folder(lp_call *call, lp_error *err);

/* Sets `schema`. */
void lp_report_schema(lp_call *call);
