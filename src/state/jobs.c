#include "state/jobs.h"

#include <inttypes.h>

#include "base/clock.h"
#include "state/cells.h"

/* Of the jobs that have ended. A result may list millions of files, so far fewer stay whole. */
enum { JOBS_KEPT = 10000, RESULTS_KEPT = 1000 };

#define JOB_COLUMNS \
    "id, catalog, table_name, operation, arguments, is_scheduled, is_confined, state, owner," \
    " attempts, is_cancel_requested, created_ms, started_ms, finished_ms, phase, bytes_done," \
    " bytes_total, error_code, error_message, summary"

static const char *const STATE_NAMES[] = {
    [LP_QUEUE_QUEUED] = "queued",       [LP_QUEUE_RUNNING] = "running",
    [LP_QUEUE_SUCCEEDED] = "succeeded", [LP_QUEUE_FAILED] = "failed",
    [LP_QUEUE_CANCELLED] = "cancelled",
};

const char *lp_queue_state_name(lp_queue_state state)
{
    return STATE_NAMES[state];
}

static lp_queue_state state_named(const char *name)
{
    for (size_t i = 0; name && i < LP_COUNT(STATE_NAMES); i++) {
        if (strcmp(name, STATE_NAMES[i]) == 0) {
            return (lp_queue_state)i;
        }
    }
    return LP_QUEUE_FAILED;
}

static lp_job_record read_job(lp_cells *cells)
{
    lp_job_record job = {.id = lp_cells_integer(cells)};
    job.catalog = lp_cells_text(cells);
    job.table = lp_cells_text(cells);
    job.operation = lp_cells_text(cells);
    job.arguments = lp_cells_text(cells);
    job.is_scheduled = lp_cells_integer(cells);
    job.is_confined = lp_cells_integer(cells);
    job.state = state_named(lp_cells_text(cells));
    job.owner = lp_cells_integer(cells);
    job.attempts = lp_cells_integer(cells);
    job.is_cancel_requested = lp_cells_integer(cells);
    job.created_ms = lp_cells_integer(cells);
    job.started_ms = lp_cells_integer(cells);
    job.finished_ms = lp_cells_integer(cells);
    job.phase = lp_cells_text(cells);
    job.bytes_done = lp_cells_integer(cells);
    job.bytes_total = lp_cells_integer(cells);
    job.error_code = lp_cells_text(cells);
    job.error_message = lp_cells_text(cells);
    job.summary = lp_cells_text(cells);
    return job;
}

static lp_status read_jobs(lp_statement *query, lp_arena *arena, lp_job_records *out, lp_error *err)
{
    lp_cells cells = {.statement = query, .arena = arena};
    *out = (lp_job_records){0};
    while (lp_cells_next(&cells)) {
        const lp_job_record job = read_job(&cells);
        cells.failed |= !LP_PUSH(arena, out, job);
    }
    return lp_cells_end(&cells, err);
}

lp_status lp_jobs_add(lp_database *database, lp_job_record *job, lp_error *err)
{
    lp_statement insert = lp_statement_prepare(
        database, "INSERT INTO jobs (catalog, table_name, operation, arguments, is_scheduled,"
                  " is_confined, created_ms, state) VALUES (?, ?, ?, ?, ?, ?, ?, 'queued')");
    lp_statement_bind_text(&insert, job->catalog);
    lp_statement_bind_text(&insert, job->table);
    lp_statement_bind_text(&insert, job->operation);
    lp_statement_bind_text(&insert, job->arguments);
    lp_statement_bind_integer(&insert, job->is_scheduled);
    lp_statement_bind_integer(&insert, job->is_confined);
    lp_statement_bind_integer(&insert, lp_clock_now_ms());
    LP_TRY(lp_statement_run(&insert, err));
    job->id = lp_database_last_id(database);
    return LP_OK;
}

lp_status lp_jobs_get(lp_database *database, int64_t id, lp_arena *arena, lp_job_record *out,
                      lp_error *err)
{
    lp_statement query =
        lp_statement_prepare(database, "SELECT " JOB_COLUMNS ", result FROM jobs WHERE id = ?");
    lp_cells cells = {.statement = &query, .arena = arena};
    lp_statement_bind_integer(&query, id);
    const bool is_found = lp_cells_next(&cells);
    if (is_found) {
        *out = read_job(&cells);
        out->result = lp_cells_text(&cells);
    }
    LP_TRY(lp_cells_end(&cells, err));
    return is_found ? LP_OK : lp_fail(err, LP_NOT_FOUND, "there is no job %" PRId64, id);
}

lp_status lp_jobs_list(lp_database *database, const char *table, lp_job_filter accept,
                       void *argument, size_t limit, lp_arena *arena, lp_job_records *out,
                       lp_error *err)
{
    lp_statement query = lp_statement_prepare(
        database, "SELECT " JOB_COLUMNS " FROM jobs WHERE ?1 IS NULL OR table_name = ?1"
                  " ORDER BY id DESC");
    lp_statement_bind_text(&query, table);
    lp_cells cells = {.statement = &query, .arena = arena};
    *out = (lp_job_records){0};
    while (out->count < limit && lp_cells_next(&cells)) {
        const lp_job_record job = read_job(&cells);
        cells.failed |= accept(argument, &job) && !LP_PUSH(arena, out, job);
    }
    return lp_cells_end(&cells, err);
}

lp_status lp_jobs_list_running(lp_database *database, lp_arena *arena, lp_job_records *out,
                               lp_error *err)
{
    lp_statement query =
        lp_statement_prepare(database, "SELECT " JOB_COLUMNS " FROM jobs WHERE state = 'running'");
    return read_jobs(&query, arena, out, err);
}

lp_status lp_jobs_find_ready(lp_database *database, lp_job_filter accept, void *argument,
                             lp_arena *arena, lp_job_record *out, lp_error *err)
{
    /* A pattern is at work on every table that it fits. In ours, only * and ? are special. */
    lp_statement query = lp_statement_prepare(
        database, "SELECT " JOB_COLUMNS " FROM jobs AS job INDEXED BY jobs_in_line"
                  " WHERE state = 'queued'"
                  " AND NOT EXISTS (SELECT 1 FROM jobs WHERE state = 'running'"
                  "  AND (table_name GLOB replace(job.table_name, '[', '[[]')"
                  "   OR job.table_name GLOB replace(table_name, '[', '[[]')))"
                  " AND NOT EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_by_state"
                  "  WHERE state = 'queued' AND id < job.id"
                  "  AND table_name = job.table_name AND is_scheduled = job.is_scheduled)"
                  " ORDER BY is_scheduled, id");
    lp_cells cells = {.statement = &query, .arena = arena};
    *out = (lp_job_record){0};
    while (out->id == 0 && lp_cells_next(&cells)) {
        const lp_job_record job = read_job(&cells);
        if (!cells.failed && accept(argument, &job)) {
            *out = job;
        }
    }
    return lp_cells_end(&cells, err);
}

lp_status lp_jobs_is_pending(lp_database *database, const char *table, const char *operation,
                             bool *out, lp_error *err)
{
    lp_statement query = lp_statement_prepare(
        database, "SELECT 1 FROM jobs WHERE state IN ('queued', 'running') AND table_name = ?"
                  " AND operation = ? AND is_scheduled");
    lp_statement_bind_text(&query, table);
    lp_statement_bind_text(&query, operation);
    *out = lp_statement_step(&query);
    return lp_statement_end(&query, err);
}

lp_status lp_jobs_count_queued_requests(lp_database *database, int64_t *out, lp_error *err)
{
    lp_statement query = lp_statement_prepare(
        database, "SELECT count(*) FROM jobs WHERE state = 'queued' AND NOT is_scheduled");
    *out = lp_statement_step(&query) ? lp_statement_integer(&query, 0) : 0;
    return lp_statement_end(&query, err);
}

static lp_status count_ended(lp_database *database, const lp_job_record *job, lp_error *err)
{
    lp_statement count = lp_statement_prepare(
        database, "INSERT INTO job_totals VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE"
                  " SET jobs = jobs + 1, milliseconds = milliseconds + excluded.milliseconds");
    lp_statement_bind_text(&count, job->operation);
    lp_statement_bind_text(&count, STATE_NAMES[job->state]);
    lp_statement_bind_integer(
        &count, job->started_ms == LP_UNKNOWN ? 0 : LP_MAX(job->finished_ms - job->started_ms, 0));
    return lp_statement_run(&count, err);
}

/* It counts from the job that has just ended, whose waiter has yet to read it. */
static lp_status forget_before(lp_database *database, int64_t id, lp_error *err)
{
    lp_statement forget =
        lp_statement_prepare(database, "DELETE FROM jobs WHERE id <= ? AND finished_ms NOT NULL");
    lp_statement_bind_integer(&forget, id - JOBS_KEPT);
    LP_TRY(lp_statement_run(&forget, err));
    lp_statement shorten =
        lp_statement_prepare(database, "UPDATE jobs SET result = NULL WHERE id = ?");
    lp_statement_bind_integer(&shorten, id - RESULTS_KEPT);
    return lp_statement_run(&shorten, err);
}

lp_status lp_jobs_save(lp_database *database, const lp_job_record *job, lp_error *err)
{
    lp_statement update = lp_statement_prepare(
        database,
        "UPDATE jobs SET arguments = ?, state = ?, owner = ?, attempts = ?,"
        " is_cancel_requested = ?, started_ms = ?, finished_ms = ?, phase = ?, bytes_done = ?,"
        " bytes_total = ?, error_code = ?, error_message = ?, summary = ?, result = ? WHERE id = "
        "?");
    lp_statement_bind_text(&update, job->arguments);
    lp_statement_bind_text(&update, STATE_NAMES[job->state]);
    lp_statement_bind_known(&update, job->owner);
    lp_statement_bind_integer(&update, job->attempts);
    lp_statement_bind_integer(&update, job->is_cancel_requested);
    lp_statement_bind_known(&update, job->started_ms);
    lp_statement_bind_known(&update, job->finished_ms);
    lp_statement_bind_text(&update, job->phase);
    lp_statement_bind_known(&update, job->bytes_done);
    lp_statement_bind_known(&update, job->bytes_total);
    lp_statement_bind_text(&update, job->error_code);
    lp_statement_bind_text(&update, job->error_message);
    lp_statement_bind_text(&update, job->summary);
    lp_statement_bind_text(&update, job->result);
    lp_statement_bind_integer(&update, job->id);
    LP_TRY(lp_statement_run(&update, err));
    if (!lp_queue_has_ended(job->state)) {
        return LP_OK;
    }
    LP_TRY(count_ended(database, job, err));
    return forget_before(database, job->id, err);
}

lp_status lp_jobs_totals(lp_database *database, lp_arena *arena, lp_job_totals *out, lp_error *err)
{
    lp_statement query = lp_statement_prepare(
        database, "SELECT operation, state, jobs, milliseconds FROM job_totals UNION ALL"
                  " SELECT operation, state, count(*), NULL FROM jobs"
                  " WHERE state IN ('queued', 'running') GROUP BY 1, 2");
    lp_cells cells = {.statement = &query, .arena = arena};
    *out = (lp_job_totals){0};
    while (lp_cells_next(&cells)) {
        lp_job_total total = {.operation = lp_cells_text(&cells)};
        total.state = lp_cells_text(&cells);
        total.jobs = lp_cells_integer(&cells);
        total.milliseconds = lp_cells_integer(&cells);
        cells.failed |= !LP_PUSH(arena, out, total);
    }
    return lp_cells_end(&cells, err);
}
