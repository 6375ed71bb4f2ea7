#include "parquet/page_index.h"

#include "codec/thrift.h"

enum { LONGEST_BOUND = 64 }; /* as parquet-java */

typedef enum { UNORDERED, ASCENDING, DESCENDING } boundary_order;

typedef struct {
    size_t size;
    size_t rows;
} extent;

static void note_direction(lp_pq_page_index *index, lp_pq_order order, const lp_buffer *before,
                           const lp_buffer *after)
{
    const int change = lp_pq_order_compare(order, lp_buffer_bytes(after), lp_buffer_bytes(before));
    index->has_risen |= change > 0;
    index->has_fallen |= change < 0;
}

static void add_bounds(lp_pq_page_index *index, const lp_pq_node *leaf, const lp_pq_stats *stats)
{
    const lp_pq_bounds *bounds = &index->current;
    if (!lp_pq_bounds_state(&index->current, stats, leaf, LONGEST_BOUND)) {
        index->unbounded = true;
        return;
    }
    lp_thrift_item_binary(&index->lowers, lp_buffer_bytes(&bounds->lower));
    lp_thrift_item_binary(&index->uppers, lp_buffer_bytes(&bounds->upper));
    if (index->has_previous) {
        note_direction(index, lp_pq_order_of(leaf), &index->previous.lower, &bounds->lower);
        note_direction(index, lp_pq_order_of(leaf), &index->previous.upper, &bounds->upper);
    }
    const lp_pq_bounds spare = index->previous;
    index->previous = index->current;
    index->current = spare;
    index->has_previous = true;
}

void lp_pq_page_index_add(lp_pq_page_index *index, const lp_pq_node *leaf, const lp_pq_stats *stats,
                          size_t size, size_t rows)
{
    const extent page = {.size = size, .rows = rows};
    lp_buffer_append(&index->extents, &page, sizeof page);
    index->pages++;

    const bool all_null = stats->nulls == stats->entries;
    lp_thrift_item_bool(&index->null_pages, all_null);
    lp_thrift_item_integer(&index->null_counts, stats->nulls);
    if (all_null) {
        lp_thrift_item_binary(&index->lowers, (lp_cursor){0});
        lp_thrift_item_binary(&index->uppers, (lp_cursor){0});
        index->unbounded |= lp_pq_order_of(leaf) == LP_PQ_UNORDERED;
    } else {
        add_bounds(index, leaf, stats);
    }
}

static void put_items(lp_thrift_writer *writer, int id, lp_thrift_type type, size_t count,
                      const lp_buffer *items)
{
    lp_thrift_put_list(writer, id, type, count);
    lp_buffer_append(writer->out, items->data, items->len);
    writer->out->failed |= items->failed;
}

void lp_pq_page_index_encode_bounds(const lp_pq_page_index *index, lp_buffer *out)
{
    if (index->unbounded) {
        return;
    }
    boundary_order order = ASCENDING;
    if (index->has_fallen) {
        order = index->has_risen ? UNORDERED : DESCENDING;
    }
    lp_thrift_writer writer = lp_thrift_begin(out);
    put_items(&writer, 1, LP_THRIFT_TRUE, index->pages, &index->null_pages);
    put_items(&writer, 2, LP_THRIFT_BINARY, index->pages, &index->lowers);
    put_items(&writer, 3, LP_THRIFT_BINARY, index->pages, &index->uppers);
    lp_thrift_put_i32(&writer, 4, (int32_t)order);
    put_items(&writer, 5, LP_THRIFT_I64, index->pages, &index->null_counts);
    lp_thrift_end(&writer);
}

void lp_pq_page_index_encode_offsets(const lp_pq_page_index *index, int64_t offset, lp_buffer *out)
{
    if (index->extents.failed) {
        out->failed = true;
        return;
    }
    const extent *pages = (const void *)index->extents.data;
    lp_thrift_writer writer = lp_thrift_begin(out);
    lp_thrift_put_list(&writer, 1, LP_THRIFT_STRUCT, index->pages);
    int64_t first_row = 0;
    for (size_t i = 0; i < index->pages; i++) {
        lp_thrift_writer location = lp_thrift_begin(out);
        lp_thrift_put_i64(&location, 1, offset);
        lp_thrift_put_i32(&location, 2, (int32_t)pages[i].size);
        lp_thrift_put_i64(&location, 3, first_row);
        lp_thrift_end(&location);
        offset += (int64_t)pages[i].size;
        first_row += (int64_t)pages[i].rows;
    }
    lp_thrift_end(&writer);
}

void lp_pq_page_index_release(lp_pq_page_index *index)
{
    lp_buffer_release(&index->extents);
    lp_pq_bounds_release(&index->previous);
    lp_pq_bounds_release(&index->current);
    lp_buffer_release(&index->null_pages);
    lp_buffer_release(&index->lowers);
    lp_buffer_release(&index->uppers);
    lp_buffer_release(&index->null_counts);
    *index = (lp_pq_page_index){0};
}
