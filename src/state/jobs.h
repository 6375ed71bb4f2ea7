/*
 * jobs.h: the queue of jobs and their history, in the state database.
 *
 *   queued --> running --> succeeded, failed or cancelled
 *     |  ^--------+        (when its process stopped or died)
 *     +--> cancelled
 *
 * The caller holds a writing transaction around each step that it decides from what it has read.
 */
#pragma once

#include "state/database.h"

typedef enum {
    LP_QUEUE_QUEUED,
    LP_QUEUE_RUNNING,
    LP_QUEUE_SUCCEEDED,
    LP_QUEUE_FAILED,
    LP_QUEUE_CANCELLED,
} lp_queue_state;

const char *lp_queue_state_name(lp_queue_state state);

static inline bool lp_queue_has_ended(lp_queue_state state)
{
    return state > LP_QUEUE_RUNNING;
}

/* What does not apply is NULL or LP_UNKNOWN. */
typedef struct {
    int64_t id;
    const char *catalog; /* the key of the one that the table is in */
    const char *table;   /* a full name or a pattern; empty if the operation takes none */
    const char *operation;
    const char *arguments; /* JSON */
    bool is_scheduled;
    bool is_confined;

    lp_queue_state state;
    int64_t owner; /* the id of the lp_liveness that runs it */
    int64_t attempts;
    bool is_cancel_requested;
    int64_t created_ms;
    int64_t started_ms;
    int64_t finished_ms;

    const char *phase;
    int64_t bytes_done;
    int64_t bytes_total;

    const char *error_code;
    const char *error_message;
    const char *summary; /* JSON: the result without its long lists */
    const char *result;  /* JSON, where that differs; only lp_jobs_get reads it */
} lp_job_record;

typedef LP_LIST(lp_job_record) lp_job_records;

/* Queues a job from its fields up to `is_confined`, and sets its id. */
lp_status lp_jobs_add(lp_database *database, lp_job_record *job, lp_error *err);

/* LP_NOT_FOUND if there is no such job. */
lp_status lp_jobs_get(lp_database *database, int64_t id, lp_arena *arena, lp_job_record *out,
                      lp_error *err);

typedef bool (*lp_job_filter)(void *argument, const lp_job_record *job);

/* The newest that are accepted, of one table or for NULL of all. */
lp_status lp_jobs_list(lp_database *database, const char *table, lp_job_filter accept,
                       void *argument, size_t limit, lp_arena *arena, lp_job_records *out,
                       lp_error *err);

lp_status lp_jobs_list_running(lp_database *database, lp_arena *arena, lp_job_records *out,
                               lp_error *err);

/*
 * Offers the queued jobs that may start, until one is accepted; `out->id` is zero if none is.
 * Requests come first. A job waits for any that runs on its table, and for earlier ones of its own
 * origin there.
 */
lp_status lp_jobs_find_ready(lp_database *database, lp_job_filter accept, void *argument,
                             lp_arena *arena, lp_job_record *out, lp_error *err);

/* Whether the schedule has such a job queued or running. */
lp_status lp_jobs_is_pending(lp_database *database, const char *table, const char *operation,
                             bool *out, lp_error *err);

lp_status lp_jobs_count_queued_requests(lp_database *database, int64_t *out, lp_error *err);

/* Stores all that changes in a job. One that has ended is counted, and old ones are forgotten. */
lp_status lp_jobs_save(lp_database *database, const lp_job_record *job, lp_error *err);

typedef struct {
    const char *operation;
    const char *state;
    int64_t jobs;
    int64_t milliseconds; /* LP_UNKNOWN for those that have not ended */
} lp_job_total;

typedef LP_LIST(lp_job_total) lp_job_totals;

/* Every job that ever ended, and those that are queued or running now. */
lp_status lp_jobs_totals(lp_database *database, lp_arena *arena, lp_job_totals *out, lp_error *err);
