/*
 * metrics.h: what the server counts of its requests, for Prometheus. Its labels are our own words,
 * never a client's.
 */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/buffer.h"

enum { LP_DURATION_BUCKETS = 8 };

typedef struct {
    const char *route;
    unsigned status;
    int64_t count;
} lp_request_count;

typedef struct {
    pthread_mutex_t lock;
    lp_arena arena;
    LP_LIST(lp_request_count) counts;
    int64_t durations[LP_DURATION_BUCKETS];
    double total_seconds;
} lp_http_metrics;

/* `route` is borrowed for good, and known by its address. */
void lp_http_metrics_count(lp_http_metrics *metrics, const char *route, unsigned status,
                           double seconds);

/* Appends them, and those of the process. */
void lp_http_metrics_write(lp_http_metrics *metrics, lp_buffer *out);
