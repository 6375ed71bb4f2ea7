/*
 * oauth.h: asking a token service, or a machine's metadata server, for an OAuth 2 access token.
 */
#pragma once

#include "store/credential.h"
#include "store/http.h"

typedef struct {
    const char *source;           /* whose token it is: "the service principal" */
    const char *advice;           /* what to check if the service refuses, or is not there */
    const char *endpoint_setting; /* the setting that moves the service */
    bool is_metadata_server;      /* reached without a proxy, and given up on quickly */
} lp_token_service;

/* Sends the call, and releases it. No error holds any of the reply but its error's code. */
lp_status lp_oauth_fetch(lp_context *context, const lp_http_options *options,
                         const lp_token_service *service, lp_http_call *call, lp_arena *arena,
                         lp_credential *out, lp_error *err);

/* Makes the call a POST of the form, which must outlive it. */
void lp_oauth_post_form(lp_http_call *call, const lp_buffer *form);
