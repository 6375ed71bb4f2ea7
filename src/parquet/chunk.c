#include "parquet/chunk.h"

#include <assert.h>
#include <xxhash.h>

#include "parquet/decoder.h"

enum {
    SAMPLE_ENTRIES = 256,
    LONGEST_BOUND = 256,
    LARGEST_PAGE = INT32_MAX - 64, /* with its header, it must fit the OffsetIndex's 32 bits */
};

typedef struct {
    lp_buffer bytes; /* header and body */
    lp_pq_sample sample;
} held_page;

static held_page *pages_of(const lp_pq_chunk_pages *chunk, size_t *count)
{
    *count = chunk->pages.len / sizeof(held_page);
    return (void *)chunk->pages.data;
}

/* ---- Samples ---- */

static lp_pq_sample sample_of(lp_pq_vector vector, size_t entries, const lp_pq_node *leaf)
{
    const lp_pq_vector front = lp_pq_vector_take_entries(&vector, entries, leaf->definition_level);
    uint64_t hash = 0;
    if (front.repetition) {
        hash = XXH3_64bits_withSeed(front.repetition, front.entries, hash);
    }
    if (front.definition) {
        hash = XXH3_64bits_withSeed(front.definition, front.entries, hash);
    }
    for (size_t i = 0; i < front.present; i++) {
        const lp_cursor value = lp_pq_vector_value(&front, i);
        hash = XXH3_64bits_withSeed(value.data, value.len, hash);
    }
    return (lp_pq_sample){.entries = front.entries, .hash = hash};
}

/* Of each kind of page, the first two and then every power of eight: few, and far apart. */
lp_pq_sample lp_pq_chunk_sample(const lp_pq_chunk_pages *chunk, const lp_pq_vector *vector,
                                bool indexed)
{
    int32_t number = indexed ? chunk->indexed_pages : chunk->plain_pages;
    while (number > 0 && number % 8 == 0) {
        number /= 8;
    }
    return number <= 1 ? sample_of(*vector, SAMPLE_ENTRIES, chunk->leaf) : (lp_pq_sample){0};
}

static lp_status verify_page(lp_pq_decoder *decoder, const held_page *held, lp_error *err)
{
    lp_pq_page page = {.body = lp_buffer_bytes(&held->bytes)};
    if (!lp_pq_page_header_decode(&page.body, &page.header)) {
        return lp_fail(err, LP_CORRUPT, "damaged page header");
    }
    if (page.header.type == LP_PQ_DICTIONARY_PAGE) {
        return lp_pq_decoder_load_dictionary(decoder, &page, err);
    }
    LP_TRY(lp_pq_decoder_load(decoder, &page, err));
    const lp_pq_sample found = sample_of(decoder->vector, held->sample.entries, decoder->leaf);
    if (found.entries != held->sample.entries || found.hash != held->sample.hash) {
        return lp_fail(err, LP_CORRUPT, "a new page does not decode to the rows that it was given");
    }
    return LP_OK;
}

lp_status lp_pq_chunk_verify_samples(const lp_pq_chunk_pages *chunk, lp_error *err)
{
    size_t count;
    const held_page *pages = pages_of(chunk, &count);
    lp_pq_decoder decoder = {0};
    lp_pq_decoder_start(&decoder, chunk->leaf, chunk->codec);
    lp_status status = LP_OK;
    for (size_t i = 0; i < count && status == LP_OK; i++) {
        if (i == 0 ? pages[i].bytes.len > 0 : pages[i].sample.entries > 0) {
            status = verify_page(&decoder, &pages[i], err);
        }
    }
    lp_pq_decoder_release(&decoder);
    if (status != LP_OK) {
        lp_error_note(err, "checking what was encoded");
    }
    return status;
}

/* ---- Pages ---- */

static lp_status hold(lp_pq_chunk_pages *chunk, lp_pq_page_header header, lp_cursor lead,
                      lp_cursor body, held_page *page, lp_error *err)
{
    enum { LONGEST_HEADER = 48 };
    header.stored_size = lead.len + body.len;
    if (header.size > LARGEST_PAGE || header.stored_size > LARGEST_PAGE ||
        header.entries > INT32_MAX) {
        return lp_fail(err, LP_REFUSED, "one row is larger than a Parquet page can be");
    }
    header.has_crc = true;
    header.crc = lp_crc32_continue(lp_crc32(lead), body);
    LP_TRY_ALLOC(lp_buffer_reserve(&page->bytes, LONGEST_HEADER + header.stored_size), err);
    lp_pq_page_header_encode(&header, &page->bytes);
    chunk->uncompressed_size += (int64_t)(page->bytes.len + header.size);
    lp_buffer_append(&page->bytes, lead.data, lead.len);
    lp_buffer_append(&page->bytes, body.data, body.len);
    chunk->size += (int64_t)page->bytes.len;
    return lp_buffer_check(&page->bytes, err);
}

static held_page *add_place(lp_pq_chunk_pages *chunk)
{
    held_page *page = lp_buffer_extend(&chunk->pages, sizeof *page);
    if (page) {
        *page = (held_page){0};
    }
    return page;
}

lp_status lp_pq_chunk_add_page(lp_pq_chunk_pages *chunk, const lp_pq_new_page *page, lp_error *err)
{
    assert(!page->indexed || chunk->plain_pages == 0);
    assert(page->rows > 0);
    if (chunk->pages.len == 0) {
        LP_TRY_ALLOC(add_place(chunk), err);
    }
    held_page *held = add_place(chunk);
    LP_TRY_ALLOC(held, err);
    const lp_pq_page_header header = {
        .type = LP_PQ_DATA_PAGE,
        .encoding = page->indexed ? LP_PQ_RLE_DICTIONARY : chunk->encoding,
        .entries = (size_t)page->stats->entries,
        .size = page->size,
        .repetition_encoding = LP_PQ_RLE,
        .definition_encoding = LP_PQ_RLE,
    };
    LP_TRY(hold(chunk, header, page->lead, page->body, held, err));
    held->sample = page->sample;
    *(page->indexed ? &chunk->indexed_pages : &chunk->plain_pages) += 1;
    chunk->rows += (int64_t)page->rows;
    lp_pq_page_index_add(&chunk->index, chunk->leaf, page->stats, held->bytes.len, page->rows);
    lp_pq_stats_merge(&chunk->stats, lp_pq_order_of(chunk->leaf), page->stats);
    return lp_pq_stats_check(&chunk->stats, err);
}

lp_status lp_pq_chunk_add_dictionary(lp_pq_chunk_pages *chunk, lp_cursor body, size_t size,
                                     size_t entries, lp_error *err)
{
    assert(chunk->indexed_pages > 0);
    const lp_pq_page_header header = {
        .type = LP_PQ_DICTIONARY_PAGE, .encoding = LP_PQ_PLAIN, .entries = entries, .size = size};
    size_t count;
    return hold(chunk, header, (lp_cursor){0}, body, pages_of(chunk, &count), err);
}

void lp_pq_chunk_list_bytes(const lp_pq_chunk_pages *chunk, lp_buffer *cursors)
{
    size_t count;
    const held_page *pages = pages_of(chunk, &count);
    for (size_t i = 0; i < count; i++) {
        const lp_cursor bytes = lp_buffer_bytes(&pages[i].bytes);
        if (bytes.len > 0) {
            lp_buffer_append(cursors, &bytes, sizeof bytes);
        }
    }
}

/* ---- The footer's entry ---- */

static bool keep(const lp_buffer *bytes, lp_arena *arena, lp_cursor *out)
{
    *out = lp_cursor_of(lp_arena_copy(arena, lp_buffer_bytes(bytes)), bytes->len);
    return out->data && !bytes->failed;
}

lp_status lp_pq_chunk_describe(const lp_pq_chunk_pages *chunk, int64_t offset, lp_arena *arena,
                               lp_pq_chunk_entry *out, lp_error *err)
{
    size_t count;
    const held_page *dictionary = pages_of(chunk, &count);
    lp_pq_bounds bounds = {0};
    const bool has_bounds = lp_pq_bounds_state(&bounds, &chunk->stats, chunk->leaf, LONGEST_BOUND);
    *out = (lp_pq_chunk_entry){
        .codec = chunk->codec,
        .offset = offset,
        .data_offset = offset + (int64_t)dictionary->bytes.len,
        .size = chunk->size,
        .uncompressed_size = chunk->uncompressed_size,
        .indexed_pages = chunk->indexed_pages,
        .plain_pages = chunk->plain_pages,
        .encoding = chunk->plain_pages > 0 ? chunk->encoding : LP_PQ_PLAIN,
        .entries = chunk->stats.entries,
        .nulls = chunk->stats.nulls,
        .nans = chunk->stats.nans,
        .has_bounds = has_bounds,
        .lower_exact = bounds.lower_exact,
        .upper_exact = bounds.upper_exact,
    };
    lp_buffer column_index = {0};
    lp_buffer offset_index = {0};
    lp_pq_page_index_encode_bounds(&chunk->index, &column_index);
    lp_pq_page_index_encode_offsets(&chunk->index, out->data_offset, &offset_index);
    const bool kept = keep(&bounds.lower, arena, &out->lower) &&
                      keep(&bounds.upper, arena, &out->upper) &&
                      keep(&column_index, arena, &out->annexes[LP_PQ_COLUMN_INDEX].bytes) &&
                      keep(&offset_index, arena, &out->annexes[LP_PQ_OFFSET_INDEX].bytes);
    lp_pq_bounds_release(&bounds);
    lp_buffer_release(&column_index);
    lp_buffer_release(&offset_index);
    return kept ? LP_OK : lp_no_memory(err);
}

void lp_pq_chunk_release(lp_pq_chunk_pages *chunk)
{
    size_t count;
    held_page *pages = pages_of(chunk, &count);
    for (size_t i = 0; i < count; i++) {
        lp_buffer_release(&pages[i].bytes);
    }
    lp_buffer_release(&chunk->pages);
    lp_pq_stats_release(&chunk->stats);
    lp_pq_page_index_release(&chunk->index);
    *chunk = (lp_pq_chunk_pages){.leaf = chunk->leaf, .codec = chunk->codec};
}
