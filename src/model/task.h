/*
 * task.h: one independent piece of a plan, and what running it gave.
 */
#pragma once

#include <pthread.h>

#include "model/file.h"
#include "model/order.h"

typedef enum {
    LP_TASK_MERGE,  /* small files: worthwhile only if fewer come out */
    LP_TASK_SPLIT,  /* oversized files: worthwhile only if more come out */
    LP_TASK_PURGE,  /* at least one input has many deletes */
    LP_TASK_FORCED, /* the user asked for every file */
    LP_TASK_LAYOUT, /* rows are to be reordered or moved, which is always worthwhile */
} lp_task_reason;

/* A spec that rows move into. Tasks may share one, and intern their outputs' partitions in it. */
typedef struct {
    const lp_partition_spec *spec;
    lp_partition_set *partitions; /* which nothing else may use while tasks run */
    pthread_mutex_t lock;         /* PTHREAD_MUTEX_INITIALIZER */
} lp_repartition;

/*
 * Dynamic partitioning. Each value that stands alone gets files of its own, in a folder
 * "column=value/". The other rows share files, sorted by the column before anything else.
 */
typedef struct {
    int32_t field_id;
    const lp_value *standing; /* distinct, in any order; null may be among them */
    size_t standing_count;
    const char *name_prefix; /* for their files, in place of the task's; may be NULL */
} lp_dynamic_partition;

/*
 * One key's part in a range, as rewrite/sort/key.h encodes keys; empty for no limit. A range holds
 * its lower limit and not its upper. A lexical order compares all keys as a tuple; a curve, each
 * alone.
 */
typedef struct {
    lp_cursor lower;
    lp_cursor upper;
} lp_key_limits;

typedef struct {
    const lp_partition *partition;
    lp_file_list inputs; /* in the order that their rows are written */
    int64_t input_bytes;
    lp_task_reason reason;

    /* The rows are spread evenly over the number of files that comes nearest the target. */
    int64_t target_size;
    int64_t max_size;

    /* How rows are arranged. Each may be NULL; with none of them, rows keep their order. */
    const lp_order *order;
    const lp_dynamic_partition *dynamic;
    lp_repartition *repartition; /* inputs may then be of any partitions; `partition` is unused */

    /* The inputs that are said to be in `order` already. They are checked, and then merged. */
    lp_file_list presorted;

    /* One for each key of `order`, or NULL. Other tasks take the inputs' rows outside of it. */
    const lp_key_limits *range;

    const char *name_prefix; /* starts the name of each output; may be NULL */
} lp_task;

static inline bool lp_task_arranges_rows(const lp_task *task)
{
    return task->order || task->dynamic || task->repartition;
}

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

/* Some of a task's input rows: how many, and the wrapping sum of a hash of each one's position. */
typedef struct {
    int64_t count;
    int64_t sum;
} lp_row_census;

typedef struct {
    lp_file_list replaced;      /* the inputs whose live rows are all in the outputs */
    lp_file_list outputs;       /* durable; none if every row was deleted */
    LP_LIST(lp_kept_file) kept; /* the inputs left as they are */
    int64_t rows_written;
    int64_t rows_deleted;
    lp_page_counts pages;

    /* Of a task with a range. Its inputs are replaced only by ranges whose `taken` add up to
     * `live`. */
    lp_row_census live;
    lp_row_census taken;
} lp_task_result;
