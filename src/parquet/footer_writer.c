#include "parquet/footer_writer.h"

#include <stdio.h>

#include "base/version.h"
#include "parquet/schema_thrift.h"

static size_t depth_of(const lp_pq_node *node)
{
    return node->parent ? depth_of(node->parent) + 1 : 0;
}

static void put_path(const lp_pq_node *node, lp_buffer *out)
{
    if (node->parent) {
        put_path(node->parent, out);
        lp_thrift_item_binary(out, lp_cursor_of_text(node->name));
    }
}

static void put_statistics(const lp_pq_node *leaf, const lp_pq_chunk_entry *chunk,
                           lp_thrift_writer out)
{
    lp_thrift_put_i64(&out, 3, chunk->nulls);
    if (chunk->has_bounds) {
        lp_thrift_put_binary(&out, 5, chunk->upper);
        lp_thrift_put_binary(&out, 6, chunk->lower);
        lp_thrift_put_bool(&out, 7, chunk->upper_exact);
        lp_thrift_put_bool(&out, 8, chunk->lower_exact);
    }
    if (leaf->physical == LP_PQ_FLOAT || leaf->physical == LP_PQ_DOUBLE) {
        lp_thrift_put_i64(&out, 9, chunk->nans);
    }
    lp_thrift_end(&out);
}

static void put_page_count(lp_pq_page_type type, lp_pq_encoding encoding, int32_t count,
                           lp_buffer *out)
{
    if (count > 0) {
        lp_thrift_writer entry = lp_thrift_begin(out);
        lp_thrift_put_i32(&entry, 1, (int32_t)type);
        lp_thrift_put_i32(&entry, 2, (int32_t)encoding);
        lp_thrift_put_i32(&entry, 3, count);
        lp_thrift_end(&entry);
    }
}

static void put_encodings(const lp_pq_chunk_entry *chunk, lp_thrift_writer *out, int id)
{
    lp_pq_encoding used[4] = {chunk->encoding, LP_PQ_RLE};
    size_t count = 2;
    if (chunk->indexed_pages > 0) {
        used[count++] = LP_PQ_RLE_DICTIONARY;
        if (chunk->encoding != LP_PQ_PLAIN) {
            used[count++] = LP_PQ_PLAIN; /* the dictionary page's */
        }
    }
    lp_thrift_put_list(out, id, LP_THRIFT_I32, count);
    for (size_t i = 0; i < count; i++) {
        lp_thrift_item_integer(out->out, used[i]);
    }
}

/* Readers drop row groups by the dictionary alone when this says that no page is plain. */
static void put_encoding_stats(const lp_pq_chunk_entry *chunk, lp_thrift_writer *out, int id)
{
    const bool indexed = chunk->indexed_pages > 0;
    lp_thrift_put_list(out, id, LP_THRIFT_STRUCT, (indexed ? 2U : 0U) + (chunk->plain_pages > 0));
    put_page_count(LP_PQ_DICTIONARY_PAGE, LP_PQ_PLAIN, indexed, out->out);
    put_page_count(LP_PQ_DATA_PAGE, LP_PQ_RLE_DICTIONARY, chunk->indexed_pages, out->out);
    put_page_count(LP_PQ_DATA_PAGE, chunk->encoding, chunk->plain_pages, out->out);
}

static void put_annex(const lp_pq_annex *annex, lp_thrift_writer *out, int offset_id)
{
    if (annex->bytes.len > 0) {
        lp_thrift_put_i64(out, offset_id, annex->offset);
        lp_thrift_put_i32(out, offset_id + 1, (int32_t)annex->bytes.len);
    }
}

static void put_column_metadata(const lp_pq_node *leaf, const lp_pq_chunk_entry *chunk,
                                lp_thrift_writer out)
{
    const bool indexed = chunk->indexed_pages > 0;
    lp_thrift_put_i32(&out, 1, leaf->physical);
    put_encodings(chunk, &out, 2);
    lp_thrift_put_list(&out, 3, LP_THRIFT_BINARY, depth_of(leaf));
    put_path(leaf, out.out);
    lp_thrift_put_i32(&out, 4, (int32_t)chunk->codec);
    lp_thrift_put_i64(&out, 5, chunk->entries);
    lp_thrift_put_i64(&out, 6, chunk->uncompressed_size);
    lp_thrift_put_i64(&out, 7, chunk->size);
    lp_thrift_put_i64(&out, 9, chunk->data_offset);
    if (indexed) {
        lp_thrift_put_i64(&out, 11, chunk->offset);
    }
    put_statistics(leaf, chunk, lp_thrift_put_struct(&out, 12));
    put_encoding_stats(chunk, &out, 13);
    put_annex(&chunk->annexes[LP_PQ_BLOOM_FILTER], &out, 14);
    lp_thrift_end(&out);
}

/* The 16-bit ordinal is optional, and is left out so that it cannot wrap. */
static void put_row_group(const lp_pq_schema *schema, const lp_pq_group_entry *group,
                          lp_thrift_writer out)
{
    int64_t size = 0;
    int64_t uncompressed_size = 0;
    lp_thrift_put_list(&out, 1, LP_THRIFT_STRUCT, schema->leaf_count);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const lp_pq_chunk_entry *chunk = &group->chunks[i];
        lp_thrift_writer column = lp_thrift_begin(out.out);
        lp_thrift_put_i64(&column, 2, 0);
        put_column_metadata(schema->leaves[i], chunk, lp_thrift_put_struct(&column, 3));
        put_annex(&chunk->annexes[LP_PQ_OFFSET_INDEX], &column, 4);
        put_annex(&chunk->annexes[LP_PQ_COLUMN_INDEX], &column, 6);
        lp_thrift_end(&column);
        size += chunk->size;
        uncompressed_size += chunk->uncompressed_size;
    }
    lp_thrift_put_i64(&out, 2, uncompressed_size);
    lp_thrift_put_i64(&out, 3, group->rows);
    lp_thrift_put_i64(&out, 5, group->offset);
    lp_thrift_put_i64(&out, 6, size);
    lp_thrift_end(&out);
}

static void put_keys(const lp_properties *keys, lp_thrift_writer *out, int id)
{
    lp_thrift_put_list(out, id, LP_THRIFT_STRUCT, keys->count);
    for (size_t i = 0; i < keys->count; i++) {
        lp_thrift_writer pair = lp_thrift_begin(out->out);
        lp_thrift_put_text(&pair, 1, keys->items[i].key);
        lp_thrift_put_text(&pair, 2, keys->items[i].value);
        lp_thrift_end(&pair);
    }
}

static void put_file_metadata(const lp_pq_schema *schema, const lp_pq_group_entries *groups,
                              const lp_properties *keys, const char *writer_prefix,
                              lp_thrift_writer out)
{
    enum { TYPE_DEFINED_ORDER = 1 };
    int64_t rows = 0;
    for (size_t i = 0; i < groups->count; i++) {
        rows += groups->items[i].rows;
    }
    lp_thrift_put_i32(&out, 1, 1);
    lp_pq_schema_encode(schema, &out, 2);
    lp_thrift_put_i64(&out, 3, rows);
    lp_thrift_put_list(&out, 4, LP_THRIFT_STRUCT, groups->count);
    for (size_t i = 0; i < groups->count; i++) {
        put_row_group(schema, &groups->items[i], lp_thrift_begin(out.out));
    }
    if (keys && keys->count > 0) {
        put_keys(keys, &out, 5);
    }
    char writer[256];
    snprintf(writer, sizeof writer, "%s%s", writer_prefix ? writer_prefix : "", lp_version_long());
    lp_thrift_put_text(&out, 6, writer);
    lp_thrift_put_list(&out, 7, LP_THRIFT_STRUCT, schema->leaf_count);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        lp_thrift_item_choice(out.out, TYPE_DEFINED_ORDER);
    }
    lp_thrift_end(&out);
}

void lp_pq_footer_encode(const lp_pq_schema *schema, const lp_pq_group_entries *groups,
                         const lp_properties *keys, const char *writer_prefix, int64_t offset,
                         lp_buffer *out)
{
    for (int kind = 0; kind < LP_PQ_ANNEX_COUNT; kind++) {
        for (size_t group = 0; group < groups->count; group++) {
            for (size_t leaf = 0; leaf < schema->leaf_count; leaf++) {
                lp_pq_annex *annex = &groups->items[group].chunks[leaf].annexes[kind];
                annex->offset = offset;
                offset += (int64_t)annex->bytes.len;
                lp_buffer_append(out, annex->bytes.data, annex->bytes.len);
            }
        }
    }
    const size_t start = out->len;
    put_file_metadata(schema, groups, keys, writer_prefix, lp_thrift_begin(out));
    lp_buffer_u32(out, (uint32_t)(out->len - start));
    lp_buffer_text(out, "PAR1");
}
