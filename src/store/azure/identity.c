#include "store/azure/identity.h"

#include <strings.h>

#include "store/location.h"
#include "store/settings.h"
#include "store/url.h"

#define STORAGE_RESOURCE "https://storage.azure.com/"
#define CLIENT_ID "adls.client-id AZURE_CLIENT_ID AZURE_STORAGE_CLIENT_ID"
#define OTHER_WAYS "adls.account-key, adls.sas-token, adls.connection-string or adls.client-secret"

static lp_status start_url(lp_http_call *call, const char *base, const char *path, lp_error *err)
{
    const char *url = lp_location_join(&call->arena, base, path);
    LP_TRY_ALLOC(url, err);
    lp_buffer_format(&call->url, "%s%s", strstr(url, "://") ? "" : "https://", url);
    return LP_OK;
}

/* It proves itself by a secret, or by the token that Kubernetes keeps fresh in a file. */
static lp_status fetch_for_principal(const lp_azure_identity *self, const char *secret,
                                     const char *token_file, lp_arena *arena, lp_credential *out,
                                     lp_error *err)
{
    const lp_token_service service = {
        .source = secret ? "the service principal" : "the workload identity",
        .advice = secret ? "check adls.tenant-id, adls.client-id and adls.client-secret"
                         : "check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE",
        .endpoint_setting = "adls.authority-host",
    };
    const char *client = lp_setting(self->settings, CLIENT_ID);
    const char *tenant =
        lp_setting(self->settings, "adls.tenant-id AZURE_TENANT_ID AZURE_STORAGE_TENANT_ID");
    const char *authority = lp_setting(self->settings, "adls.authority-host AZURE_AUTHORITY_HOST");
    if (!client || !tenant) {
        return lp_fail(err, LP_USAGE, "%s needs %s", service.source,
                       client ? "adls.tenant-id or AZURE_TENANT_ID"
                              : "adls.client-id or AZURE_CLIENT_ID");
    }
    const char *assertion = NULL;
    if (!secret) {
        LP_TRY(lp_setting_read_file(token_file, arena, &assertion, err));
    }
    lp_http_call call = {0};
    LP_TRY(start_url(&call, authority ? authority : "login.microsoftonline.com", "", err));
    lp_url_encode(lp_cursor_of_text(tenant), &call.url);
    lp_buffer_text(&call.url, "/oauth2/v2.0/token");
    lp_buffer form = {0};
    lp_url_add_field(&form, "grant_type", "client_credentials");
    lp_url_add_field(&form, "scope", STORAGE_RESOURCE ".default");
    lp_url_add_field(&form, "client_id", client);
    lp_url_add_field(&form, "client_secret", secret);
    lp_url_add_field(&form, "client_assertion", assertion);
    lp_url_add_field(&form, "client_assertion_type",
                     secret ? NULL : "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    lp_oauth_post_form(&call, &form);
    const lp_status status =
        lp_oauth_fetch(self->context, &self->options, &service, &call, arena, out, err);
    lp_buffer_release(&form);
    return status;
}

/* Azure's libraries leave out the managed identity when this variable selects other sources. */
static lp_status may_look_up(const lp_properties *settings, bool *allowed, lp_error *err)
{
    const char *selected = lp_setting(settings, "AZURE_TOKEN_CREDENTIALS");
    *allowed = !selected || strcasecmp(selected, "prod") == 0 ||
               strcasecmp(selected, "ManagedIdentityCredential") == 0;
    return lp_properties_boolean(settings, "adls.managed-identity", allowed, err);
}

static lp_status ask_virtual_machine(const lp_properties *settings, lp_http_call *call,
                                     lp_error *err)
{
    const char *host =
        lp_setting(settings, "adls.metadata-endpoint AZURE_POD_IDENTITY_AUTHORITY_HOST");
    bool allowed;
    LP_TRY(may_look_up(settings, &allowed, err));
    if (!host && !allowed) {
        return lp_fail(err, LP_IO, "no credentials for this Azure account: set " OTHER_WAYS);
    }
    LP_TRY(start_url(call, host ? host : "http://169.254.169.254", "metadata/identity/oauth2/token",
                     err));
    lp_url_add_query(&call->url, "api-version", "2018-02-01");
    lp_http_set_header(call, "metadata", "true");
    return LP_OK;
}

static lp_status fetch_for_managed_identity(const lp_azure_identity *self, lp_arena *arena,
                                            lp_credential *out, lp_error *err)
{
    static const lp_token_service service = {
        .source = "the managed identity",
        .advice = "check adls.client-id, or without such an identity set " OTHER_WAYS,
        .endpoint_setting = "adls.metadata-endpoint",
        .is_metadata_server = true,
    };
    /* App Service, Functions and Container Apps have an endpoint of their own. */
    const char *endpoint = lp_setting(self->settings, "IDENTITY_ENDPOINT");
    const char *header = lp_setting(self->settings, "IDENTITY_HEADER");
    lp_http_call call = {.method = "GET"};
    if (endpoint && header) {
        lp_buffer_text(&call.url, endpoint);
        lp_url_add_query(&call.url, "api-version", "2019-08-01");
        lp_http_set_header(&call, "x-identity-header", header);
    } else {
        LP_TRY(ask_virtual_machine(self->settings, &call, err));
    }
    lp_url_add_query(&call.url, "resource", STORAGE_RESOURCE);
    lp_url_add_query(&call.url, "client_id", lp_setting(self->settings, CLIENT_ID));
    return lp_oauth_fetch(self->context, &self->options, &service, &call, arena, out, err);
}

lp_status lp_azure_fetch_token(void *argument, lp_arena *arena, lp_credential *out, lp_error *err)
{
    const lp_azure_identity *self = argument;
    const char *secret = lp_setting(
        self->settings, "adls.client-secret AZURE_CLIENT_SECRET AZURE_STORAGE_CLIENT_SECRET");
    const char *token_file = lp_setting(self->settings, "AZURE_FEDERATED_TOKEN_FILE");
    return secret || token_file ? fetch_for_principal(self, secret, token_file, arena, out, err)
                                : fetch_for_managed_identity(self, arena, out, err);
}
