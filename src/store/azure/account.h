/*
 * account.h: where a location's container is, and what its requests are authorized with.
 */
#pragma once

#include "store/http.h"
#include "store/object.h"

typedef enum {
    LP_AZURE_IDENTITY, /* a token from Microsoft Entra; see identity.h */
    LP_AZURE_ANONYMOUS,
    LP_AZURE_KEY,
    LP_AZURE_SAS,
    LP_AZURE_TOKEN,
} lp_azure_access_kind;

typedef struct {
    lp_azure_access_kind kind;
    const char *secret;
    const char *setting; /* that gave it */
} lp_azure_access;

/* What the settings and the environment say. Texts that are not set are NULL. */
typedef struct {
    const lp_properties *settings;
    const char *account;
    const char *endpoint;
    const char *suffix; /* of the cloud's host names */
    lp_azure_access access;
} lp_azure_config;

lp_status lp_azure_read_config(const lp_properties *settings, lp_arena *arena, lp_azure_config *out,
                               lp_error *err);

typedef struct {
    const char *name;
    const char *account;
    const char *host;     /* of the account's Data Lake service, as locations spell it */
    const char *endpoint; /* of its Blob service, without a final slash */
    lp_azure_access access;
} lp_azure_container;

lp_status lp_azure_find_container(const lp_azure_config *config, const char *authority,
                                  lp_arena *arena, lp_azure_container *out, lp_error *err);
