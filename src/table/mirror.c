#include "table/mirror.h"

#include "model/predicate.h"
#include "table/packing.h"

const char *lp_mirror_stamp(const lp_table *table, lp_arena *arena)
{
    /* Iceberg changes its schema without a new snapshot, and statistics follow the schema. */
    lp_buffer schema = {0};
    lp_pack_schema(&schema, table->schema);
    const char *stamp =
        lp_arena_format(arena, "table %s %s %" PRId64 " %" PRId64 " %016" PRIx64, table->format,
                        table->id ? table->id : "", table->version, table->committed_ms,
                        lp_dataset_hash(lp_buffer_bytes(&schema)));
    stamp = schema.failed ? NULL : stamp;
    lp_buffer_release(&schema);
    return stamp;
}

/* ---- Making ---- */

typedef struct {
    lp_mirror *mirror;
    lp_context *context;
    lp_buffer page;
    lp_buffer page_partitions;
    const lp_partition *last_partition;
    lp_buffer stats;
    lp_map delete_numbers; /* by address; an entry's place is its number */
} maker;

static lp_status end_page(maker *self, lp_error *err)
{
    lp_mirror *mirror = self->mirror;
    lp_page page;
    LP_TRY(lp_buffer_check(&self->page, err));
    LP_TRY(lp_buffer_check(&self->page_partitions, err));
    if (self->page.len == 0) {
        return LP_OK;
    }
    LP_TRY(lp_pages_add(&mirror->pages, lp_buffer_bytes(&self->page), &page, err));
    const lp_cursor numbers =
        lp_cursor_of(lp_arena_copy(&mirror->arena, lp_buffer_bytes(&self->page_partitions)),
                     self->page_partitions.len);
    LP_TRY_ALLOC(numbers.data && LP_PUSH(&mirror->arena, &mirror->page_list, page) &&
                     LP_PUSH(&mirror->arena, &mirror->page_partitions, numbers),
                 err);
    self->page.len = self->page_partitions.len = 0;
    self->last_partition = NULL;
    return LP_OK;
}

static lp_status pack_delete(maker *self, const lp_delete_file *file, lp_error *err)
{
    lp_mirror *mirror = self->mirror;
    const uintptr_t address = (uintptr_t)file;
    const lp_cursor key = lp_cursor_of(&address, sizeof address);
    lp_map_entry *entry = lp_map_insert(&self->delete_numbers, key);
    LP_TRY_ALLOC(entry, err);
    if (!entry->value) {
        entry->value = mirror;
        entry->key.data = (const uint8_t *)lp_arena_copy(&mirror->arena, key);
        LP_TRY_ALLOC(entry->key.data && LP_PUSH(&mirror->arena, &mirror->deletes, file), err);
    }
    lp_pack_integer(&self->page, entry - self->delete_numbers.entries);
    return LP_OK;
}

static lp_status note_partition(maker *self, const lp_partition *partition, lp_error *err)
{
    lp_mirror *mirror = self->mirror;
    while (mirror->partitions.count <= partition->index) {
        LP_TRY_ALLOC(LP_PUSH(&mirror->arena, &mirror->partitions, NULL), err);
    }
    mirror->partitions.items[partition->index] = partition;
    if (partition != self->last_partition) {
        lp_pack_integer(&self->page_partitions, (int64_t)partition->index);
        self->last_partition = partition;
    }
    return LP_OK;
}

static lp_status pack_file(void *argument, const lp_data_file *file, lp_error *err)
{
    maker *self = argument;
    lp_buffer *page = &self->page;
    LP_TRY(lp_check_cancelled(self->context, err));
    LP_TRY(note_partition(self, file->partition, err));
    lp_pack_text(page, file->location);
    lp_pack_integer(page, (int64_t)file->partition->index);
    lp_pack_integer(page, file->format);
    lp_pack_integer(page, file->size);
    lp_pack_integer(page, file->rows);
    lp_pack_integer(page, file->arrival);
    lp_pack_integer(page, file->deleted_rows);
    lp_pack_integer(page, (int64_t)file->delete_count);
    for (size_t i = 0; i < file->delete_count; i++) {
        LP_TRY(pack_delete(self, file->deletes[i], err));
    }
    self->stats.len = 0;
    for (size_t i = 0; i < file->column_count; i++) {
        lp_pack_stats(&self->stats, &file->columns[i]);
    }
    LP_TRY(lp_buffer_check(&self->stats, err));
    lp_pack_bytes(page, lp_buffer_bytes(&self->stats));
    return page->len < LP_PAGE_SIZE ? LP_OK : end_page(self, err);
}

lp_status lp_mirror_make(lp_table *table, lp_mirror *out, lp_error *err)
{
    *out = (lp_mirror){.pages.context = table->context};
    maker self = {.mirror = out, .context = table->context};
    lp_status status =
        table->ops->scan(table, &(lp_scan_options){.with_stats = true}, pack_file, &self, err);
    if (status == LP_OK) {
        status = end_page(&self, err);
    }
    lp_buffer_release(&self.page);
    lp_buffer_release(&self.page_partitions);
    lp_buffer_release(&self.stats);
    lp_map_release(&self.delete_numbers);
    return status;
}

/* ---- The outline ---- */

static void pack_partition(const lp_partition *partition, lp_buffer *out)
{
    const size_t count = partition ? partition->spec->field_count : 0;
    lp_pack_integer(out, partition ? partition->spec->id : LP_NO_ID);
    lp_pack_integer(out, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        lp_pack_value(out, &partition->values[i]);
        lp_pack_text(out, partition->spellings ? partition->spellings[i] : NULL);
    }
}

lp_status lp_mirror_save(const lp_mirror *mirror, lp_dataset dataset, lp_error *err)
{
    lp_buffer out = {0};
    lp_pack_integer(&out, (int64_t)mirror->partitions.count);
    for (size_t i = 0; i < mirror->partitions.count; i++) {
        pack_partition(mirror->partitions.items[i], &out);
    }
    lp_pack_integer(&out, (int64_t)mirror->deletes.count);
    for (size_t i = 0; i < mirror->deletes.count; i++) {
        const lp_delete_file *file = mirror->deletes.items[i];
        lp_pack_integer(&out, file->kind);
        lp_pack_integer(&out, file->format);
        lp_pack_integer(&out, file->size);
        lp_pack_integer(&out, file->rows);
    }
    lp_pack_integer(&out, (int64_t)mirror->page_list.count);
    for (size_t i = 0; i < mirror->page_list.count; i++) {
        lp_pack_integer(&out, (int64_t)mirror->page_list.items[i].hash);
        lp_pack_bytes(&out, mirror->page_partitions.items[i]);
    }
    dataset.outline = lp_buffer_bytes(&out);
    const lp_status status = out.failed
                                 ? lp_no_memory(err)
                                 : lp_pages_save(&mirror->pages, &mirror->page_list, &dataset, err);
    lp_buffer_release(&out);
    return status;
}

static lp_status unpack_partition(lp_unpacker *in, lp_table *table, lp_arena *arena,
                                  const lp_partition **out, lp_error *err)
{
    const int64_t spec_id = lp_unpack_integer(in);
    const size_t count = lp_unpack_count(in);
    lp_value *values = LP_NEW(arena, lp_value, count);
    const char **spellings = LP_NEW(arena, const char *, count);
    bool is_spelled = false;
    LP_TRY_ALLOC(values && spellings, err);
    for (size_t i = 0; i < count; i++) {
        values[i] = lp_unpack_value(in);
        const char *spelling = lp_unpack_text(in);
        spellings[i] = spelling[0] ? spelling : NULL;
        is_spelled |= spelling[0] != '\0';
    }
    *out = NULL;
    for (size_t i = 0; table && i < table->specs.count; i++) {
        const lp_partition_spec *spec = table->specs.items[i];
        if (spec->id == spec_id && spec->field_count == count) {
            return lp_partition_intern(&table->partitions, spec, values,
                                       is_spelled ? spellings : NULL, out, err);
        }
    }
    if (table && spec_id != LP_NO_ID) {
        lp_thrift_reject(in);
    }
    return LP_OK;
}

lp_status lp_mirror_load(lp_table *table, lp_saved_dataset *saved, lp_mirror *out, lp_error *err)
{
    *out = (lp_mirror){.pages.saved = saved};
    lp_arena *arena = &out->arena;
    lp_unpacker in = {.rest = saved->dataset.outline};
    for (size_t left = lp_unpack_count(&in); left > 0; left--) {
        const lp_partition *partition;
        LP_TRY(unpack_partition(&in, table, arena, &partition, err));
        LP_TRY_ALLOC(LP_PUSH(arena, &out->partitions, partition), err);
    }
    for (size_t left = lp_unpack_count(&in); left > 0; left--) {
        lp_delete_file *file = LP_NEW(arena, lp_delete_file, 1);
        LP_TRY_ALLOC(file && LP_PUSH(arena, &out->deletes, file), err);
        file->kind = (lp_delete_kind)lp_unpack_up_to(&in, LP_DELETE_EQUALITY);
        file->format = (lp_file_format)lp_unpack_up_to(&in, LP_FILE_OTHER);
        file->size = lp_unpack_integer(&in);
        file->rows = lp_unpack_integer(&in);
    }
    for (size_t left = lp_unpack_count(&in); left > 0; left--) {
        const lp_page page = {.hash = (uint64_t)lp_unpack_integer(&in)};
        const lp_cursor numbers = lp_unpack_bytes(&in);
        LP_TRY_ALLOC(LP_PUSH(arena, &out->page_list, page) &&
                         LP_PUSH(arena, &out->page_partitions, numbers),
                     err);
    }
    return lp_unpack_check(&in, err);
}

/* ---- Scanning ---- */

typedef struct {
    const lp_mirror *mirror;
    lp_scan_options options;
    lp_buffer room;
    lp_buffer deletes;
    lp_buffer columns;
} scanner;

static const lp_partition *take_partition(const lp_mirror *mirror, lp_unpacker *in)
{
    const int64_t number = lp_unpack_up_to(in, (int64_t)mirror->partitions.count - 1);
    return in->malformed ? NULL : mirror->partitions.items[number];
}

static bool is_page_wanted(const scanner *self, lp_cursor numbers)
{
    lp_unpacker in = {.rest = numbers};
    while (in.rest.len > 0) {
        if (lp_filter_may_match_partition(self->options.filter,
                                          take_partition(self->mirror, &in))) {
            return true;
        }
    }
    return false;
}

static lp_status unpack_file(scanner *self, lp_unpacker *in, lp_data_file *out, lp_error *err)
{
    const lp_mirror *mirror = self->mirror;
    *out = (lp_data_file){
        .location = lp_unpack_text(in), .first_row_id = LP_UNKNOWN, .row_version = LP_UNKNOWN};
    out->partition = take_partition(mirror, in);
    out->format = (lp_file_format)lp_unpack_up_to(in, LP_FILE_OTHER);
    out->size = lp_unpack_integer(in);
    out->rows = lp_unpack_integer(in);
    out->arrival = lp_unpack_integer(in);
    out->deleted_rows = lp_unpack_integer(in);
    out->delete_count = lp_unpack_count(in);
    const lp_delete_file **deletes =
        lp_buffer_resize(&self->deletes, out->delete_count, sizeof(const lp_delete_file *));
    LP_TRY_ALLOC(out->deletes = deletes, err);
    for (size_t i = 0; i < out->delete_count; i++) {
        const int64_t number = lp_unpack_up_to(in, (int64_t)mirror->deletes.count - 1);
        deletes[i] = in->malformed ? NULL : mirror->deletes.items[number];
    }
    lp_unpacker stats = {.rest = lp_unpack_bytes(in)};
    self->columns.len = 0;
    while (self->options.with_stats && stats.rest.len > 0) {
        const lp_column_stats column = lp_unpack_stats(&stats);
        lp_buffer_append(&self->columns, &column, sizeof column);
    }
    out->columns = (const void *)self->columns.data;
    out->column_count = self->columns.len / sizeof(lp_column_stats);
    LP_TRY(lp_buffer_check(&self->columns, err));
    return lp_unpack_check(stats.malformed ? &stats : in, err);
}

static lp_status scan_pages(scanner *self, lp_file_visitor visit, void *argument, lp_error *err)
{
    const lp_mirror *mirror = self->mirror;
    for (size_t i = 0; i < mirror->page_list.count; i++) {
        lp_unpacker in = {0};
        if (is_page_wanted(self, mirror->page_partitions.items[i])) {
            LP_TRY(lp_pages_read(&mirror->pages, &mirror->page_list.items[i], &self->room, &in.rest,
                                 err));
        }
        while (in.rest.len > 0) {
            lp_data_file file;
            LP_TRY(unpack_file(self, &in, &file, err));
            LP_TRY(visit(argument, &file, err));
        }
    }
    return LP_OK;
}

lp_status lp_mirror_scan(const lp_mirror *mirror, const lp_scan_options *options,
                         lp_file_visitor visit, void *argument, lp_error *err)
{
    scanner self = {.mirror = mirror, .options = *options};
    const lp_status status = scan_pages(&self, visit, argument, err);
    lp_buffer_release(&self.room);
    lp_buffer_release(&self.deletes);
    lp_buffer_release(&self.columns);
    return status;
}

void lp_mirror_release(lp_mirror *mirror)
{
    lp_pages_release(&mirror->pages);
    lp_arena_release(&mirror->arena);
    *mirror = (lp_mirror){0};
}
