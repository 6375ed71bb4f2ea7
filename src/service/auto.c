#include "service/auto.h"

#include <math.h>

#include "base/clock.h"
#include "ops/call.h"
#include "service/schedule.h"

enum { DRY_RUN };

static const lp_parameter parameters[] = {
    [DRY_RUN] = {"dry_run", LP_PARAMETER_FLAG, .help = "Show what is due, and change nothing"},
    {0},
};

static const lp_result_column columns[] = {
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether nothing was run or recorded"},
    {"table_count", LP_COLUMN_INTEGER, "The tables in the catalogs"},
    {"enabled_count", LP_COLUMN_INTEGER, "Those whose policy is switched on"},
    {"measured_count", LP_COLUMN_INTEGER, "Those that were new or had changed, and were opened"},
    {"due", LP_COLUMN_LIST, "The jobs that this pass queued, or would"},
    {"skipped", LP_COLUMN_LIST,
     "What had its turn but needs no job, or waits for a retry, and why"},
    {"jobs", LP_COLUMN_LIST, "The jobs that this process ran to their end"},
    {"problems", LP_COLUMN_LIST, "Catalogs and tables with a policy that could not be read"},
    {"failed_count", LP_COLUMN_INTEGER, "Failed jobs and problems"},
    {"seconds", LP_COLUMN_REAL, "The time taken"},
    {0},
};

/* Owns the call's arena while the workers run. */
typedef struct {
    lp_job_observer observer;
    pthread_mutex_t lock;
    lp_arena *arena;
    lp_json *jobs;
} collector;

static void collect(lp_job_observer *observer, const lp_json *job)
{
    collector *self = (collector *)observer;
    if (lp_json_get(job, "finished_at")) {
        pthread_mutex_lock(&self->lock);
        lp_json_push(self->arena, self->jobs, lp_json_clone(self->arena, job));
        pthread_mutex_unlock(&self->lock);
    }
}

static void report_pass(lp_call *call, const lp_schedule_pass *pass, bool is_complete)
{
    lp_arena *arena = call->arena;
    lp_json_set_integer(arena, call->result, "table_count", pass->table_count);
    lp_json_set_integer(arena, call->result, "enabled_count", pass->enabled_count);
    lp_json_set_integer(arena, call->result, "measured_count", pass->measured_count);
    lp_json_set(arena, call->result, "due", pass->due);
    lp_json_set(arena, call->result, "skipped", pass->skipped);
    lp_json_set(arena, call->result, "problems", pass->problems);
    lp_json_set(arena, call->result, "warnings", pass->warnings);
    if (is_complete && pass->enabled_count == 0 && lp_json_count(pass->problems) == 0) {
        lp_call_warn(call, "no table has a policy that is switched on, so none is changed: set "
                           "'enabled: true' for a catalog under 'policies:' in the config file");
    }
}

static lp_status judge(lp_call *call, const lp_json *jobs, const lp_json *problems, lp_error *err)
{
    size_t failed = lp_json_count(problems);
    lp_status status = LP_IO;
    for (size_t i = 0; i < lp_json_count(jobs); i++) {
        const lp_json *job = lp_json_at(jobs, i);
        const char *code = lp_json_text_or(lp_json_get(job, "error"), "code", "");
        failed += strcmp(lp_json_text_or(job, "state", ""), "failed") == 0;
        status = strcmp(code, lp_status_code(LP_OUTCOME_UNKNOWN)) ? status : LP_OUTCOME_UNKNOWN;
    }
    lp_json_set_integer(call->arena, call->result, "failed_count", (int64_t)failed);
    return failed == 0 ? LP_OK
                       : lp_fail(err, status, "%zu failure%s; a later pass will try again", failed,
                                 failed == 1 ? "" : "s");
}

static lp_status run_pass(lp_call *call, const lp_session *session, lp_error *err)
{
    collector ended = {
        {collect}, PTHREAD_MUTEX_INITIALIZER, call->arena, lp_json_array(call->arena)};
    lp_schedule_pass pass = {.context = session->context,
                             .arena = call->arena,
                             .is_survey = true,
                             .is_dry_run = call->arguments[DRY_RUN].number};
    lp_service *service;
    LP_TRY(lp_service_open(session, &ended.observer, &service, err));
    lp_json_set_boolean(call->arena, call->result, "dry_run", pass.is_dry_run);
    lp_json_set(call->arena, call->result, "jobs", ended.jobs);
    lp_call_begin_phase(call, "surveying the tables", 0);
    lp_status status = lp_schedule_run(service, &pass, err);
    report_pass(call, &pass, status == LP_OK);
    if (status == LP_OK && !pass.is_dry_run) {
        status = lp_service_work_off(service, err);
    }
    lp_service_close(service);
    return status == LP_OK ? judge(call, ended.jobs, pass.problems, err) : status;
}

static lp_status run(lp_call *call, lp_error *err)
{
    const double started = lp_clock_elapsed();
    lp_config config;
    lp_session session;
    lp_status status = lp_target_confine(call->session, &config, &session, err);
    if (status == LP_OK) {
        status = run_pass(call, &session, err);
    }
    lp_config_release(&config);
    const double seconds = round(1000 * (lp_clock_elapsed() - started)) / 1000;
    lp_json_set(call->arena, call->result, "seconds", lp_json_real(call->arena, seconds));
    return status;
}

const lp_operation lp_auto_operation = {
    .name = "auto",
    .summary = "Run the maintenance that the policies make due, once",
    .description =
        "Looks at every table of the configured catalogs, and drains, optimizes, vacuums and "
        "refreshes those whose turn has come. Nothing is changed until a policy is switched on "
        "under 'policies:' in the config file. Run it from cron as often as you like: it remembers "
        "what it did in the state folder, and never repeats the work of another 'auto' or 'serve'.",
    .examples =
        (const lp_example[]){
            {"--dry-run", "See what is due"},
            {"--config lake.yaml --quiet", "One pass, as a crontab would run it"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_DESTROYS,
    .run = run,
};
