#include "parquet/writer.h"

/* The defaults of Iceberg's own writer. */
enum {
    DEFAULT_PAGE_SIZE = 1024 * 1024,
    DEFAULT_PAGE_ROWS = 20000,
    DEFAULT_DICTIONARY_SIZE = 2 * 1024 * 1024,
    DEFAULT_BLOOM_SIZE = 1024 * 1024,
    LARGEST_SETTING = 256 * 1024 * 1024,
};

struct lp_pq_writer {
    const lp_pq_schema *schema;
    lp_pq_write_options options;
    lp_upload *upload;
    lp_pool *pool;

    lp_pq_allowance allowance;
    int64_t written;
    lp_arena arena;
    lp_pq_group_entries groups;
    lp_pq_column_writer columns[];
};

static int64_t setting(int64_t given, int64_t fallback)
{
    return given > 0 ? LP_MIN(given, LARGEST_SETTING) : fallback;
}

static lp_status emit(lp_pq_writer *writer, const lp_cursor *parts, size_t count, lp_error *err)
{
    for (size_t i = 0; i < count; i++) {
        writer->written += (int64_t)parts[i].len;
    }
    return writer->upload ? writer->upload->write(writer->upload, parts, count, err) : LP_OK;
}

lp_status lp_pq_writer_create(const lp_pq_schema *schema, const lp_pq_write_options *options,
                              lp_upload *upload, lp_pool *pool, lp_pq_writer **out, lp_error *err)
{
    if (schema->leaf_count == 0) {
        return lp_fail(err, LP_REFUSED, "a Parquet file needs at least one column to store");
    }
    lp_pq_writer *writer =
        lp_alloc_zeroed(1, sizeof *writer + schema->leaf_count * sizeof writer->columns[0]);
    LP_TRY_ALLOC(writer, err);
    writer->schema = schema;
    writer->options = (lp_pq_write_options){
        .compression = options->compression,
        .page_size = setting(options->page_size, DEFAULT_PAGE_SIZE),
        .page_rows = setting(options->page_rows, DEFAULT_PAGE_ROWS),
        .dictionary_size = setting(options->dictionary_size, DEFAULT_DICTIONARY_SIZE),
        .bloom_size = setting(options->bloom_size, DEFAULT_BLOOM_SIZE),
        .writer_prefix = options->writer_prefix,
    };
    writer->upload = upload;
    writer->pool = pool;
    for (size_t i = 0; i < schema->leaf_count; i++) {
        lp_pq_column_init(&writer->columns[i], schema->leaves[i], &writer->options,
                          &writer->allowance);
    }
    const lp_cursor magic = lp_cursor_of_text("PAR1");
    const lp_status status = emit(writer, &magic, 1, err);
    if (status != LP_OK) {
        lp_pq_writer_destroy(writer);
        return status;
    }
    *out = writer;
    return LP_OK;
}

void lp_pq_writer_destroy(lp_pq_writer *writer)
{
    if (!writer) {
        return;
    }
    for (size_t i = 0; i < writer->schema->leaf_count; i++) {
        lp_pq_column_release(&writer->columns[i]);
    }
    lp_arena_release(&writer->arena);
    lp_free(writer);
}

const lp_pq_schema *lp_pq_writer_schema(const lp_pq_writer *writer)
{
    return writer->schema;
}

const lp_pq_group_entries *lp_pq_writer_row_groups(const lp_pq_writer *writer)
{
    return &writer->groups;
}

const lp_pq_column_writer *lp_pq_writer_column(const lp_pq_writer *writer, size_t leaf)
{
    return &writer->columns[leaf];
}

int64_t lp_pq_writer_written(const lp_pq_writer *writer)
{
    return writer->written;
}

static lp_status in_column(lp_status status, const lp_pq_column_writer *column, lp_error *err)
{
    if (status != LP_OK) {
        char path[LP_PQ_PATH_SIZE];
        lp_error_note(err, "writing the column %s", lp_pq_node_path(column->leaf, path));
    }
    return status;
}

lp_status lp_pq_writer_append(lp_pq_writer *writer, size_t leaf, const lp_pq_vector *vector,
                              lp_error *err)
{
    lp_pq_column_writer *column = &writer->columns[leaf];
    return in_column(lp_pq_column_append(column, vector, err), column, err);
}

int64_t lp_pq_writer_buffered(const lp_pq_writer *writer)
{
    int64_t size = 0;
    for (size_t i = 0; i < writer->schema->leaf_count; i++) {
        size += lp_pq_column_estimate(&writer->columns[i]);
    }
    return size;
}

static lp_status measure_column(void *argument, size_t leaf, lp_error *err)
{
    lp_pq_column_writer *column = &((lp_pq_writer *)argument)->columns[leaf];
    return in_column(lp_pq_column_measure(column, err), column, err);
}

lp_status lp_pq_writer_measure(lp_pq_writer *writer, lp_error *err)
{
    return lp_parallel_for(writer->pool, writer->schema->leaf_count, measure_column, writer, err);
}

static lp_status close_column(void *argument, size_t leaf, lp_error *err)
{
    lp_pq_column_writer *column = &((lp_pq_writer *)argument)->columns[leaf];
    return in_column(lp_pq_column_close_chunk(column, err), column, err);
}

static lp_status write_chunk(lp_pq_writer *writer, lp_pq_column_writer *column,
                             lp_pq_chunk_entry *entry, lp_error *err)
{
    const int64_t offset = writer->written;
    lp_buffer parts = {0};
    lp_pq_chunk_list_bytes(&column->chunk, &parts);
    lp_status status = lp_buffer_check(&parts, err);
    if (status == LP_OK) {
        status = emit(writer, (const void *)parts.data, parts.len / sizeof(lp_cursor), err);
    }
    lp_buffer_release(&parts);
    LP_TRY(status);
    return lp_pq_column_next_chunk(column, offset, &writer->arena, entry, err);
}

lp_status lp_pq_writer_end_row_group(lp_pq_writer *writer, lp_error *err)
{
    const size_t count = writer->schema->leaf_count;
    LP_TRY(lp_parallel_for(writer->pool, count, close_column, writer, err));
    lp_pq_group_entry group = {.rows = writer->columns[0].chunk.rows, .offset = writer->written};
    for (size_t i = 0; i < count; i++) {
        const lp_pq_column_writer *column = &writer->columns[i];
        if (column->chunk.rows != group.rows) {
            return in_column(lp_fail(err, LP_CORRUPT,
                                     "%" PRId64 " rows where the first column has %" PRId64,
                                     column->chunk.rows, group.rows),
                             column, err);
        }
    }
    if (group.rows == 0) {
        return LP_OK;
    }
    LP_TRY_ALLOC(group.chunks = LP_NEW(&writer->arena, lp_pq_chunk_entry, count), err);
    for (size_t i = 0; i < count; i++) {
        LP_TRY(write_chunk(writer, &writer->columns[i], &group.chunks[i], err));
    }
    LP_TRY_ALLOC(LP_PUSH(&writer->arena, &writer->groups, group), err);
    return LP_OK;
}

lp_status lp_pq_writer_finish(lp_pq_writer *writer, const lp_properties *keys, lp_error *err)
{
    LP_TRY(lp_pq_writer_end_row_group(writer, err));
    lp_buffer footer = {0};
    lp_pq_footer_encode(writer->schema, &writer->groups, keys, writer->options.writer_prefix,
                        writer->written, &footer);
    const lp_cursor bytes = lp_buffer_bytes(&footer);
    lp_status status = lp_buffer_check(&footer, err);
    if (status == LP_OK) {
        status = emit(writer, &bytes, 1, err);
    }
    lp_buffer_release(&footer);
    return status;
}
