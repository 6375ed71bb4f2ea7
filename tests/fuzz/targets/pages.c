/* A Parquet file, whose pages are spliced into a new one. What can be read must encode soundly. */
#include <assert.h>

#include "fuzz.h"
#include "parquet/reader.h"
#include "parquet/writer.h"

/* A run of a few bytes can stand for billions of rows, which only take time. */
enum { MOST_ENTRIES = 100000 };

static lp_status splice_chunk(const lp_pq_file *file, size_t group, size_t leaf,
                              lp_pq_reader *reader, lp_pq_writer *writer, lp_error *err)
{
    const lp_pq_row_group *entry = &file->footer.row_groups[group];
    if (entry->chunks[leaf].entries > MOST_ENTRIES) {
        return LP_REFUSED;
    }
    lp_pq_reader_start(reader, file, group, leaf);
    for (size_t rows = (size_t)entry->rows;;) {
        lp_pq_vector vector;
        LP_TRY(lp_pq_reader_next(reader, rows, &vector, err));
        if (vector.entries == 0) {
            return LP_OK;
        }
        rows -= vector.rows;
        LP_TRY(lp_pq_writer_append(writer, leaf, &vector, err));
    }
}

static lp_status splice(const lp_pq_file *file, lp_pq_reader **reader, lp_pq_writer **writer,
                        lp_error *err)
{
    const lp_pq_footer *footer = &file->footer;
    if (footer->row_group_count == 0 || footer->schema.leaf_count == 0) {
        return LP_OK;
    }
    const lp_codec codec = footer->row_groups[0].chunks[0].codec;
    const bool is_spliced = codec == LP_CODEC_SNAPPY || codec == LP_CODEC_ZSTD;
    const lp_pq_write_options options = {.compression = {is_spliced ? codec : LP_CODEC_NONE},
                                         .page_rows = 20};
    LP_TRY(lp_pq_reader_create(reader, err));
    LP_TRY(lp_pq_writer_create(&footer->schema, &options, NULL, NULL, writer, err));
    for (size_t group = 0; group < footer->row_group_count; group++) {
        for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++) {
            LP_TRY(splice_chunk(file, group, leaf, *reader, *writer, err));
        }
    }
    assert(lp_pq_writer_end_row_group(*writer, err) != LP_CORRUPT);
    return LP_OK;
}

void fuzz(lp_cursor input, lp_arena *arena)
{
    (void)arena;
    lp_pq_file file = {0};
    lp_pq_reader *reader = NULL;
    lp_pq_writer *writer = NULL;
    lp_error err;
    if (lp_pq_file_open(&file, store_of_one_file(input), "/t/file", (int64_t)input.len, &err) ==
        LP_OK) {
        splice(&file, &reader, &writer, &err);
    }
    lp_pq_writer_destroy(writer);
    lp_pq_reader_destroy(reader);
    lp_pq_file_close(&file);
}
