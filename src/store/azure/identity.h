/*
 * identity.h: tokens from Microsoft Entra, for a service principal or a managed identity.
 */
#pragma once

#include "store/oauth.h"

typedef struct {
    lp_context *context;
    const lp_properties *settings;
    lp_http_options options;
} lp_azure_identity;

/* An lp_credential_fetch, whose argument is an lp_azure_identity. */
lp_status lp_azure_fetch_token(void *argument, lp_arena *arena, lp_credential *out, lp_error *err);
