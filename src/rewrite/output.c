#include "rewrite/output.h"

#include "base/random.h"
#include "rewrite/convert.h"
#include "rewrite/footer_keys.h"
#include "store/location.h"

static lp_status choose_location(lp_output *output, lp_error *err)
{
    const lp_write_spec *spec = output->spec;
    lp_buffer name = {0};
    if (spec->null_folder_name && output->partition) {
        lp_partition_format_folders(output->partition, spec->null_folder_name, &name);
    }
    char uuid[LP_UUID_TEXT_SIZE];
    lp_buffer_format(&name, "%spart-%s.parquet%s", spec->name_prefix ? spec->name_prefix : "",
                     lp_uuid_new(uuid), spec->name_suffix ? spec->name_suffix : "");
    if (!name.failed) {
        output->location =
            lp_location_join(&output->arena, spec->data_location, lp_buffer_string(&name));
    }
    lp_buffer_release(&name);
    return output->location ? LP_OK : lp_no_memory(err);
}

lp_status lp_output_open(lp_output *output, lp_context *context, lp_store *store,
                         const lp_write_spec *spec, const lp_pq_schema *schema,
                         const lp_partition *partition, lp_compression compression, lp_error *err)
{
    *output = (lp_output){.spec = spec, .partition = partition, .schema = schema};
    const lp_pq_write_options options = {
        .compression = compression,
        .page_size = spec->page_size,
        .page_rows = spec->page_rows,
        .dictionary_size = spec->dictionary_size,
        .bloom_size = spec->bloom_size,
        .writer_prefix = spec->writer_prefix,
    };
    lp_status status = choose_location(output, err);
    if (status == LP_OK && store) {
        status = store->ops->upload(store, output->location, &output->upload, err);
    }
    if (status == LP_OK) {
        status = lp_pq_writer_create(schema, &options, output->upload, context->compute,
                                     &output->writer, err);
    }
    if (status != LP_OK) {
        lp_output_close(output);
    }
    return status;
}

static bool describe_column(const lp_pq_column_writer *column, lp_arena *arena,
                            lp_column_stats *out)
{
    const lp_pq_node *leaf = column->leaf;
    const lp_pq_stats *stats = &column->stats;
    *out = (lp_column_stats){
        .field_id = leaf->field->id,
        .bytes = column->size,
        .values = stats->entries,
        .nulls = stats->nulls,
        .nans = stats->nans,
    };
    if (stats->has_bounds) {
        out->lower = lp_value_from_stored(leaf, lp_buffer_bytes(&stats->lower));
        out->upper = lp_value_from_stored(leaf, lp_buffer_bytes(&stats->upper));
    }
    return lp_value_keep(&out->lower, arena) && lp_value_keep(&out->upper, arena);
}

static lp_status describe(const lp_output *output, lp_arena *arena, lp_data_file *file,
                          lp_error *err)
{
    const lp_pq_group_entries *groups = lp_pq_writer_row_groups(output->writer);
    lp_column_stats *columns = LP_NEW(arena, lp_column_stats, output->schema->leaf_count);
    int64_t *splits = LP_NEW(arena, int64_t, groups->count);
    *file = (lp_data_file){
        .location = lp_arena_text(arena, output->location),
        .format = LP_FILE_PARQUET,
        .size = lp_pq_writer_written(output->writer),
        .partition = output->partition,
        .first_row_id = LP_UNKNOWN,
        .row_version = LP_UNKNOWN,
        .columns = columns,
        .split_offsets = splits,
        .split_count = groups->count,
    };
    LP_TRY_ALLOC(columns && splits && file->location, err);
    for (size_t i = 0; i < groups->count; i++) {
        file->rows += groups->items[i].rows;
        splits[i] = groups->items[i].offset;
    }
    for (size_t i = 0; i < output->schema->leaf_count; i++) {
        /* The leaves inside a variant are no columns of the table. */
        const lp_pq_column_writer *column = lp_pq_writer_column(output->writer, i);
        if (column->leaf->field) {
            LP_TRY_ALLOC(describe_column(column, arena, &columns[file->column_count++]), err);
        }
    }
    return LP_OK;
}

static bool add_keys(lp_properties *keys, const lp_properties *more, lp_arena *arena)
{
    for (size_t i = 0; more && i < more->count; i++) {
        if (!LP_PUSH(arena, keys, more->items[i])) {
            return false;
        }
    }
    return true;
}

lp_status lp_output_finish(lp_output *output, const lp_properties *marks, lp_arena *arena,
                           lp_data_file **out, lp_error *err)
{
    lp_properties keys = {0};
    LP_TRY_ALLOC(add_keys(&keys, &output->spec->footer, &output->arena) &&
                     add_keys(&keys, marks, &output->arena),
                 err);
    if (output->spec->keeps_stored_form) {
        LP_TRY(lp_pq_writer_end_row_group(output->writer, err));
        LP_TRY(lp_footer_keys_fit(&keys, output->writer, &output->arena, err));
    }
    LP_TRY(lp_pq_writer_finish(output->writer, &keys, err));
    LP_TRY_ALLOC(*out = LP_NEW(arena, lp_data_file, 1), err);
    LP_TRY(describe(output, arena, *out, err));
    /* Last, so that no failure can leave a finished file that the caller does not know. */
    return output->upload ? output->upload->finish(output->upload, err) : LP_OK;
}

void lp_output_close(lp_output *output)
{
    lp_pq_writer_destroy(output->writer);
    if (output->upload) {
        output->upload->close(output->upload);
    }
    lp_arena_release(&output->arena);
    *output = (lp_output){0};
}
