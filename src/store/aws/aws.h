/*
 * aws.h: an AWS identity, found as AWS's own tools find it, and requests signed with it.
 */
#pragma once

#include "store/credential.h"
#include "store/http.h"

typedef struct lp_aws lp_aws;

#define LP_AWS_USUAL_REGION "us-east-1"

/*
 * Reads PREFIX.access-key-id, .secret-access-key, .session-token, .region, .profile-name,
 * .role-arn and the like, then the same under `client.`, then the environment and the profile.
 * `prefix` is "s3", "glue" or "rest". The settings are copied. Nothing connects until it signs.
 */
lp_status lp_aws_open(lp_context *context, const lp_properties *settings, const char *prefix,
                      lp_aws **out, lp_error *err);
void lp_aws_close(lp_aws *aws);

/* NULL if none is set. */
const char *lp_aws_region(const lp_aws *aws);

/*
 * SERVICE.endpoint, AWS_ENDPOINT_URL_SERVICE, AWS_ENDPOINT_URL or the profile's endpoint_url,
 * without a final slash. NULL means AWS's own, which lp_aws_append_host spells.
 */
lp_status lp_aws_endpoint(const lp_aws *aws, const char *service, lp_arena *arena, const char **out,
                          lp_error *err);

/* Appends "glue.eu-west-1.amazonaws.com". */
void lp_aws_append_host(const char *service, const char *region, lp_buffer *url);

/* Whether a region's or a bucket's name can stand in a URL as it is. */
bool lp_aws_is_label(const char *text);

/* lp_http_read_options for the prefix, AWS_CA_BUNDLE and AWS_MAX_ATTEMPTS. */
lp_status lp_aws_read_http_options(const lp_aws *aws, lp_http_options *options, lp_error *err);

/* For a call's `sign` hook. A NULL region is lp_aws_region's, or else us-east-1. */
lp_status lp_aws_sign(lp_aws *aws, const char *service, const char *region, lp_http_call *call,
                      lp_error *err);

/* For a `judge` hook that sees an expired token, and for naming the source in a message. */
lp_credential_cache *lp_aws_credentials(lp_aws *aws);
