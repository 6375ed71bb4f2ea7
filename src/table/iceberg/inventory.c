#include "table/iceberg/inventory.h"

#include <pthread.h>
#include <strings.h>

#include "table/iceberg/field_ids.h"
#include "table/iceberg/manifest_list.h"
#include "table/iceberg/manifest_reader.h"

#define BYTES_IN_FLIGHT (64 * LP_MB)

/* What an entry takes beside its path and statistics. */
enum { ENTRY_OVERHEAD = 64 };

typedef struct {
    lp_ice_inventory *inventory;
    LP_LIST(lp_ice_listing *) unread;
    pthread_mutex_t lock; /* guards the inventory's arena and partitions */
} loader;

/* One manifest being read. */
typedef struct {
    loader *loader;
    lp_ice_listing *listing;
    lp_ice_manifest counted;
    lp_buffer files;
    const char *format; /* that of the previous file, which the next one most likely shares */
} reading;

lp_file_format lp_ice_file_format(const char *name)
{
    return strcasecmp(name, "parquet") == 0 ? LP_FILE_PARQUET
           : strcasecmp(name, "orc") == 0   ? LP_FILE_ORC
           : strcasecmp(name, "avro") == 0  ? LP_FILE_AVRO
                                            : LP_FILE_OTHER;
}

size_t lp_ice_manifests_in_flight(int64_t longest)
{
    const int64_t room = (int64_t)LP_MIN(lp_memory_available() / 8, (size_t)BYTES_IN_FLIGHT);
    return (size_t)LP_MAX(room / LP_MAX(longest, 1), 1);
}

static bool keep(lp_cursor *bytes, lp_arena *arena)
{
    bytes->data = (const uint8_t *)lp_arena_copy(arena, *bytes);
    return bytes->data != NULL;
}

static lp_cursor find_bound(lp_cursor bounds, int32_t id)
{
    lp_avro_decoder in = lp_avro_decoder_of(bounds);
    for (int64_t left = 0; lp_avro_next_item(&in, &left);) {
        const int64_t key = lp_avro_long(&in);
        const lp_cursor bound = lp_avro_bytes(&in);
        if (key == id) {
            return bound;
        }
    }
    return (lp_cursor){0};
}

static lp_status describe_equality(const lp_ice_entry *entry, lp_arena *arena, lp_ice_delete *out,
                                   lp_error *err)
{
    LP_LIST(int32_t) ids = {0};
    lp_avro_decoder in = lp_avro_decoder_of(entry->equality_ids);
    for (int64_t left = 0; lp_avro_next_item(&in, &left);) {
        const int32_t id = (int32_t)lp_avro_long(&in);
        LP_TRY_ALLOC(LP_PUSH(arena, &ids, id), err);
    }
    if (ids.count == 0) {
        return lp_fail(err, LP_CORRUPT, "the equality delete file %s has no equality_ids",
                       out->file.location);
    }
    out->file.kind = LP_DELETE_EQUALITY;
    out->file.key_ids = ids.items;
    out->file.key_count = ids.count;
    out->equality_ids = entry->equality_ids;
    return keep(&out->equality_ids, arena) ? LP_OK : lp_no_memory(err);
}

static lp_status describe_positions(const lp_ice_entry *entry, lp_arena *arena, lp_ice_delete *out,
                                    lp_error *err)
{
    const lp_cursor lower = find_bound(entry->metrics[LP_ICE_LOWER_BOUNDS], LP_ICE_ID_DELETED_FROM);
    const lp_cursor upper = find_bound(entry->metrics[LP_ICE_UPPER_BOUNDS], LP_ICE_ID_DELETED_FROM);
    lp_cursor target = entry->referenced_file;
    if (target.len == 0 && lp_cursor_equal(lower, upper)) {
        target = lower;
    }
    out->file.kind = LP_DELETE_POSITIONS;
    if (target.len > 0) {
        LP_TRY_ALLOC(out->target = lp_arena_copy(arena, target), err);
        return LP_OK;
    }
    out->lower_path = lower;
    out->upper_path = upper;
    LP_TRY_ALLOC(keep(&out->lower_path, arena) && keep(&out->upper_path, arena), err);
    return LP_OK;
}

static lp_status describe_vector(const lp_ice_entry *entry, lp_arena *arena, lp_ice_delete *out,
                                 lp_error *err)
{
    if (entry->referenced_file.len == 0 || entry->content_offset < 0 || entry->content_size < 0) {
        return lp_fail(err, LP_CORRUPT,
                       "a deletion vector in %s lacks its data file, its offset or its size",
                       out->file.location);
    }
    out->file.kind = LP_DELETE_VECTOR;
    out->file.offset = entry->content_offset;
    out->file.length = entry->content_size;
    LP_TRY_ALLOC(out->target = lp_arena_copy(arena, entry->referenced_file), err);
    return LP_OK;
}

static lp_status describe_delete(const lp_ice_entry *entry, lp_arena *arena, lp_ice_file *file,
                                 lp_error *err)
{
    LP_TRY_ALLOC(file->delete = LP_NEW(arena, lp_ice_delete, 1), err);
    file->delete->file = (lp_delete_file){
        .format = lp_ice_file_format(file->format),
        .location = file->location,
        .size = file->size,
        .rows = file->rows,
    };
    if (entry->content == LP_ICE_EQUALITY_DELETES) {
        return describe_equality(entry, arena, file->delete, err);
    }
    return strcasecmp(file->format, "puffin") == 0
               ? describe_vector(entry, arena, file->delete, err)
               : describe_positions(entry, arena, file->delete, err);
}

/* Needs the lock. */
static lp_status keep_file(reading *r, const lp_ice_entry *entry, lp_ice_file *file, lp_error *err)
{
    lp_ice_inventory *inventory = r->loader->inventory;
    if (!r->format || !lp_cursor_is(entry->format, r->format)) {
        LP_TRY_ALLOC(r->format = lp_arena_copy(&inventory->arena, entry->format), err);
    }
    file->format = r->format;
    LP_TRY_ALLOC(file->location = lp_arena_copy(&inventory->arena, entry->location), err);
    LP_TRY(lp_partition_intern(inventory->partitions, r->listing->spec, entry->partition, NULL,
                               &file->partition, err));
    return entry->content == LP_ICE_DATA ? LP_OK
                                         : describe_delete(entry, &inventory->arena, file, err);
}

static lp_status take_entry(void *argument, const lp_ice_entry *entry, lp_error *err)
{
    reading *r = argument;
    lp_ice_manifest_count(&r->counted, entry->status, entry->sequence, entry->rows);
    /* Early lists do not say which snapshot wrote a manifest. What it added or deleted does. */
    if (r->listing->manifest.snapshot_id == LP_ICE_NONE &&
        (entry->status != LP_ICE_EXISTING || r->counted.snapshot_id == LP_ICE_NONE)) {
        r->counted.snapshot_id = entry->snapshot_id;
    }
    if (entry->status == LP_ICE_DELETED) {
        return LP_OK;
    }
    r->listing->has_encrypted_files |= entry->is_encrypted;
    lp_ice_file file = {
        .rows = entry->rows,
        .size = entry->size,
        .snapshot_id = entry->snapshot_id,
        .sequence = entry->sequence,
        .file_sequence = entry->file_sequence,
        .first_row_id = entry->first_row_id,
        .sort_order_id = entry->sort_order_id,
        .entry_size = ENTRY_OVERHEAD + entry->location.len + entry->split_offsets.len,
    };
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        file.entry_size += entry->metrics[metric].len;
    }
    pthread_mutex_lock(&r->loader->lock);
    const lp_status status = keep_file(r, entry, &file, err);
    pthread_mutex_unlock(&r->loader->lock);
    LP_TRY(status);
    lp_buffer_append(&r->files, &file, sizeof file);
    return lp_buffer_check(&r->files, err);
}

static lp_status finish_listing(reading *r, lp_error *err)
{
    lp_ice_listing *listing = r->listing;
    const size_t count = r->files.len / sizeof(lp_ice_file);
    pthread_mutex_lock(&r->loader->lock);
    lp_ice_file *files = LP_NEW(&r->loader->inventory->arena, lp_ice_file, count);
    pthread_mutex_unlock(&r->loader->lock);
    LP_TRY_ALLOC(files, err);
    if (count > 0) {
        memcpy(files, r->files.data, r->files.len);
    }
    listing->files = files;
    listing->file_count = count;
    listing->manifest = r->counted;
    return LP_OK;
}

static lp_status read_listing(void *argument, size_t index, lp_error *err)
{
    loader *l = argument;
    reading r = {.loader = l, .listing = l->unread.items[index]};
    r.counted = r.listing->manifest;
    r.counted.min_sequence = LP_ICE_NONE;
    memset(r.counted.files, 0, sizeof r.counted.files);
    memset(r.counted.rows, 0, sizeof r.counted.rows);
    lp_status status =
        lp_ice_manifest_read(l->inventory->store, &r.listing->manifest, r.listing->spec, take_entry,
                             &r, &r.counted.length, err);
    if (status == LP_OK) {
        status = finish_listing(&r, err);
    }
    lp_buffer_release(&r.files);
    return status;
}

static lp_status copy_spec(lp_ice_inventory *inventory, const lp_partition_spec *spec,
                           const lp_partition_spec **out, lp_error *err)
{
    lp_arena *arena = &inventory->arena;
    lp_partition_spec *copy = LP_NEW(arena, lp_partition_spec, 1);
    lp_partition_field *fields = LP_NEW(arena, lp_partition_field, spec->field_count);
    LP_TRY_ALLOC(copy && fields, err);
    for (size_t i = 0; i < spec->field_count; i++) {
        fields[i] = spec->fields[i];
        fields[i].type.crs = fields[i].type.algorithm = NULL;
        fields[i].source_type.crs = fields[i].source_type.algorithm = NULL;
        LP_TRY_ALLOC(fields[i].name = lp_arena_text(arena, fields[i].name), err);
    }
    *copy = (lp_partition_spec){spec->id, fields, spec->field_count};
    *out = copy;
    return LP_PUSH(arena, &inventory->later_specs, copy) ? LP_OK : lp_no_memory(err);
}

static bool is_same_spec(const lp_partition_spec *a, const lp_partition_spec *b)
{
    bool is_same = a->field_count == b->field_count;
    for (size_t i = 0; is_same && i < a->field_count; i++) {
        is_same = a->fields[i].id == b->fields[i].id;
    }
    return is_same;
}

/* The one object that stands for a spec, whichever state of the table names it. */
static lp_status find_spec(lp_ice_inventory *inventory, const lp_ice_metadata *metadata,
                           const lp_ice_manifest *manifest, const lp_partition_spec **out,
                           lp_error *err)
{
    const int32_t id = manifest->spec_id;
    const lp_ice_spec *wanted = lp_ice_find_spec(metadata, id);
    if (!wanted) {
        return lp_fail(err, LP_CORRUPT, "the table lacks partition spec %d, which %s uses", id,
                       manifest->location);
    }
    const lp_ice_spec *original = lp_ice_find_spec(inventory->origin, id);
    *out = original ? &original->spec : NULL;
    for (size_t i = 0; !*out && i < inventory->later_specs.count; i++) {
        *out = inventory->later_specs.items[i]->id == id ? inventory->later_specs.items[i] : NULL;
    }
    if (!*out) {
        return copy_spec(inventory, &wanted->spec, out, err);
    }
    return is_same_spec(*out, &wanted->spec)
               ? LP_OK
               : lp_fail(err, LP_CONFLICT, "another writer replaced partition spec %d", id);
}

static lp_status find_listing(loader *l, const lp_ice_metadata *metadata,
                              const lp_ice_manifest *manifest, lp_arena *scratch,
                              const lp_ice_listing **out, lp_error *err)
{
    lp_ice_inventory *inventory = l->inventory;
    if (manifest->is_encrypted) {
        return lp_fail(err, LP_REFUSED, "encrypted tables are not supported: %s has key_metadata",
                       manifest->location);
    }
    /* The first commit after an upgrade to version 3 gives old manifests their row ids. */
    *out = lp_map_get(&inventory->listings, manifest->location);
    if (*out && (*out)->files && (*out)->manifest.first_row_id == manifest->first_row_id) {
        return LP_OK;
    }
    lp_ice_listing *listing = LP_NEW(&inventory->arena, lp_ice_listing, 1);
    LP_TRY_ALLOC(listing, err);
    listing->manifest = *manifest;
    listing->manifest.location = lp_arena_text(&inventory->arena, manifest->location);
    LP_TRY_ALLOC(
        listing->manifest.location && keep(&listing->manifest.summaries, &inventory->arena), err);
    LP_TRY(find_spec(inventory, metadata, manifest, &listing->spec, err));
    lp_map_entry *entry =
        lp_map_insert(&inventory->listings, lp_cursor_of_text(listing->manifest.location));
    LP_TRY_ALLOC(entry && LP_PUSH(scratch, &l->unread, listing), err);
    entry->value = listing;
    *out = listing;
    return LP_OK;
}

static lp_status read_unread(loader *l, lp_error *err)
{
    if (l->unread.count == 0) {
        return LP_OK;
    }
    int64_t longest = 0;
    for (size_t i = 0; i < l->unread.count; i++) {
        longest = LP_MAX(longest, l->unread.items[i]->manifest.length);
    }
    const lp_ice_inventory *inventory = l->inventory;
    lp_pool *pool =
        lp_store_pool(inventory->store, l->unread.items[0]->manifest.location, inventory->context);
    lp_batch batch;
    pthread_mutex_init(&l->lock, NULL);
    lp_batch_start(&batch, pool, l->unread.count, lp_ice_manifests_in_flight(longest), read_listing,
                   l);
    const lp_status status = lp_batch_wait(&batch, err);
    pthread_mutex_destroy(&l->lock);
    return status;
}

lp_status lp_ice_inventory_load(lp_ice_inventory *inventory, const lp_ice_metadata *metadata,
                                const lp_ice_snapshot *snapshot, lp_arena *arena,
                                lp_ice_contents *out, lp_error *err)
{
    *out = (lp_ice_contents){0};
    if (!snapshot) {
        return LP_OK;
    }
    lp_ice_manifests manifests = {0};
    LP_TRY(lp_ice_manifest_list_read(inventory->store, snapshot, arena, &manifests, err));
    loader l = {.inventory = inventory};
    for (size_t i = manifests.count; i-- > 0;) { /* writers put new manifests first */
        const lp_ice_listing *listing;
        LP_TRY(find_listing(&l, metadata, &manifests.items[i], arena, &listing, err));
        LP_TRY_ALLOC(LP_PUSH(arena, out, listing), err);
    }
    return read_unread(&l, err);
}

lp_status lp_ice_listing_check(const lp_ice_listing *listing, size_t index,
                               const lp_ice_entry *entry, lp_error *err)
{
    const bool is_same =
        index < listing->file_count
            ? entry && lp_cursor_is(entry->location, listing->files[index].location)
            : !entry;
    return is_same ? LP_OK
                   : lp_fail(err, LP_CORRUPT, "the manifest %s changed between two reads",
                             listing->manifest.location);
}

void lp_ice_inventory_release(lp_ice_inventory *inventory)
{
    lp_map_release(&inventory->listings);
    lp_arena_release(&inventory->arena);
    *inventory = (lp_ice_inventory){0};
}
