/*
 * scan.c: replaying a folder's inventory as files.
 */
#include "model/predicate.h"
#include "table/folder/folder.h"

typedef struct {
    lp_folder *folder;
    lp_scan_options options;
    bool wants_data; /* else what is left alone */
    lp_folder_visitor visit;
    void *argument;

    lp_entry_reader reader;
    lp_buffer location;
    lp_buffer columns;

    /* Of the last shape. Files of one shape come in long runs, and there may be many shapes. */
    const lp_shape *mapped;
    lp_shape_map map;
    lp_arena map_arena;
} scanner;

static bool is_spelled(const lp_partition *partition, int32_t id)
{
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        const lp_partition_field *field = &partition->spec->fields[i];
        if (field->source_id == id && field->transform.kind == LP_TRANSFORM_IDENTITY) {
            return true;
        }
    }
    return false;
}

static lp_status add_stats(scanner *self, const lp_entry *entry, lp_folder_file *out, lp_error *err)
{
    if (self->mapped != out->shape) {
        lp_arena_reset(&self->map_arena);
        LP_TRY(lp_merge_map(&self->folder->merged, out->shape, &self->map_arena, &self->map, err));
        self->mapped = out->shape;
    }
    lp_unpacker in = {.rest = entry->stats};
    self->columns.len = 0;
    while (in.rest.len > 0) {
        lp_column_stats stats = lp_unpack_stats(&in);
        if (lp_merge_stats(&self->map, &stats)) {
            lp_buffer_append(&self->columns, &stats, sizeof stats);
        }
    }
    for (size_t i = 0; i < self->map.absent.count; i++) {
        const lp_column_stats nulls = {
            .field_id = self->map.absent.items[i], .values = entry->rows, .nulls = entry->rows};
        if (!is_spelled(out->file.partition, nulls.field_id)) {
            lp_buffer_append(&self->columns, &nulls, sizeof nulls);
        }
    }
    out->file.columns = (const void *)self->columns.data;
    out->file.column_count = self->columns.len / sizeof(lp_column_stats);
    LP_TRY(lp_unpack_check(&in, err));
    return lp_buffer_check(&self->columns, err);
}

static lp_status visit_entry(scanner *self, const lp_directory *directory, const lp_entry *entry,
                             lp_error *err)
{
    const lp_inventory *inventory = &self->folder->inventory;
    lp_buffer_text(&self->location, entry->name);
    lp_folder_file found = {
        .file = {.location = lp_buffer_string(&self->location),
                 .format = self->wants_data ? inventory->format : LP_FILE_OTHER,
                 .size = entry->size,
                 .rows = self->wants_data ? entry->rows : LP_UNKNOWN,
                 .partition = self->wants_data ? directory->partition : NULL,
                 .arrival = entry->modified_ms,
                 .first_row_id = LP_UNKNOWN,
                 .row_version = LP_UNKNOWN},
        .kind = entry->kind,
        .reason = entry->reason,
        .modified_ms = entry->modified_ms,
        .is_link = entry->is_link,
    };
    LP_TRY(lp_buffer_check(&self->location, err));
    if (self->wants_data) {
        found.shape = lp_inventory_shape(inventory, entry->shape);
        if (!found.shape) {
            return lp_fail(err, LP_CORRUPT, "damaged gathered metadata: a schema is missing");
        }
        LP_TRY(self->options.with_stats ? add_stats(self, entry, &found, err) : LP_OK);
    }
    return self->visit(self->argument, &found, err);
}

static bool is_wanted(const scanner *self, const lp_directory *directory)
{
    if (self->wants_data) {
        return directory->partition &&
               lp_filter_may_match_partition(self->options.filter, directory->partition);
    }
    for (int kind = LP_ENTRY_EMPTY; kind < LP_ENTRY_KINDS; kind++) {
        if (directory->entries[kind] > 0) {
            return true;
        }
    }
    return false;
}

static lp_status scan_directory(scanner *self, const lp_directory *directory, lp_error *err)
{
    lp_folder *folder = self->folder;
    self->location.len = 0;
    lp_directory_locate(folder->base.location, directory->path, directory->home, &self->location);
    lp_buffer_byte(&self->location, '/');
    const size_t prefix = self->location.len;
    LP_TRY(lp_check_cancelled(folder->base.context, err));
    LP_TRY(lp_entry_reader_start(&self->reader, &folder->inventory, directory, err));
    while (self->reader.entry.name) {
        const lp_entry_kind kind = self->reader.entry.kind;
        if (self->wants_data ? kind == LP_ENTRY_DATA : kind >= LP_ENTRY_EMPTY) {
            self->location.len = prefix;
            LP_TRY(visit_entry(self, directory, &self->reader.entry, err));
        }
        LP_TRY(lp_entry_reader_step(&self->reader, err));
    }
    return LP_OK;
}

static lp_status scan(scanner *self, lp_error *err)
{
    const lp_inventory *inventory = &self->folder->inventory;
    lp_status status = LP_OK;
    for (size_t i = 0; i < inventory->directories.count && status == LP_OK; i++) {
        if (is_wanted(self, &inventory->directories.items[i])) {
            status = scan_directory(self, &inventory->directories.items[i], err);
        }
    }
    lp_entry_reader_release(&self->reader);
    lp_buffer_release(&self->location);
    lp_buffer_release(&self->columns);
    lp_arena_release(&self->map_arena);
    return status;
}

lp_status lp_folder_scan(lp_folder *folder, const lp_scan_options *options, lp_folder_visitor visit,
                         void *argument, lp_error *err)
{
    scanner self = {.folder = folder,
                    .options = *options,
                    .wants_data = true,
                    .visit = visit,
                    .argument = argument};
    self.options.with_stats &= !folder->declaration || !folder->declaration->remaps_columns;
    return scan(&self, err);
}

lp_status lp_folder_scan_skipped(lp_folder *folder, lp_folder_visitor visit, void *argument,
                                 lp_error *err)
{
    return scan(&(scanner){.folder = folder, .visit = visit, .argument = argument}, err);
}
