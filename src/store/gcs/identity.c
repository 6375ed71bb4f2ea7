#include "store/gcs/identity.h"

#include <unistd.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "codec/json.h"
#include "codec/jwt.h"
#include "store/location.h"
#include "store/settings.h"
#include "store/url.h"

#define OTHER_WAYS \
    "set GOOGLE_APPLICATION_CREDENTIALS or gcs.oauth2.token, or run 'gcloud auth " \
    "application-default login'"

enum { ASSERTION_SECONDS = 3600 };

static lp_status write_assertion(const lp_json *file, const char *audience, lp_arena *arena,
                                 lp_buffer *out, lp_error *err)
{
    const char *email;
    const char *key;
    LP_TRY(lp_json_need_text(file, "client_email", &email, err));
    LP_TRY(lp_json_need_text(file, "private_key", &key, err));
    const int64_t now = lp_clock_now_ms() / 1000;
    lp_json *claims = lp_json_object(arena);
    lp_json_set_text(arena, claims, "iss", email);
    lp_json_set_text(arena, claims, "scope",
                     "https://www.googleapis.com/auth/devstorage.read_write");
    lp_json_set_text(arena, claims, "aud", audience);
    lp_json_set_integer(arena, claims, "iat", now);
    lp_json_set_integer(arena, claims, "exp", now + ASSERTION_SECONDS);
    return lp_jwt_sign(claims, key, lp_json_text_or(file, "private_key_id", NULL), out, err);
}

static lp_status grant_for_service_account(const lp_json *file, const char *audience,
                                           lp_arena *arena, lp_buffer *form, lp_error *err)
{
    lp_buffer assertion = {0};
    const lp_status status = write_assertion(file, audience, arena, &assertion, err);
    lp_url_add_field(form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    lp_url_add_field(form, "assertion", lp_buffer_string(&assertion));
    form->failed |= assertion.failed;
    lp_buffer_release(&assertion);
    return status;
}

static lp_status grant_for_user(const lp_json *file, lp_buffer *form, lp_error *err)
{
    static const char *const fields[] = {"client_id", "client_secret", "refresh_token"};
    lp_url_add_field(form, "grant_type", "refresh_token");
    for (size_t i = 0; i < LP_COUNT(fields); i++) {
        const char *value;
        LP_TRY(lp_json_need_text(file, fields[i], &value, err));
        lp_url_add_field(form, fields[i], value);
    }
    return LP_OK;
}

static lp_status exchange_file(const lp_gcs_identity *self, const lp_json *file, lp_buffer *form,
                               lp_arena *arena, lp_credential *out, lp_error *err)
{
    const char *type = lp_json_text_or(file, "type", "");
    const char *own_url = lp_json_text_or(file, "token_uri", "https://oauth2.googleapis.com/token");
    const char *url = lp_setting(self->settings, "gcs.token-endpoint");
    lp_token_service service = {.endpoint_setting = "gcs.token-endpoint"};
    if (strcmp(type, "service_account") == 0) {
        service.source = "the service account";
        service.advice = "check that its key has not been revoked, and this machine's clock";
        LP_TRY(grant_for_service_account(file, own_url, arena, form, err));
    } else if (strcmp(type, "authorized_user") == 0) {
        service.source = "the user's login";
        service.advice = "run 'gcloud auth application-default login' again";
        LP_TRY(grant_for_user(file, form, err));
    } else {
        return lp_fail(err, LP_REFUSED,
                       "credentials of type '%s' are not supported: use a service account's key, "
                       "a user's login or gcs.oauth2.token",
                       type);
    }
    lp_http_call call = {0};
    lp_buffer_text(&call.url, url ? url : own_url);
    lp_oauth_post_form(&call, form);
    out->id = lp_json_text_or(file, "quota_project_id", NULL);
    return lp_oauth_fetch(self->context, &self->options, &service, &call, arena, out, err);
}

static lp_status fetch_from_file(const lp_gcs_identity *self, const char *path, lp_arena *arena,
                                 lp_credential *out, lp_error *err)
{
    /* The file's contents in place of its path are a common slip, and must not be echoed. */
    if (strchr(path, '{')) {
        return lp_fail(err, LP_USAGE,
                       "gcs.credentials-file and GOOGLE_APPLICATION_CREDENTIALS take the path of "
                       "a file, not its contents");
    }
    const char *text;
    lp_json *file;
    LP_TRY_NOTE(lp_setting_read_file(path, arena, &text, err), err,
                "check gcs.credentials-file or GOOGLE_APPLICATION_CREDENTIALS");
    if (lp_json_parse(lp_cursor_of_text(text), arena, &file, err) != LP_OK) {
        return lp_fail(err, LP_USAGE, "the credentials in %s are not JSON", path);
    }
    lp_buffer form = {0};
    const lp_status status = exchange_file(self, file, &form, arena, out, err);
    lp_buffer_release(&form);
    if (status != LP_OK) {
        lp_error_note(err, "using the credentials in %s", path);
    }
    return status;
}

/* Where gcloud keeps a user's login. NULL if it has none. */
static lp_status find_login(lp_arena *arena, const char **path, lp_error *err)
{
    const char *folder = lp_setting(NULL, "CLOUDSDK_CONFIG");
    const char *home = lp_setting(NULL, "HOME");
    *path = NULL;
    if (folder || home) {
        const char *file = lp_arena_format(arena, "%s%s/application_default_credentials.json",
                                           folder ? folder : home, folder ? "" : "/.config/gcloud");
        LP_TRY_ALLOC(file, err);
        *path = access(file, F_OK) == 0 ? file : NULL;
    }
    return LP_OK;
}

static lp_status fetch_from_metadata_server(const lp_gcs_identity *self, lp_arena *arena,
                                            lp_credential *out, lp_error *err)
{
    static const lp_token_service service = {
        .source = "the machine's service account",
        .advice = "outside Google Cloud, " OTHER_WAYS,
        .endpoint_setting = "gcs.metadata-endpoint",
        .is_metadata_server = true,
    };
    const char *host = lp_setting(self->settings, "gcs.metadata-endpoint GCE_METADATA_HOST");
    const char *no_check = lp_setting(self->settings, "NO_GCE_CHECK");
    bool allowed = !lp_text_is_true(no_check);
    LP_TRY(lp_properties_boolean(self->settings, "gcs.metadata-server", &allowed, err));
    if (!host && !allowed) {
        return lp_fail(err, LP_IO, "no credentials for Google Cloud Storage: " OTHER_WAYS);
    }
    const char *url =
        lp_location_join(arena, host ? host : "metadata.google.internal",
                         "computeMetadata/v1/instance/service-accounts/default/token");
    LP_TRY_ALLOC(url, err);
    lp_http_call call = {.method = "GET"};
    lp_buffer_format(&call.url, "%s%s", strstr(url, "://") ? "" : "http://", url);
    lp_http_set_header(&call, "metadata-flavor", "Google");
    return lp_oauth_fetch(self->context, &self->options, &service, &call, arena, out, err);
}

lp_status lp_gcs_fetch_token(void *argument, lp_arena *arena, lp_credential *out, lp_error *err)
{
    const lp_gcs_identity *self = argument;
    out->token = lp_setting(self->settings, "gcs.oauth2.token");
    if (out->token) {
        out->source = "gcs.oauth2.token";
        return LP_OK;
    }
    /* As in Google's libraries, an emulator is sent no real credentials. */
    bool anonymous = lp_setting(self->settings, "STORAGE_EMULATOR_HOST") &&
                     !lp_setting(self->settings, LP_GCS_ENDPOINT);
    LP_TRY(lp_properties_boolean(self->settings, "gcs.no-auth", &anonymous, err));
    if (anonymous) {
        out->source = "anonymous access (gcs.no-auth)";
        return LP_OK;
    }
    const char *path =
        lp_setting(self->settings, "gcs.credentials-file GOOGLE_APPLICATION_CREDENTIALS");
    if (!path) {
        LP_TRY(find_login(arena, &path, err));
    }
    return path ? fetch_from_file(self, path, arena, out, err)
                : fetch_from_metadata_server(self, arena, out, err);
}
