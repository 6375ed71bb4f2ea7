#include "parquet/column_writer.h"

#include <assert.h>

#include "parquet/dictionary_policy.h"

enum {
    /* Below this a page costs a reader more than compressing it again costs us. */
    SMALLEST_COPY = 16 * 1024,

    /* Long lists of nulls fill no bytes, so pages are bounded by entries too. */
    MOST_PAGE_ENTRIES = 1024 * 1024,
};

static bool is_indexing(const lp_pq_column_writer *column)
{
    return column->mode != LP_PQ_WRITING_PLAIN;
}

static double bloom_rate(const lp_pq_node *leaf)
{
    return leaf->field && leaf->physical != LP_PQ_BOOLEAN ? leaf->field->bloom_rate : 0;
}

static void start_chunk(lp_pq_column_writer *column)
{
    column->mode = column->leaf->physical == LP_PQ_BOOLEAN ? LP_PQ_WRITING_PLAIN : LP_PQ_ON_TRIAL;
    column->indexed_values = 0;
    column->input_repeats = false;
    lp_pq_dictionary_clear(&column->dictionary, lp_pq_value_width(column->leaf));
}

void lp_pq_column_init(lp_pq_column_writer *column, const lp_pq_node *leaf,
                       const lp_pq_write_options *options, lp_pq_allowance *allowance)
{
    *column = (lp_pq_column_writer){
        .leaf = leaf,
        .options = options,
        .allowance = allowance,
        .open.values.width = lp_pq_value_width(leaf),
        .chunk = {.leaf = leaf, .codec = options->compression.codec},
        .page_ratio = 1,
        .dictionary_ratio = 1,
    };
    start_chunk(column);
}

/* ---- Encoding a page ---- */

/* Appends the compressed body to `out`, and tells its size before compression. */
static lp_status encode_page(lp_pq_column_writer *column, const lp_pq_vector *page, size_t *size,
                             lp_buffer *out, lp_error *err)
{
    lp_buffer plain = {0};
    const lp_pq_encoded_page encoded =
        lp_pq_encode_page(column->leaf, column->chunk.encoding, page, &plain);
    *size = plain.len;
    lp_status status = lp_buffer_check(&plain, err);
    if (status == LP_OK) {
        status = lp_pq_compress_page(
            page->indices ? &column->indexed_effort : &column->plain_effort, column->allowance,
            column->options->compression, &encoded, out, err);
    }
    lp_buffer_release(&plain);
    return status;
}

/* Gives the chunk a finished page, which holds `values`. */
static lp_status add_page(lp_pq_column_writer *column, lp_pq_new_page page,
                          const lp_pq_vector *values, lp_error *err)
{
    if (!page.indexed) {
        lp_pq_bloom_add(&column->bloom, values);
    }
    lp_pq_allowance_earn(column->allowance, page.body.len);
    page.rows = values->rows;
    lp_pq_stats_clear(&column->page_stats);
    lp_pq_stats_add(&column->page_stats, lp_pq_order_of(column->leaf), values);
    page.stats = &column->page_stats;
    return lp_pq_chunk_add_page(&column->chunk, &page, err);
}

/* ---- The open page ---- */

static lp_status view_open_page(lp_pq_column_writer *column, lp_pq_vector *out, lp_error *err)
{
    lp_pq_open_page *open = &column->open;
    LP_TRY(lp_buffer_check(&open->repetition, err));
    LP_TRY(lp_buffer_check(&open->definition, err));
    *out = (lp_pq_vector){
        .entries = open->entries,
        .rows = open->rows,
        .present = open->present,
        .repetition = open->repetition.data,
        .definition = open->definition.data,
        .indices = is_indexing(column) ? (const void *)open->indices.data : NULL,
    };
    return lp_pq_value_buffer_view(is_indexing(column) ? &column->dictionary.values : &open->values,
                                   &out->values, err);
}

/* What the open page holds, in the unit that page_ratio is learnt in. */
static size_t open_page_weight(const lp_pq_column_writer *column)
{
    const lp_pq_open_page *open = &column->open;
    const size_t index_bits = (size_t)lp_pq_index_width(column->dictionary.values.count);
    return open->entries / 8 + 1 +
           (is_indexing(column) ? open->present * index_bits / 8 : open->values.data.len);
}

static lp_status encode_open_page(lp_pq_column_writer *column, lp_pq_vector *page, size_t *size,
                                  lp_buffer *body, lp_error *err)
{
    LP_TRY(view_open_page(column, page, err));
    LP_TRY(encode_page(column, page, size, body, err));
    column->page_ratio = (double)body->len / (double)open_page_weight(column);
    return LP_OK;
}

static void clear_open_page(lp_pq_open_page *open)
{
    open->entries = open->rows = open->present = 0;
    open->repetition.len = open->definition.len = open->indices.len = 0;
    lp_pq_value_buffer_clear(&open->values, open->values.width);
}

/* Writes the open page, which `page` views, and the rest of the chunk without the dictionary. */
static void spell_out_open_page(lp_pq_column_writer *column, const lp_pq_vector *page)
{
    column->mode = LP_PQ_WRITING_PLAIN;
    lp_pq_value_buffer_gather(&column->open.values, &page->values, page->indices, page->present);
    if (column->chunk.indexed_pages == 0) {
        lp_pq_dictionary_clear(&column->dictionary, page->values.width);
    }
}

static lp_status end_trial(lp_pq_column_writer *column, bool last, lp_error *err)
{
    lp_pq_vector page;
    LP_TRY(view_open_page(column, &page, err));
    column->trial_failed = !lp_pq_dictionary_pays(column, &page, last);
    column->mode = LP_PQ_INDEXING;
    if (column->trial_failed) {
        spell_out_open_page(column, &page);
    }
    return LP_OK;
}

static lp_status close_page(lp_pq_column_writer *column, bool last, lp_error *err)
{
    if (column->open.entries == 0) {
        return LP_OK;
    }
    if (column->mode == LP_PQ_ON_TRIAL) {
        LP_TRY(end_trial(column, last, err));
    }
    lp_pq_new_page page = {.indexed = is_indexing(column), .sample = column->open.sample};
    lp_pq_vector values;
    lp_buffer body = {0};
    lp_status status = encode_open_page(column, &values, &page.size, &body, err);
    if (status == LP_OK) {
        page.body = lp_buffer_bytes(&body);
        status = add_page(column, page, &values, err);
    }
    lp_buffer_release(&body);
    clear_open_page(&column->open);
    return status;
}

static bool open_page_is_full(const lp_pq_column_writer *column)
{
    const lp_pq_open_page *open = &column->open;
    return open->rows >= (size_t)column->options->page_rows || open->entries >= MOST_PAGE_ENTRIES ||
           open->values.data.len >= (size_t)column->options->page_size;
}

/* `*unchanged` tells whether the vector's own indices are also ours. */
static lp_status add_to_open_page(lp_pq_column_writer *column, const lp_pq_vector *vector,
                                  bool *unchanged, lp_error *err)
{
    lp_pq_open_page *open = &column->open;
    if (open->entries == 0) {
        open->sample = lp_pq_chunk_sample(&column->chunk, vector, is_indexing(column));
    }
    if (vector->repetition) {
        lp_buffer_append(&open->repetition, vector->repetition, vector->entries);
    }
    if (vector->definition) {
        lp_buffer_append(&open->definition, vector->definition, vector->entries);
    }
    open->entries += vector->entries;
    open->rows += vector->rows;
    open->present += vector->present;
    *unchanged = false;
    if (!is_indexing(column)) {
        lp_pq_value_buffer_gather(&open->values, &vector->values, vector->indices, vector->present);
        return lp_buffer_check(&open->values.data, err);
    }
    uint32_t *indices = lp_buffer_extend(&open->indices, vector->present * sizeof *indices);
    LP_TRY_ALLOC(indices, err);
    column->indexed_values += vector->present;
    return lp_pq_dictionary_index(&column->dictionary, vector, indices, unchanged, err);
}

/* ---- Reusing compressed bytes ---- */

static bool may_reuse(const lp_pq_column_writer *column, const lp_pq_vector *vector)
{
    return vector->stored && vector->stored->codec == column->chunk.codec && vector->present > 0;
}

/* `page` has its bytes and its size. */
static lp_status add_reused_page(lp_pq_column_writer *column, const lp_pq_vector *vector,
                                 lp_pq_new_page page, lp_error *err)
{
    page.indexed = is_indexing(column);
    page.sample = lp_pq_chunk_sample(&column->chunk, vector, page.indexed);
    column->moved.copied++;
    return add_page(column, page, vector, err);
}

static lp_status copy_page(lp_pq_column_writer *column, const lp_pq_vector *vector, lp_error *err)
{
    const lp_pq_new_page page = {.body = vector->stored->page, .size = vector->stored->page_size};
    return add_reused_page(column, vector, page, err);
}

static lp_status reuse_plain_values(lp_pq_column_writer *column, const lp_pq_vector *vector,
                                    bool *reused, lp_error *err)
{
    const lp_pq_stored *stored = vector->stored;
    lp_buffer levels = {0};
    lp_buffer lead = {0};
    lp_pq_encode_page_levels(column->leaf, vector, &levels);
    lp_pq_new_page page = {.body = stored->plain, .size = levels.len + stored->plain_size};
    *reused = lp_compress_prepend(stored->codec, lp_buffer_bytes(&levels), &page.body,
                                  stored->plain_size, &lead);
    page.lead = lp_buffer_bytes(&lead);
    lp_status status = levels.failed ? lp_no_memory(err) : lp_buffer_check(&lead, err);
    if (status == LP_OK && *reused) {
        status = close_page(column, false, err);
    }
    if (status == LP_OK && *reused) {
        /* The indices are 0, 1, 2 and so on: without them, the dictionary is the values. */
        lp_pq_vector values = *vector;
        values.indices = NULL;
        status = add_reused_page(column, &values, page, err);
    }
    lp_buffer_release(&levels);
    lp_buffer_release(&lead);
    return status;
}

static lp_status reuse_as_plain(lp_pq_column_writer *column, const lp_pq_vector *vector,
                                bool *reused, lp_error *err)
{
    const lp_pq_stored *stored = vector->stored;
    if (vector->encoding != column->chunk.encoding) {
        return LP_OK;
    }
    if (!vector->indices && stored->page.len > 0 && stored->page_size >= SMALLEST_COPY) {
        *reused = true;
        LP_TRY(close_page(column, false, err));
        return copy_page(column, vector, err);
    }
    if (stored->plain.len > 0 && stored->plain_size >= SMALLEST_COPY) {
        return reuse_plain_values(column, vector, reused, err);
    }
    return LP_OK;
}

/* A full page whose dictionary is a prefix of ours stays as it is: that copies large row groups. */
static bool may_keep_indices(const lp_pq_column_writer *column, const lp_pq_vector *vector)
{
    const lp_pq_dictionary *dictionary = &column->dictionary;
    return column->mode == LP_PQ_INDEXING && vector->indices && vector->stored->page.len > 0 &&
           vector->rows >= (size_t)column->options->page_rows / 2 &&
           dictionary->source_id == vector->dictionary_id &&
           dictionary->unchanged == dictionary->translated;
}

static lp_status reuse_as_indexed(lp_pq_column_writer *column, const lp_pq_vector *vector,
                                  lp_error *err)
{
    bool unchanged;
    LP_TRY(close_page(column, false, err));
    LP_TRY(add_to_open_page(column, vector, &unchanged, err));
    if (!unchanged) {
        column->moved.remapped++;
        return LP_OK;
    }
    clear_open_page(&column->open);
    return copy_page(column, vector, err);
}

/* ---- Appending ---- */

/* How many of the vector's rows the open page has room for; at least one. */
static size_t rows_that_fit(const lp_pq_column_writer *column, const lp_pq_vector *vector)
{
    const lp_pq_open_page *open = &column->open;
    size_t rows = LP_MIN((size_t)column->options->page_rows - open->rows, vector->rows);
    if (vector->entries > MOST_PAGE_ENTRIES - open->entries) {
        rows = LP_MIN(rows, vector->rows * (MOST_PAGE_ENTRIES - open->entries) / vector->entries);
    }
    if (is_indexing(column) && vector->indices) {
        return LP_MAX(rows, 1);
    }
    /* Values can be uneven, so the estimate is checked until it holds. */
    const size_t room = (size_t)column->options->page_size - open->values.data.len;
    while (rows > 1) {
        lp_pq_vector rest = *vector;
        const lp_pq_vector front = lp_pq_vector_take(&rest, rows, column->leaf->definition_level);
        const size_t size = lp_pq_vector_plain_size(&front);
        if (size <= room + (size_t)column->options->page_size / 8) {
            break;
        }
        rows = LP_MIN(rows - 1, (size_t)((double)rows * (double)room / (double)size) + 1);
    }
    return LP_MAX(rows, 1);
}

/* Closes the page, or gives up the dictionary, if that is due. `next` starts a row. */
static lp_status prepare_for(lp_pq_column_writer *column, const lp_pq_vector *next, lp_error *err)
{
    if (column->chunk.rows == 0 && column->open.entries == 0) {
        if (bloom_rate(column->leaf) > 0) {
            LP_TRY(lp_pq_bloom_start(&column->bloom, (size_t)column->options->bloom_size, err));
        }
        /* The last chunk's verdict stands, unless the input suggests that the data has changed. */
        if (column->trial_failed && next->stored && next->dictionary_gain < 1) {
            column->mode = LP_PQ_WRITING_PLAIN;
        }
    }
    if (column->chunk.plain_pages == 0 && !next->indices && next->present > 0) {
        column->chunk.encoding = next->encoding;
    }
    column->input_repeats |= next->dictionary_gain >= 2;
    if (is_indexing(column) && lp_pq_dictionary_is_full(column, next)) {
        LP_TRY(close_page(column, false, err));
        column->mode = LP_PQ_WRITING_PLAIN;
    }
    return open_page_is_full(column) ? close_page(column, false, err) : LP_OK;
}

static lp_status try_reuse(lp_pq_column_writer *column, const lp_pq_vector *vector, bool *reused,
                           lp_error *err)
{
    *reused = false;
    if (!may_reuse(column, vector)) {
        return LP_OK;
    }
    if (!is_indexing(column)) {
        return reuse_as_plain(column, vector, reused, err);
    }
    *reused = may_keep_indices(column, vector);
    return *reused ? reuse_as_indexed(column, vector, err) : LP_OK;
}

/* Pages are cut between rows only, as the offset index requires. */
static lp_status continue_row(lp_pq_column_writer *column, const lp_pq_vector *more, lp_error *err)
{
    if (column->open.entries == 0) {
        column->reused_half_a_row = true;
        return lp_fail(err, LP_CORRUPT, "a page starts mid-row although its file says otherwise");
    }
    if (is_indexing(column) && lp_pq_dictionary_may_overflow(column, more)) {
        lp_pq_vector page;
        LP_TRY(view_open_page(column, &page, err));
        spell_out_open_page(column, &page);
    }
    bool unchanged;
    return add_to_open_page(column, more, &unchanged, err);
}

lp_status lp_pq_column_append(lp_pq_column_writer *column, const lp_pq_vector *vector,
                              lp_error *err)
{
    const uint8_t defined = column->leaf->definition_level;
    lp_pq_vector rest = *vector;
    bool unchanged;
    if (lp_pq_is_surely_unique(column, vector)) {
        column->mode = LP_PQ_WRITING_PLAIN;
    }
    if (rest.entries > 0 && rest.repetition && rest.repetition[0] != 0) {
        const lp_pq_vector end_of_row = lp_pq_vector_take(&rest, 0, defined);
        LP_TRY(continue_row(column, &end_of_row, err));
    }
    while (rest.entries > 0) {
        bool reused;
        LP_TRY(prepare_for(column, &rest, err));
        LP_TRY(try_reuse(column, &rest, &reused, err));
        if (reused) {
            return LP_OK;
        }
        const lp_pq_vector front = lp_pq_vector_take(&rest, rows_that_fit(column, &rest), defined);
        LP_TRY(add_to_open_page(column, &front, &unchanged, err));
    }
    if (vector->stored) {
        *(vector->indices && is_indexing(column) ? &column->moved.remapped
                                                 : &column->moved.repacked) += 1;
    }
    return LP_OK;
}

/* ---- Sizes, and the end of a chunk ---- */

static lp_status compress_dictionary(lp_pq_column_writer *column, lp_buffer *out, lp_error *err)
{
    const lp_buffer *entries = &column->dictionary.values.data;
    LP_TRY(lp_compress(column->options->compression, lp_buffer_bytes(entries), out, err));
    if (entries->len > 0) {
        column->dictionary_ratio = (double)out->len / (double)entries->len;
    }
    return LP_OK;
}

int64_t lp_pq_column_estimate(const lp_pq_column_writer *column)
{
    const double open = column->open.entries ? (double)open_page_weight(column) : 0;
    const double dictionary = (double)column->dictionary.values.data.len;
    return column->chunk.size +
           (int64_t)(open * column->page_ratio + dictionary * column->dictionary_ratio);
}

lp_status lp_pq_column_measure(lp_pq_column_writer *column, lp_error *err)
{
    if (column->mode == LP_PQ_ON_TRIAL && column->open.present >= LP_PQ_FEWEST_FOR_VERDICT) {
        LP_TRY(end_trial(column, false, err));
    }
    lp_buffer body = {0};
    lp_status status = compress_dictionary(column, &body, err);
    if (status == LP_OK && column->open.entries > 0) {
        lp_pq_vector page;
        size_t size;
        body.len = 0;
        status = encode_open_page(column, &page, &size, &body, err);
    }
    lp_buffer_release(&body);
    return status;
}

static lp_status add_dictionary(lp_pq_column_writer *column, lp_error *err)
{
    lp_pq_vector entries = {.present = column->dictionary.values.count};
    LP_TRY(lp_pq_value_buffer_view(&column->dictionary.values, &entries.values, err));
    lp_pq_bloom_add(&column->bloom, &entries);
    lp_buffer body = {0};
    lp_status status = compress_dictionary(column, &body, err);
    if (status == LP_OK) {
        status =
            lp_pq_chunk_add_dictionary(&column->chunk, lp_buffer_bytes(&body),
                                       column->dictionary.values.data.len, entries.present, err);
    }
    lp_buffer_release(&body);
    return status;
}

lp_status lp_pq_column_close_chunk(lp_pq_column_writer *column, lp_error *err)
{
    LP_TRY(close_page(column, true, err));
    if (column->chunk.indexed_pages > 0) {
        LP_TRY(add_dictionary(column, err));
    }
    return lp_pq_chunk_verify_samples(&column->chunk, err);
}

static lp_status describe_bloom(lp_pq_column_writer *column, lp_arena *arena, lp_cursor *out,
                                lp_error *err)
{
    lp_buffer bytes = {0};
    lp_pq_bloom_finish(&column->bloom, bloom_rate(column->leaf), &bytes);
    *out = lp_cursor_of(lp_arena_copy(arena, lp_buffer_bytes(&bytes)), bytes.len);
    const bool kept = out->data && !bytes.failed;
    lp_buffer_release(&bytes);
    return kept ? LP_OK : lp_no_memory(err);
}

lp_status lp_pq_column_next_chunk(lp_pq_column_writer *column, int64_t offset, lp_arena *arena,
                                  lp_pq_chunk_entry *out, lp_error *err)
{
    assert(column->open.entries == 0);
    LP_TRY(lp_pq_chunk_describe(&column->chunk, offset, arena, out, err));
    out->dictionary_values = out->indexed_pages ? (int64_t)column->dictionary.values.count : 0;
    if (bloom_rate(column->leaf) > 0) {
        LP_TRY(describe_bloom(column, arena, &out->annexes[LP_PQ_BLOOM_FILTER].bytes, err));
    }
    column->size += column->chunk.size;
    lp_pq_stats_merge(&column->stats, lp_pq_order_of(column->leaf), &column->chunk.stats);
    lp_pq_chunk_release(&column->chunk);
    start_chunk(column);
    return lp_pq_stats_check(&column->stats, err);
}

void lp_pq_column_release(lp_pq_column_writer *column)
{
    lp_buffer_release(&column->open.repetition);
    lp_buffer_release(&column->open.definition);
    lp_buffer_release(&column->open.indices);
    lp_pq_value_buffer_release(&column->open.values);
    lp_pq_stats_release(&column->page_stats);
    lp_pq_chunk_release(&column->chunk);
    lp_pq_dictionary_release(&column->dictionary);
    lp_buffer_release(&column->bloom.blocks);
    lp_pq_stats_release(&column->stats);
}
