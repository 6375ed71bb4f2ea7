#include "parquet/reader.h"

#include "parquet/decoder.h"
#include "parquet/kernels.h"
#include "parquet/read_ahead.h"

enum {
    FETCH_SIZE = 1024 * 1024,
    LONGEST_REMOTE_FETCH = 8 * FETCH_SIZE,
    HEADER_GUESS = 1024,
    LARGEST_HEADER = 64 * 1024 * 1024, /* old writers put whole values in a page's statistics */
    MOST_PAGE_ENTRIES = 1 << 28,       /* a few bytes of runs can claim any number */
};

struct lp_pq_reader {
    const lp_pq_file *file;
    const lp_pq_node *leaf;
    const lp_pq_chunk *chunk;

    int64_t position; /* of the next page in the file */
    int64_t end;
    lp_cursor window; /* the bytes in memory from `position` on */
    lp_buffer fetched;
    lp_pq_next_range next; /* follows the window */

    int64_t entries_left; /* in pages not yet decoded */
    int64_t rows_left;
    lp_pq_decoder decoder;
    lp_pq_vector rest; /* decoded, and not yet handed out */

    lp_cursor dictionary_body; /* as stored */
    lp_buffer dictionary_copy;
};

lp_status lp_pq_reader_create(lp_pq_reader **out, lp_error *err)
{
    LP_TRY_ALLOC(*out = lp_alloc_zeroed(1, sizeof **out), err);
    return LP_OK;
}

void lp_pq_reader_destroy(lp_pq_reader *reader)
{
    if (reader) {
        lp_pq_next_range_drop(&reader->next);
        lp_buffer_release(&reader->fetched);
        lp_buffer_release(&reader->dictionary_copy);
        lp_pq_decoder_release(&reader->decoder);
        lp_free(reader);
    }
}

void lp_pq_reader_start(lp_pq_reader *reader, const lp_pq_file *file, size_t row_group, size_t leaf)
{
    const lp_pq_row_group *group = &file->footer.row_groups[row_group];
    const lp_pq_chunk *chunk = &group->chunks[leaf];
    reader->file = file;
    reader->leaf = file->footer.schema.leaves[leaf];
    reader->chunk = chunk;
    reader->rows_left = group->rows;
    reader->entries_left = 0;
    reader->rest = (lp_pq_vector){0};
    reader->fetched.len = 0;
    lp_pq_next_range_drop(&reader->next);
    lp_pq_decoder_start(&reader->decoder, reader->leaf, chunk->codec);
    if (group->rows == 0) {
        return; /* its offsets were not checked */
    }
    reader->entries_left = chunk->entries;
    reader->position = chunk->offset;
    reader->end = LP_MIN(chunk->offset + chunk->size + LP_PQ_UNCOUNTED_HEADER, file->size);
    reader->window = lp_pq_file_held_chunk(file, row_group, leaf);
    reader->window.len = LP_MIN(reader->window.len, (size_t)(reader->end - reader->position));
}

/* ---- Pages ---- */

/* A round trip takes as long as a few megabytes do, so a remote file's ranges are longer. */
static size_t fetch_size(const lp_pq_file *file)
{
    const size_t affordable = lp_memory_available() / 8 / file->footer.schema.leaf_count;
    return lp_pq_file_waits(file) ? LP_MAX(LP_MIN(affordable, LONGEST_REMOTE_FETCH), FETCH_SIZE)
                                  : FETCH_SIZE;
}

/* Widens the window to `wanted` bytes, or to the chunk's end. */
static lp_status fetch(lp_pq_reader *reader, size_t wanted, lp_error *err)
{
    const size_t remaining = (size_t)(reader->end - reader->position);
    const size_t held = reader->window.len;
    if (held >= LP_MIN(wanted, remaining)) {
        return LP_OK;
    }
    if (held > 0) {
        memmove(reader->fetched.data, reader->window.data, held);
    }
    reader->fetched.len = held;
    lp_buffer *fetched = &reader->fetched;
    LP_TRY(lp_pq_next_range_take(&reader->next, fetched, err));
    if (fetched->len < LP_MIN(wanted, remaining)) {
        const size_t usual = fetch_size(reader->file);
        const size_t size = LP_MIN(LP_MAX(wanted + HEADER_GUESS, usual), remaining);
        LP_TRY(lp_pq_file_read(reader->file, reader->position + (int64_t)fetched->len,
                               size - fetched->len, fetched, err));
    }
    reader->window = lp_buffer_bytes(fetched);
    if (remaining - fetched->len > LP_PQ_UNCOUNTED_HEADER) {
        lp_pq_next_range_request(&reader->next, reader->file,
                                 reader->position + (int64_t)fetched->len,
                                 LP_MIN(fetch_size(reader->file), remaining - fetched->len));
    }
    return LP_OK;
}

static lp_status peek_header(lp_pq_reader *reader, lp_pq_page_header *header, size_t *size,
                             lp_error *err)
{
    for (size_t wanted = HEADER_GUESS; wanted <= LARGEST_HEADER; wanted *= 16) {
        LP_TRY(fetch(reader, wanted, err));
        lp_cursor rest = reader->window;
        if (lp_pq_page_header_decode(&rest, header)) {
            *size = reader->window.len - rest.len;
            return LP_OK;
        }
    }
    return lp_fail(err, LP_CORRUPT, "damaged page header at byte %" PRId64 "%s", reader->position,
                   reader->window.len < LARGEST_HEADER ? ""
                                                       : ", or one larger than the limit of 64 MB");
}

/* The page's body is valid until the next fetch. */
static lp_status take_page(lp_pq_reader *reader, lp_pq_page *page, lp_error *err)
{
    size_t header_size;
    LP_TRY(peek_header(reader, &page->header, &header_size, err));
    const size_t size = header_size + page->header.stored_size;
    LP_TRY(fetch(reader, size, err));
    if (size > reader->window.len) {
        return lp_fail(err, LP_CORRUPT, "the page at byte %" PRId64 " runs past its column chunk",
                       reader->position);
    }
    page->body = lp_cursor_of(reader->window.data + header_size, page->header.stored_size);
    reader->window = lp_cursor_of(reader->window.data + size, reader->window.len - size);
    reader->position += (int64_t)size;
    return LP_OK;
}

static lp_status load_dictionary(lp_pq_reader *reader, const lp_pq_page *page, lp_error *err)
{
    if (reader->decoder.dictionary_id != 0) {
        return lp_fail(err, LP_CORRUPT, "a column chunk has two dictionaries");
    }
    LP_TRY(lp_pq_decoder_load_dictionary(&reader->decoder, page, err));
    reader->dictionary_body = page->body;
    if (reader->fetched.len > 0) {
        reader->dictionary_copy.len = 0;
        lp_buffer_append(&reader->dictionary_copy, page->body.data, page->body.len);
        reader->dictionary_body = lp_buffer_bytes(&reader->dictionary_copy);
    }
    return lp_buffer_check(&reader->dictionary_copy, err);
}

static bool is_data_page(const lp_pq_page_header *header)
{
    return header->type == LP_PQ_DATA_PAGE || header->type == LP_PQ_DATA_PAGE_V2;
}

static lp_status take_data_page(lp_pq_reader *reader, lp_pq_page *page, lp_error *err)
{
    do {
        LP_TRY(take_page(reader, page, err));
        if (page->header.type == LP_PQ_DICTIONARY_PAGE) {
            LP_TRY(load_dictionary(reader, page, err));
        }
    } while (!is_data_page(&page->header) || page->header.entries == 0);
    if ((int64_t)page->header.entries > reader->entries_left) {
        return lp_fail(err, LP_CORRUPT, "the pages hold more values than the footer says");
    }
    if (page->header.entries > MOST_PAGE_ENTRIES) {
        return lp_fail(err, LP_REFUSED, "a page has more than %d values", MOST_PAGE_ENTRIES);
    }
    reader->entries_left -= (int64_t)page->header.entries;
    return LP_OK;
}

/* ---- Vectors ---- */

/*
 * Writers try a dictionary even on unique values, whose indices are then 0, 1, 2 and so on. The
 * dictionary page is those rows' PLAIN data, so the pages that index it are read as one vector.
 */
static lp_status gather_unique_values(lp_pq_reader *reader, lp_error *err)
{
    lp_pq_decoder *decoder = &reader->decoder;
    const lp_pq_vector *vector = &decoder->vector;
    size_t checked = 0;
    while (vector->present > checked &&
           lp_pq_kernels()->is_sequence(vector->indices + checked, vector->present - checked,
                                        (uint32_t)checked)) {
        checked = vector->present;
        if (checked == decoder->dictionary.count) {
            decoder->stored.plain = reader->dictionary_body;
            decoder->stored.plain_size = decoder->dictionary_size;
            return LP_OK;
        }
        if (reader->entries_left == 0) {
            return LP_OK;
        }
        lp_pq_page page;
        size_t header_size;
        decoder->stored.page.len = 0; /* looking ahead may move its bytes */
        LP_TRY(peek_header(reader, &page.header, &header_size, err));
        if (!lp_pq_page_is_indexed(&page.header) || page.header.entries == 0) {
            return LP_OK;
        }
        LP_TRY(take_data_page(reader, &page, err));
        LP_TRY(lp_pq_decoder_extend(decoder, &page, err));
    }
    return LP_OK;
}

static float dictionary_gain(const lp_pq_reader *reader)
{
    const lp_pq_decoder *decoder = &reader->decoder;
    const lp_pq_vector *vector = &decoder->vector;
    if (vector->present == 0 || reader->chunk->uncompressed_size == 0) {
        return 0;
    }
    const double values =
        (double)reader->chunk->entries * (double)vector->present / (double)vector->entries;
    const double value_size = (double)decoder->dictionary_size / (double)decoder->dictionary.count;
    return (float)(values * value_size / (double)reader->chunk->uncompressed_size);
}

/* A page may be reused only if it holds whole rows, which version 1 does not promise. */
static bool holds_whole_rows(const lp_pq_reader *reader, const lp_pq_page *page)
{
    const uint8_t *repetition = reader->decoder.vector.repetition;
    return !repetition ||
           (repetition[0] == 0 && (reader->entries_left == 0 || reader->chunk->has_offset_index ||
                                   page->header.type == LP_PQ_DATA_PAGE_V2));
}

static lp_status decode_next(lp_pq_reader *reader, lp_error *err)
{
    lp_pq_decoder *decoder = &reader->decoder;
    const bool first = reader->entries_left == reader->chunk->entries;
    lp_pq_page page;
    LP_TRY(take_data_page(reader, &page, err));
    LP_TRY(lp_pq_decoder_load(decoder, &page, err));
    if (first && decoder->vector.repetition && decoder->vector.repetition[0] != 0) {
        return lp_fail(err, LP_CORRUPT, "a column chunk starts in the middle of a row");
    }
    if (first && decoder->vector.indices) {
        LP_TRY(gather_unique_values(reader, err));
    }
    reader->rows_left -= (int64_t)decoder->vector.rows;
    if (reader->rows_left < 0 || (reader->entries_left == 0 && reader->rows_left > 0)) {
        return lp_fail(err, LP_CORRUPT, "the pages do not hold the rows that the footer says");
    }
    reader->rest = decoder->vector;
    reader->rest.stored = holds_whole_rows(reader, &page) ? &decoder->stored : NULL;
    reader->rest.dictionary_gain = reader->rest.indices ? dictionary_gain(reader) : 0;
    return LP_OK;
}

lp_status lp_pq_reader_next(lp_pq_reader *reader, size_t rows, lp_pq_vector *out, lp_error *err)
{
    const bool may_have_more = rows > 0 || reader->leaf->repetition_level > 0;
    if (reader->rest.entries == 0 && reader->entries_left > 0 && may_have_more) {
        char path[LP_PQ_PATH_SIZE];
        LP_TRY_NOTE(decode_next(reader, err), err, "reading the column %s of %s",
                    lp_pq_node_path(reader->leaf, path), reader->file->location);
    }
    *out = lp_pq_vector_take(&reader->rest, rows, reader->leaf->definition_level);
    return LP_OK;
}

lp_status lp_pq_vital_dictionary_size(const lp_pq_file *file, size_t row_group, size_t leaf,
                                      size_t *size, lp_error *err)
{
    enum { SMALLEST_CHUNK = 256 * 1024, LEAST_GAIN = 4, LEAST_EXPANSION = 16 * 1024 * 1024 };
    const lp_pq_chunk *chunk = &file->footer.row_groups[row_group].chunks[leaf];
    *size = 0;
    if (file->footer.schema.leaves[leaf]->physical != LP_PQ_BYTE_ARRAY ||
        chunk->uncompressed_size < SMALLEST_CHUNK) {
        return LP_OK;
    }
    lp_buffer fetched = {0};
    lp_cursor bytes = lp_pq_file_held_chunk(file, row_group, leaf);
    lp_status status = LP_OK;
    if (bytes.len == 0) {
        status = lp_pq_file_read(file, chunk->offset, (size_t)LP_MIN(chunk->size, HEADER_GUESS),
                                 &fetched, err);
        bytes = lp_buffer_bytes(&fetched);
    }
    lp_pq_page_header header;
    if (status == LP_OK && bytes.len > 0 && lp_pq_page_header_decode(&bytes, &header) &&
        header.type == LP_PQ_DICTIONARY_PAGE && header.entries > 0) {
        const double values = (double)chunk->entries - (double)chunk->claimed_nulls;
        const double expanded = values * (double)header.size / (double)header.entries;
        if (expanded >= LP_MAX(LEAST_EXPANSION, LEAST_GAIN * (double)chunk->uncompressed_size)) {
            *size = header.size;
        }
    }
    lp_buffer_release(&fetched);
    return status;
}
