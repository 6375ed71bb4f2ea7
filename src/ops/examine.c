#include "ops/examine.h"

#include <math.h>
#include <xxhash.h>

#include "ops/layout_report.h"
#include "ops/registry.h"
#include "parquet/file.h"

enum { SAMPLED_FILES = 12, RECENT_VERSIONS = 100 };

typedef struct {
    lp_buffer location;
    double ticket; /* the highest win */
    lp_row_group_vitals found;
} sampled_file;

typedef struct {
    lp_call *call;
    lp_vitals *vitals;
    sampled_file sample[SAMPLED_FILES];
    size_t sample_count;
    bool may_restart;
    bool is_stale; /* a file was not as listed, so nothing more was examined */
} examination;

/* Files are drawn by their size (Efraimidis and Spirakis), and the same ones on every run. */
static void offer_to_sample(examination *e, const lp_data_file *file)
{
    const uint64_t hash = XXH3_64bits(file->location, strlen(file->location));
    const double ticket = log(((double)(hash >> 11) + 1) * 0x1p-53) / (double)file->size;
    sampled_file *place = &e->sample[LP_MIN(e->sample_count, SAMPLED_FILES - 1)];
    if (e->sample_count < SAMPLED_FILES) {
        e->sample_count++;
    } else {
        for (size_t i = 0; i < SAMPLED_FILES; i++) {
            place = e->sample[i].ticket < place->ticket ? &e->sample[i] : place;
        }
        if (ticket <= place->ticket) {
            return;
        }
    }
    place->ticket = ticket;
    place->location.len = 0;
    lp_buffer_text(&place->location, file->location);
}

static lp_status add_file(void *argument, const lp_data_file *file, lp_error *err)
{
    examination *e = argument;
    LP_TRY(lp_check_cancelled(e->call->session->context, err));
    if (file->format == LP_FILE_PARQUET && file->size > 0) {
        offer_to_sample(e, file);
    }
    return lp_vitals_add_file(e->vitals, file, err);
}

static lp_status read_footer(void *argument, size_t index, lp_error *err)
{
    examination *e = argument;
    sampled_file *sampled = &e->sample[index];
    const char *location = lp_buffer_string(&sampled->location);
    LP_TRY(lp_buffer_check(&sampled->location, err));
    lp_pq_file file = {0};
    const lp_status status = lp_pq_file_open(&file, e->call->table->store, location, -1, err);
    if (status == LP_OK) {
        sampled->found = (lp_row_group_vitals){.groups = (int64_t)file.footer.row_group_count,
                                               .bytes = (double)file.size,
                                               .rows = (double)file.footer.rows};
    }
    lp_pq_file_close(&file);
    return status;
}

static lp_status measure_row_groups(examination *e, lp_error *err)
{
    lp_table *table = e->call->table;
    lp_row_group_vitals *total = &e->vitals->row_groups;
    LP_TRY(lp_parallel_for(lp_store_pool(table->store, table->location, table->context),
                           e->sample_count, read_footer, e, err));
    for (size_t i = 0; i < e->sample_count; i++) {
        total->files++;
        total->groups += e->sample[i].found.groups;
        total->bytes += e->sample[i].found.bytes;
        total->rows += e->sample[i].found.rows;
    }
    lp_write_spec spec;
    lp_error ignored;
    if (table->ops->write_spec(table, &spec, &ignored) == LP_OK) {
        total->wanted_size = spec.row_group_size;
    }
    return LP_OK;
}

static lp_status measure_writes(examination *e, lp_error *err)
{
    lp_table *table = e->call->table;
    const lp_history_options options = {.limit = RECENT_VERSIONS};
    lp_arena scratch = {0};
    lp_history history = {0};
    lp_status status = table->ops->history(table, &options, &scratch, &history, err);
    if (status == LP_OK) {
        status = lp_vitals_add_history(e->vitals, &history, err);
    }
    lp_arena_release(&scratch);
    return status;
}

static lp_status discard_row(lp_row_sink *sink, const lp_json *row, lp_error *err)
{
    (void)sink, (void)row, (void)err;
    return LP_OK;
}

/* Asking vacuum itself keeps the figure true to what it would delete. */
static lp_status measure_reclaimable(examination *e, lp_error *err)
{
    lp_row_sink discard = {discard_row};
    lp_session session = *e->call->session;
    session.rows = &discard;
    lp_request request;
    lp_request_init(&request, &lp_vacuum_operation);
    LP_TRY(lp_request_set(&request, "table", e->call->target->name, err));
    LP_TRY(lp_request_set(&request, "dry_run", "true", err));

    lp_arena scratch = {0};
    lp_json *preview;
    const lp_status status =
        lp_call_run(&session, &request, e->call->target, &scratch, &preview, err);
    if (status == LP_OK) {
        e->vitals->reclaimable_files = lp_json_integer_or(preview, "file_count", 0);
        e->vitals->reclaimable_bytes = lp_json_integer_or(preview, "total_bytes", 0);
    }
    lp_arena_release(&scratch);
    return status;
}

/* The advice can do without any one of these measures. */
static lp_status warn_if_failed(examination *e, lp_status status, const char *subject,
                                const lp_error *cause, lp_error *err)
{
    char text[LP_ERROR_TEXT_SIZE];
    if (status != LP_OK) {
        LP_TRY(lp_check_cancelled(e->call->table->context, err));
        lp_call_warn(e->call, "the advice leaves out %s: %s", subject, lp_error_text(cause, text));
    }
    return LP_OK;
}

static lp_status examine(examination *e, lp_error *err)
{
    lp_table *table = e->call->table;
    lp_error cause;
    LP_TRY(table->ops->scan(table, &(lp_scan_options){0}, add_file, e, err));
    LP_TRY(lp_vitals_settle(e->vitals, err));
    const lp_status sampled = measure_row_groups(e, &cause);
    e->is_stale = e->may_restart && (sampled == LP_NOT_FOUND || sampled == LP_CORRUPT);
    if (e->is_stale) {
        return LP_OK;
    }
    LP_TRY(warn_if_failed(e, sampled, "row groups", &cause, err));
    LP_TRY(table->ops->summarize(table, &e->vitals->metadata, err));
    LP_TRY(lp_report_layout(e->call, &e->vitals->layout, err));
    LP_TRY(warn_if_failed(e, measure_writes(e, &cause), "recent commits", &cause, err));
    return warn_if_failed(e, measure_reclaimable(e, &cause), "reclaimable storage", &cause, err);
}

lp_status lp_examine(lp_call *call, lp_vitals *out, lp_error *err)
{
    for (int attempt = 1;; attempt++) {
        *out = lp_vitals_of(call->table, &call->scratch);
        examination e = {.call = call,
                         .vitals = out,
                         .may_restart = call->table->swaps_files && attempt < LP_FOLDER_ATTEMPTS};
        const lp_status status = examine(&e, err);
        for (size_t i = 0; i < e.sample_count; i++) {
            lp_buffer_release(&e.sample[i].location);
        }
        if (!e.is_stale) {
            return status;
        }
        LP_TRY(lp_call_open_newest(call, err));
    }
}
