/*
 * rest.c: Iceberg's REST catalog. The server checks a change's requirements and writes the
 * metadata.
 */
#include <strings.h>

#include "catalog/rest/vended.h"
#include "store/url.h"

enum { MOST_NAMESPACE_DEPTH = 16 };

typedef struct {
    lp_catalog base;
    lp_rest_client client;
    lp_vended vended;
    const char *namespaces; /* their path, with the prefix */
    const char *separator;  /* of a namespace's levels, percent-encoded */
} rest_catalog;

static void append_namespace(const rest_catalog *catalog, const char *const *levels, size_t count,
                             lp_buffer *path)
{
    for (size_t i = 0; i < count; i++) {
        lp_buffer_text(path, i ? catalog->separator : "");
        lp_url_encode(lp_cursor_of_text(levels[i]), path);
    }
}

static void append_tables_path(const rest_catalog *catalog, const char *const *levels, size_t count,
                               lp_buffer *path)
{
    lp_buffer_format(path, "%s/", catalog->namespaces);
    append_namespace(catalog, levels, count, path);
    lp_buffer_text(path, "/tables");
}

/* Joins the array `key` of every page. The request ends as that of the last one. */
static lp_status get_pages(rest_catalog *catalog, lp_rest_request *request, const char *key,
                           lp_arena *arena, lp_json **items, lp_error *err)
{
    const char *path = request->path;
    LP_TRY_ALLOC(path && (*items = lp_json_array(arena)), err);
    const char *size = lp_catalog_setting(&catalog->base, "rest-page-size");
    const char *token = size ? "" : NULL; /* without one, a server may send all at once */
    do {
        lp_buffer page = {0};
        lp_buffer_text(&page, path);
        lp_url_add_query(&page, "pageToken", token);
        lp_url_add_query(&page, "pageSize", size);
        lp_json *reply;
        LP_TRY_ALLOC(request->path = lp_arena_take(arena, &page), err);
        LP_TRY(lp_rest_send(&catalog->client, request, arena, &reply, err));
        const lp_json *found = lp_json_get(reply, key);
        for (size_t i = 0; i < lp_json_count(found); i++) {
            lp_json_push(arena, *items, found->members.items[i].value);
        }
        const char *next = lp_json_text_or(reply, "next-page-token", "");
        if (token && next[0] && strcmp(next, token) == 0) {
            return lp_fail(err, LP_IO, "%s repeats a page for ever", catalog->base.label);
        }
        token = next;
    } while (token[0]);
    return lp_json_check(*items, err);
}

typedef struct {
    rest_catalog *catalog;
    const char *prefix;
    lp_arena *arena;
    lp_texts *names;
    const char *levels[MOST_NAMESPACE_DEPTH];
} walk;

static lp_status list_tables(walk *w, const char *name, size_t depth, lp_error *err)
{
    lp_buffer path = {0};
    lp_json *tables;
    append_tables_path(w->catalog, w->levels, depth, &path);
    lp_rest_request request = {.path = lp_arena_take(w->arena, &path)};
    LP_TRY(get_pages(w->catalog, &request, "identifiers", w->arena, &tables, err));
    for (size_t i = 0; i < lp_json_count(tables); i++) {
        const char *table;
        LP_TRY(lp_json_need_text(lp_json_at(tables, i), "name", &table, err));
        table = lp_name_join(w->arena, name, table);
        LP_TRY_ALLOC(table && LP_PUSH(w->arena, w->names, table), err);
    }
    return LP_OK;
}

static lp_status list_children(walk *w, size_t depth, lp_json **children, lp_error *err)
{
    lp_buffer path = {0};
    lp_buffer_format(&path, "%s%s", w->catalog->namespaces, depth ? "?parent=" : "");
    append_namespace(w->catalog, w->levels, depth, &path);
    lp_rest_request request = {.path = lp_arena_take(w->arena, &path)};
    const lp_status status = get_pages(w->catalog, &request, "namespaces", w->arena, children, err);
    /* A server with one level only, as Glue's is, rejects the question. */
    if (status == LP_IO && depth > 0 && request.status == 400) {
        *children = NULL;
        return LP_OK;
    }
    return status;
}

/* Servers give a child's every level. One that ignores `parent` gives none that fits. */
static const char *last_level(const walk *w, const lp_json *child, size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        const char *level = lp_json_as_text(lp_json_at(child, i));
        if (!level || strcmp(level, w->levels[i]) != 0) {
            return NULL;
        }
    }
    return lp_json_count(child) == depth + 1 ? lp_json_as_text(lp_json_at(child, depth)) : NULL;
}

static lp_status walk_namespace(walk *w, const char *name, size_t depth, lp_error *err)
{
    lp_json *children;
    LP_TRY(depth > 0 ? list_tables(w, name, depth, err) : LP_OK);
    LP_TRY(list_children(w, depth, &children, err));
    for (size_t i = 0; i < lp_json_count(children) && depth < MOST_NAMESPACE_DEPTH; i++) {
        const char *level = w->levels[depth] = last_level(w, lp_json_at(children, i), depth);
        const char *child = level ? lp_name_join(w->arena, name, level) : "";
        LP_TRY_ALLOC(child, err);
        if (level && lp_name_may_hold(child, w->prefix)) {
            const lp_status status = walk_namespace(w, child, depth + 1, err);
            LP_TRY(status == LP_NOT_FOUND ? LP_OK : status); /* dropped meanwhile */
        }
    }
    return LP_OK;
}

static lp_status list(lp_catalog *catalog, const char *prefix, lp_arena *arena, lp_texts *names,
                      lp_error *err)
{
    walk w = {.catalog = (rest_catalog *)catalog, .prefix = prefix, .arena = arena, .names = names};
    return walk_namespace(&w, "", 0, err);
}

static lp_status find_table_path(rest_catalog *catalog, const char *name, lp_arena *arena,
                                 const char **out, lp_error *err)
{
    lp_texts parts = {0};
    LP_TRY(lp_name_split(name, arena, &parts, err));
    if (parts.count < 2) {
        return lp_catalog_report_absent(&catalog->base, name, err);
    }
    lp_buffer path = {0};
    append_tables_path(catalog, parts.items, parts.count - 1, &path);
    lp_buffer_byte(&path, '/');
    lp_url_encode(lp_cursor_of_text(parts.items[parts.count - 1]), &path);
    LP_TRY_ALLOC(*out = lp_arena_take(arena, &path), err);
    return LP_OK;
}

/* Snowflake's own endpoint shares its address with Open Catalog, but is entered by a role. */
static bool is_snowflake(const lp_catalog *catalog)
{
    const char *scope = lp_catalog_setting(catalog, "auth.oauth2.scope scope");
    return scope && strcasestr(scope, "session:role");
}

static lp_status load(lp_catalog *base, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    rest_catalog *catalog = (rest_catalog *)base;
    const char *path = "";
    LP_TRY(find_table_path(catalog, name, arena, &path, err));
    /* With fewer snapshots, vacuum would take the others' files for orphans. */
    lp_rest_request request = {.path = lp_arena_format(arena, "%s?snapshots=all", path)};
    lp_json *reply;
    LP_TRY_ALLOC(request.path, err);
    const lp_status status = lp_rest_send(&catalog->client, &request, arena, &reply, err);
    LP_TRY(status == LP_NOT_FOUND ? lp_catalog_report_absent(base, name, err) : status);

    *out = (lp_catalog_table){.name = lp_arena_text(arena, name),
                              .read_only = is_snowflake(base) ? lp_snowflake_refusal : NULL,
                              .handle = path};
    LP_TRY_ALLOC(out->name, err);
    LP_TRY_NOTE(lp_json_need(reply, "metadata", LP_JSON_OBJECT, &out->metadata, err), err,
                "loading %s from %s", name, base->label);
    LP_TRY_NOTE(lp_json_need_text(reply, "metadata-location", &out->metadata_location, err), err,
                "loading %s from %s", name, base->label);
    return lp_vended_accept(&catalog->vended, path, reply, err);
}

static const char *added_manifest_list(const lp_catalog_change *change)
{
    const char *found = NULL;
    for (size_t i = 0; i < lp_json_count(change->updates) && !found; i++) {
        const lp_json *snapshot = lp_json_get(lp_json_at(change->updates, i), "snapshot");
        found = lp_json_text_or(snapshot, "manifest-list", NULL);
    }
    return found;
}

/*
 * A gateway that sends a request twice makes a commit conflict with itself. Its files would then
 * be deleted under the table, so a conflict counts only once the snapshot is seen to be absent.
 */
static lp_status confirm_conflict(lp_catalog *catalog, const lp_catalog_table *base,
                                  const lp_catalog_change *change, lp_arena *arena, lp_error *err)
{
    const char *ours = added_manifest_list(change);
    lp_catalog_table now = {0};
    if (ours && load(catalog, base->name, arena, &now, err) != LP_OK) {
        return LP_OUTCOME_UNKNOWN;
    }
    const lp_json *snapshots = lp_json_get(now.metadata, "snapshots");
    for (size_t i = 0; ours && i < lp_json_count(snapshots); i++) {
        if (strcmp(lp_json_text_or(lp_json_at(snapshots, i), "manifest-list", ""), ours) == 0) {
            return LP_OK;
        }
    }
    return LP_CONFLICT;
}

/* Servers built on older Iceberg libraries take one snapshot in each removal, and fail on more. */
static lp_json *with_single_removals(const lp_json *updates, lp_arena *arena)
{
    lp_json *steps = lp_json_array(arena);
    for (size_t i = 0; i < lp_json_count(updates); i++) {
        const lp_json *update = lp_json_at(updates, i);
        if (strcmp(lp_json_text_or(update, "action", ""), "remove-snapshots") != 0) {
            lp_json_push(arena, steps, lp_json_clone(arena, update));
            continue;
        }
        const lp_json *ids = lp_json_get(update, "snapshot-ids");
        for (size_t k = 0; k < lp_json_count(ids); k++) {
            lp_json *step = lp_catalog_push_step(arena, steps, "action", "remove-snapshots");
            lp_json *one = lp_json_set(arena, step, "snapshot-ids", lp_json_array(arena));
            lp_json_push(arena, one, lp_json_clone(arena, lp_json_at(ids, k)));
        }
    }
    return steps;
}

static lp_status send_commit(rest_catalog *catalog, const lp_catalog_table *base,
                             const lp_catalog_change *change, lp_arena *arena, lp_error *err)
{
    lp_texts parts = {0};
    LP_TRY(lp_name_split(base->name, arena, &parts, err));
    lp_json *body = lp_json_object(arena);
    LP_TRY_ALLOC(body, err);
    lp_json *identifier = lp_json_set(arena, body, "identifier", lp_json_object(arena));
    lp_json *levels = lp_json_set(arena, identifier, "namespace", lp_json_array(arena));
    for (size_t i = 0; i + 1 < parts.count; i++) {
        lp_json_push(arena, levels, lp_json_text(arena, parts.items[i]));
    }
    lp_json_set_text(arena, identifier, "name", parts.items[parts.count - 1]);
    lp_json_set(arena, body, "requirements", lp_json_clone(arena, change->requirements));
    lp_json_set(arena, body, "updates", with_single_removals(change->updates, arena));

    lp_rest_request request = {.path = base->handle, .commit = body};
    lp_json *reply = NULL;
    const lp_status status = lp_rest_send(&catalog->client, &request, arena, &reply, err);
    if (status == LP_OK && !lp_json_get(reply, "metadata-location")) {
        return lp_fail(err, LP_OUTCOME_UNKNOWN, "%s answered the commit without the new metadata",
                       catalog->base.label);
    }
    const bool is_rejected = status == LP_IO && request.status == 400;
    if (is_rejected && strcasestr(err->message, "external catalog")) {
        lp_error_note(err, "another platform owns the table, as with Snowflake-managed Iceberg "
                           "tables that are synced to Open Catalog");
        return LP_REFUSED;
    }
    /* Older servers call it invalid when another branch took our sequence number or row ids. */
    const bool is_stale = is_rejected && (strstr(err->message, "sequence number") ||
                                          strstr(err->message, "first-row-id"));
    return status == LP_CONFLICT || is_stale
               ? confirm_conflict(&catalog->base, base, change, arena, err)
               : status;
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    if (base->read_only) {
        return lp_fail(err, LP_REFUSED, "cannot change %s: %s", base->name, base->read_only);
    }
    lp_arena arena = {0};
    const lp_status status = send_commit((rest_catalog *)catalog, base, change, &arena, err);
    lp_arena_release(&arena);
    return status;
}

static lp_status register_table(lp_catalog *base, const char *name, const lp_catalog_entry *entry,
                                lp_arena *arena, lp_error *err)
{
    rest_catalog *catalog = (rest_catalog *)base;
    lp_texts parts = {0};
    LP_TRY(lp_name_split(name, arena, &parts, err));
    if (parts.count < 2) {
        return lp_fail(err, LP_USAGE, "'%s' is not of the form namespace.table", name);
    }
    lp_json *body = lp_json_object(arena);
    lp_json_set_text(arena, body, "name", parts.items[parts.count - 1]);
    lp_json_set_text(arena, body, "metadata-location", entry->metadata_location);
    lp_buffer path = {0};
    lp_buffer_format(&path, "%s/", catalog->namespaces);
    append_namespace(catalog, parts.items, parts.count - 1, &path);
    lp_buffer_text(&path, "/register");
    lp_rest_request request = {.path = lp_arena_take(arena, &path), .commit = body};
    LP_TRY_ALLOC(request.path && body, err);
    lp_json *reply;
    return lp_rest_send(&catalog->client, &request, arena, &reply, err);
}

/* A session's token goes with its keys. */
static bool is_set_by_user(const lp_catalog *catalog, const char *key)
{
    lp_store *store = catalog->store;
    const char *deciding = lp_starts_with(key, "s3.session-token") ? "s3.access-key-id" : key;
    return lp_properties_get(&catalog->config.settings, deciding) ||
           store->ops->setting(store, "", deciding);
}

/* A server's defaults lie under the user's settings, and its overrides over them. */
static lp_status adopt_settings(lp_catalog *catalog, const lp_json *config, bool overrides,
                                lp_properties *storage, lp_error *err)
{
    lp_properties *settings = &catalog->config.settings;
    for (size_t i = 0; i < lp_json_count(config); i++) {
        const char *key = config->members.items[i].key;
        const char *value = lp_json_as_text(config->members.items[i].value);
        if (!key || !value || (!overrides && is_set_by_user(catalog, key))) {
            continue;
        }
        if (lp_vended_allows(key)) {
            LP_TRY_ALLOC(lp_properties_set(storage, &catalog->arena, key, value), err);
        } else if (!strcmp(key, "prefix") || !strcmp(key, "uri") ||
                   !strcmp(key, "rest-page-size") || !strcmp(key, "namespace-separator")) {
            LP_TRY_ALLOC(lp_properties_set(settings, &catalog->arena, key, value), err);
        }
    }
    return LP_OK;
}

static lp_status fetch_settings(rest_catalog *catalog, lp_error *err)
{
    lp_catalog *base = &catalog->base;
    lp_buffer path = {0};
    lp_buffer_text(&path, "/config");
    lp_url_add_query(&path, "warehouse", lp_catalog_setting(base, "warehouse"));
    lp_rest_request request = {.path = lp_arena_take(&base->arena, &path)};
    lp_json *reply;
    LP_TRY_ALLOC(request.path, err);
    const lp_status status = lp_rest_send(&catalog->client, &request, &base->arena, &reply, err);
    if (request.status == 400 || request.status == 404) {
        lp_error_note(err, "check the catalog's uri, which ends before /v1, and its warehouse");
    }
    LP_TRY(status);
    lp_properties storage = {0};
    LP_TRY(adopt_settings(base, lp_json_get(reply, "defaults"), false, &storage, err));
    LP_TRY(adopt_settings(base, lp_json_get(reply, "overrides"), true, &storage, err));
    const lp_store_scope scope = {.prefix = "", .settings = &storage, .extends = true};
    return storage.count > 0 ? base->store->ops->configure(base->store, &scope, err) : LP_OK;
}

/* Servers send these encoded already, or nearly: what a URL cannot hold is encoded for them. */
static void append_as_given(const char *text, lp_buffer *out)
{
    for (const char *at = text; *at; at++) {
        if (strchr("%/:", *at)) {
            lp_buffer_append(out, at, 1);
        } else {
            lp_url_encode(lp_cursor_of(at, 1), out);
        }
    }
}

static lp_status open_catalog(lp_catalog *base, lp_error *err)
{
    rest_catalog *catalog = (rest_catalog *)base;
    lp_vended_open(&catalog->vended, &catalog->client);
    LP_TRY(lp_rest_client_open(&catalog->client, base, err));
    LP_TRY(fetch_settings(catalog, err));
    LP_TRY(lp_rest_client_locate(&catalog->client, err));

    const char *prefix = lp_catalog_setting(base, "prefix");
    const char *separator = lp_catalog_setting(base, "namespace-separator");
    lp_buffer text = {0};
    lp_buffer_text(&text, prefix && prefix[0] != '/' ? "/" : "");
    append_as_given(prefix ? prefix : "", &text);
    lp_buffer_text(&text, prefix && lp_ends_with(prefix, "/") ? "namespaces" : "/namespaces");
    LP_TRY_ALLOC(catalog->namespaces = lp_arena_take(&base->arena, &text), err);
    append_as_given(separator ? separator : "%1F", &text);
    LP_TRY_ALLOC(catalog->separator = lp_arena_take(&base->arena, &text), err);
    return LP_OK;
}

static void close_catalog(lp_catalog *base)
{
    rest_catalog *catalog = (rest_catalog *)base;
    if (catalog->vended.client) {
        lp_vended_close(&catalog->vended);
    }
    lp_rest_client_close(&catalog->client);
}

const lp_catalog_backend lp_rest_backend = {
    .size = sizeof(rest_catalog),
    .open = open_catalog,
    .ops = {.list = list,
            .load = load,
            .commit = commit,
            .register_table = register_table,
            .close = close_catalog},
};
