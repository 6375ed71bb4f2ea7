/*
 * hive.c: the Hive Metastore, from version 2.3, at "thrift://host:9083" or a list of such.
 */
#include <stdlib.h>

#include "base/ascii.h"
#include "catalog/hive/client.h"
#include "catalog/hive/declare.h"
#include "catalog/hive/register.h"
#include "catalog/hive/swap.h"
#include "catalog/pointer.h"

enum { DEFAULT_TIMEOUT_MS = 60 * 1000, DEFAULT_LOCK_TIMEOUT_MS = 180 * 1000 };

static lp_status list_database(lp_hive_client *client, const char *database, lp_texts *names,
                               lp_error *err)
{
    enum { META_DATABASE = 1, META_TABLE = 2, META_TYPE = 3 };
    lp_arena *arena = client->arena;
    lp_wire_value result;
    lp_wire_text_field(&client->arguments, 1, database);
    lp_wire_text_field(&client->arguments, 2, "*");
    lp_wire_list_field(&client->arguments, 3, LP_WIRE_STRING, 0);
    LP_TRY(lp_hive_ask(client, "get_table_meta", &result, err));

    lp_cursor items = lp_wire_items(result, LP_WIRE_STRUCT);
    for (lp_wire_value meta; lp_wire_take(&items, LP_WIRE_STRUCT, &meta) == LP_WIRE_WHOLE;) {
        const char *table = lp_wire_text(meta, META_TABLE, arena);
        const char *type = lp_wire_text(meta, META_TYPE, arena);
        LP_TRY_ALLOC(table && type, err);
        /* The database's name was taken as a pattern. */
        if (lp_cursor_is(lp_wire_string(lp_wire_field(meta, META_DATABASE)), database) &&
            !lp_metastore_is_view(type)) {
            const char *name = lp_name_join(arena, database, table);
            LP_TRY_ALLOC(name && LP_PUSH(arena, names, name), err);
        }
    }
    return LP_OK;
}

static lp_status list_databases(lp_hive_client *client, const char *prefix, lp_texts *names,
                                lp_error *err)
{
    lp_wire_value result;
    LP_TRY(lp_hive_ask(client, "get_all_databases", &result, err));
    lp_cursor items = lp_wire_items(result, LP_WIRE_STRING);
    for (lp_wire_value item; lp_wire_take(&items, LP_WIRE_STRING, &item) == LP_WIRE_WHOLE;) {
        const char *database = lp_arena_copy(client->arena, lp_wire_string(item));
        LP_TRY_ALLOC(database, err);
        if (lp_name_may_hold(database, prefix)) {
            LP_TRY(list_database(client, database, names, err));
        }
    }
    return LP_OK;
}

static lp_status list(lp_catalog *catalog, const char *prefix, lp_arena *arena, lp_texts *names,
                      lp_error *err)
{
    lp_hive_client client = {.catalog = (lp_hive_catalog *)catalog, .arena = arena};
    const lp_status status = list_databases(&client, prefix, names, err);
    lp_hive_client_close(&client);
    return status;
}

static lp_status get_entry(lp_catalog *catalog, const char *name, lp_arena *arena,
                           lp_metastore_entry *entry, lp_error *err)
{
    lp_hive_client client = {.catalog = (lp_hive_catalog *)catalog, .arena = arena};
    lp_wire_value table;
    const lp_status status = lp_hive_get_table(&client, name, entry, &table, err);
    lp_hive_client_close(&client);
    return status;
}

static lp_status locate(lp_catalog *catalog, const char *name, lp_arena *arena,
                        const char **location, lp_error *err)
{
    lp_metastore_entry entry;
    LP_TRY(get_entry(catalog, name, arena, &entry, err));
    return lp_metastore_locate(&entry, location, err);
}

static lp_status load(lp_catalog *catalog, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    lp_metastore_entry entry;
    LP_TRY(get_entry(catalog, name, arena, &entry, err));
    return lp_metastore_load(catalog, name, &entry, arena, out, err);
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    return lp_pointer_commit(catalog, base, change, lp_hive_swap, err);
}

/* Cuts `uri` up in place. */
static lp_status add_address(lp_hive_catalog *catalog, char *uri, lp_error *err)
{
    char *host = strstr(uri, "://");
    host = host ? host + strlen("://") : uri;
    host[strcspn(host, "/")] = '\0';
    char *bracket = host[0] == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(bracket ? bracket : host, ':');
    const lp_hive_address address = {host + (bracket != NULL), colon ? colon + 1 : "9083"};
    if (colon) {
        *colon = '\0';
    }
    if (bracket) {
        *bracket = '\0';
    }
    if (!address.host[0] || strchr(address.host, '@') || !address.port[0] ||
        address.port[strspn(address.port, "0123456789")] ||
        strtol(address.port, NULL, 10) > UINT16_MAX) {
        return lp_fail(err, LP_USAGE, "a Hive Metastore's URI is thrift://HOST:PORT");
    }
    LP_TRY_ALLOC(LP_PUSH(&catalog->base.arena, &catalog->addresses, address), err);
    return LP_OK;
}

static lp_status read_addresses(lp_hive_catalog *catalog, lp_error *err)
{
    lp_catalog *base = &catalog->base;
    char *uris = lp_arena_text(&base->arena, lp_catalog_setting(base, "uri"));
    LP_TRY_ALLOC(uris, err);
    char *rest = NULL;
    for (char *uri = strtok_r(uris, ", ", &rest); uri; uri = strtok_r(NULL, ", ", &rest)) {
        LP_TRY(add_address(catalog, uri, err));
    }
    const lp_hive_address *first = catalog->addresses.items;
    base->label =
        lp_arena_format(&base->arena, "the Hive Metastore at %s:%s", first->host, first->port);
    LP_TRY_ALLOC(base->label, err);
    return LP_OK;
}

/* `ugi` is "user:group". */
static lp_status read_identity(lp_hive_catalog *catalog, lp_error *err)
{
    const char *ugi = lp_catalog_setting(&catalog->base, "ugi");
    const char *user = lp_catalog_setting(&catalog->base, "ugi HADOOP_USER_NAME USER");
    user = user ? user : "lakepack";
    const size_t length = strcspn(user, ":");
    LP_TRY_ALLOC(catalog->user = lp_arena_copy(&catalog->base.arena, lp_cursor_of(user, length)),
                 err);
    catalog->group = !ugi ? NULL : ugi[length] ? ugi + length + 1 : catalog->user;
    return LP_OK;
}

static lp_status open_catalog(lp_catalog *base, lp_error *err)
{
    lp_hive_catalog *catalog = (lp_hive_catalog *)base;
    bool needs_kerberos = false;
    LP_TRY(lp_properties_boolean(&base->config.settings, "hive.kerberos-authentication",
                                 &needs_kerberos, err));
    if (needs_kerberos) {
        return lp_fail(err, LP_REFUSED, "hive.kerberos-authentication is set, but %s",
                       lp_hive_kerberos_refusal);
    }
    catalog->timeout_ms = DEFAULT_TIMEOUT_MS;
    catalog->lock_timeout_ms = DEFAULT_LOCK_TIMEOUT_MS;
    LP_TRY(lp_catalog_seconds(base, "hive.request-timeout", &catalog->timeout_ms, err));
    LP_TRY(lp_catalog_seconds(base, "hive.lock-timeout", &catalog->lock_timeout_ms, err));
    LP_TRY(read_addresses(catalog, err));
    return read_identity(catalog, err);
}

const lp_catalog_backend lp_hive_backend = {
    .size = sizeof(lp_hive_catalog),
    .open = open_catalog,
    .ops = {.list = list,
            .locate = locate,
            .declare = lp_hive_declare,
            .load = load,
            .commit = commit,
            .register_table = lp_hive_register},
};
