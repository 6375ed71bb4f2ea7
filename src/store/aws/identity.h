/*
 * identity.h: what the files that find AWS credentials share.
 */
#pragma once

#include "store/aws/aws.h"

struct lp_aws {
    lp_context *context;
    lp_arena arena;
    const char *prefix;
    lp_properties settings;
    const char *profile_name;
    lp_properties profile;
    const char *region;
    lp_credential_cache *credentials;
};

/* PREFIX.name, or else client.name; or NULL. */
const char *lp_aws_setting(const lp_aws *aws, const char *name);

/* chain.c: an lp_credential_fetch, whose argument is the lp_aws. */
lp_status lp_aws_find_credential(void *argument, lp_arena *arena, lp_credential *out,
                                 lp_error *err);

/* sts.c. All but `arn` may be NULL. */
typedef struct {
    const char *arn;
    const char *session_name;
    const char *external_id;
    const char *duration_seconds;
    const char *web_identity_token_file; /* in place of `caller` */
    const lp_credential *caller;
} lp_aws_role;

lp_status lp_aws_assume_role(const lp_aws *aws, const lp_aws_role *role, lp_arena *arena,
                             lp_credential *out, lp_error *err);

/* host_credentials.c. Where the source is not there at all, `out` is left without an id. */
lp_status lp_aws_ask_container(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                               lp_error *err);
lp_status lp_aws_ask_instance(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                              lp_error *err);
lp_status lp_aws_ask_process(const char *command, lp_arena *arena, lp_credential *out,
                             lp_error *err);

/* The URL that the environment gives for a container's credentials, or NULL. */
lp_status lp_aws_locate_container_agent(lp_arena *arena, const char **url, lp_error *err);
