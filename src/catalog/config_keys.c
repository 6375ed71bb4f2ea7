/*
 * config_keys.c: telling a mistyped key from one that another program reads.
 *
 * pyiceberg and the servers know more keys than any list here could. So within a family, such as
 * s3.*, a key is wrong only when it is a slip away from one that we know.
 */
#include "base/suggest.h"
#include "catalog/config.h"
#include "catalog/names.h"

enum { MOST_SLIPS = 2 };

static const char *const KEYS[] = {
    "uri", "type", "warehouse", "commit-safety", "catalog-name", "token", "credential", "scope",
    "oauth2-server-uri", "audience", "resource", "prefix", "namespace-separator", "rest-page-size",
    "ugi",
    /* Those that only pyiceberg reads. */
    "py-io-impl", "py-catalog-impl", "io-impl", "catalog-impl", "echo", "pool_pre_ping",
    "init_catalog_tables", "schema_version", "snapshot-loading-mode", "scan-planning-mode",
    "view-endpoints-supported", "lock-check-min-wait-time", "lock-check-max-wait-time",
    "lock-check-retries", "downcast-ns-timestamp-to-us-on-write"};

static const char *const FAMILIES[] = {
    "s3",   "adls",   "gcs", "hdfs",    "client",        "glue",          "rest",
    "auth", "header", "ssl", "hive",    "jdbc",          "webhdfs",       "azure",
    "sts",  "oss",    "hf",  "pyarrow", "table-default", "table-override"};

static const char *const MEMBERS[] = {
    "endpoint",
    "region",
    "access-key-id",
    "secret-access-key",
    "session-token",
    "profile-name",
    "role-arn",
    "anonymous",
    "force-virtual-addressing",
    "path-style-access",
    "connect-timeout",
    "request-timeout",
    "max-attempts",
    "ca-file",
    "proxy-uri",
    "account-name",
    "account-key",
    "sas-token",
    "tenant-id",
    "client-id",
    "client-secret",
    "connection-string",
    "sigv4-enabled",
    "signing-region",
    "signing-name",
    "skip-archive",
    "lock-timeout",
    "kerberos-authentication",
    "password",
    "cabundle",
};

static lp_suggestion find_nearest(const char *typed, const char *const *names, size_t count,
                                  bool *is_exact)
{
    lp_suggestion nearest = {.typed = typed};
    *is_exact = false;
    for (size_t i = 0; i < count; i++) {
        lp_suggestion_offer(&nearest, names[i]);
        *is_exact |= strcmp(typed, names[i]) == 0;
    }
    return nearest;
}

static lp_status check_member(const char *key, const char *member, lp_error *err)
{
    bool is_known;
    const lp_suggestion nearest = find_nearest(member, MEMBERS, LP_COUNT(MEMBERS), &is_known);
    if (is_known || !nearest.best || nearest.distance > MOST_SLIPS ||
        lp_starts_with(key, "header.")) {
        return LP_OK;
    }
    return lp_fail(err, LP_USAGE, "there is no key '%s'; did you mean %.*s%s?", key,
                   (int)(member - key), key, nearest.best);
}

lp_status lp_config_check_key(const char *key, lp_error *err)
{
    const size_t length = strcspn(key, ".");
    for (size_t i = 0; key[length] && i < LP_COUNT(FAMILIES); i++) {
        if (lp_cursor_is(lp_cursor_of(key, length), FAMILIES[i])) {
            return check_member(key, key + length + 1, err);
        }
    }
    bool is_known;
    find_nearest(key, KEYS, LP_COUNT(KEYS), &is_known);
    if (is_known) {
        return LP_OK;
    }
    /* What follows a colon or an equals sign was meant as the value, and may be a secret. */
    lp_error_set(err, "there is no key '%.*s'", (int)strcspn(key, ":="), key);
    if (key[length]) {
        lp_names_note("keys with a dot start with", NULL, FAMILIES, LP_COUNT(FAMILIES), err);
    } else {
        lp_names_note("the keys are", key, KEYS, LP_COUNT(KEYS), err);
    }
    return LP_USAGE;
}
