/*
 * identity.h: Google's application default credentials.
 */
#pragma once

#include "store/oauth.h"

/* The settings that move the service. STORAGE_EMULATOR_HOST comes after them. */
#define LP_GCS_ENDPOINT "gcs.service.host LAKEPACK_GCS_ENDPOINT"

typedef struct {
    lp_context *context;
    const lp_properties *settings;
    lp_http_options options;
} lp_gcs_identity;

/*
 * An lp_credential_fetch, whose argument is an lp_gcs_identity. Anonymous access has no token.
 * The credential's `id` is the project that pays for its requests, if it names one.
 */
lp_status lp_gcs_fetch_token(void *argument, lp_arena *arena, lp_credential *out, lp_error *err);
