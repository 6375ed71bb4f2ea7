#include "parquet/file.h"

enum {
    MAGIC_SIZE = 4,
    TRAILER_SIZE = 8, /* the footer's length, and the magic */
    FOOTER_GUESS = 64 * 1024,
};

static lp_status read_trailer(const lp_pq_file *file, size_t *footer_size, lp_error *err)
{
    if (file->size < MAGIC_SIZE + TRAILER_SIZE || file->tail.len < TRAILER_SIZE) {
        return lp_fail(err, LP_CORRUPT, "%" PRId64 " bytes are too few for a Parquet file",
                       file->size);
    }
    const uint8_t *trailer = file->tail.data + file->tail.len - TRAILER_SIZE;
    const lp_cursor magic = lp_cursor_of(trailer + 4, MAGIC_SIZE);
    if (lp_cursor_is(magic, "PARE")) {
        return lp_fail(err, LP_REFUSED, "encrypted Parquet files are not supported");
    }
    if (!lp_cursor_is(magic, "PAR1")) {
        return lp_fail(err, LP_CORRUPT, "no Parquet footer: the file is truncated, or not Parquet");
    }
    *footer_size = lp_load_u32(trailer);
    if ((int64_t)*footer_size > file->size - MAGIC_SIZE - TRAILER_SIZE) {
        return lp_fail(err, LP_CORRUPT, "damaged footer: it is longer than the file");
    }
    return LP_OK;
}

static lp_status read_footer(lp_pq_file *file, lp_error *err)
{
    size_t footer_size;
    LP_TRY(read_trailer(file, &footer_size, err));
    const size_t needed = footer_size + TRAILER_SIZE;
    const int64_t data_end = file->size - (int64_t)needed;
    if (needed > file->tail.len) {
        file->tail.len = 0;
        LP_TRY(lp_pq_file_read(file, data_end, needed, &file->tail, err));
    }
    const lp_cursor bytes = lp_cursor_of(file->tail.data + file->tail.len - needed, footer_size);
    return lp_pq_footer_decode(bytes, data_end, &file->arena, &file->footer, err);
}

static lp_status fetch_tail(lp_pq_file *file, int64_t expected_size, int64_t most_held,
                            lp_error *err)
{
    lp_store *store = file->store;
    const bool whole = expected_size > MAGIC_SIZE + TRAILER_SIZE && expected_size <= most_held;
    /* A store can spread a long range over several connections only if it knows where it starts. */
    if (whole && expected_size > LP_PQ_SMALL_FILE) {
        LP_TRY(store->ops->read(store, file->location, 0, (size_t)expected_size, &file->tail,
                                &file->size, err));
        if (file->size == (int64_t)file->tail.len) {
            return LP_OK;
        }
        file->tail.len = 0;
    }
    return store->ops->read(store, file->location, LP_FROM_END,
                            whole ? (size_t)expected_size : FOOTER_GUESS, &file->tail, &file->size,
                            err);
}

lp_status lp_pq_file_open_holding(lp_pq_file *file, lp_store *store, const char *location,
                                  int64_t expected_size, int64_t most_held, lp_error *err)
{
    file->store = store;
    file->location = location;
    file->footer = (lp_pq_footer){0};
    file->tail.len = 0;
    lp_pq_file_drop_groups(file);
    lp_arena_reset(&file->arena);
    LP_TRY(fetch_tail(file, expected_size, most_held, err));
    LP_TRY_NOTE(read_footer(file, err), err, "reading %s", location);
    return LP_OK;
}

lp_status lp_pq_file_open(lp_pq_file *file, lp_store *store, const char *location,
                          int64_t expected_size, lp_error *err)
{
    return lp_pq_file_open_holding(file, store, location, expected_size, LP_PQ_SMALL_FILE, err);
}

void lp_pq_file_close(lp_pq_file *file)
{
    lp_pq_file_drop_groups(file);
    lp_buffer_release(&file->tail);
    lp_arena_release(&file->arena);
    *file = (lp_pq_file){0};
}

lp_cursor lp_pq_file_held(const lp_pq_file *file, int64_t offset)
{
    const int64_t wanted = file->size - offset;
    if (wanted <= 0 || wanted > (int64_t)file->tail.len) {
        return (lp_cursor){0};
    }
    return lp_cursor_of(file->tail.data + file->tail.len - wanted, (size_t)wanted);
}

lp_status lp_pq_file_hold_groups(lp_pq_file *file, size_t first, size_t end, lp_error *err)
{
    lp_pq_file_drop_groups(file);
    int64_t start = file->size;
    int64_t stop = 0;
    for (size_t i = first; i < end; i++) {
        const lp_pq_row_group *group = &file->footer.row_groups[i];
        for (size_t leaf = 0; leaf < file->footer.schema.leaf_count && group->rows > 0; leaf++) {
            start = LP_MIN(start, group->chunks[leaf].offset);
            stop = LP_MAX(stop, group->chunks[leaf].offset + group->chunks[leaf].size);
        }
    }
    stop = LP_MIN(stop + LP_PQ_UNCOUNTED_HEADER, file->size);
    if (stop <= start || (size_t)(stop - start) > lp_memory_available() / 4) {
        return LP_OK;
    }
    LP_TRY(lp_pq_file_read(file, start, (size_t)(stop - start), &file->span.bytes, err));
    file->span = (lp_pq_span){first, end, start, file->span.bytes};
    return LP_OK;
}

void lp_pq_file_drop_groups(lp_pq_file *file)
{
    lp_buffer_release(&file->span.bytes);
    file->span = (lp_pq_span){0};
}

lp_cursor lp_pq_file_held_chunk(const lp_pq_file *file, size_t row_group, size_t leaf)
{
    const lp_pq_span *span = &file->span;
    const int64_t offset = file->footer.row_groups[row_group].chunks[leaf].offset;
    if (row_group < span->first_group || row_group >= span->end_group) {
        return lp_pq_file_held(file, offset);
    }
    const size_t skipped = (size_t)(offset - span->offset);
    return lp_cursor_of(span->bytes.data + skipped, span->bytes.len - skipped);
}

lp_status lp_pq_file_read(const lp_pq_file *file, int64_t offset, size_t length, lp_buffer *out,
                          lp_error *err)
{
    const size_t before = out->len;
    int64_t size;
    LP_TRY(file->store->ops->read(file->store, file->location, offset, length, out, &size, err));
    if (size != file->size || out->len - before != length) {
        return lp_fail(err, LP_IO, "%s changed or was cut short while it was read", file->location);
    }
    return LP_OK;
}
