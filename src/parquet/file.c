#include "parquet/file.h"

#include "base/limit.h"
#include "parquet/read_ahead.h"

enum {
    MAGIC_SIZE = 4,
    TRAILER_SIZE = 8, /* the footer's length, and the magic */
    FOOTER_GUESS = 64 * 1024,
    LARGEST_FOOTER = 256 * LP_MB,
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
    return lp_limit_check("the Parquet footer", *footer_size, LARGEST_FOOTER, err);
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
    lp_pq_read_ahead_stop(file);
    file->store = store;
    file->location = location;
    file->footer = (lp_pq_footer){0};
    file->tail.len = 0;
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
    lp_pq_read_ahead_stop(file);
    lp_buffer_release(&file->tail);
    lp_arena_release(&file->arena);
    *file = (lp_pq_file){0};
}

/* The bytes from `offset` to the file's end, if they are in memory. Else empty. */
static lp_cursor held_from(const lp_pq_file *file, int64_t offset)
{
    const int64_t wanted = file->size - offset;
    if (wanted <= 0 || wanted > (int64_t)file->tail.len) {
        return (lp_cursor){0};
    }
    return lp_cursor_of(file->tail.data + file->tail.len - wanted, (size_t)wanted);
}

lp_cursor lp_pq_file_held_chunk(const lp_pq_file *file, size_t row_group, size_t leaf)
{
    const lp_cursor ahead = lp_pq_read_ahead_chunk(file, row_group, leaf);
    const int64_t offset = file->footer.row_groups[row_group].chunks[leaf].offset;
    return ahead.len > 0 ? ahead : held_from(file, offset);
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
