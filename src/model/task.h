/*
 * task.h: one independent piece of a plan, and what running it gave.
 */
#pragma once

#include "model/file.h"

typedef enum {
    LP_TASK_MERGE,  /* small files: worthwhile only if fewer come out */
    LP_TASK_SPLIT,  /* oversized files: worthwhile only if more come out */
    LP_TASK_PURGE,  /* at least one input has many deletes */
    LP_TASK_FORCED, /* the user asked for every file */
} lp_task_reason;

typedef struct {
    const lp_partition *partition;
    lp_file_list inputs; /* in the order that their rows are written */
    int64_t input_bytes;
    lp_task_reason reason;

    /* The rows are spread evenly over the number of files that comes nearest the target. */
    int64_t target_size;
    int64_t max_size;
} lp_task;

typedef struct {
    const lp_data_file *file;
    const char *reason;
} lp_kept_file;

/* How the data pages of the inputs were moved, cheapest step first. */
typedef struct {
    int64_t copied;    /* compressed bytes reused */
    int64_t remapped;  /* dictionary indices translated, and values never expanded */
    int64_t repacked;  /* values coalesced or expanded, and compressed again */
    int64_t converted; /* rows filtered, or types or levels changed */
} lp_page_counts;

typedef struct {
    lp_file_list replaced;      /* the inputs whose live rows are all in the outputs */
    lp_file_list outputs;       /* durable; none if every row was deleted */
    LP_LIST(lp_kept_file) kept; /* the inputs left as they are */
    int64_t rows_written;
    int64_t rows_deleted;
    lp_page_counts pages;
} lp_task_result;
