/*
 * chain.c: which source of credentials applies. The order is that of the AWS CLI. A source that is
 * set up but fails is an error: the next one would be another identity.
 */
#include <strings.h>

#include "store/aws/identity.h"
#include "store/aws/profile.h"
#include "store/settings.h"

enum { MOST_CHAINED_PROFILES = 8 };

static lp_status use_keys(lp_credential keys, lp_credential *out, lp_error *err)
{
    LP_TRY_ALLOC(keys.source, err);
    if (!keys.id != !keys.secret) {
        return lp_fail(err, LP_USAGE, "%s: there is %s but no %s", keys.source,
                       keys.id ? "an access key id" : "a secret access key",
                       keys.id ? "secret access key" : "access key id");
    }
    *out = keys;
    return LP_OK;
}

static lp_status from_settings(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                               lp_error *err)
{
    return use_keys((lp_credential){.id = lp_aws_setting(aws, "access-key-id"),
                                    .secret = lp_aws_setting(aws, "secret-access-key"),
                                    .token = lp_aws_setting(aws, "session-token"),
                                    .source = lp_arena_format(
                                        arena, "%s.access-key-id and %s.secret-access-key",
                                        aws->prefix, aws->prefix)},
                    out, err);
}

static lp_status from_environment(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                                  lp_error *err)
{
    (void)aws;
    (void)arena;
    return use_keys((lp_credential){.id = lp_setting(NULL, "AWS_ACCESS_KEY_ID"),
                                    .secret = lp_setting(NULL, "AWS_SECRET_ACCESS_KEY"),
                                    .token = lp_setting(NULL, "AWS_SESSION_TOKEN"),
                                    .source = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
                    out, err);
}

static lp_status from_web_identity(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                                   lp_error *err)
{
    const lp_aws_role role = {.arn = lp_setting(NULL, "AWS_ROLE_ARN"),
                              .session_name = lp_setting(NULL, "AWS_ROLE_SESSION_NAME"),
                              .web_identity_token_file =
                                  lp_setting(NULL, "AWS_WEB_IDENTITY_TOKEN_FILE")};
    if (role.web_identity_token_file && !role.arn) {
        return lp_fail(err, LP_USAGE,
                       "AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
    }
    return role.web_identity_token_file ? lp_aws_assume_role(aws, &role, arena, out, err) : LP_OK;
}

typedef lp_status (*source)(const lp_aws *aws, lp_arena *arena, lp_credential *out, lp_error *err);

typedef struct {
    const char *name;
    lp_properties keys;
    int depth; /* how many profiles name it as their source, in a chain */
} profile;

static lp_status from_profile_itself(const profile *p, lp_arena *arena, lp_credential *out,
                                     lp_error *err)
{
    LP_TRY(
        use_keys((lp_credential){.id = lp_setting(&p->keys, "aws_access_key_id"),
                                 .secret = lp_setting(&p->keys, "aws_secret_access_key"),
                                 .token = lp_setting(&p->keys, "aws_session_token"),
                                 .source = lp_arena_format(arena, "the AWS profile '%s'", p->name)},
                 out, err));
    const char *command = lp_setting(&p->keys, "credential_process");
    if (!out->id && command) {
        LP_TRY_NOTE(lp_aws_ask_process(command, arena, out, err), err, "in the AWS profile '%s'",
                    p->name);
    }
    if (!out->id && lp_setting(&p->keys, "sso_session sso_start_url login_session")) {
        return lp_fail(err, LP_REFUSED,
                       "the AWS profile '%s' signs in through a browser, which is not supported; "
                       "use a profile with 'credential_process = aws configure export-credentials "
                       "--profile %s'",
                       p->name, p->name);
    }
    return LP_OK;
}

static lp_status from_named_source(const lp_aws *aws, const char *name, lp_arena *arena,
                                   lp_credential *out, lp_error *err)
{
    static const struct {
        const char *name;
        source ask;
    } sources[] = {{"Environment", from_environment},
                   {"EcsContainer", lp_aws_ask_container},
                   {"Ec2InstanceMetadata", lp_aws_ask_instance}};
    for (size_t i = 0; name && i < LP_COUNT(sources); i++) {
        if (strcasecmp(name, sources[i].name) == 0) {
            return sources[i].ask(aws, arena, out, err);
        }
    }
    return LP_OK;
}

static lp_status from_profile(const lp_aws *aws, const profile *p, lp_arena *arena,
                              lp_credential *out, lp_error *err);

static lp_status find_caller(const lp_aws *aws, const profile *p, lp_arena *arena,
                             lp_credential *out, lp_error *err)
{
    profile next = {.name = lp_setting(&p->keys, "source_profile"), .depth = p->depth + 1};
    if (!next.name) {
        return from_named_source(aws, lp_setting(&p->keys, "credential_source"), arena, out, err);
    }
    if (next.depth == MOST_CHAINED_PROFILES) {
        return lp_fail(err, LP_USAGE,
                       "the source_profile of the AWS profile '%s' leads in a circle", p->name);
    }
    bool found;
    LP_TRY(lp_aws_profile_read(next.name, arena, &next.keys, &found, err));
    return from_profile(aws, &next, arena, out, err);
}

static lp_status from_profile(const lp_aws *aws, const profile *p, lp_arena *arena,
                              lp_credential *out, lp_error *err)
{
    lp_credential caller = {0};
    const lp_aws_role role = {
        .arn = lp_setting(&p->keys, "role_arn"),
        .session_name = lp_setting(&p->keys, "role_session_name"),
        .external_id = lp_setting(&p->keys, "external_id"),
        .duration_seconds = lp_setting(&p->keys, "duration_seconds"),
        .web_identity_token_file = lp_setting(&p->keys, "web_identity_token_file"),
        .caller = &caller,
    };
    /* As another's source, a profile's own keys come before its role. */
    if (!role.arn || (p->depth > 0 && lp_setting(&p->keys, "aws_access_key_id"))) {
        return from_profile_itself(p, arena, out, err);
    }
    if (lp_setting(&p->keys, "mfa_serial")) {
        return lp_fail(err, LP_REFUSED,
                       "the AWS profile '%s' needs an MFA code, which is not supported", p->name);
    }
    if (!role.web_identity_token_file) {
        LP_TRY(find_caller(aws, p, arena, &caller, err));
        if (!caller.id) {
            return lp_fail(err, LP_USAGE,
                           "the AWS profile '%s' has a role_arn, but no source_profile or "
                           "credential_source that gives credentials",
                           p->name);
        }
    }
    return lp_aws_assume_role(aws, &role, arena, out, err);
}

static lp_status from_chosen_profile(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                                     lp_error *err)
{
    const profile chosen = {.name = aws->profile_name, .keys = aws->profile};
    return from_profile(aws, &chosen, arena, out, err);
}

/* A profile that our own settings name comes before the environment. */
static lp_status from_set_profile(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                                  lp_error *err)
{
    return lp_aws_setting(aws, "profile-name") ? from_chosen_profile(aws, arena, out, err) : LP_OK;
}

lp_status lp_aws_find_credential(void *argument, lp_arena *arena, lp_credential *out, lp_error *err)
{
    static const source sources[] = {from_settings,      from_set_profile,    from_environment,
                                     from_web_identity,  from_chosen_profile, lp_aws_ask_container,
                                     lp_aws_ask_instance};
    const lp_aws *aws = argument;
    for (size_t i = 0; i < LP_COUNT(sources) && !out->id; i++) {
        LP_TRY(sources[i](aws, arena, out, err));
    }
    if (!out->id) {
        return lp_fail(err, LP_IO,
                       "there are no AWS credentials in the settings, the environment, the profile "
                       "'%s', a container or an instance; set AWS_ACCESS_KEY_ID and "
                       "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
                       aws->profile_name);
    }
    const lp_credential caller = *out;
    const lp_aws_role role = {.arn = lp_aws_setting(aws, "role-arn"),
                              .session_name = lp_aws_setting(aws, "role-session-name"),
                              .external_id = lp_aws_setting(aws, "role-external-id"),
                              .caller = &caller};
    return role.arn ? lp_aws_assume_role(aws, &role, arena, out, err) : LP_OK;
}
