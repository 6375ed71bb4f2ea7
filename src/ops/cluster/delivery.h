/*
 * delivery.h: a plan with the results that came back for it, checked against each other and against
 * the files that they name. It knows nothing of what has happened to the table meanwhile.
 */
#pragma once

#include "ops/cluster/parcel.h"

/* Tasks that share their inputs, as one replacement. */
typedef struct {
    size_t first_task;
    size_t task_count;
    bool is_complete; /* every task has a result; the rest is set only then */
    lp_task task;
    lp_task_result result;
    lp_texts file_hashes; /* one for each output */
    lp_texts attempted;   /* the outputs of all attempts, taken or not */
    int64_t started_ms;   /* of the earliest attempt that was taken */
} lp_task_group;

typedef struct {
    const lp_json *header;
    const lp_json *tasks;
    lp_parcels *attempts; /* for each task */
    lp_repartition repartition;
    LP_LIST(lp_task_group) groups;
} lp_delivery;

/* Reads both files into the call's scratch arena. */
lp_status lp_delivery_read(lp_call *call, const char *plan_path, const char *results_path,
                           lp_delivery *out, lp_error *err);

/* Fills `groups`, taking each task's first result. Partitions are those of the call's table. */
lp_status lp_delivery_unpack(lp_call *call, lp_delivery *delivery, lp_error *err);

/* LP_REFUSED unless the group's outputs are there, as its tasks wrote them. */
lp_status lp_delivery_check_files(lp_call *call, const lp_task_group *const *groups, size_t count,
                                  lp_error *err);
