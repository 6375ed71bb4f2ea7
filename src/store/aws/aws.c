#include "store/aws/identity.h"

#include <stdio.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/aws/profile.h"
#include "store/aws/sigv4.h"
#include "store/location.h"
#include "store/settings.h"

enum { NAMES_SIZE = 256 };

const char *lp_aws_setting(const lp_aws *aws, const char *name)
{
    char names[NAMES_SIZE];
    snprintf(names, sizeof names, "%s.%s client.%s", aws->prefix, name, name);
    return lp_setting(&aws->settings, names);
}

static lp_status read_profile(lp_aws *aws, lp_error *err)
{
    const char *name = lp_aws_setting(aws, "profile-name");
    name = name ? name : lp_setting(NULL, "AWS_PROFILE AWS_DEFAULT_PROFILE");
    LP_TRY_ALLOC(aws->profile_name = lp_arena_text(&aws->arena, name ? name : "default"), err);
    bool found;
    LP_TRY(lp_aws_profile_read(aws->profile_name, &aws->arena, &aws->profile, &found, err));
    if (!found && strcmp(aws->profile_name, "default") != 0) {
        return lp_fail(err, LP_USAGE,
                       "there is no AWS profile '%s'; check AWS_PROFILE or %s.profile-name", name,
                       aws->prefix);
    }
    return LP_OK;
}

static lp_status read_region(lp_aws *aws, lp_error *err)
{
    const char *region = lp_aws_setting(aws, "region");
    region = region ? region : lp_setting(NULL, "AWS_REGION AWS_DEFAULT_REGION");
    region = region ? region : lp_setting(&aws->profile, "region");
    if (region && !lp_aws_is_label(region)) {
        return lp_fail(err, LP_USAGE, "'%s' is not a region; check AWS_REGION or %s.region", region,
                       aws->prefix);
    }
    LP_TRY_ALLOC(!region || (aws->region = lp_arena_text(&aws->arena, region)), err);
    return LP_OK;
}

static lp_status set_up(lp_aws *aws, const lp_properties *settings, const char *prefix,
                        lp_error *err)
{
    LP_TRY_ALLOC(aws->prefix = lp_arena_text(&aws->arena, prefix), err);
    for (size_t i = 0; settings && i < settings->count; i++) {
        const lp_property *setting = &settings->items[i];
        LP_TRY_ALLOC(lp_properties_set(&aws->settings, &aws->arena, setting->key, setting->value),
                     err);
    }
    LP_TRY(read_profile(aws, err));
    LP_TRY(read_region(aws, err));
    return lp_credential_cache_open(lp_aws_find_credential, aws, &aws->credentials, err);
}

lp_status lp_aws_open(lp_context *context, const lp_properties *settings, const char *prefix,
                      lp_aws **out, lp_error *err)
{
    lp_aws *aws = lp_alloc_zeroed(1, sizeof *aws);
    LP_TRY_ALLOC(aws, err);
    aws->context = context;
    const lp_status status = set_up(aws, settings, prefix, err);
    if (status != LP_OK) {
        lp_aws_close(aws);
        return status;
    }
    *out = aws;
    return LP_OK;
}

void lp_aws_close(lp_aws *aws)
{
    if (aws) {
        lp_credential_cache_close(aws->credentials);
        lp_arena_release(&aws->arena);
        lp_free(aws);
    }
}

const char *lp_aws_region(const lp_aws *aws)
{
    return aws->region;
}

lp_credential_cache *lp_aws_credentials(lp_aws *aws)
{
    return aws->credentials;
}

bool lp_aws_is_label(const char *text)
{
    const char *c = text;
    while (lp_is_letter(*c) || lp_is_digit(*c) || *c == '-' || *c == '_' || *c == '.') {
        c++;
    }
    return c > text && *c == '\0';
}

lp_status lp_aws_endpoint(const lp_aws *aws, const char *service, lp_arena *arena, const char **out,
                          lp_error *err)
{
    char capitals[32] = "";
    for (size_t i = 0; service[i] && i + 1 < sizeof capitals; i++) {
        capitals[i] =
            (char)(lp_is_letter(service[i]) ? lp_to_lower(service[i]) - 'a' + 'A' : service[i]);
    }
    char names[NAMES_SIZE];
    snprintf(names, sizeof names, "%s.endpoint AWS_ENDPOINT_URL_%s AWS_ENDPOINT_URL", service,
             capitals);
    const char *url = lp_setting(&aws->settings, names);
    snprintf(names, sizeof names, "%s.endpoint_url endpoint_url", service);
    url = url ? url : lp_setting(&aws->profile, names);
    *out = NULL;
    if (url) {
        url = strstr(url, "://") ? url : lp_arena_format(arena, "https://%s", url);
        LP_TRY_ALLOC(url && (*out = lp_location_trim(arena, url)), err);
    }
    return LP_OK;
}

void lp_aws_append_host(const char *service, const char *region, lp_buffer *url)
{
    lp_buffer_format(url, "%s.%s.amazonaws.com%s", service, region,
                     lp_starts_with(region, "cn-") ? ".cn" : "");
}

lp_status lp_aws_read_http_options(const lp_aws *aws, lp_http_options *options, lp_error *err)
{
    options->ca_file = lp_setting(&aws->profile, "AWS_CA_BUNDLE ca_bundle");
    const char *attempts = lp_setting(&aws->profile, "AWS_MAX_ATTEMPTS max_attempts");
    if (attempts &&
        (lp_parse_integer(attempts, &options->attempts, err) != LP_OK || options->attempts < 1)) {
        return lp_fail(err, LP_USAGE,
                       "AWS_MAX_ATTEMPTS or the profile's max_attempts is '%s', which is not a "
                       "positive number",
                       attempts);
    }
    return lp_http_read_options(&aws->settings, aws->prefix, options, err);
}

lp_status lp_aws_sign(lp_aws *aws, const char *service, const char *region, lp_http_call *call,
                      lp_error *err)
{
    lp_credential credential;
    LP_TRY(lp_credential_get(aws->credentials, &call->arena, &credential, err));
    region = region ? region : aws->region;
    return lp_sigv4_sign(call, &credential, service, region ? region : LP_AWS_USUAL_REGION,
                         lp_clock_now_ms(), err);
}
