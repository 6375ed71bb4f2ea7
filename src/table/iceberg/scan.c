#include "table/iceberg/delete_index.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metrics.h"
#include "table/iceberg/state.h"

/* Above every time in milliseconds. */
#define FIRST_SEQUENCED_ARRIVAL (INT64_C(1) << 50)

enum { MOST_PREFETCHED = 64 };

typedef struct {
    lp_ice_table *table;
    lp_file_visitor visit;
    void *argument;
    lp_ice_delete_index index;
    lp_buffer deletes;

    /* The inventory keeps no statistics, so a scan for them decodes the manifests again. */
    lp_ice_metrics metrics;
    const lp_ice_listing *const *window;
    lp_buffer fetched[MOST_PREFETCHED];
    const lp_ice_listing *listing;
    size_t next_file;
} scanner;

/* Files from before version 2 have no sequence numbers, and go by their snapshot's time. */
static int64_t arrival_of(const lp_ice_metadata *metadata, const lp_ice_file *file)
{
    if (file->sequence > 0) {
        int64_t arrival = FIRST_SEQUENCED_ARRIVAL;
        lp_ice_add(&arrival, file->sequence);
        return arrival;
    }
    const lp_ice_snapshot *added_by = lp_ice_find_snapshot(metadata, file->snapshot_id);
    return added_by ? added_by->timestamp_ms : 0;
}

static lp_status attach_deletes(scanner *s, const lp_ice_file *file, lp_data_file *out,
                                lp_error *err)
{
    LP_TRY(lp_ice_delete_index_match(&s->index, file, err));
    const lp_ice_file_list *matched = &s->index.matched;
    const lp_delete_file **deletes =
        (const lp_delete_file **)lp_buffer_resize(&s->deletes, matched->count, sizeof *deletes);
    LP_TRY_ALLOC(deletes, err);
    for (size_t i = 0; i < matched->count; i++) {
        const lp_ice_delete *delete = matched->items[i]->delete;
        deletes[i] = &delete->file;
        lp_ice_add(&out->deleted_rows, delete->target ? delete->file.rows : 0);
    }
    if (out->rows >= 0) { /* position files may delete a row twice */
        out->deleted_rows = LP_MIN(out->deleted_rows, out->rows);
    }
    out->deletes = deletes;
    out->delete_count = matched->count;
    return LP_OK;
}

static const lp_order *order_of(const lp_ice_metadata *metadata, const lp_ice_file *file)
{
    const lp_ice_sort_order *found =
        lp_ice_sort_order_by_id(&metadata->sort_orders, file->sort_order_id);
    return found && found->order.key_count > 0 ? &found->order : NULL;
}

static lp_status visit_file(scanner *s, const lp_ice_file *file, lp_error *err)
{
    const lp_ice_metadata *metadata = &s->table->metadata;
    lp_data_file out = {
        .location = file->location,
        .format = lp_ice_file_format(file->format),
        .size = file->size,
        .rows = LP_MAX(file->rows, LP_UNKNOWN),
        .partition = file->partition,
        .arrival = arrival_of(metadata, file),
        .first_row_id = file->first_row_id,
        .row_version = metadata->format_version >= 3 ? file->sequence : LP_UNKNOWN,
        .order = order_of(metadata, file),
        .columns = s->metrics.stats,
        .column_count = s->metrics.column_count,
    };
    LP_TRY(attach_deletes(s, file, &out, err));
    return s->visit(s->argument, &out, err);
}

static bool has_data(const lp_ice_listing *listing)
{
    return !listing->manifest.holds_deletes && listing->file_count > 0;
}

static lp_status scan_listings(scanner *s, lp_error *err)
{
    const lp_ice_contents *contents = &s->table->contents;
    for (size_t m = 0; m < contents->count; m++) {
        const lp_ice_listing *listing = contents->items[m];
        LP_TRY(lp_check_cancelled(s->table->base.context, err));
        for (size_t i = 0; has_data(listing) && i < listing->file_count; i++) {
            LP_TRY(visit_file(s, &listing->files[i], err));
        }
    }
    return LP_OK;
}

static lp_status visit_entry(void *argument, const lp_ice_entry *entry, lp_error *err)
{
    scanner *s = argument;
    if (entry->status == LP_ICE_DELETED) {
        return LP_OK;
    }
    LP_TRY(lp_ice_listing_check(s->listing, s->next_file, entry, err));
    lp_ice_metrics_decode(&s->metrics, entry);
    return visit_file(s, &s->listing->files[s->next_file++], err);
}

static lp_status fetch_manifest(void *argument, size_t index, lp_error *err)
{
    scanner *s = argument;
    lp_store *store = s->table->base.store;
    const lp_ice_listing *listing = s->window[index];
    return has_data(listing)
               ? store->ops->get(store, listing->manifest.location, &s->fetched[index], err)
               : LP_OK;
}

static lp_status scan_window(scanner *s, size_t count, lp_error *err)
{
    const lp_table *table = &s->table->base;
    lp_pool *pool = lp_store_pool(table->store, s->window[0]->manifest.location, table->context);
    LP_TRY(lp_parallel_for(pool, count, fetch_manifest, s, err));
    for (size_t i = 0; i < count; i++) {
        LP_TRY(lp_check_cancelled(table->context, err));
        s->listing = s->window[i];
        s->next_file = 0;
        if (has_data(s->listing)) {
            LP_TRY(lp_ice_manifest_decode(lp_buffer_bytes(&s->fetched[i]), &s->listing->manifest,
                                          s->listing->spec, visit_entry, s, err));
            LP_TRY(lp_ice_listing_check(s->listing, s->next_file, NULL, err));
        }
        lp_buffer_release(&s->fetched[i]);
    }
    return LP_OK;
}

static lp_status scan_with_stats(scanner *s, lp_error *err)
{
    const lp_ice_contents *contents = &s->table->contents;
    LP_TRY(lp_ice_metrics_open(&s->metrics, &s->table->metadata, err));
    int64_t longest = 0;
    for (size_t i = 0; i < contents->count; i++) {
        longest = LP_MAX(longest, contents->items[i]->manifest.length);
    }
    const size_t in_flight = lp_ice_manifests_in_flight(longest);
    const size_t width = LP_MIN(in_flight, MOST_PREFETCHED);
    for (size_t first = 0; first < contents->count; first += width) {
        s->window = contents->items + first;
        LP_TRY(scan_window(s, LP_MIN(width, contents->count - first), err));
    }
    return LP_OK;
}

lp_status lp_ice_scan(lp_table *base, const lp_scan_options *options, lp_file_visitor visit,
                      void *argument, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    LP_TRY(lp_ice_load_contents(table, err));
    scanner s = {.table = table, .visit = visit, .argument = argument};
    lp_status status = lp_ice_delete_index_build(&s.index, &table->metadata, &table->contents, err);
    if (status == LP_OK) {
        status = options->with_stats ? scan_with_stats(&s, err) : scan_listings(&s, err);
    }
    for (size_t i = 0; i < MOST_PREFETCHED; i++) {
        lp_buffer_release(&s.fetched[i]);
    }
    lp_ice_metrics_close(&s.metrics);
    lp_buffer_release(&s.deletes);
    lp_ice_delete_index_release(&s.index);
    return status;
}
