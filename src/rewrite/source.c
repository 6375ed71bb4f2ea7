#include "rewrite/source.h"

#include "rewrite/stored_form.h"

int64_t lp_count_deleted(const lp_deleted_rows *deleted, int64_t first, int64_t count)
{
    int64_t found = 0;
    const int64_t end = deleted->count > 0 ? first + count : first;
    for (int64_t row = first; row < end; row += 64 - row % 64) {
        uint64_t word = deleted->bits[row / 64] >> (row % 64);
        if (end - row < 64) {
            word &= (UINT64_C(1) << (end - row)) - 1;
        }
        found += __builtin_popcountll(word);
    }
    return found;
}

lp_status lp_source_open(lp_source *source, lp_store *store, const lp_data_file *entry,
                         lp_error *err)
{
    return lp_source_open_holding(source, store, entry, LP_PQ_SMALL_FILE, err);
}

lp_status lp_source_open_holding(lp_source *source, lp_store *store, const lp_data_file *entry,
                                 int64_t most_held, lp_error *err)
{
    source->entry = entry;
    LP_TRY(lp_pq_file_open_holding(&source->file, store, entry->location, entry->size, most_held,
                                   err));
    if (entry->rows != LP_UNKNOWN && entry->rows != source->file.footer.rows) {
        return lp_fail(err, LP_CORRUPT, "%s holds %" PRId64 " rows, but the table says %" PRId64,
                       entry->location, source->file.footer.rows, entry->rows);
    }
    return LP_OK;
}

lp_status lp_source_bind_alone(lp_source *source, const lp_write_spec *spec, lp_pq_schema *target,
                               lp_error *err)
{
    lp_pq_file *file = &source->file;
    lp_binding *binding = LP_NEW(&file->arena, lp_binding, 1);
    LP_TRY_ALLOC(binding, err);
    source->binding = binding;
    if (spec->keeps_stored_form) {
        return lp_stored_form_bind(spec->schema, &file->footer, &file->arena, target, binding, err);
    }
    LP_TRY_NOTE(lp_target_schema(spec, &file->footer.schema, &file->arena, target, err), err,
                "reading %s", file->location);
    LP_TRY_NOTE(lp_bind(spec, target, &file->footer.schema, &file->arena, binding, err), err,
                "reading %s", file->location);
    if (!binding->fits) {
        return lp_fail(err, LP_CORRUPT, "a variant in %s has two fields of one name",
                       file->location);
    }
    return LP_OK;
}

void lp_source_close(lp_source *source)
{
    lp_pq_file_close(&source->file);
    *source = (lp_source){0};
}

lp_status lp_parallel_read(lp_context *context, lp_store *store, const lp_data_file *largest,
                           size_t count, lp_work work, void *argument, lp_error *err)
{
    if (!largest || !store->ops->is_remote(store, largest->location)) {
        return lp_parallel_for(context->compute, count, work, argument, err);
    }
    const size_t threads = lp_pool_threads(context->compute);
    const int64_t each =
        2 * LP_MIN(LP_MAX(largest->size, 0), LP_MOST_READ_FOR_A_FILE / 2) + LP_PQ_SMALL_FILE;
    const size_t affordable = lp_memory_available() / 4 / (size_t)each;
    lp_batch batch;
    lp_batch_start(&batch, context->io, count, LP_MAX(affordable, threads), work, argument);
    return lp_batch_wait(&batch, err);
}
