#include "store/azure/account.h"

#include <strings.h>

#include "base/ascii.h"
#include "store/location.h"
#include "store/settings.h"

/* A table's metadata may name any host. Credentials go only to these, or to a configured one. */
static const char *const azure_domains[] = {
    ".core.windows.net",  ".core.chinacloudapi.cn", ".core.usgovcloudapi.net",
    ".storage.azure.net", ".fabric.microsoft.com",
};

/* In order of precedence: every setting comes before the environment. */
static const struct {
    const char *setting;
    lp_azure_access_kind kind;
    bool is_connection_string;
} sources[] = {
    {"adls.token", LP_AZURE_TOKEN, false},
    {"adls.sas-token", LP_AZURE_SAS, false},
    {"adls.account-key", LP_AZURE_KEY, false},
    {"adls.auth.shared-key.account.key", LP_AZURE_KEY, false},
    {"adls.connection-string", LP_AZURE_KEY, true},
    {"adls.client-secret", LP_AZURE_IDENTITY, false},
    {"AZURE_STORAGE_TOKEN", LP_AZURE_TOKEN, false},
    {"AZURE_STORAGE_SAS_TOKEN", LP_AZURE_SAS, false},
    {"AZURE_STORAGE_SAS_KEY", LP_AZURE_SAS, false},
    {"AZURE_STORAGE_ACCOUNT_KEY", LP_AZURE_KEY, false},
    {"AZURE_STORAGE_KEY", LP_AZURE_KEY, false},
    {"AZURE_STORAGE_ACCESS_KEY", LP_AZURE_KEY, false},
    {"AZURE_STORAGE_CONNECTION_STRING", LP_AZURE_KEY, true},
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* "Name=value;Name=value", whose names may be in any case. They are kept in lower case. */
static lp_status split_fields(const char *text, lp_arena *arena, lp_properties *fields,
                              lp_error *err)
{
    char *rest = lp_arena_text(arena, text);
    LP_TRY_ALLOC(rest, err);
    while (rest) {
        char *value = strsep(&rest, ";");
        char *name = strsep(&value, "=");
        name += strspn(name, " \t\r\n");
        for (char *c = name; *c; c++) {
            *c = (char)lp_to_lower(*c);
        }
        if (value) {
            const char *trimmed = lp_arena_copy(arena, lp_cursor_trim(lp_cursor_of_text(value)));
            LP_TRY_ALLOC(trimmed && lp_properties_set(fields, arena, name, trimmed), err);
        }
    }
    return LP_OK;
}

static lp_status read_connection_string(lp_azure_config *config, lp_arena *arena, lp_error *err)
{
    lp_properties fields = {0};
    LP_TRY(split_fields(config->access.secret, arena, &fields, err));
    const char *sas = lp_setting(&fields, "sharedaccesssignature");
    config->access.kind = sas ? LP_AZURE_SAS : LP_AZURE_KEY;
    config->access.secret = either(sas, lp_setting(&fields, "accountkey"));
    config->account = either(lp_setting(&fields, "accountname"), config->account);
    config->endpoint = either(config->endpoint, lp_setting(&fields, "blobendpoint"));
    config->suffix = either(lp_setting(&fields, "endpointsuffix"), config->suffix);
    if (!config->access.secret) {
        return lp_fail(err, LP_USAGE, "%s has neither an AccountKey nor a SharedAccessSignature",
                       config->access.setting);
    }
    return LP_OK;
}

static lp_status read_access(lp_azure_config *config, lp_arena *arena, lp_error *err)
{
    bool anonymous = false;
    LP_TRY(lp_properties_boolean(config->settings, "adls.anon", &anonymous, err));
    if (anonymous) {
        config->access = (lp_azure_access){.kind = LP_AZURE_ANONYMOUS, .setting = "adls.anon"};
        return LP_OK;
    }
    for (size_t i = 0; i < LP_COUNT(sources); i++) {
        const char *secret = lp_setting(config->settings, sources[i].setting);
        if (secret) {
            config->access = (lp_azure_access){sources[i].kind, secret, sources[i].setting};
            return sources[i].is_connection_string ? read_connection_string(config, arena, err)
                                                   : LP_OK;
        }
    }
    return LP_OK;
}

/* An endpoint names its account in its path, as an emulator's does, or else in its host. */
static const char *account_of_endpoint(const char *endpoint, lp_arena *arena)
{
    const char *host = strstr(endpoint, "://") + 3;
    const char *name = strchr(host, '/') ? lp_location_name(host) : host;
    return lp_arena_copy(arena, lp_cursor_of(name, strcspn(name, ".:")));
}

lp_status lp_azure_read_config(const lp_properties *settings, lp_arena *arena, lp_azure_config *out,
                               lp_error *err)
{
    *out = (lp_azure_config){
        .settings = settings,
        .account = lp_setting(settings, "adls.account-name adls.auth.shared-key.account.name "
                                        "AZURE_STORAGE_ACCOUNT_NAME AZURE_STORAGE_ACCOUNT"),
        .endpoint = lp_setting(settings, "adls.endpoint"),
        .suffix = "core.windows.net",
    };
    const char *host = lp_setting(settings, "adls.account-host");
    if (!out->endpoint && host) {
        LP_TRY_ALLOC(out->endpoint = lp_arena_format(arena, "https://%s", host), err);
    }
    LP_TRY(read_access(out, arena, err));
    if (!out->endpoint && !lp_setting(settings, "adls.blob-storage-authority")) {
        out->endpoint = lp_setting(NULL, "AZURE_STORAGE_ENDPOINT AZURE_STORAGE_SERVICE_ENDPOINT");
    }
    if (!out->endpoint) {
        return LP_OK;
    }
    if ((!lp_starts_with(out->endpoint, "http://") && !lp_starts_with(out->endpoint, "https://")) ||
        strchr(out->endpoint, '?')) {
        return lp_fail(err, LP_USAGE,
                       "Azure's endpoint (adls.endpoint, AZURE_STORAGE_ENDPOINT or BlobEndpoint) "
                       "must start with https:// or http://, and have no query");
    }
    LP_TRY_ALLOC(out->endpoint = lp_location_trim(arena, out->endpoint), err);
    if (!out->account) {
        LP_TRY_ALLOC(out->account = account_of_endpoint(out->endpoint, arena), err);
    }
    return LP_OK;
}

/* The same host for another service: "a.dfs.core.windows.net" for "a.blob.core.windows.net". */
static const char *swap_service(const char *host, const char *from, const char *to, lp_arena *arena)
{
    const char *at = strstr(host, from);
    return at ? lp_arena_format(arena, "%.*s%s%s", (int)(at - host), host, to, at + strlen(from))
              : host;
}

static bool is_azure_host(const lp_azure_config *config, const char *host)
{
    for (size_t i = 0; i < LP_COUNT(azure_domains); i++) {
        if (lp_ends_with(host, azure_domains[i])) {
            return true;
        }
    }
    const char *domain = host + strcspn(host, ".");
    return lp_starts_with(domain, ".dfs.") && strcmp(domain + strlen(".dfs."), config->suffix) == 0;
}

static lp_status name_account(const lp_azure_config *config, const char *given, lp_arena *arena,
                              lp_azure_container *out, lp_error *err)
{
    if (!given) {
        return lp_fail(err, LP_USAGE,
                       "no storage account is named: set adls.account-name or "
                       "AZURE_STORAGE_ACCOUNT_NAME, or write CONTAINER@ACCOUNT.dfs.%s",
                       config->suffix);
    }
    char *host = strchr(given, '.') ? lp_arena_text(arena, given)
                                    : lp_arena_format(arena, "%s.dfs.%s", given, config->suffix);
    LP_TRY_ALLOC(host, err);
    for (char *c = host; *c; c++) {
        *c = (char)lp_to_lower(*c);
        if (!lp_is_letter(*c) && !lp_is_digit(*c) && !strchr(".-", *c)) {
            return lp_fail(err, LP_USAGE, "'%s' is not the name of a storage account", given);
        }
    }
    LP_TRY_ALLOC(out->account = lp_arena_copy(arena, lp_cursor_of(host, strcspn(host, "."))), err);
    LP_TRY_ALLOC(out->host = swap_service(host, ".blob.", ".dfs.", arena), err);
    return LP_OK;
}

static lp_status find_endpoint(const lp_azure_config *config, bool is_configured, lp_arena *arena,
                               lp_azure_container *out, lp_error *err)
{
    const char *authority = lp_setting(config->settings, "adls.blob-storage-authority");
    const char *scheme = either(lp_setting(config->settings, "adls.blob-storage-scheme"), "https");
    if (config->endpoint && !is_configured) {
        return lp_fail(err, LP_REFUSED,
                       "the configured endpoint is that of the account '%s', not of '%s': check "
                       "adls.account-name and adls.endpoint",
                       config->account, out->account);
    }
    if (config->endpoint) {
        out->endpoint = config->endpoint;
    } else if (authority && authority[0] == '.') {
        out->endpoint = lp_arena_format(arena, "%s://%s%s", scheme, out->account, authority);
    } else if (authority) {
        out->endpoint = lp_arena_format(arena, "%s://%s/%s", scheme, authority, out->account);
    } else if (is_azure_host(config, out->host)) {
        const char *host = swap_service(out->host, ".dfs.", ".blob.", arena);
        out->endpoint = host ? lp_arena_format(arena, "https://%s", host) : NULL;
    } else {
        return lp_fail(err, LP_REFUSED, "%s is not a host of Azure's: name it in adls.endpoint",
                       out->host);
    }
    return out->endpoint ? LP_OK : lp_no_memory(err);
}

/* Catalogs vend "adls.sas-token.ACCOUNT", or the same with a host of the account's. */
static const lp_property *find_vended_sas(const lp_properties *settings, const char *account)
{
    static const char prefix[] = "adls.sas-token.";
    for (size_t i = settings->count; i-- > 0;) {
        const lp_property *item = &settings->items[i];
        if (lp_starts_with(item->key, prefix) && item->value[0]) {
            const char *name = item->key + strlen(prefix);
            if (lp_cursor_is_word(lp_cursor_of(name, strcspn(name, ".")), account)) {
                return item;
            }
        }
    }
    return NULL;
}

lp_status lp_azure_find_container(const lp_azure_config *config, const char *authority,
                                  lp_arena *arena, lp_azure_container *out, lp_error *err)
{
    const size_t length = strcspn(authority, "@");
    LP_TRY_ALLOC(out->name = lp_arena_copy(arena, lp_cursor_of(authority, length)), err);
    LP_TRY(name_account(config, authority[length] ? authority + length + 1 : config->account, arena,
                        out, err));
    const bool is_configured = !config->account || strcasecmp(config->account, out->account) == 0;
    const lp_property *vended = find_vended_sas(config->settings, out->account);
    out->access = config->access;
    if (vended) {
        out->access = (lp_azure_access){LP_AZURE_SAS, vended->value, vended->key};
    } else if (!is_configured &&
               (out->access.kind == LP_AZURE_KEY || out->access.kind == LP_AZURE_SAS)) {
        out->access = (lp_azure_access){.kind = LP_AZURE_IDENTITY};
    }
    return find_endpoint(config, is_configured, arena, out, err);
}
