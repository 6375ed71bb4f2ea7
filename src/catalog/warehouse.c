/*
 * warehouse.c: a folder as a catalog, in which sales.orders is sales/orders, or sales.db/orders as
 * Hive lays it out. It only finds tables: each is then opened, and changed, by its location.
 */
#include <stdlib.h>

#include "catalog/backend.h"
#include "catalog/metadata_file.h"
#include "store/location.h"

enum { MOST_DEPTH = 6 };

static const char DATABASE_SUFFIX[] = ".db";

typedef struct {
    lp_store *store;
    lp_arena *arena;
    lp_texts folders;
    bool has_data; /* Parquet files, or partition folders */
    bool has_version;
} survey;

static lp_status stop_at_version(void *argument, const lp_object *object, lp_error *err)
{
    survey *found = argument;
    int64_t version;
    const char *name = lp_location_name(object->location);
    found->has_version = lp_metadata_file_classify(name, &version) != LP_METADATA_NAME_OTHER ||
                         (lp_starts_with(name, "0") && lp_ends_with(name, ".json"));
    return found->has_version ? lp_fail(err, LP_CANCELLED, "found") : LP_OK;
}

/* These are asked for by name, since the table's own folder may hold millions of files. */
static lp_status find_version(survey *found, const char *folder, lp_error *err)
{
    static const char *const LOGS[] = {"_delta_log", "metadata"};
    for (size_t i = 0; i < LP_COUNT(LOGS) && !found->has_version; i++) {
        const char *log = lp_location_join(found->arena, folder, LOGS[i]);
        LP_TRY_ALLOC(log, err);
        const lp_status status =
            found->store->ops->list(found->store, log, false, stop_at_version, found, err);
        LP_TRY(found->has_version ? LP_OK : status);
    }
    return LP_OK;
}

static lp_status note_entry(void *argument, const lp_object *object, lp_error *err)
{
    survey *found = argument;
    const char *name = lp_location_name(object->location);
    lp_object target = *object;
    if (name[0] == '.' || name[0] == '_' ||
        (object->is_link &&
         found->store->ops->stat(found->store, object->location, &target, err))) {
        return LP_OK;
    }
    if (target.is_folder && !strchr(name, '=')) {
        const char *kept = lp_arena_text(found->arena, name);
        LP_TRY_ALLOC(kept && LP_PUSH(found->arena, &found->folders, kept), err);
    } else {
        found->has_data |= target.is_folder || lp_ends_with(name, ".parquet");
    }
    return LP_OK;
}

static const char *name_of(lp_arena *arena, const char *parent, const char *folder)
{
    const size_t cut =
        !parent[0] && lp_ends_with(folder, DATABASE_SUFFIX) ? strlen(DATABASE_SUFFIX) : 0;
    const char *part = lp_arena_copy(arena, lp_cursor_of(folder, strlen(folder) - cut));
    return part ? lp_name_join(arena, parent, part) : NULL;
}

typedef struct {
    lp_catalog *catalog;
    const char *prefix;
    lp_arena *arena;
    lp_texts *names;
} walk;

static lp_status walk_folder(const walk *w, const char *folder, const char *name, int depth,
                             lp_error *err)
{
    lp_store *store = w->catalog->store;
    survey found = {.store = store, .arena = w->arena};
    LP_TRY(lp_check_cancelled(w->catalog->context, err));
    LP_TRY(depth > 0 ? find_version(&found, folder, err) : LP_OK);
    LP_TRY(found.has_version ? LP_OK
                             : store->ops->list(store, folder, false, note_entry, &found, err));
    const size_t before = w->names->count;
    for (size_t i = 0; i < found.folders.count && depth < MOST_DEPTH; i++) {
        const char *inner = lp_location_join(w->arena, folder, found.folders.items[i]);
        const char *inner_name = name_of(w->arena, name, found.folders.items[i]);
        LP_TRY_ALLOC(inner && inner_name, err);
        if (!lp_name_may_hold(inner_name, w->prefix)) {
            continue;
        }
        const lp_status status = walk_folder(w, inner, inner_name, depth + 1, err);
        /* A folder that cannot be read is listed, to fail alone when it is opened. */
        LP_TRY(status == LP_IO ? LP_OK : status);
        LP_TRY_ALLOC(status == LP_OK || LP_PUSH(w->arena, w->names, inner_name), err);
    }
    if (depth > 0 && (found.has_version || (found.has_data && w->names->count == before))) {
        LP_TRY_ALLOC(LP_PUSH(w->arena, w->names, name), err);
    }
    return LP_OK;
}

static lp_status list(lp_catalog *catalog, const char *prefix, lp_arena *arena, lp_texts *names,
                      lp_error *err)
{
    const walk w = {catalog, prefix, arena, names};
    return walk_folder(&w, catalog->label, "", 0, err);
}

/* NULL when out of memory. */
static const char *spell_location(const char *root, const lp_texts *parts, const char *suffix,
                                  lp_arena *arena)
{
    const char *first = lp_arena_format(arena, "%s%s", parts->items[0], suffix);
    const char *location = first ? lp_location_join(arena, root, first) : NULL;
    for (size_t i = 1; location && i < parts->count; i++) {
        location = lp_location_join(arena, location, parts->items[i]);
    }
    return location;
}

static lp_status locate(lp_catalog *catalog, const char *name, lp_arena *arena,
                        const char **location, lp_error *err)
{
    static const char *const SUFFIXES[] = {"", DATABASE_SUFFIX};
    lp_texts parts = {0};
    LP_TRY(lp_name_split(name, arena, &parts, err));
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.items[i][0] == '.' || strchr(parts.items[i], '/')) {
            return lp_catalog_report_absent(catalog, name, err); /* it may lead outside */
        }
    }
    for (size_t i = 0; i < LP_COUNT(SUFFIXES); i++) {
        lp_object found;
        LP_TRY_ALLOC(*location = spell_location(catalog->label, &parts, SUFFIXES[i], arena), err);
        const lp_status status = catalog->store->ops->stat(catalog->store, *location, &found, err);
        if (status != LP_NOT_FOUND) {
            return status;
        }
    }
    return lp_catalog_report_absent(catalog, name, err);
}

static lp_status open_catalog(lp_catalog *catalog, lp_error *err)
{
    const char *root = lp_catalog_setting(catalog, "warehouse");
    const char *home = getenv("HOME");
    if (!root) {
        return lp_fail(err, LP_USAGE, "a catalog of the type warehouse needs `warehouse: FOLDER`");
    }
    if (home && lp_starts_with(root, "~/")) {
        LP_TRY_ALLOC(root = lp_location_join(&catalog->arena, home, root + 2), err);
    }
    LP_TRY_ALLOC(catalog->label = lp_location_trim(&catalog->arena, root), err);
    if (catalog->store->ops->is_remote(catalog->store, root)) {
        return LP_OK; /* its reader may be allowed to list nothing but the tables */
    }
    lp_object found;
    const lp_status status = catalog->store->ops->stat(catalog->store, catalog->label, &found, err);
    if (status == LP_NOT_FOUND) {
        return lp_fail(err, status, "there is no warehouse folder %s", root);
    }
    if (status == LP_OK && !found.is_folder) {
        return lp_fail(err, LP_USAGE,
                       "%s is a file, not a warehouse folder; a SQLite catalog is sqlite:///%s",
                       root, root);
    }
    return status;
}

const lp_catalog_backend lp_warehouse_backend = {
    .size = sizeof(lp_catalog), .open = open_catalog, .ops = {.list = list, .locate = locate}};
