/*
 * loader.h: opens a task's inputs in order, a window at a time, and one window ahead of their use.
 */
#pragma once

#include "rewrite/budget.h"
#include "rewrite/source.h"

typedef struct {
    lp_pool *pool;
    lp_store *store;
    const lp_data_file *const *entries;
    lp_source *sources;
    size_t count;
    int64_t most_held;  /* a larger file is not fetched whole */
    int64_t read_ahead; /* but this much at a time */
    lp_batch loading;
} lp_window;

typedef struct {
    lp_pool *pool;
    lp_store *store;
    const lp_file_list *files;
    lp_task_budget budget;
    size_t requested;
    lp_window windows[2];
    size_t ahead; /* the window being loaded */
} lp_loader;

/* A window holds about its budget, or one file. The loader must not move, and be closed. */
lp_status lp_loader_start(lp_loader *loader, lp_context *context, lp_store *store,
                          const lp_file_list *files, const lp_task_budget *budget, lp_error *err);

/* Closes the window before, and gives the next; its count is zero at the end. */
lp_status lp_loader_next(lp_loader *loader, lp_window **out, lp_error *err);

void lp_loader_close(lp_loader *loader);
