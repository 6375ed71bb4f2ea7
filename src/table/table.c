/*
 * table.c: finding out which kind of table lies at a location, and what all kinds share.
 */
#include "table/table.h"

#include "base/ascii.h"
#include "store/commit_safety.h"
#include "store/location.h"
#include "table/delta/delta.h"
#include "table/folder/folder.h"
#include "table/folder/owner.h"
#include "table/iceberg/iceberg.h"

typedef struct {
    const char *name;
    const char *folder; /* below the root, where its versions are */
    bool (*is_version_file)(const char *name);
    lp_status (*open)(lp_context *context, lp_store *store, const char *location, lp_table **out,
                      lp_error *err);
    lp_status (*create)(lp_context *context, lp_store *store, const char *location,
                        const lp_table_definition *definition, lp_table **out, lp_error *err);
} table_format;

static bool is_delta_log_file(const char *name)
{
    return lp_is_digit(name[0]) && (lp_ends_with(name, ".json") || lp_ends_with(name, ".parquet"));
}

static bool is_iceberg_metadata(const char *name)
{
    return lp_ends_with(name, ".metadata.json") || lp_ends_with(name, ".metadata.json.gz");
}

static bool is_iceberg_version_file(const char *name)
{
    return is_iceberg_metadata(name) || strcmp(name, "version-hint.text") == 0;
}

enum { DELTA, ICEBERG };

/* Delta comes first: where both are present, as with UniForm, the Iceberg metadata is derived. */
static const table_format formats[] = {
    [DELTA] = {"delta", "_delta_log", is_delta_log_file, lp_delta_open, lp_delta_create},
    [ICEBERG] = {"iceberg", "metadata", is_iceberg_version_file, lp_iceberg_open_path,
                 lp_iceberg_create},
};

typedef struct {
    const table_format *format;
    bool found;
} version_search;

static lp_status stop_at_version(void *argument, const lp_object *object, lp_error *err)
{
    version_search *search = argument;
    search->found =
        !object->is_folder && search->format->is_version_file(lp_location_name(object->location));
    return search->found ? lp_fail(err, LP_CANCELLED, "found") : LP_OK;
}

/* `*out` is NULL if `root` is no table's. */
static lp_status detect(lp_store *store, const char *root, lp_arena *scratch,
                        const table_format **out, lp_error *err)
{
    *out = NULL;
    for (size_t i = 0; i < LP_COUNT(formats); i++) {
        const char *folder = lp_location_join(scratch, root, formats[i].folder);
        LP_TRY_ALLOC(folder, err);
        version_search search = {.format = &formats[i]};
        const lp_status status =
            store->ops->list(store, folder, false, stop_at_version, &search, err);
        if (search.found) {
            *out = search.format;
            return LP_OK;
        }
        LP_TRY(status);
    }
    return LP_OK;
}

/* A format's own folder without a version in it is a table that was damaged, or never made. */
static lp_status check_no_remnant(lp_store *store, const char *root, const table_format *format,
                                  lp_arena *scratch, lp_error *err)
{
    const char *folder = lp_location_join(scratch, root, format->folder);
    lp_object object;
    LP_TRY_ALLOC(folder, err);
    const lp_status status = store->ops->stat(store, folder, &object, err);
    if (status == LP_OK && object.is_folder) {
        return lp_fail(err, LP_NOT_FOUND, "%s is not a table: its %s folder holds no version", root,
                       format->folder);
    }
    return status == LP_NOT_FOUND ? LP_OK : status;
}

/* Iceberg keeps its files in "data" and its manifests in "metadata", but so might anyone. */
static lp_status stop_at_manifest(void *argument, const lp_object *object, lp_error *err)
{
    const char *name = lp_location_name(object->location);
    if (!lp_starts_with(name, "snap-") || !lp_ends_with(name, ".avro")) {
        return LP_OK;
    }
    return lp_fail(err, LP_NOT_FOUND, "%s is not a table: its metadata folder holds no version",
                   (const char *)argument);
}

/* LP_OK if what is at `root` may be a plain folder. */
static lp_status explain_absence(lp_context *context, lp_store *store, const char *root,
                                 lp_arena *scratch, lp_error *err)
{
    lp_object object;
    LP_TRY(store->ops->stat(store, root, &object, err));
    if (object.is_folder) {
        const char *metadata = lp_location_join(scratch, root, formats[ICEBERG].folder);
        LP_TRY_ALLOC(metadata, err);
        LP_TRY(check_no_remnant(store, root, &formats[DELTA], scratch, err));
        return store->ops->list(store, metadata, false, stop_at_manifest, (void *)root, err);
    }
    const char *resolved;
    const char *doubt;
    LP_TRY(store->ops->resolve(store, root, scratch, &resolved, err));
    LP_TRY(lp_folder_check_surroundings(context, store, resolved, false, scratch, &doubt, err));
    return lp_fail(err, LP_NOT_FOUND, "%s is a file, not a table", root);
}

static lp_status parse_root(const char *location, lp_arena *scratch, const char **root,
                            lp_error *err)
{
    if (location[0] == '\0') {
        return lp_fail(err, LP_USAGE, "the table's location is empty");
    }
    LP_TRY_ALLOC(*root = lp_location_trim(scratch, location), err);
    return LP_OK;
}

static lp_status open_detected(lp_context *context, lp_store *store, const char *location,
                               lp_arena *scratch, lp_table **out, lp_error *err)
{
    const char *root;
    LP_TRY(parse_root(location, scratch, &root, err));
    if (is_iceberg_metadata(root)) {
        return lp_iceberg_open_path(context, store, root, out, err);
    }
    const table_format *format;
    LP_TRY(detect(store, root, scratch, &format, err));
    return format ? format->open(context, store, root, out, err)
                  : explain_absence(context, store, root, scratch, err);
}

lp_status lp_table_open_versioned(lp_context *context, lp_store *store, const char *location,
                                  lp_table **out, lp_error *err)
{
    lp_arena scratch = {0};
    *out = NULL;
    const lp_status status = open_detected(context, store, location, &scratch, out, err);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_table_open(lp_context *context, lp_store *store, const char *location, lp_table **out,
                        lp_error *err)
{
    LP_TRY(lp_table_open_versioned(context, store, location, out, err));
    return *out ? LP_OK : lp_folder_open(context, store, location, NULL, out, err);
}

static lp_status find_free_root(lp_store *store, const char *location, lp_arena *scratch,
                                const char **root, lp_error *err)
{
    const table_format *present;
    LP_TRY(parse_root(location, scratch, root, err));
    LP_TRY(detect(store, *root, scratch, &present, err));
    if (present) {
        return lp_fail(err, LP_REFUSED, "there is already a table (%s) at %s", present->name,
                       *root);
    }
    return LP_OK;
}

lp_status lp_table_create(lp_context *context, lp_store *store, const char *format,
                          const char *location, const lp_table_definition *definition,
                          lp_table **out, lp_error *err)
{
    const table_format *chosen = NULL;
    for (size_t i = 0; i < LP_COUNT(formats); i++) {
        if (lp_cursor_is_word(lp_cursor_of_text(format), formats[i].name)) {
            chosen = &formats[i];
        }
    }
    if (!chosen) {
        return lp_fail(err, LP_USAGE, "'%s' is not a table format; choose iceberg or delta",
                       format);
    }
    lp_arena scratch = {0};
    const char *root;
    lp_status status = find_free_root(store, location, &scratch, &root, err);
    if (status == LP_OK) {
        status = chosen->create(context, store, root, definition, out, err);
    }
    lp_arena_release(&scratch);
    return status;
}

typedef struct {
    lp_arena *arena;
    lp_file_list *files;
    lp_order bounded; /* the keys whose statistics are kept */
} file_collector;

static lp_column_stats stats_of(const lp_data_file *file, int32_t id)
{
    for (size_t i = 0; i < file->column_count; i++) {
        if (file->columns[i].field_id == id) {
            return file->columns[i];
        }
    }
    return (lp_column_stats){.field_id = id,
                             .bytes = LP_UNKNOWN,
                             .values = LP_UNKNOWN,
                             .nulls = LP_UNKNOWN,
                             .nans = LP_UNKNOWN};
}

static bool keep_bounds(const file_collector *collector, const lp_data_file *file,
                        lp_data_file *copy)
{
    const size_t count = collector->bounded.key_count;
    lp_column_stats *columns = count > 0 ? LP_NEW(collector->arena, lp_column_stats, count) : NULL;
    copy->columns = columns;
    copy->column_count = count;
    bool kept = columns || count == 0;
    for (size_t i = 0; kept && i < count; i++) {
        columns[i] = stats_of(file, collector->bounded.keys[i].field_id);
        kept = lp_value_keep(&columns[i].lower, collector->arena) &&
               lp_value_keep(&columns[i].upper, collector->arena);
    }
    return kept;
}

static lp_status collect_file(void *argument, const lp_data_file *file, lp_error *err)
{
    const file_collector *collector = argument;
    lp_data_file *copy = LP_NEW(collector->arena, lp_data_file, 1);
    const lp_delete_file **deletes =
        LP_NEW(collector->arena, const lp_delete_file *, file->delete_count);
    const char *location = lp_arena_text(collector->arena, file->location);
    LP_TRY_ALLOC(copy && deletes && location, err);
    for (size_t i = 0; i < file->delete_count; i++) {
        deletes[i] = file->deletes[i];
    }
    *copy = *file;
    copy->location = location;
    copy->deletes = deletes;
    LP_TRY_ALLOC(keep_bounds(collector, file, copy), err);
    copy->split_offsets = NULL;
    copy->split_count = 0;
    LP_TRY_ALLOC(LP_PUSH(collector->arena, collector->files, copy), err);
    return LP_OK;
}

lp_status lp_table_list_bounded_files(lp_table *table, const lp_order *order, lp_arena *arena,
                                      lp_file_list *out, lp_error *err)
{
    *out = (lp_file_list){0};
    file_collector collector = {.arena = arena, .files = out, .bounded = *order};
    const lp_scan_options options = {.with_stats = order->key_count > 0};
    return table->ops->scan(table, &options, collect_file, &collector, err);
}

lp_status lp_table_list_files(lp_table *table, lp_arena *arena, lp_file_list *out, lp_error *err)
{
    return lp_table_list_bounded_files(table, &(lp_order){0}, arena, out, err);
}

lp_status lp_table_check_commits(lp_table *table, lp_error *err)
{
    if (table->commits_by_file && !table->commits_are_checked) {
        LP_TRY(lp_store_check_commits(table->store, table->location, err));
        table->commits_are_checked = true;
    }
    return LP_OK;
}

void lp_table_close(lp_table *table)
{
    if (table) {
        table->ops->close(table);
    }
}
