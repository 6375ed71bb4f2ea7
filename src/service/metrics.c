/*
 * metrics.c: tables and jobs in Prometheus's text format.
 */
#include "base/utf8.h"
#include "service/internal.h"

typedef struct {
    const char *key; /* of a table in lp_service_tables */
    const char *name;
    const char *type;
    const char *help;
} table_metric;

static const table_metric TABLE_METRICS[] = {
    {"files", "table_files", "gauge", "Live data files"},
    {"bytes", "table_bytes", "gauge", "The size of the live data files"},
    {"rows", "table_rows", "gauge", "Rows"},
    {"average_file_size", "table_average_file_bytes", "gauge", "The average size of a data file"},
    {"health", "table_health", "gauge", "The health score, from 0 to 100"},
    {"reclaimable_bytes", "table_reclaimable_bytes", "gauge", "What a vacuum could delete"},
    {"enabled", "table_enabled", "gauge", "1 if the table's policy is switched on"},
    {"error", "table_failing", "gauge", "1 if its last measurement or a scheduled job failed"},
    {"files_saved", "table_saved_files_total", "counter", "Files that optimizing merged away"},
    {"bytes_saved", "table_saved_bytes_total", "counter", "Bytes by which optimizing shrank it"},
    {"bytes_reclaimed", "table_reclaimed_bytes_total", "counter", "Bytes that vacuums deleted"},
};

static void write_header(lp_buffer *out, const char *name, const char *type, const char *help)
{
    lp_buffer_format(out, "# HELP lakepack_%s %s.\n# TYPE lakepack_%s %s\n", name, help, name,
                     type);
}

/* One byte that is not UTF-8 would fail the whole scrape, so such a name is spelt in hex. */
static void write_label_value(lp_buffer *out, const char *text)
{
    const bool is_text = lp_utf8_is_valid(lp_cursor_of_text(text));
    lp_buffer_byte(out, '"');
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at == '\n') {
            lp_buffer_text(out, "\\n");
        } else if (*at < ' ' || (*at > '~' && !is_text)) {
            lp_buffer_format(out, "\\\\x%02x", *at);
        } else {
            lp_buffer_append(out, "\\", *at == '"' || *at == '\\');
            lp_buffer_byte(out, *at);
        }
    }
    lp_buffer_byte(out, '"');
}

/* NULL if it is not known. */
static const char *value_of(const lp_json *table, const char *key)
{
    const lp_json *value = lp_json_get(table, key);
    if (strcmp(key, "error") == 0) {
        return value ? "1" : "0";
    }
    if (value && value->kind == LP_JSON_BOOLEAN) {
        return value->boolean ? "1" : "0";
    }
    return value ? value->text : NULL;
}

static void write_tables(lp_buffer *out, const table_metric *metric, const lp_json *tables)
{
    write_header(out, metric->name, metric->type, metric->help);
    for (size_t i = 0; i < lp_json_count(tables); i++) {
        const lp_json *table = lp_json_at(tables, i);
        const char *value = value_of(table, metric->key);
        if (value) {
            lp_buffer_format(out, "lakepack_%s{table=", metric->name);
            write_label_value(out, lp_json_text_or(table, "table", ""));
            lp_buffer_format(out, "} %s\n", value);
        }
    }
}

static void write_job_series(lp_buffer *out, const char *name, const lp_job_total *total)
{
    lp_buffer_format(out, "lakepack_%s{operation=", name);
    write_label_value(out, total->operation);
    lp_buffer_text(out, ",state=");
    write_label_value(out, total->state);
    lp_buffer_text(out, "} ");
}

static void write_jobs(lp_buffer *out, const lp_job_totals *totals)
{
    write_header(out, "jobs_pending", "gauge", "Jobs that are queued or running");
    for (lp_queue_state state = 0; !lp_queue_has_ended(state); state++) {
        const char *name = lp_queue_state_name(state);
        int64_t count = 0;
        for (size_t i = 0; i < totals->count; i++) {
            count += strcmp(totals->items[i].state, name) == 0 ? totals->items[i].jobs : 0;
        }
        lp_buffer_format(out, "lakepack_jobs_pending{state=\"%s\"} %" PRId64 "\n", name, count);
    }
    write_header(out, "jobs_total", "counter", "Jobs that have ended");
    for (size_t i = 0; i < totals->count; i++) {
        if (totals->items[i].milliseconds != LP_UNKNOWN) {
            write_job_series(out, "jobs_total", &totals->items[i]);
            lp_buffer_format(out, "%" PRId64 "\n", totals->items[i].jobs);
        }
    }
    write_header(out, "job_seconds_total", "counter", "The time that they ran for");
    for (size_t i = 0; i < totals->count; i++) {
        if (totals->items[i].milliseconds != LP_UNKNOWN) {
            write_job_series(out, "job_seconds_total", &totals->items[i]);
            lp_buffer_format(out, "%.3f\n", (double)totals->items[i].milliseconds / 1000);
        }
    }
}

static lp_status write_metrics(lp_service *service, lp_arena *scratch, lp_buffer *out,
                               lp_error *err)
{
    lp_json *lake;
    lp_job_totals totals;
    LP_TRY(lp_service_tables(service, scratch, &lake, err));
    pthread_mutex_lock(&service->lock);
    const lp_status status = lp_jobs_totals(service->database, scratch, &totals, err);
    pthread_mutex_unlock(&service->lock);
    LP_TRY(status);
    for (size_t i = 0; i < LP_COUNT(TABLE_METRICS); i++) {
        write_tables(out, &TABLE_METRICS[i], lp_json_get(lake, "tables"));
    }
    write_jobs(out, &totals);
    return lp_buffer_check(out, err);
}

lp_status lp_service_write_metrics(lp_service *service, lp_buffer *out, lp_error *err)
{
    lp_arena scratch = {0};
    const lp_status status = write_metrics(service, &scratch, out, err);
    lp_arena_release(&scratch);
    return status;
}
