/*
 * client.h: authenticated requests to an Iceberg REST catalog.
 */
#pragma once

#include "catalog/backend.h"
#include "store/aws/aws.h"

/* Zero is closed. Requests may overlap. */
typedef struct {
    lp_catalog *catalog; /* for its settings, label and arena */
    const char *root;    /* the URL up to "/v1" */
    lp_http *http;
    const char *authorization;   /* a header that never changes, or NULL */
    lp_credential_cache *tokens; /* with OAuth2 */
    lp_aws *aws;                 /* with SigV4 */
} lp_rest_client;

lp_status lp_rest_client_open(lp_rest_client *client, lp_catalog *catalog, lp_error *err);
void lp_rest_client_close(lp_rest_client *client);

/* Sets `root` and the catalog's label from the setting `uri`, which a server may replace. */
lp_status lp_rest_client_locate(lp_rest_client *client, lp_error *err);

typedef struct {
    const char *path;      /* what follows the root, percent-encoded */
    const lp_json *commit; /* the body of a POST that is sent at most once; NULL for a GET */
    int status;            /* HTTP's, once there is one */
} lp_rest_request;

/* 404 is LP_NOT_FOUND and 409 LP_CONFLICT. A commit without a clear answer is LP_OUTCOME_UNKNOWN.
 */
lp_status lp_rest_send(lp_rest_client *client, lp_rest_request *request, lp_arena *arena,
                       lp_json **reply, lp_error *err);

/* An lp_credential_fetch for a client, by OAuth2's client credentials. */
lp_status lp_rest_fetch_token(void *client, lp_arena *arena, lp_credential *out, lp_error *err);

/* Whether the settings give lp_rest_fetch_token what it needs. */
bool lp_rest_has_client_credentials(const lp_catalog *catalog);

/* Adds the settings named header.*. */
void lp_rest_add_headers(const lp_catalog *catalog, lp_http_call *call);
