/*
 * scan.c: a snapshot's live files, in the terms of model/file.h.
 */
#include "table/delta/clustering.h"
#include "table/delta/partition.h"
#include "table/delta/path.h"
#include "table/delta/stats.h"

typedef struct {
    lp_delta_table *table;
    lp_file_visitor visit;
    void *argument;
    lp_buffer location;
} scanner;

static lp_status describe(scanner *self, lp_delta_file *file, lp_data_file *out, lp_error *err)
{
    lp_delta_table *table = self->table;
    LP_TRY_NOTE(lp_delta_partition_resolve(table, file->partition, err), err, "of %s", file->path);
    self->location.len = 0;
    lp_delta_path_locate(table->base.location, file->path, &self->location);
    *out = (lp_data_file){.location = lp_buffer_string(&self->location),
                          .format = LP_FILE_PARQUET,
                          .size = file->size,
                          .rows = file->rows,
                          .partition = file->partition->typed,
                          /* A checkpoint keeps neither the order nor the versions of its adds. */
                          .arrival = file->time_ms,
                          .first_row_id = file->base_row_id,
                          .row_version = file->row_version};
    if (file->vector) {
        LP_TRY_NOTE(lp_delta_vector_resolve(file->vector, table->base.location, &table->arena, err),
                    err, "of %s", file->path);
        out->deletes = &file->vector->resolved;
        out->delete_count = 1;
        out->deleted_rows = file->vector->cardinality;
    }
    return lp_buffer_check(&self->location, err);
}

static lp_status visit_with_stats(void *argument, lp_delta_file *file, lp_json *add,
                                  lp_arena *scratch, lp_error *err)
{
    scanner *self = argument;
    lp_data_file described;
    lp_json *stats;
    LP_TRY(describe(self, file, &described, err));
    described.is_claimed = lp_delta_is_claimed(add);
    LP_TRY(lp_delta_stats_of(add, scratch, &stats, err));
    LP_TRY(lp_delta_stats_read(self->table, stats, scratch, &described, err));
    return self->visit(self->argument, &described, err);
}

static lp_status visit_from_memory(scanner *self, lp_error *err)
{
    const lp_map *files = &self->table->snapshot.files;
    for (size_t i = 0; i < files->count; i++) {
        lp_delta_file *file = files->entries[i].value;
        if (file->is_live) {
            lp_data_file described;
            LP_TRY(describe(self, file, &described, err));
            LP_TRY(self->visit(self->argument, &described, err));
        }
    }
    return LP_OK;
}

lp_status lp_delta_scan(lp_table *base, const lp_scan_options *options, lp_file_visitor visit,
                        void *argument, lp_error *err)
{
    scanner self = {.table = (lp_delta_table *)base, .visit = visit, .argument = argument};
    const lp_status status =
        options && options->with_stats
            ? lp_delta_snapshot_each_add(&self.table->snapshot, visit_with_stats, &self, err)
            : visit_from_memory(&self, err);
    lp_buffer_release(&self.location);
    return status;
}
