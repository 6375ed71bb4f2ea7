/*
 * budget.h: how a task divides its memory.
 */
#pragma once

#include "model/write_spec.h"

typedef struct {
    int64_t row_group_size;
    int64_t window_size;
    int64_t read_ahead; /* for a remote file that is too large for a window */
    int64_t page_rows;  /* zero for the writer's default */
    int64_t key_memory;
} lp_task_budget;

/* What a task needs in order to write row groups of full size. */
int64_t lp_task_memory_wanted(const lp_write_spec *spec, int64_t input_bytes);

lp_task_budget lp_task_budget_of(const lp_write_spec *spec, int64_t memory);

/* What a task on a remote store needs beside that, for its inputs and outputs in flight. */
int64_t lp_task_memory_in_flight(int64_t input_bytes);

/* Widens the window with the memory that row groups leave, so that many requests are in flight. */
void lp_task_budget_for_remote(lp_task_budget *budget, int64_t memory, int64_t input_bytes);
