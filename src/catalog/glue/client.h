/*
 * client.h: requests to AWS Glue.
 */
#pragma once

#include "catalog/backend.h"
#include "store/aws/aws.h"

typedef struct {
    lp_catalog base;
    lp_aws *aws;
    lp_http *http;
    const char *endpoint;
    const char *id; /* NULL for the caller's own account */
    bool skip_archive;
} lp_glue_catalog;

/* Without a `reply`, the request is a commit, and fails as one does. */
lp_status lp_glue_ask(lp_glue_catalog *catalog, const char *action, lp_json *request,
                      lp_arena *arena, lp_json **reply, lp_error *err);

typedef struct {
    const char *action;
    const char *list; /* the member of each reply that holds the items */

    /* The item, and what it allocates in `scratch`, last for the call. */
    lp_status (*visit)(void *argument, const lp_json *item, lp_arena *scratch, lp_error *err);
    void *argument;
} lp_glue_listing;

/* Asks for every page. A page holds whole schemas, so each is dropped once it has been visited. */
lp_status lp_glue_list(lp_glue_catalog *catalog, const lp_glue_listing *listing, lp_json *request,
                       lp_arena *arena, lp_error *err);
