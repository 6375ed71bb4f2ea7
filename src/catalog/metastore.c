#include "catalog/metastore.h"

#include <strings.h>

#include "base/ascii.h"
#include "catalog/metadata_file.h"
#include "catalog/updates.h"

static const char POINTER[] = "metadata_location";

static const char *to_lower(const char *text, lp_arena *arena)
{
    char *copy = lp_arena_text(arena, text);
    for (char *at = copy; at && *at; at++) {
        *at = (char)lp_to_lower(*at);
    }
    return copy;
}

lp_status lp_metastore_parse_name(const char *name, lp_arena *arena, lp_metastore_entry *out,
                                  lp_error *err)
{
    lp_texts parts = {0};
    LP_TRY(lp_name_split(name, arena, &parts, err));
    if (parts.count != 2) {
        return lp_fail(err, LP_NOT_FOUND, "there is no table %s: names here are database.table",
                       name);
    }
    *out = (lp_metastore_entry){.database = to_lower(parts.items[0], arena),
                                .table = to_lower(parts.items[1], arena)};
    LP_TRY_ALLOC(out->database && out->table, err);
    return LP_OK;
}

bool lp_metastore_is_view(const char *type)
{
    return lp_ends_with(type, "_VIEW");
}

lp_status lp_metastore_refuse_view(const lp_metastore_entry *entry, lp_error *err)
{
    return lp_metastore_is_view(entry->type)
               ? lp_fail(err, LP_REFUSED, "%s.%s is a view, not a table", entry->database,
                         entry->table)
               : LP_OK;
}

const char *lp_metastore_folder(const lp_metastore_entry *entry)
{
    const char *path = lp_properties_get(&entry->serde_parameters, "path");
    return path && path[0] ? path : entry->location;
}

/* Iceberg, Athena, Spark and Glue's crawlers each have their own way to say it. */
static bool has_format(const lp_metastore_entry *entry, const char *format)
{
    static const char *const KEYS[] = {"table_type", "spark.sql.sources.provider",
                                       "classification"};
    for (size_t i = 0; i < LP_COUNT(KEYS); i++) {
        const char *value = lp_properties_get(&entry->parameters, KEYS[i]);
        if (value && strcasecmp(value, format) == 0) {
            return true;
        }
    }
    return false;
}

lp_status lp_metastore_locate(const lp_metastore_entry *entry, const char **location, lp_error *err)
{
    const char *folder = lp_metastore_folder(entry);
    *location = NULL;
    LP_TRY(lp_metastore_refuse_view(entry, err));
    /* Delta comes first: with UniForm, the Iceberg metadata is derived from it. */
    if (has_format(entry, "delta") && folder[0]) {
        *location = folder;
        return LP_OK;
    }
    if (has_format(entry, "iceberg")) {
        return LP_OK;
    }
    return lp_fail(err, LP_REFUSED, "%s.%s is a plain table, neither Iceberg nor Delta",
                   entry->database, entry->table);
}

lp_status lp_metastore_load(lp_catalog *catalog, const char *name, const lp_metastore_entry *entry,
                            lp_arena *arena, lp_catalog_table *out, lp_error *err)
{
    const char *location = lp_properties_get(&entry->parameters, POINTER);
    if (!has_format(entry, "iceberg") || !location || !location[0]) {
        return lp_fail(err, LP_CORRUPT, "the catalog has no metadata location for %s", name);
    }
    *out = (lp_catalog_table){.name = lp_arena_text(arena, name), .metadata_location = location};
    LP_TRY_ALLOC(out->name, err);
    return lp_metadata_file_read(catalog->store, location, arena, &out->metadata, err);
}

bool lp_metastore_points_at(const lp_metastore_entry *entry, const lp_catalog_table *state)
{
    const char *location = lp_properties_get(&entry->parameters, POINTER);
    return location && strcmp(location, state->metadata_location) == 0;
}

/* Replaces a parameter that is there, or drops it for NULL. False when out of memory. */
static bool refresh(lp_properties *parameters, lp_arena *arena, const char *key, const char *value)
{
    for (size_t i = 0; i < parameters->count; i++) {
        if (strcmp(parameters->items[i].key, key) != 0) {
            continue;
        }
        if (value) {
            return lp_properties_set(parameters, arena, key, value);
        }
        parameters->items[i] = parameters->items[--parameters->count];
        break;
    }
    return true;
}

static const lp_json *current_snapshot(const lp_json *metadata)
{
    const lp_json *snapshots = lp_json_get(metadata, "snapshots");
    const int64_t id = lp_updates_ref_snapshot(metadata, "main");
    for (size_t i = 0; i < lp_json_count(snapshots); i++) {
        if (lp_updates_snapshot_id(lp_json_at(snapshots, i), "snapshot-id") == id) {
            return lp_json_at(snapshots, i);
        }
    }
    return NULL;
}

static const char *digits_of(const lp_json *object, const char *key)
{
    const lp_json *number = lp_json_get(object, key);
    return number && number->kind == LP_JSON_NUMBER ? number->text : NULL;
}

/* Iceberg's Java library copies these into the entry, where Hive plans queries by them. */
static lp_status refresh_copies(lp_properties *parameters, const lp_json *metadata, lp_arena *arena,
                                lp_error *err)
{
    const lp_json *snapshot = current_snapshot(metadata);
    const lp_json *summary = lp_json_get(snapshot, "summary");
    const char *count =
        lp_arena_format(arena, "%zu", lp_json_count(lp_json_get(metadata, "snapshots")));
    LP_TRY_ALLOC(count, err);
    const lp_property copies[] = {
        {"numFiles", lp_json_text_or(summary, "total-data-files", NULL)},
        {"numRows", lp_json_text_or(summary, "total-records", NULL)},
        {"totalSize", lp_json_text_or(summary, "total-files-size", NULL)},
        {"current-snapshot-id", digits_of(snapshot, "snapshot-id")},
        {"current-snapshot-timestamp-ms", digits_of(snapshot, "timestamp-ms")},
        {"current-snapshot-summary", NULL}, /* optional, and may not fit the column */
        {"snapshot-count", count},
    };
    for (size_t i = 0; i < LP_COUNT(copies); i++) {
        LP_TRY_ALLOC(refresh(parameters, arena, copies[i].key, copies[i].value), err);
    }
    return LP_OK;
}

lp_status lp_metastore_advance(lp_metastore_entry *entry, const lp_catalog_table *base,
                               const lp_catalog_table *next, lp_arena *arena, lp_error *err)
{
    if (!lp_metastore_points_at(entry, base)) {
        return lp_fail(err, LP_CONFLICT, "another writer changed %s", base->name);
    }
    lp_properties *parameters = &entry->parameters;
    LP_TRY_ALLOC(lp_properties_set(parameters, arena, POINTER, next->metadata_location) &&
                     lp_properties_set(parameters, arena, "previous_metadata_location",
                                       base->metadata_location),
                 err);
    return refresh_copies(parameters, next->metadata, arena, err);
}
