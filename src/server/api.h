/*
 * api.h: what the server answers: it finds a request's route, checks its token, and logs it.
 */
#pragma once

#include "server/metrics.h"
#include "server/route.h"

struct lp_api {
    lp_http_handler handler;
    const lp_session *session;
    lp_service *service;
    lp_arena arena;
    lp_routes routes;
    lp_readers readers;
    lp_http_metrics metrics;
    atomic_bool is_stopping;

    pthread_mutex_t tokens_lock;
    lp_database *tokens;
};

/* The session is confined. It and the service are borrowed. Close `api` after a failure too. */
lp_status lp_api_open(lp_api *api, const lp_session *session, lp_service *service, lp_error *err);
void lp_api_close(lp_api *api);
