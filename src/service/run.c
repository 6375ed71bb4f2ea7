#include "service/run.h"

#include "base/clock.h"
#include "ops/call.h"
#include "ops/registry.h"
#include "service/gauge.h"
#include "service/job_json.h"
#include "service/turns.h"

static void find_scope(lp_job_run *run)
{
    const lp_job_record *job = run->job;
    const lp_served_catalog *catalog =
        job->catalog ? lp_served_catalog_find(&run->service->catalogs, job->catalog) : NULL;
    if (catalog && (job->is_scheduled || !strpbrk(job->table, "*?"))) {
        run->scope = lp_scope_of_table(catalog, job->table);
    }
}

/* Within a transaction. */
static lp_status load_table(lp_job_run *run, lp_watched *out, lp_error *err)
{
    lp_watched_list found;
    LP_TRY(lp_watched_load(run->service->database, run->scope.catalog->key, run->scope.name,
                           run->arena, &found, err));
    *out = found.count > 0 ? found.items[0] : lp_watched_new(run->scope.name);
    return LP_OK;
}

static lp_status find_measurement(lp_job_run *run, const lp_session *session,
                                  const lp_target *table, lp_error *err)
{
    uint64_t head;
    lp_watched known = {0};
    LP_TRY(lp_gauge_read_head(table, &head, err));
    lp_status status = lp_service_begin(run->service, LP_DATABASE_READS, err);
    status = status == LP_OK ? load_table(run, &known, err) : status;
    LP_TRY(lp_service_end(run->service, status, err));

    /* A vacuum's findings depend on the time, and it deletes files without moving the head. */
    if (known.latest.format && known.latest.head == head &&
        lp_chore_named(run->job->operation) != LP_CHORE_VACUUM) {
        run->measurement = known.latest;
        run->measurement.time_ms = lp_clock_now_ms();
        return LP_OK;
    }
    return lp_gauge_measure(session, table, head, run->arena, &run->measurement, err);
}

/* The job has done its work whatever happens here: the next survey reports a table's faults. */
static void measure(lp_job_run *run, const lp_session *session, const lp_target *table)
{
    lp_error ignored;
    run->is_measured = find_measurement(run, session, table, &ignored) == LP_OK;
    run->measurement.operation = run->job->operation;
    run->measurement.changed = lp_json_boolean_or(run->result, "changed", false);
}

/* For an operation that opened, and closed, its table's catalog itself. */
static void open_and_measure(lp_job_run *run, const lp_session *session)
{
    lp_target table;
    lp_error ignored;
    if (lp_gauge_open_catalog(session, run->scope.catalog, &table, &ignored) == LP_OK) {
        table.name = run->scope.table;
        measure(run, session, &table);
    }
    lp_target_close(session, &table);
}

/* Measuring lists all of a folder and saves that, which a refresh may have been asked not to do. */
static bool wants_measuring(const lp_request *request)
{
    if (request->operation == &lp_refresh_operation) {
        return !lp_request_get(request, "where")->given &&
               !lp_request_get(request, "forget")->number;
    }
    return request->operation->effect != LP_EFFECT_READS &&
           !lp_request_get(request, "dry_run")->number;
}

static lp_status run_request(lp_job_run *run, const lp_session *session, lp_error *err)
{
    lp_session asker = *session;
    lp_request request;
    asker.is_confined = run->job->is_confined;
    LP_TRY(lp_job_to_request(run->job, run->arena, &request, err));
    LP_TRY(lp_operation_run(&asker, &request, run->arena, &run->result, err));
    if (run->scope.catalog && wants_measuring(&request)) {
        open_and_measure(run, session);
    }
    return LP_OK;
}

/*
 * A drain opens both of its tables itself, since they may need different storage settings. Where
 * both are names it runs confined, so that neither is taken for a folder that happens to be there.
 */
static lp_status run_drain(lp_job_run *run, const lp_session *session, const lp_ruling *ruling,
                           lp_error *err)
{
    const char *from = lp_json_text_or(lp_json_get(ruling->policy, "drain"), "from", "");
    const bool is_path = !ruling->drains_confined && (from[0] == '.' || strchr(from, '/'));
    const bool has_namespace = strchr(run->scope.table, '.');
    lp_session unattended = *session;
    unattended.is_confined = !is_path;
    unattended.catalog = is_path ? run->scope.catalog->name : NULL;
    lp_request request;
    LP_TRY(lp_policy_request(ruling->policy, LP_CHORE_DRAIN,
                             is_path && !has_namespace ? run->scope.table : run->scope.name,
                             &request, err));
    LP_TRY(lp_operation_run(&unattended, &request, run->arena, &run->result, err));
    open_and_measure(run, session);
    return LP_OK;
}

/* The policy may have changed while the job waited, even in another run of the program. */
static lp_status consult_policy(lp_job_run *run, lp_chore chore, lp_ruling *out, lp_error *err)
{
    lp_service *service = run->service;
    lp_rulebook book;
    lp_status status = lp_service_read_rules(service, &book, err);
    if (status == LP_OK) {
        status = lp_service_rule(service, &book, &run->scope, run->arena, out, err);
    }
    lp_rulebook_release(&book);
    if (status == LP_OK && (chore == LP_CHORE_COUNT || !lp_policy_wants(out->policy, chore))) {
        return lp_fail(err, LP_CANCELLED, "its policy was switched off");
    }
    return status;
}

/*
 * A run that changed the table proves nothing about its new head, which may hold another writer's
 * commit as well. The next run will, by finding nothing to do.
 */
static bool leaves_nothing_to_do(lp_chore chore, const lp_json *result)
{
    return chore == LP_CHORE_REFRESH ||
           (chore == LP_CHORE_OPTIMIZE && !lp_json_boolean_or(result, "changed", true));
}

static lp_status drop_row(lp_row_sink *sink, const lp_json *row, lp_error *err)
{
    (void)sink;
    (void)row;
    (void)err;
    return LP_OK;
}

static lp_status run_chore(lp_job_run *run, const lp_session *session, lp_target *table,
                           lp_error *err)
{
    const lp_chore chore = lp_chore_named(run->job->operation);
    lp_ruling ruling;
    lp_request request;
    LP_TRY(consult_policy(run, chore, &ruling, err));
    LP_TRY(lp_policy_request(ruling.policy, chore, run->scope.name, &request, err));
    const char *arguments = lp_json_to_text(lp_job_arguments(&request, run->arena), run->arena);
    LP_TRY_ALLOC(arguments, err);
    run->job->arguments = arguments;
    if (chore == LP_CHORE_DRAIN) {
        return run_drain(run, session, &ruling, err);
    }

    uint64_t head;
    LP_TRY(lp_gauge_open_catalog(session, run->scope.catalog, table, err));
    table->name = run->scope.table;
    LP_TRY(lp_gauge_read_head(table, &head, err));

    lp_row_sink nowhere = {drop_row}; /* a vacuum's files are in its audit log */
    lp_session unattended = *session;
    unattended.rows = &nowhere;
    unattended.is_confined = chore == LP_CHORE_VACUUM && ruling.vacuums_confined;
    LP_TRY(lp_call_run(&unattended, &request, table, run->arena, &run->result, err));
    run->settled =
        leaves_nothing_to_do(chore, run->result) ? lp_turn_fingerprint(head, arguments) : 0;
    measure(run, session, table);
    return LP_OK;
}

lp_status lp_job_run_execute(lp_job_run *run, lp_context *context, lp_error *err)
{
    lp_session session;
    lp_target table = {0};
    find_scope(run);
    lp_status status = lp_service_open_session(run->service, context, &session, err);
    if (status == LP_OK) {
        status = run->job->is_scheduled && run->scope.catalog
                     ? run_chore(run, &session, &table, err)
                     : run_request(run, &session, err);
    }
    lp_target_close(&session, &table);
    lp_service_close_session(&session);
    return status;
}

static int64_t shrinkage(const lp_json *result, const char *removed, const char *added)
{
    return LP_MAX(lp_json_integer_or(result, removed, 0) - lp_json_integer_or(result, added, 0), 0);
}

static lp_savings savings_of(lp_chore chore, const lp_json *result)
{
    if (chore == LP_CHORE_OPTIMIZE) {
        return (lp_savings){.files_saved = shrinkage(result, "files_removed", "files_added"),
                            .bytes_saved = shrinkage(result, "bytes_removed", "bytes_added")};
    }
    return (lp_savings){.bytes_reclaimed = chore == LP_CHORE_VACUUM
                                               ? lp_json_integer_or(result, "total_bytes", 0)
                                               : 0};
}

static lp_status record_turn(lp_job_run *run, lp_chore chore, lp_error *err)
{
    const lp_job_record *job = run->job;
    lp_watched table;
    LP_TRY(load_table(run, &table, err));
    lp_chore_state *state = &table.chores[chore];
    if (job->state == LP_QUEUE_FAILED) {
        lp_turn_note_failure(state, job->error_message, job->finished_ms);
    } else {
        lp_turn_note_success(state);
        state->settled = run->settled;
    }
    return lp_watched_save_chore(run->service->database, lp_scope_id(&run->scope), chore, state,
                                 err);
}

lp_status lp_job_run_record(lp_job_run *run, lp_error *err)
{
    lp_database *database = run->service->database;
    const lp_job_record *job = run->job;
    const lp_chore chore = lp_chore_named(job->operation);
    find_scope(run);
    const bool is_turn =
        job->is_scheduled && chore < LP_CHORE_COUNT && job->state != LP_QUEUE_CANCELLED;
    const bool has_changed = lp_json_boolean_or(run->result, "changed", false) &&
                             !lp_json_boolean_or(run->result, "dry_run", false);
    if (!run->scope.catalog || !(is_turn || has_changed || run->is_measured)) {
        return LP_OK;
    }
    const lp_watched_id table = lp_scope_id(&run->scope);
    LP_TRY(lp_watched_add(database, table, err));
    if (has_changed) {
        const lp_savings savings = savings_of(chore, run->result);
        LP_TRY(lp_watched_add_savings(database, table, &savings, err));
    }
    if (run->is_measured) {
        LP_TRY(lp_watched_record(database, table, &run->measurement, err));
    }
    return is_turn ? record_turn(run, chore, err) : LP_OK;
}
