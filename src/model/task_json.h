/*
 * task_json.h: a task and its result, for running the one elsewhere and bringing the other back.
 * Running out of memory while writing is sticky.
 */
#pragma once

#include "model/file_json.h"
#include "model/task.h"

lp_json *lp_task_to_json(const lp_task *task, lp_arena *arena);

/* A task that moves rows uses `repartition`, which the tasks of one reader share. */
lp_status lp_task_from_json(lp_file_reader *reader, lp_repartition *repartition,
                            const lp_json *json, lp_task *out, lp_error *err);

lp_json *lp_task_result_to_json(const lp_task *task, const lp_task_result *result, lp_arena *arena);

/* The inputs that it does not keep are the ones that it replaces. */
lp_status lp_task_result_from_json(lp_file_reader *reader, const lp_task *task, const lp_json *json,
                                   lp_task_result *out, lp_error *err);
