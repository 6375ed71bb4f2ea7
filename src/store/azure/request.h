/*
 * request.h: addressing and authorizing a request to the Blob service, and explaining its failure.
 */
#pragma once

#include "store/azure/account.h"
#include "store/credential.h"

typedef struct {
    lp_azure_container container;
    lp_credential_cache *tokens;
    const char *source; /* of the credentials that were last used, for messages */
} lp_azure_request;

/* Sets the method, the URL of a blob (or with an empty key, of the container) and the hooks. */
void lp_azure_address(lp_azure_request *request, lp_http_call *call, const char *method,
                      const char *key);

/* Adds the date and the proof of access. Sending does this; a part of a batch is never sent. */
lp_status lp_azure_authorize(lp_azure_request *request, lp_http_call *call, lp_error *err);

/* The service's name for the failure; empty if it gave none. */
const char *lp_azure_error_code(lp_http_call *call);

/* The status and the message for a reply that is no success. */
lp_status lp_azure_explain(const lp_azure_request *request, lp_http_call *call, lp_error *err);
