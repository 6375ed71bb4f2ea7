/*
 * inspection.c: entries and manifests, as table/inspection.h shows them.
 */
#include "avro/binary.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metrics.h"
#include "table/iceberg/state.h"
#include "table/iceberg/values.h"

typedef struct {
    lp_record_visitor visit;
    void *argument;
    lp_ice_metrics metrics;
    const lp_ice_listing *listing;
    size_t next_file;
    lp_arena scratch; /* for one record */
} inspector;

static lp_file_record record_of(const lp_ice_file *file)
{
    const bool has_keys = file->delete &&file->delete->file.kind == LP_DELETE_EQUALITY;
    const lp_file_content deletes = has_keys ? LP_CONTENT_KEYS : LP_CONTENT_POSITIONS;
    return (lp_file_record){
        .content = file->delete ? deletes : LP_CONTENT_DATA,
        .location = file->location,
        .format = file->format,
        .partition = file->partition,
        .rows = file->rows,
        .size = file->size,
        .version = file->snapshot_id,
        .sort_order_id = file->sort_order_id,
        .first_row_id = file->first_row_id,
    };
}

static lp_status visit_entry(void *argument, const lp_ice_entry *entry, lp_error *err)
{
    inspector *self = argument;
    lp_arena *arena = &self->scratch;
    if (entry->status == LP_ICE_DELETED) {
        return LP_OK;
    }
    LP_TRY(lp_ice_listing_check(self->listing, self->next_file, entry, err));
    lp_file_record record = record_of(&self->listing->files[self->next_file++]);
    lp_arena_reset(arena);
    lp_ice_metrics_decode(&self->metrics, entry);
    record.columns = self->metrics.stats;
    record.column_count = self->metrics.column_count;
    record.content_offset = entry->content_offset;
    record.content_size = entry->content_size;
    if (entry->referenced_file.len > 0) {
        LP_TRY_ALLOC(record.referenced_file = lp_arena_copy(arena, entry->referenced_file), err);
    }
    lp_avro_decoder in = lp_avro_decoder_of(entry->split_offsets);
    for (int64_t left = 0; lp_avro_next_item(&in, &left);) {
        LP_TRY_ALLOC(LP_PUSH(arena, &record.split_offsets, lp_avro_long(&in)), err);
    }
    in = lp_avro_decoder_of(entry->equality_ids);
    for (int64_t left = 0; lp_avro_next_item(&in, &left);) {
        LP_TRY_ALLOC(LP_PUSH(arena, &record.key_ids, lp_avro_long(&in)), err);
    }
    return self->visit(self->argument, &record, err);
}

static lp_status visit_listing(inspector *self, lp_table *table, bool with_details, lp_error *err)
{
    const lp_ice_listing *listing = self->listing;
    LP_TRY(lp_check_cancelled(table->context, err));
    if (with_details && listing->file_count > 0) {
        return lp_ice_manifest_read(table->store, &listing->manifest, listing->spec, visit_entry,
                                    self, NULL, err);
    }
    for (size_t i = 0; i < listing->file_count; i++) {
        const lp_file_record record = record_of(&listing->files[i]);
        LP_TRY(self->visit(self->argument, &record, err));
    }
    return LP_OK;
}

lp_status lp_ice_visit_records(lp_table *base, bool with_details, lp_record_visitor visit,
                               void *argument, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    LP_TRY(lp_ice_load_contents(table, err));
    inspector self = {.visit = visit, .argument = argument};
    lp_status status = lp_ice_metrics_open(&self.metrics, &table->metadata, err);
    for (size_t i = 0; status == LP_OK && i < table->contents.count; i++) {
        self.listing = table->contents.items[i];
        self.next_file = 0;
        status = visit_listing(&self, base, with_details, err);
    }
    lp_ice_metrics_close(&self.metrics);
    lp_arena_release(&self.scratch);
    return status;
}

static lp_value read_bound(lp_avro_decoder *in, const lp_type *type)
{
    return lp_avro_long(in) ? lp_ice_bound_decode(type, lp_avro_bytes(in)) : (lp_value){0};
}

/* Reads what lp_ice_field_summary_encode wrote. A boolean's byte of one reads as a long of -1. */
static lp_status read_ranges(lp_cursor summaries, lp_arena *arena, lp_manifest_record *out,
                             lp_error *err)
{
    lp_avro_decoder in = lp_avro_decoder_of(summaries);
    for (int64_t left = 0;
         out->ranges.count < out->spec->field_count && lp_avro_next_item(&in, &left);) {
        const lp_type *type = &out->spec->fields[out->ranges.count].type;
        lp_partition_range range = {.contains_null = lp_avro_long(&in) != 0};
        range.contains_nan = lp_avro_long(&in) ? lp_avro_long(&in) != 0 : LP_UNKNOWN;
        range.lower = read_bound(&in, type);
        range.upper = read_bound(&in, type);
        LP_TRY_ALLOC(LP_PUSH(arena, &out->ranges, range), err);
    }
    return LP_OK;
}

lp_status lp_ice_list_manifests(lp_table *base, lp_arena *arena, lp_manifest_records *out,
                                lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    LP_TRY(lp_ice_load_contents(table, err));
    for (size_t i = table->contents.count; i-- > 0;) {
        const lp_ice_listing *listing = table->contents.items[i];
        const lp_ice_manifest *manifest = &listing->manifest;
        lp_manifest_record record = {
            .location = manifest->location,
            .length = manifest->length,
            .holds_deletes = manifest->holds_deletes,
            .spec = listing->spec,
            .version = manifest->snapshot_id,
            .files_added = manifest->files[LP_ICE_ADDED],
            .files_existing = manifest->files[LP_ICE_EXISTING],
            .files_deleted = manifest->files[LP_ICE_DELETED],
        };
        LP_TRY(read_ranges(manifest->summaries, arena, &record, err));
        LP_TRY_ALLOC(LP_PUSH(arena, out, record), err);
    }
    return LP_OK;
}
