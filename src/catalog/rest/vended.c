#include "catalog/rest/vended.h"

#include <stdlib.h>

#include "base/clock.h"

/* For a token that does not say when it expires. Few last less. */
enum { ASSUMED_LIFE_MS = 15 * 60 * 1000 };

typedef struct {
    lp_rest_client *client;
    const char *path;
    const char *prefix;
} grant;

bool lp_vended_allows(const char *key)
{
    static const char *const STARTS[] = {"s3.access-key-id",
                                         "s3.secret-access-key",
                                         "s3.session-token",
                                         "s3.region",
                                         "s3.endpoint",
                                         "s3.path-style-access",
                                         "s3.force-virtual-addressing",
                                         "s3.sse.",
                                         "client.region",
                                         "adls.sas-token",
                                         "adls.account-name",
                                         "adls.account-key",
                                         "adls.token",
                                         "adls.connection-string",
                                         "gcs.oauth2.token",
                                         "gcs.project-id",
                                         "gcs.service.host"};
    for (size_t i = 0; i < LP_COUNT(STARTS); i++) {
        if (lp_starts_with(key, STARTS[i]) && !lp_ends_with(key, "-file")) {
            return true;
        }
    }
    return false;
}

static lp_status take_settings(const lp_json *config, lp_arena *arena, lp_properties *settings,
                               lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(config); i++) {
        const lp_json_member *member = &config->members.items[i];
        const char *value = lp_json_as_text(member->value);
        if (member->key && value && lp_vended_allows(member->key)) {
            LP_TRY_ALLOC(lp_properties_set(settings, arena, member->key, value), err);
        }
    }
    return LP_OK;
}

static int64_t find_expiry(const lp_properties *settings)
{
    int64_t soonest = INT64_MAX;
    bool has_token = false;
    for (size_t i = 0; i < settings->count; i++) {
        const lp_property *setting = &settings->items[i];
        const int64_t ms =
            strstr(setting->key, "expires-at") ? strtoll(setting->value, NULL, 10) : 0;
        soonest = ms > 0 ? LP_MIN(soonest, ms) : soonest;
        has_token |= strstr(setting->key, "token") != NULL;
    }
    return soonest < INT64_MAX ? soonest : has_token ? lp_clock_now_ms() + ASSUMED_LIFE_MS : 0;
}

/* The table's `config`, under the storage credential with the longest prefix that fits. */
static lp_status settings_for(const lp_json *reply, const char *location, lp_arena *arena,
                              lp_properties *settings, lp_error *err)
{
    const lp_json *credentials = lp_json_get(reply, "storage-credentials");
    const lp_json *best = NULL;
    for (size_t i = 0; i < lp_json_count(credentials); i++) {
        const char *prefix = lp_json_text_or(lp_json_at(credentials, i), "prefix", "");
        if (lp_starts_with(location, prefix) &&
            strlen(prefix) >= strlen(lp_json_text_or(best, "prefix", ""))) {
            best = lp_json_at(credentials, i);
        }
    }
    LP_TRY(take_settings(lp_json_get(reply, "config"), arena, settings, err));
    return take_settings(lp_json_get(best, "config"), arena, settings, err);
}

/* Every server answers a load; not all have the endpoint for credentials alone. */
static lp_status renew(void *argument, lp_arena *arena, lp_properties *settings,
                       int64_t *expires_ms, lp_error *err)
{
    const grant *given = argument;
    lp_arena scratch = {0};
    lp_json *reply;
    lp_status status =
        lp_rest_send(given->client, &(lp_rest_request){.path = given->path}, &scratch, &reply, err);
    if (status == LP_OK) {
        status = settings_for(reply, given->prefix, arena, settings, err);
        *expires_ms = find_expiry(settings);
    }
    lp_arena_release(&scratch);
    /* The store's caller would read these as news of an object. */
    return status == LP_NOT_FOUND || status == LP_CONFLICT ? LP_IO : status;
}

/* A table is loaded again for every commit; the store then keeps what it has, and its connections.
 */
static lp_status grant_once(lp_vended *vended, const char *path, const lp_json *reply,
                            const char *prefix, lp_arena *scratch, lp_error *err)
{
    const grant *known = prefix ? lp_map_get(&vended->grants, prefix) : NULL;
    if (!prefix || !prefix[0] || (known && strcmp(known->path, path) == 0)) {
        return LP_OK;
    }
    lp_properties settings = {0};
    LP_TRY(settings_for(reply, prefix, scratch, &settings, err));
    if (settings.count == 0) {
        return LP_OK;
    }
    grant *added = LP_NEW(&vended->arena, grant, 1);
    LP_TRY_ALLOC(added, err);
    *added = (grant){vended->client, lp_arena_text(&vended->arena, path),
                     lp_arena_text(&vended->arena, prefix)};
    LP_TRY_ALLOC(added->path && added->prefix, err);
    lp_map_entry *entry = lp_map_insert(&vended->grants, lp_cursor_of_text(added->prefix));
    LP_TRY_ALLOC(entry, err);
    entry->value = added;
    lp_store *store = vended->client->catalog->store;
    const lp_store_scope scope = {.prefix = added->prefix,
                                  .settings = &settings,
                                  .expires_ms = find_expiry(&settings),
                                  .renew = renew,
                                  .argument = added};
    return store->ops->configure(store, &scope, err);
}

static lp_status grant_all(lp_vended *vended, const char *path, const lp_json *reply,
                           lp_arena *scratch, lp_error *err)
{
    const lp_json *metadata = lp_json_get(reply, "metadata");
    const lp_json *properties = lp_json_get(metadata, "properties");
    const char *const folders[] = {lp_json_text_or(metadata, "location", NULL),
                                   lp_json_text_or(properties, "write.data.path", NULL),
                                   lp_json_text_or(properties, "write.metadata.path", NULL)};
    for (size_t i = 0; i < LP_COUNT(folders); i++) {
        LP_TRY(grant_once(vended, path, reply, folders[i], scratch, err));
    }
    const lp_json *credentials = lp_json_get(reply, "storage-credentials");
    for (size_t i = 0; i < lp_json_count(credentials); i++) {
        const char *prefix = lp_json_text_or(lp_json_at(credentials, i), "prefix", "");
        if (strstr(prefix, "://")) { /* some servers send a bare "s3" */
            LP_TRY(grant_once(vended, path, reply, prefix, scratch, err));
        }
    }
    return LP_OK;
}

void lp_vended_open(lp_vended *vended, lp_rest_client *client)
{
    *vended = (lp_vended){.client = client};
    pthread_mutex_init(&vended->lock, NULL);
}

lp_status lp_vended_accept(lp_vended *vended, const char *path, const lp_json *reply, lp_error *err)
{
    lp_arena scratch = {0};
    pthread_mutex_lock(&vended->lock);
    const lp_status status = grant_all(vended, path, reply, &scratch, err);
    pthread_mutex_unlock(&vended->lock);
    lp_arena_release(&scratch);
    return status;
}

void lp_vended_close(lp_vended *vended)
{
    for (size_t i = 0; i < vended->grants.count; i++) {
        const grant *given = vended->grants.entries[i].value;
        lp_store *store = given->client->catalog->store;
        lp_error ignored;
        (void)store->ops->configure(store, &(lp_store_scope){.prefix = given->prefix}, &ignored);
    }
    lp_map_release(&vended->grants);
    lp_arena_release(&vended->arena);
    pthread_mutex_destroy(&vended->lock);
}
