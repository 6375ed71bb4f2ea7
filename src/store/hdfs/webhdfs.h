/*
 * webhdfs.h: one WebHDFS operation: finding the active name node, following it to a data node,
 * and explaining a failure.
 */
#pragma once

#include "codec/json.h"
#include "store/object.h"

typedef struct {
    const lp_properties *settings;
    const char *user;
    const char *delegation_token;
    lp_http *http;
    atomic_size_t active; /* which of several name nodes answered last */
} lp_webhdfs;

/* `client` starts as zero, and is closed even if this fails. */
lp_status lp_webhdfs_open(lp_webhdfs *client, lp_context *context, const lp_properties *settings,
                          lp_error *err);
void lp_webhdfs_close(lp_webhdfs *client);

typedef struct {
    const char *method;
    const char *name;
    lp_property parameters[2]; /* those without a value are left out */
    const lp_cursor *body;     /* for the data node */
    lp_buffer *sink;           /* for the data node's reply */
    bool at_most_once;
} lp_webhdfs_operation;

/*
 * Runs the operation on `key` in the address's cluster, resetting the call first. LP_NOT_FOUND and
 * LP_CONFLICT say that a file is absent, or exists. `reply`, unless NULL, is given the JSON that
 * came, or NULL if nothing did.
 */
lp_status lp_webhdfs_run(lp_webhdfs *client, lp_http_call *call, const lp_address *address,
                         const char *key, const lp_webhdfs_operation *operation, lp_json **reply,
                         lp_error *err);

/* "hdfs://nameservice", or "webhdfs://host:port" with the port that was implied. */
void lp_webhdfs_spell_root(const lp_address *address, lp_buffer *out);
