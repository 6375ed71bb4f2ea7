/*
 * s3_client.h: what every S3 request needs: its URL, its signature, and what its errors mean.
 */
#pragma once

#include <pthread.h>

#include "codec/xml.h"
#include "store/aws/aws.h"
#include "store/object.h"

typedef struct {
    lp_object_store base;
    lp_http *http;
    lp_aws *aws;
    const char *endpoint; /* NULL for AWS's own */
    bool prefers_virtual_hosts;
    bool is_anonymous;
    bool follows_regions;
    bool is_sole_writer;
    lp_properties creation_headers;     /* for a request that starts an object */
    lp_properties customer_key_headers; /* for one that moves an object's bytes */
    pthread_mutex_t lock;

    /* Guarded by the lock, once the store is open. */
    lp_arena arena;
    lp_properties bucket_regions;
} lp_s3;

/* One request. The fields from `store` on are lp_s3_send's. */
typedef struct {
    const char *method;
    const char *bucket;
    const char *key; /* NULL for the bucket itself */
    lp_properties query;
    const char *answer; /* the root element of a successful reply, if it has one */

    const lp_range *range; /* for a read, with `object_size` */
    int64_t *object_size;

    lp_s3 *store;
    const char *region;
    const lp_xml *reply; /* NULL unless it is XML */
    const char *code;    /* of an error; empty if there is none, or it has no body */
} lp_s3_request;

/* s3_settings.c */
lp_status lp_s3_read_settings(lp_s3 *self, const lp_properties *settings, lp_error *err);

/* Nothing for a NULL value. The texts are borrowed. */
void lp_s3_add_query(lp_http_call *call, lp_s3_request *request, const char *name,
                     const char *value);

/* Sends the call. Anything but success is a failure, with a message that says what to change. */
lp_status lp_s3_send(lp_object_store *store, lp_http_call *call, lp_s3_request *request,
                     lp_error *err);
