/*
 * The inventory gives the order of all entries beforehand. They are then written in passes that
 * fit in memory: a pass reads the old manifests that hold its entries and copies those, statistics
 * undecoded; its blocks are compressed in parallel, and joined into manifests in order.
 */
#include "table/iceberg/repack.h"

#include <stdlib.h>

#include "base/random.h"
#include "catalog/metadata_file.h"
#include "table/iceberg/avro_layout.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/manifest_writer.h"
#include "table/iceberg/metrics.h"
#include "table/iceberg/tidy.h"

#define LARGEST_PASS (64 * LP_MB)
#define PASS_WITHOUT_READING (2 * LP_MB) /* which gains nothing from being longer */
#define LARGEST_BLOCK (256 * LP_KB)

/* To guess the size of a new file's entry. */
enum { BYTES_PER_COLUMN = 64 };

typedef struct source source;

typedef struct {
    lp_ice_status status;
    const lp_ice_file *file;
    const lp_data_file *added; /* for a new file */
    source *source;            /* for one that is carried over */
    size_t order;
    lp_cursor encoded; /* during its pass */
} item;

/* An old manifest. */
struct source {
    const struct packer *packer;
    const lp_ice_listing *listing;
    item **items; /* for each of its files; NULL for one that is not carried over */
    bool is_in_pass;
    size_t next_file;
    lp_arena arena;
    lp_buffer entry;
};

typedef struct {
    size_t first;
    size_t count;
    lp_buffer packed;
} block;

/* Writes one group's live entries, or its deleted ones. */
typedef struct packer {
    lp_ice_repack *repack;
    const lp_ice_metadata *head;
    const lp_ice_spec *spec;
    lp_ice_group group;
    int64_t target_size;
    lp_arena arena;
    item *items;
    size_t item_count;

    /* The current pass. */
    size_t first;
    size_t end;
    lp_arena pass_arena;
    LP_LIST(source *) sources;
    LP_LIST(block) blocks;

    lp_ice_metrics metrics;
    lp_buffer entry;
    lp_ice_manifest_writer writer;
    bool is_writing;
} packer;

static void add_item(packer *p, item added)
{
    added.order = p->item_count;
    p->items[p->item_count++] = added;
}

static lp_status add_old_files(packer *p, const lp_ice_edited *manifest, lp_ice_status status,
                               lp_error *err)
{
    const lp_ice_listing *listing = manifest->listing;
    source *from = NULL;
    if (status == LP_ICE_EXISTING) {
        LP_TRY_ALLOC(from = LP_NEW(&p->arena, source, 1), err);
        *from = (source){.packer = p, .listing = listing};
        LP_TRY_ALLOC(from->items = LP_NEW(&p->arena, item *, listing->file_count), err);
    }
    for (size_t i = 0; i < listing->file_count; i++) {
        if (lp_ice_is_removed(manifest, i) == (status == LP_ICE_DELETED)) {
            add_item(p, (item){.status = status, .file = &listing->files[i], .source = from});
        }
    }
    return LP_OK;
}

static lp_status add_new_file(packer *p, const lp_data_file *added, int64_t sequence, lp_error *err)
{
    static const char *const FORMATS[] = {"PARQUET", "ORC", "AVRO"};
    if (added->format >= LP_COUNT(FORMATS)) {
        return lp_fail(err, LP_REFUSED, "Iceberg cannot hold the format of %s", added->location);
    }
    lp_ice_file *file = LP_NEW(&p->arena, lp_ice_file, 1);
    LP_TRY_ALLOC(file, err);
    *file = (lp_ice_file){
        .location = added->location,
        .format = FORMATS[added->format],
        .partition = added->partition,
        .rows = added->rows,
        .size = added->size,
        .sequence = sequence,
        .file_sequence = LP_ICE_NONE,
        .first_row_id = LP_ICE_NONE,
        .entry_size = strlen(added->location) + added->column_count * BYTES_PER_COLUMN,
    };
    add_item(p, (item){.status = LP_ICE_ADDED, .file = file, .added = added});
    return LP_OK;
}

static int compare_items(const void *left, const void *right)
{
    const item *a = left;
    const item *b = right;
    const int order = a->file->partition == b->file->partition
                          ? 0
                          : lp_partition_compare(a->file->partition, b->file->partition);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

/* `status` is what the old files become. New files join the existing ones. */
static lp_status collect_items(packer *p, const lp_ice_edit *edit, lp_ice_status status,
                               lp_error *err)
{
    size_t room = edit->added.count;
    for (size_t i = 0; i < edit->manifest_count; i++) {
        const lp_ice_edited *manifest = &edit->manifests[i];
        if (manifest->is_rewritten && lp_ice_is_in_group(manifest, p->group)) {
            room += manifest->listing->file_count;
        }
    }
    LP_TRY_ALLOC(p->items = LP_NEW(&p->arena, item, room), err);
    for (size_t i = 0; i < edit->manifest_count; i++) {
        const lp_ice_edited *manifest = &edit->manifests[i];
        if (manifest->is_rewritten && lp_ice_is_in_group(manifest, p->group)) {
            LP_TRY(add_old_files(p, manifest, status, err));
        }
    }
    for (size_t i = 0; status == LP_ICE_EXISTING && i < edit->added.count; i++) {
        if (lp_ice_joins_group(edit->added.items[i], p->group)) {
            LP_TRY(add_new_file(p, edit->added.items[i], edit->added_sequence, err));
        }
    }
    qsort(p->items, p->item_count, sizeof *p->items, compare_items);
    for (size_t i = 0; i < p->item_count; i++) {
        source *from = p->items[i].source;
        if (from) {
            from->items[p->items[i].file - from->listing->files] = &p->items[i];
        }
    }
    return LP_OK;
}

static lp_status encode_item(const packer *p, const lp_ice_entry *entry, lp_buffer *scratch,
                             lp_arena *arena, item *it, lp_error *err)
{
    scratch->len = 0;
    lp_ice_entry_encode(entry, p->head->format_version, &p->spec->spec, scratch);
    LP_TRY(lp_buffer_check(scratch, err));
    it->encoded = lp_cursor_of(lp_arena_copy(arena, lp_buffer_bytes(scratch)), scratch->len);
    return it->encoded.data ? LP_OK : lp_no_memory(err);
}

static void describe_delete(const lp_ice_delete *delete, lp_ice_entry *entry)
{
    const lp_delete_kind kind = delete->file.kind;
    entry->content = kind == LP_DELETE_EQUALITY ? LP_ICE_EQUALITY_DELETES : LP_ICE_POSITION_DELETES;
    entry->equality_ids = delete->equality_ids;
    if (delete->target) {
        entry->referenced_file = lp_cursor_of_text(delete->target);
    }
    if (kind == LP_DELETE_VECTOR) {
        entry->content_offset = delete->file.offset;
        entry->content_size = delete->file.length;
    }
}

/* A new file's entry, or a removed one's, which no reader wants statistics from. */
static lp_status encode_own_item(packer *p, item *it, lp_error *err)
{
    const lp_ice_file *file = it->file;
    lp_ice_entry entry = lp_ice_entry_empty();
    entry.status = it->status;
    entry.snapshot_id = p->repack->snapshot_id;
    entry.sequence = file->sequence;
    entry.file_sequence = file->file_sequence;
    entry.location = lp_cursor_of_text(file->location);
    entry.format = lp_cursor_of_text(file->format);
    entry.partition = file->partition->values;
    entry.rows = file->rows;
    entry.size = file->size;
    entry.first_row_id = file->first_row_id;
    if (file->delete) {
        describe_delete(file->delete, &entry);
    }
    if (it->added) {
        const lp_ice_sort_order *order =
            it->added->order ? lp_ice_sort_order_by_keys(&p->head->sort_orders, it->added->order)
                             : NULL;
        entry.sort_order_id = order ? order->id : LP_ICE_NONE;
        LP_TRY(lp_ice_metrics_encode(&p->metrics, it->added, &entry, err));
    }
    return encode_item(p, &entry, &p->entry, &p->pass_arena, it, err);
}

static lp_status carry_entry(void *argument, const lp_ice_entry *entry, lp_error *err)
{
    source *from = argument;
    const packer *p = from->packer;
    if (entry->status == LP_ICE_DELETED) {
        return LP_OK;
    }
    LP_TRY(lp_ice_listing_check(from->listing, from->next_file, entry, err));
    item *it = from->items[from->next_file++];
    if (!it || it < p->items + p->first || it >= p->items + p->end) {
        return LP_OK;
    }
    lp_ice_entry carried = *entry; /* what it inherited becomes explicit */
    carried.status = LP_ICE_EXISTING;
    return encode_item(p, &carried, &from->entry, &from->arena, it, err);
}

static lp_status read_source(void *argument, size_t index, lp_error *err)
{
    const packer *p = argument;
    source *from = p->sources.items[index];
    const lp_ice_listing *listing = from->listing;
    from->next_file = 0;
    const lp_status status = lp_ice_manifest_read(p->repack->store, &listing->manifest,
                                                  listing->spec, carry_entry, from, NULL, err);
    lp_buffer_release(&from->entry);
    LP_TRY(status);
    return lp_ice_listing_check(listing, from->next_file, NULL, err);
}

static lp_status encode_pass(packer *p, lp_error *err)
{
    int64_t longest = 0;
    for (size_t i = p->first; i < p->end; i++) {
        source *from = p->items[i].source;
        if (!from) {
            LP_TRY(encode_own_item(p, &p->items[i], err));
        } else if (!from->is_in_pass) {
            from->is_in_pass = true;
            longest = LP_MAX(longest, from->listing->manifest.length);
            LP_TRY_ALLOC(LP_PUSH(&p->pass_arena, &p->sources, from), err);
        }
    }
    lp_batch batch;
    lp_batch_start(&batch, lp_store_pool(p->repack->store, p->head->location, p->repack->context),
                   p->sources.count, lp_ice_manifests_in_flight(longest), read_source, p);
    return lp_batch_wait(&batch, err);
}

static lp_status cut_blocks(packer *p, lp_error *err)
{
    const size_t limit = (size_t)LP_MIN(p->target_size / 2, LARGEST_BLOCK);
    for (size_t next = p->first; next < p->end;) {
        block cut = {.first = next};
        size_t size = 0;
        do {
            size += p->items[next++].encoded.len;
        } while (next < p->end && size < limit);
        cut.count = next - cut.first;
        LP_TRY_ALLOC(LP_PUSH(&p->pass_arena, &p->blocks, cut), err);
    }
    return LP_OK;
}

static lp_status pack_block(void *argument, size_t index, lp_error *err)
{
    const packer *p = argument;
    block *b = &p->blocks.items[index];
    lp_buffer records = {0};
    lp_buffer packed = {0}; /* grows to the worst case, which is too much to keep for each block */
    for (const item *it = p->items + b->first; it < p->items + b->first + b->count; it++) {
        lp_buffer_append(&records, it->encoded.data, it->encoded.len);
    }
    lp_status status = lp_buffer_check(&records, err);
    if (status == LP_OK) {
        status = lp_avro_pack(LP_ICE_AVRO_COMPRESSION, lp_buffer_bytes(&records), &packed, err);
    }
    lp_buffer_append(&b->packed, packed.data, packed.len);
    lp_buffer_release(&packed);
    lp_buffer_release(&records);
    return status == LP_OK ? lp_buffer_check(&b->packed, err) : status;
}

static lp_status finish_manifest(packer *p, lp_error *err)
{
    lp_ice_repack *repack = p->repack;
    lp_ice_manifest manifest;
    char uuid[LP_UUID_TEXT_SIZE];
    p->is_writing = false;
    LP_TRY(lp_ice_manifest_writer_describe(&p->writer, &repack->arena, &manifest, err));
    const char *name =
        lp_arena_format(&repack->arena, "%s-m%zu.avro", lp_uuid_new(uuid), repack->manifests.count);
    manifest.location = lp_metadata_file_locate(p->head->stored.metadata, name, &repack->arena);
    manifest.snapshot_id = repack->snapshot_id;
    LP_TRY_ALLOC(manifest.location && LP_PUSH(&repack->arena, &repack->manifests, manifest), err);
    return lp_metadata_file_write_fresh(repack->store, manifest.location,
                                        lp_buffer_bytes(&p->writer.avro.file), err);
}

static lp_status add_block(packer *p, const block *b, lp_error *err)
{
    if (!p->is_writing) {
        LP_TRY(lp_ice_manifest_writer_start(&p->writer, p->head, p->spec, p->group.holds_deletes,
                                            err));
        p->is_writing = true;
    }
    for (const item *it = p->items + b->first; it < p->items + b->first + b->count; it++) {
        lp_ice_manifest_writer_count(&p->writer, it->status, it->file->sequence, it->file->rows,
                                     it->file->partition->values);
    }
    LP_TRY(lp_avro_writer_add(&p->writer.avro, b->count, lp_buffer_bytes(&b->packed), err));
    const bool is_last = b->first + b->count == p->item_count;
    const bool is_full = (int64_t)p->writer.avro.file.len >= p->target_size;
    return is_last || is_full ? finish_manifest(p, err) : LP_OK;
}

static lp_status write_pass(packer *p, lp_error *err)
{
    LP_TRY(encode_pass(p, err));
    LP_TRY(cut_blocks(p, err));
    LP_TRY(lp_parallel_for(p->repack->context->compute, p->blocks.count, pack_block, p, err));
    for (size_t i = 0; i < p->blocks.count; i++) {
        LP_TRY(add_block(p, &p->blocks.items[i], err));
    }
    return LP_OK;
}

static void start_pass(packer *p)
{
    /* Entries lie in arenas, which may be half empty, and their blocks lie beside them. */
    const size_t limit = LP_MIN(lp_memory_available() / 6, (size_t)LARGEST_PASS);
    size_t size = 0;
    bool reads = false;
    p->first = p->end;
    do {
        reads |= p->items[p->end].source != NULL;
        size += p->items[p->end++].file->entry_size;
    } while (p->end < p->item_count && size < limit && (reads || size < PASS_WITHOUT_READING));
}

static void end_pass(packer *p)
{
    for (size_t i = 0; i < p->sources.count; i++) {
        p->sources.items[i]->is_in_pass = false;
        lp_arena_release(&p->sources.items[i]->arena);
    }
    for (size_t i = 0; i < p->blocks.count; i++) {
        lp_buffer_release(&p->blocks.items[i].packed);
    }
    memset(&p->sources, 0, sizeof p->sources);
    memset(&p->blocks, 0, sizeof p->blocks);
    lp_arena_release(&p->pass_arena);
}

static lp_status pack(packer *p, const lp_ice_edit *edit, lp_ice_status old_status, lp_error *err)
{
    LP_TRY(collect_items(p, edit, old_status, err));
    if (p->item_count == 0) {
        return LP_OK;
    }
    p->spec = lp_ice_find_spec(p->head, p->group.spec_id);
    if (!p->spec || p->spec->unsupported ||
        p->spec->spec.field_count != p->items[0].file->partition->spec->field_count) {
        return lp_fail(err, LP_CONFLICT, "the table no longer has partition spec %d",
                       p->group.spec_id);
    }
    LP_TRY(lp_ice_manifest_target_size(p->head, &p->target_size, err));
    LP_TRY(lp_ice_metrics_open(&p->metrics, p->head, err));
    lp_status status = LP_OK;
    while (status == LP_OK && p->end < p->item_count) {
        start_pass(p);
        status = write_pass(p, err);
        end_pass(p);
    }
    return status;
}

static lp_status write_group(lp_ice_repack *repack, const lp_ice_metadata *head,
                             const lp_ice_edit *edit, lp_ice_group group, lp_ice_status old_status,
                             lp_error *err)
{
    packer p = {.repack = repack, .head = head, .group = group};
    const lp_status status = pack(&p, edit, old_status, err);
    lp_ice_manifest_writer_close(&p.writer);
    lp_ice_metrics_close(&p.metrics);
    lp_buffer_release(&p.entry);
    lp_arena_release(&p.arena);
    return status;
}

lp_status lp_ice_repack_write(lp_ice_repack *repack, const lp_ice_metadata *head,
                              const lp_ice_edit *edit, lp_error *err)
{
    lp_ice_groups groups;
    LP_TRY(lp_ice_edit_groups(edit, &groups, err));
    for (size_t i = 0; i < groups.count; i++) {
        LP_TRY(write_group(repack, head, edit, groups.items[i], LP_ICE_DELETED, err));
        LP_TRY(write_group(repack, head, edit, groups.items[i], LP_ICE_EXISTING, err));
    }
    return LP_OK;
}

void lp_ice_repack_discard(lp_ice_repack *repack)
{
    for (size_t i = 0; i < repack->manifests.count; i++) {
        lp_metadata_file_discard(repack->store, &repack->manifests.items[i].location, 1);
    }
    repack->manifests = (lp_ice_manifests){0};
    lp_arena_release(&repack->arena);
}
