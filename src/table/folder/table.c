/*
 * table.c: a folder behind the table interface.
 */
#include "store/location.h"
#include "table/folder/folder.h"
#include "table/folder/names.h"
#include "table/folder/owner.h"

static lp_status reopen(lp_table *base, int64_t version, lp_table **out, lp_error *err)
{
    const lp_folder *folder = lp_folder_of(base);
    const lp_gather_options options = {
        .declaration = folder->declaration, .previous = &folder->inventory, .may_be_empty = true};
    lp_table *newest;
    LP_TRY(lp_folder_open(base->context, base->store, base->location, &options, &newest, err));
    lp_folder_share_claim(base, newest);
    const lp_status status =
        version == LP_VERSION_HEAD ? LP_OK : lp_folder_go_back(newest, version, err);
    if (status != LP_OK) {
        lp_table_close(newest);
        return status;
    }
    *out = newest;
    return LP_OK;
}

typedef struct {
    lp_table *table;
    lp_file_visitor visit;
    void *argument;
} plain_visitor;

static lp_status visit_plainly(void *argument, const lp_folder_file *file, lp_error *err)
{
    const plain_visitor *visitor = argument;
    lp_data_file plain = file->file;
    if (file->kind == LP_ENTRY_IGNORED || lp_folder_has_left(visitor->table, plain.location)) {
        return LP_OK;
    }
    plain.obstacle = file->kind == LP_ENTRY_DATA
                         ? lp_folder_obstacle(visitor->table, plain.location, file->is_link)
                         : file->reason;
    return visitor->visit(visitor->argument, &plain, err);
}

static lp_status scan(lp_table *base, const lp_scan_options *options, lp_file_visitor visit,
                      void *argument, lp_error *err)
{
    LP_TRY(lp_folder_scan(lp_folder_of(base), options, visit_plainly,
                          &(plain_visitor){base, visit, argument}, err));
    return lp_folder_scan_returning(base, options, visit, argument, err);
}

static lp_status scan_strays(lp_table *base, lp_file_visitor visit, void *argument, lp_error *err)
{
    return lp_folder_scan_skipped(lp_folder_of(base), visit_plainly,
                                  &(plain_visitor){base, visit, argument}, err);
}

static lp_status summarize(lp_table *base, lp_metadata_summary *out, lp_error *err)
{
    (void)base;
    (void)err;
    *out = (lp_metadata_summary){.kind = "metadata files",
                                 .checkpoint_version = LP_VERSION_NONE,
                                 .tidy_note = "a plain folder has no metadata to rewrite"};
    return LP_OK;
}

static lp_status write_spec(lp_table *base, lp_write_spec *out, lp_error *err)
{
    (void)err;
    *out = (lp_write_spec){.schema = base->schema,
                           .matching = LP_MATCH_BY_NAME,
                           .row_id_field = LP_NO_ID,
                           .row_version_field = LP_NO_ID,
                           .spark_calendars = true,
                           .shredded_variants = true,
                           .data_location = base->location};
    lp_folder_adapt_spec(base, out);
    return LP_OK;
}

static lp_status check_alteration(lp_table *base, const lp_alteration *alteration,
                                  const char **upgrade, lp_error *err)
{
    (void)alteration;
    (void)upgrade;
    return lp_fail(err, LP_REFUSED, "%s is a plain folder, which cannot be changed in that way",
                   base->location);
}

static void close_table(lp_table *base)
{
    lp_folder *folder = (lp_folder *)base;
    lp_upkeep_release(&folder->upkeep);
    if (folder->may_change) {
        lp_dataset_expire(base->location);
    }
    lp_partition_set_release(&base->partitions);
    lp_map_release(&folder->directories);
    lp_inventory_release(&folder->inventory);
    lp_arena_release(&folder->arena);
    lp_free(folder);
}

static const lp_table_ops OPS = {
    .reopen = reopen,
    .scan = scan,
    .summarize = summarize,
    .check_writable = lp_folder_check_writable,
    .write_spec = write_spec,
    .commit = lp_folder_commit,
    .check_alteration = check_alteration,
    .history = lp_folder_history,
    .check_restore = lp_folder_check_restore,
    .retention = lp_folder_retention,
    .survey = lp_folder_survey,
    .claim = lp_folder_claim,
    .find_conflict = lp_folder_find_conflict,
    .find_intact = lp_folder_find_intact,
    .scan_strays = scan_strays,
    .close = close_table,
};

lp_folder *lp_folder_of(lp_table *table)
{
    return table->ops == &OPS ? (lp_folder *)table : NULL;
}

/* ---- Opening ---- */

static bool has_transactional_name(const char *path)
{
    for (lp_cursor rest = lp_cursor_of_text(path); rest.len > 0;) {
        if (lp_name_is_transactional(lp_path_take_name(&rest))) {
            return true;
        }
    }
    return false;
}

static lp_status index_directory(lp_folder *folder, lp_folder_directory *directory, lp_error *err)
{
    const char *root = folder->base.location;
    const char *path =
        strcmp(root, directory->location) == 0 ? "" : lp_location_below(root, directory->location);
    lp_map_entry *entry =
        lp_map_insert(&folder->directories, lp_cursor_of_text(path ? path : directory->location));
    LP_TRY_ALLOC(entry, err);
    folder->shared = entry->value ? directory : folder->shared;
    entry->value = directory;
    return LP_OK;
}

static lp_status add_partition(lp_folder *folder, lp_directory *directory, lp_error *err)
{
    lp_table *base = &folder->base;
    lp_folder_directory *made = LP_NEW(&folder->arena, lp_folder_directory, 1);
    LP_TRY_ALLOC(made, err);
    made->path = directory->path;
    made->location = directory->home[0] ? directory->home
                     : directory->path[0]
                         ? lp_location_join(&folder->arena, base->location, made->path)
                         : base->location;
    LP_TRY(lp_folder_layout_read(&folder->layout, base->spec, made->path, false, &folder->arena,
                                 &made->partition, err));
    made->partition.index = base->partitions.by_key.count;
    lp_map_entry *entry = lp_map_insert(&base->partitions.by_key, lp_cursor_of_text(made->path));
    LP_TRY_ALLOC(entry && made->location, err);
    entry->value = &made->partition;
    directory->partition = &made->partition;
    folder->is_transactional |= has_transactional_name(made->path);
    return index_directory(folder, made, err);
}

static lp_status find_layout(lp_folder *folder, lp_error *err)
{
    if (folder->declaration) {
        return lp_folder_layout_declare(folder->declaration->keys, &folder->arena, &folder->layout,
                                        err);
    }
    lp_texts paths = {0};
    for (size_t i = 0; i < folder->inventory.directories.count; i++) {
        const lp_directory *directory = &folder->inventory.directories.items[i];
        if (directory->entries[LP_ENTRY_DATA] > 0) {
            LP_TRY_ALLOC(LP_PUSH(&folder->arena, &paths, directory->path), err);
        }
    }
    return lp_folder_layout_infer(&paths, folder->data_schema, &folder->arena, &folder->layout,
                                  err);
}

static lp_status load(lp_folder *folder, const char *root, lp_error *err)
{
    lp_table *base = &folder->base;
    lp_inventory *inventory = &folder->inventory;
    const lp_declaration *declaration = folder->declaration;
    LP_TRY_ALLOC(base->location = lp_arena_text(&folder->arena, root), err);
    base->format_version = lp_file_format_name(inventory->format);
    folder->is_transactional = declaration && declaration->is_transactional;
    folder->is_bucketed = declaration && declaration->is_bucketed;
    LP_TRY(lp_merge_shapes(inventory, declaration ? declaration->columns : NULL, &folder->arena,
                           &folder->merged, err));
    folder->data_schema = folder->merged.schema;
    LP_TRY(find_layout(folder, err));
    LP_TRY(lp_folder_layout_bind(&folder->layout, folder->data_schema, &folder->arena,
                                 &base->schema, &base->spec, err));
    LP_TRY_ALLOC(LP_PUSH(&folder->arena, &base->specs, base->spec), err);
    for (size_t i = 0; i < inventory->directories.count; i++) {
        lp_directory *directory = &inventory->directories.items[i];
        LP_TRY(directory->entries[LP_ENTRY_DATA] > 0 ? add_partition(folder, directory, err)
                                                     : LP_OK);
    }
    return LP_OK;
}

lp_status lp_folder_adopt(lp_context *context, lp_store *store, const char *root,
                          const lp_declaration *declaration, lp_inventory *inventory,
                          lp_table **out, lp_error *err)
{
    lp_folder *folder = lp_alloc_zeroed(1, sizeof *folder);
    if (!folder) {
        lp_inventory_release(inventory);
        return lp_no_memory(err);
    }
    folder->base = (lp_table){.ops = &OPS,
                              .context = context,
                              .store = store,
                              .format = "folder",
                              .version = LP_VERSION_NONE,
                              .committed_ms = LP_UNKNOWN,
                              .swaps_files = true,
                              .purge_ratio = 1};
    folder->inventory = *inventory;
    *inventory = (lp_inventory){0};
    folder->declaration = declaration ? lp_declaration_copy(declaration, &folder->arena) : NULL;
    const lp_status status =
        declaration && !folder->declaration ? lp_no_memory(err) : load(folder, root, err);
    if (status != LP_OK) {
        close_table(&folder->base);
        return status;
    }
    *out = &folder->base;
    return LP_OK;
}

static lp_status blame_first(void *argument, const lp_folder_file *file, lp_error *err)
{
    const char *root = argument;
    return lp_fail(err, LP_NOT_FOUND,
                   "%s is not a table: it has no Delta log, no Iceberg metadata and no data file "
                   "that can be read (%s: %s)",
                   root, file->file.location, file->reason);
}

static lp_status explain_emptiness(lp_folder *folder, lp_error *err)
{
    lp_store *store = folder->base.store;
    const char *root = folder->base.location;
    lp_object ignored;
    LP_TRY(lp_folder_scan_skipped(folder, blame_first, (void *)root, err));
    LP_TRY(store->ops->stat(store, root, &ignored, err));
    return lp_fail(err, LP_NOT_FOUND, "%s is not a table: the folder %s", root,
                   folder->inventory.directories.count > 0 ? "has only hidden files" : "is empty");
}

static lp_status open_resolved(lp_context *context, lp_store *store, const char *root,
                               const lp_gather_options *options, lp_arena *arena, lp_table **out,
                               lp_error *err)
{
    const char *doubt;
    lp_inventory inventory;
    const bool skips_root = options->declaration && options->declaration->lists_partitions;
    LP_TRY(lp_folder_check_surroundings(context, store, root, skips_root, arena, &doubt, err));
    lp_status status = lp_gather(context, store, root, options, &inventory, err);
    if (status != LP_OK) {
        lp_inventory_release(&inventory);
        return status;
    }
    lp_table *table;
    LP_TRY(lp_folder_adopt(context, store, root, options->declaration, &inventory, &table, err));
    lp_folder *folder = lp_folder_of(table);
    if (table->partitions.by_key.count == 0 && !options->may_be_empty && !options->declaration) {
        status = explain_emptiness(folder, err);
        close_table(table);
        return status;
    }
    folder->unseen_surroundings = doubt;
    lp_arena_adopt(&folder->arena, arena);
    *out = table;
    return LP_OK;
}

lp_status lp_folder_read(lp_context *context, lp_store *store, const char *location,
                         const lp_gather_options *options, lp_table **out, lp_error *err)
{
    static const lp_gather_options usual = {0};
    lp_arena arena = {0};
    const char *root = lp_location_trim(&arena, location);
    lp_status status =
        root ? store->ops->resolve(store, root, &arena, &root, err) : lp_no_memory(err);
    if (status == LP_OK) {
        status = open_resolved(context, store, root, options ? options : &usual, &arena, out, err);
    }
    lp_arena_release(&arena);
    return status;
}

lp_status lp_folder_open(lp_context *context, lp_store *store, const char *location,
                         const lp_gather_options *options, lp_table **out, lp_error *err)
{
    lp_table *table;
    LP_TRY(lp_folder_read(context, store, location, options, &table, err));
    const lp_folder_directory *shared = lp_folder_of(table)->shared;
    if (shared) { /* its files would be moved twice */
        lp_error_set(err, "%s and another partition share the folder %s; name that by its path",
                     shared->path, shared->location);
        close_table(table);
        return LP_REFUSED;
    }
    lp_folder_of(table)->may_change = true;
    lp_dataset_expire(table->location);
    *out = table;
    return LP_OK;
}
