#include "table/iceberg/iceberg.h"

#include "base/units.h"
#include "catalog/version_hint.h"
#include "table/iceberg/alter.h"
#include "table/iceberg/history.h"
#include "table/iceberg/stamp.h"
#include "table/iceberg/tidy.h"
#include "table/iceberg/vacuum.h"

/* Iceberg's own delete-ratio-threshold. */
#define PURGE_RATIO 0.3

static lp_status reopen(lp_table *base, int64_t version, lp_table **out, lp_error *err);

static void close_table(lp_table *base)
{
    lp_ice_table *table = lp_ice_table_of(base);
    lp_ice_inventory_release(&table->inventory);
    lp_partition_set_release(&base->partitions);
    lp_ice_metadata_release(&table->metadata);
    lp_arena_release(&table->arena);
    lp_free(table);
}

static lp_status summarize(lp_table *base, lp_metadata_summary *out, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    LP_TRY(lp_ice_load_contents(table, err));
    *out = (lp_metadata_summary){
        .kind = "manifests",
        .versions = (int64_t)table->metadata.snapshot_count,
        .checkpoint_version = LP_VERSION_NONE,
    };
    for (size_t i = 0; i < table->contents.count; i++) {
        const lp_ice_listing *listing = table->contents.items[i];
        if (listing->file_count > 0) { /* readers skip the others by their counts */
            out->files++;
            out->bytes += listing->manifest.length;
        }
    }
    lp_ice_edit edit;
    int64_t target_size;
    LP_TRY(lp_ice_manifest_target_size(&table->metadata, &target_size, err));
    LP_TRY(lp_ice_edit_start(&edit, &table->contents, &table->arena, err));
    LP_TRY(lp_ice_edit_tidy(&edit, target_size, INT64_MAX, err));
    out->files_to_tidy = (int64_t)lp_ice_edit_rewritten_count(&edit);

    char count[LP_UNIT_TEXT_SIZE];
    char size[LP_UNIT_TEXT_SIZE];
    out->tidy_note =
        out->files_to_tidy == 0
            ? "the manifests are already compact"
            : lp_arena_format(&table->arena, "rewrite %s manifest%s into ones of %s, by partition",
                              lp_format_count(out->files_to_tidy, count),
                              out->files_to_tidy == 1 ? "" : "s",
                              lp_format_size(target_size, size));
    return out->tidy_note ? LP_OK : lp_no_memory(err);
}

static const lp_table_ops OPS = {
    .reopen = reopen,
    .scan = lp_ice_scan,
    .summarize = summarize,
    .check_writable = lp_ice_check_writable,
    .write_spec = lp_ice_write_spec,
    .commit = lp_ice_commit,
    .check_alteration = lp_ice_check_alteration,
    .history = lp_ice_history,
    .check_restore = lp_ice_check_restore,
    .retention = lp_ice_retention,
    .survey = lp_ice_survey,
    .check_ownership = lp_ice_check_ownership,
    .read_stamp = lp_ice_read_stamp,
    .visit_records = lp_ice_visit_records,
    .list_manifests = lp_ice_list_manifests,
    .close = close_table,
};

lp_status lp_ice_load_contents(lp_ice_table *table, lp_error *err)
{
    if (!table->has_contents) {
        LP_TRY(lp_ice_inventory_load(&table->inventory, &table->metadata, table->snapshot,
                                     &table->arena, &table->contents, err));
        table->has_contents = true;
    }
    return LP_OK;
}

/*
 * An earlier snapshot is seen through the current schema, as it would be after a rollback. Its rows
 * then compare with those of any other snapshot.
 */
static lp_status present(lp_ice_table *table, lp_error *err)
{
    const lp_ice_metadata *metadata = &table->metadata;
    lp_table *base = &table->base;
    base->format = "iceberg";
    base->format_version = lp_arena_format(&table->arena, "%d", metadata->format_version);
    LP_TRY_ALLOC(base->format_version, err);
    base->id = metadata->uuid;
    base->location = metadata->location;
    base->version = table->snapshot ? table->snapshot->id : LP_VERSION_NONE;
    base->committed_ms = table->snapshot ? table->snapshot->timestamp_ms : LP_UNKNOWN;
    base->schema = &metadata->schemas[0].root;
    base->spec = &metadata->default_spec->spec;
    for (size_t i = 0; i < metadata->spec_count; i++) {
        LP_TRY_ALLOC(LP_PUSH(&table->arena, &base->specs, &metadata->specs[i].spec), err);
    }
    base->properties = metadata->properties;
    base->rules = metadata->schemas[0].rules;
    base->purge_ratio = PURGE_RATIO;
    base->writer_properties = "'write.distribution-mode' = 'hash'";
    lp_error left_to_the_gate;
    (void)lp_properties_size(&base->properties, LP_ICE_TARGET_FILE_SIZE, &base->target_file_size,
                             &left_to_the_gate);
    return lp_ice_read_layout(table, err);
}

static lp_status load(lp_ice_table *table, const char *name, int64_t version, lp_error *err)
{
    const lp_ice_metadata *metadata = &table->metadata;
    LP_TRY(lp_ice_metadata_load(table->catalog, name, &table->metadata, err));
    table->snapshot =
        version == LP_VERSION_HEAD ? metadata->current : lp_ice_find_snapshot(metadata, version);
    if (!table->snapshot && version != LP_VERSION_HEAD && version != LP_VERSION_NONE) {
        return lp_fail(err, LP_NOT_FOUND,
                       "the table has no snapshot %" PRId64 "; it may have expired", version);
    }
    table->inventory = (lp_ice_inventory){
        .context = table->base.context,
        .store = table->base.store,
        .origin = metadata,
        .partitions = &table->base.partitions,
    };
    return present(table, err);
}

/* A NULL catalog makes the name a location. */
static lp_status open_table(lp_context *context, lp_store *store, lp_catalog *catalog,
                            const char *name, int64_t version, lp_table **out, lp_error *err)
{
    *out = NULL;
    lp_ice_table *table = lp_alloc_zeroed(1, sizeof *table);
    LP_TRY_ALLOC(table, err);
    table->base =
        (lp_table){.ops = &OPS, .context = context, .store = store, .commits_by_file = !catalog};
    table->by_path = lp_version_hint_catalog(store);
    table->catalog = catalog ? catalog : &table->by_path;
    const lp_status status = load(table, name, version, err);
    if (status != LP_OK) {
        close_table(&table->base);
        return status;
    }
    *out = &table->base;
    return LP_OK;
}

static lp_status reopen(lp_table *base, int64_t version, lp_table **out, lp_error *err)
{
    const lp_ice_table *table = lp_ice_table_of(base);
    lp_catalog *catalog = table->catalog == &table->by_path ? NULL : table->catalog;
    return open_table(base->context, base->store, catalog, table->metadata.stored.name, version,
                      out, err);
}

lp_status lp_iceberg_open_path(lp_context *context, lp_store *store, const char *location,
                               lp_table **out, lp_error *err)
{
    return open_table(context, store, NULL, location, LP_VERSION_HEAD, out, err);
}

lp_status lp_iceberg_open_name(lp_context *context, lp_store *store, lp_catalog *catalog,
                               const char *name, lp_table **out, lp_error *err)
{
    return open_table(context, store, catalog, name, LP_VERSION_HEAD, out, err);
}
