#include "server/metrics.h"

#include <math.h>

#include "base/version.h"

static const double BOUNDS[LP_DURATION_BUCKETS] = {0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, INFINITY};

void lp_http_metrics_count(lp_http_metrics *metrics, const char *route, unsigned status,
                           double seconds)
{
    pthread_mutex_lock(&metrics->lock);
    size_t i = 0;
    while (i < metrics->counts.count &&
           (metrics->counts.items[i].route != route || metrics->counts.items[i].status != status)) {
        i++;
    }
    if (i < metrics->counts.count ||
        LP_PUSH(&metrics->arena, &metrics->counts, (lp_request_count){route, status, 0})) {
        metrics->counts.items[i].count++;
    }
    for (size_t bucket = 0; bucket < LP_DURATION_BUCKETS; bucket++) {
        metrics->durations[bucket] += seconds <= BOUNDS[bucket];
    }
    metrics->total_seconds += seconds;
    pthread_mutex_unlock(&metrics->lock);
}

static void introduce(const char *name, const char *type, const char *help, lp_buffer *out)
{
    lp_buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_counts(const lp_http_metrics *metrics, lp_buffer *out)
{
    static const char NAME[] = "lakepack_http_requests_total";
    introduce(NAME, "counter", "Requests answered.", out);
    for (size_t i = 0; i < metrics->counts.count; i++) {
        const lp_request_count *it = &metrics->counts.items[i];
        lp_buffer_format(out, "%s{route=\"%s\",status=\"%u\"} %" PRId64 "\n", NAME, it->route,
                         it->status, it->count);
    }
}

static void write_durations(const lp_http_metrics *metrics, lp_buffer *out)
{
    static const char NAME[] = "lakepack_http_request_duration_seconds";
    introduce(NAME, "histogram", "The time that requests took, any wait for a job included.", out);
    for (size_t i = 0; i + 1 < LP_DURATION_BUCKETS; i++) {
        lp_buffer_format(out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", NAME, BOUNDS[i],
                         metrics->durations[i]);
    }
    const int64_t all = metrics->durations[LP_DURATION_BUCKETS - 1];
    lp_buffer_format(out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", NAME, all);
    lp_buffer_format(out, "%s_sum %.6f\n%s_count %" PRId64 "\n", NAME, metrics->total_seconds, NAME,
                     all);
}

void lp_http_metrics_write(lp_http_metrics *metrics, lp_buffer *out)
{
    introduce("lakepack_build_info", "gauge", "The version that runs.", out);
    lp_buffer_format(out, "lakepack_build_info{version=\"%s\"} 1\n", lp_version());
    introduce("lakepack_memory_used_bytes", "gauge", "What is used of the memory budget.", out);
    lp_buffer_format(out, "lakepack_memory_used_bytes %zu\n", lp_memory_used());
    introduce("lakepack_memory_limit_bytes", "gauge", "The memory budget.", out);
    lp_buffer_format(out, "lakepack_memory_limit_bytes %zu\n", lp_memory_limit());
    pthread_mutex_lock(&metrics->lock);
    write_counts(metrics, out);
    write_durations(metrics, out);
    pthread_mutex_unlock(&metrics->lock);
}
