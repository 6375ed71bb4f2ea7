#include "parquet/footer.h"

#include "parquet/schema_thrift.h"

enum { MAGIC_SIZE = 4, MOST_ROW_GROUPS = 1000 * 1000 };

typedef struct {
    lp_thrift_reader in;
    lp_arena *arena;
    int64_t data_end;
    lp_pq_footer *footer;
    lp_error *err;
} decoder;

static lp_status refuse_encryption(decoder *self)
{
    return lp_fail(self->err, LP_REFUSED, "encrypted Parquet files are not supported");
}

static void decode_statistics(lp_thrift_reader *in, lp_thrift_type type, lp_pq_chunk *chunk)
{
    lp_thrift_field field = {0};
    bool is_legacy[2] = {false, false};
    lp_thrift_struct(in, type);
    while (lp_thrift_next(in, &field)) {
        if (field.id == 2 || field.id == 6) { /* min, then min_value */
            chunk->claimed_minimum = lp_thrift_binary(in, field.type);
            is_legacy[0] = field.id == 2;
        } else if (field.id == 1 || field.id == 5) { /* max, then max_value */
            chunk->claimed_maximum = lp_thrift_binary(in, field.type);
            is_legacy[1] = field.id == 1;
        } else if (field.id == 3) {
            chunk->claimed_nulls = lp_thrift_i64(in, field.type);
            chunk->claims_nulls = true;
        } else {
            lp_thrift_skip(in, field.type);
        }
    }
    chunk->has_legacy_bounds = is_legacy[0] || is_legacy[1];
}

static lp_status decode_column_metadata(decoder *self, const lp_pq_node *leaf, lp_pq_chunk *chunk)
{
    lp_thrift_reader *in = &self->in;
    int32_t codec = 0;
    int64_t dictionary_offset = 0;
    lp_thrift_field field = {0};
    while (lp_thrift_next(in, &field)) {
        switch (field.id) {
        case 1:
            if (lp_thrift_i32(in, field.type) != leaf->physical) {
                lp_thrift_reject(in);
            }
            break;
        case 4:
            codec = lp_thrift_i32(in, field.type);
            break;
        case 5:
            chunk->entries = lp_thrift_i64(in, field.type);
            break;
        case 6:
            chunk->uncompressed_size = lp_thrift_i64(in, field.type);
            break;
        case 7:
            chunk->size = lp_thrift_i64(in, field.type);
            break;
        case 9:
            chunk->offset = lp_thrift_i64(in, field.type);
            break;
        case 11:
            dictionary_offset = lp_thrift_i64(in, field.type);
            break;
        case 12:
            decode_statistics(in, field.type, chunk);
            break;
        default:
            lp_thrift_skip(in, field.type);
        }
    }
    LP_TRY(lp_thrift_check(in, "footer", self->err));
    if (codec < 0 || codec > LP_CODEC_LZ4_RAW) {
        return lp_fail(self->err, LP_REFUSED, "the Parquet codec number %d is not supported",
                       codec);
    }
    chunk->codec = codec;
    /* Writers have stored zero for "none" in both offsets. */
    if (dictionary_offset > 0 && (dictionary_offset < chunk->offset || chunk->offset == 0)) {
        chunk->offset = dictionary_offset;
    }
    return LP_OK;
}

static lp_status decode_chunk(decoder *self, const lp_pq_node *leaf, lp_pq_chunk *chunk)
{
    lp_thrift_reader *in = &self->in;
    lp_thrift_field field = {0};
    while (lp_thrift_next(in, &field)) {
        switch (field.id) {
        case 1:
            if (lp_thrift_binary(in, field.type).len > 0) {
                return lp_fail(self->err, LP_REFUSED, "its columns are kept in other files");
            }
            break;
        case 3:
            lp_thrift_struct(in, field.type);
            LP_TRY(decode_column_metadata(self, leaf, chunk));
            break;
        case 4:
            chunk->has_offset_index = lp_thrift_i64(in, field.type) > 0;
            break;
        case 8:
        case 9:
            return refuse_encryption(self);
        default:
            lp_thrift_skip(in, field.type);
        }
    }
    return lp_thrift_check(in, "footer", self->err);
}

static lp_status check_row_group(decoder *self, lp_pq_row_group *group)
{
    const lp_pq_schema *schema = &self->footer->schema;
    if (!group->chunks || group->rows < 0 ||
        __builtin_add_overflow(self->footer->rows, group->rows, &self->footer->rows)) {
        return lp_fail(self->err, LP_CORRUPT, "damaged footer: a row group is incomplete");
    }
    for (size_t i = 0; i < schema->leaf_count && group->rows > 0; i++) {
        const lp_pq_chunk *chunk = &group->chunks[i];
        if (chunk->offset < MAGIC_SIZE || chunk->size <= 0 || chunk->uncompressed_size < 0 ||
            chunk->size > self->data_end - chunk->offset || chunk->entries < group->rows) {
            char path[LP_PQ_PATH_SIZE];
            return lp_fail(self->err, LP_CORRUPT,
                           "damaged footer: a chunk of the column %s does not fit the file",
                           lp_pq_node_path(schema->leaves[i], path));
        }
        group->size += chunk->size;
    }
    return LP_OK;
}

static lp_status decode_chunks(decoder *self, lp_thrift_type type, lp_pq_row_group *group)
{
    const lp_pq_schema *schema = &self->footer->schema;
    if (lp_thrift_struct_list(&self->in, type) != schema->leaf_count) {
        return lp_fail(self->err, LP_CORRUPT,
                       "damaged footer: a row group's columns are not those of the schema");
    }
    lp_pq_chunk *chunks = LP_NEW(self->arena, lp_pq_chunk, schema->leaf_count);
    LP_TRY_ALLOC(chunks, self->err);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        LP_TRY(decode_chunk(self, schema->leaves[i], &chunks[i]));
    }
    group->chunks = chunks;
    return LP_OK;
}

static lp_status decode_row_groups(decoder *self, lp_thrift_type type)
{
    lp_thrift_reader *in = &self->in;
    const size_t count = lp_thrift_struct_list(in, type);
    if (count > MOST_ROW_GROUPS) {
        return lp_fail(self->err, LP_REFUSED, "the file has more than %d row groups",
                       MOST_ROW_GROUPS);
    }
    lp_pq_row_group *groups = LP_NEW(self->arena, lp_pq_row_group, count);
    LP_TRY_ALLOC(groups, self->err);
    for (size_t i = 0; i < count; i++) {
        groups[i].rows = -1;
        lp_thrift_field field = {0};
        while (lp_thrift_next(in, &field)) {
            if (field.id == 1) {
                LP_TRY(decode_chunks(self, field.type, &groups[i]));
            } else if (field.id == 3) {
                groups[i].rows = lp_thrift_i64(in, field.type);
            } else {
                lp_thrift_skip(in, field.type);
            }
        }
        LP_TRY(lp_thrift_check(in, "footer", self->err));
        LP_TRY(check_row_group(self, &groups[i]));
    }
    self->footer->row_groups = groups;
    self->footer->row_group_count = count;
    return LP_OK;
}

static lp_status decode_keys(decoder *self, lp_thrift_type type)
{
    lp_thrift_reader *in = &self->in;
    for (size_t left = lp_thrift_struct_list(in, type); left > 0 && !in->malformed; left--) {
        lp_cursor texts[2] = {0};
        lp_thrift_field field = {0};
        while (lp_thrift_next(in, &field)) {
            if (field.id == 1 || field.id == 2) {
                texts[field.id - 1] = lp_thrift_binary(in, field.type);
            } else {
                lp_thrift_skip(in, field.type);
            }
        }
        const lp_property pair = {.key = lp_arena_copy(self->arena, texts[0]),
                                  .value = lp_arena_copy(self->arena, texts[1])};
        LP_TRY_ALLOC(pair.key && pair.value && LP_PUSH(self->arena, &self->footer->keys, pair),
                     self->err);
        self->footer->has_binary_keys |=
            strlen(pair.key) < texts[0].len || strlen(pair.value) < texts[1].len;
    }
    return LP_OK;
}

static lp_status decode_field(decoder *self, lp_thrift_field field)
{
    lp_thrift_reader *in = &self->in;
    lp_pq_footer *footer = self->footer;
    const uint8_t *start = in->rest.data;
    if (field.id == 2 && !footer->schema.root) {
        LP_TRY(lp_pq_schema_decode(in, field.type, self->arena, &footer->schema, self->err));
        footer->encoded_schema = lp_cursor_of(start, (size_t)(in->rest.data - start));
    } else if (field.id == 4 && footer->schema.root && !footer->row_groups) {
        LP_TRY(decode_row_groups(self, field.type));
    } else if (field.id == 5) {
        LP_TRY(decode_keys(self, field.type));
    } else if (field.id == 6) {
        footer->created_by = lp_arena_copy(self->arena, lp_thrift_binary(in, field.type));
        LP_TRY_ALLOC(footer->created_by, self->err);
    } else if (field.id == 8) {
        return refuse_encryption(self);
    } else {
        lp_thrift_skip(in, field.type);
    }
    return LP_OK;
}

lp_status lp_pq_footer_decode(lp_cursor bytes, int64_t data_end, lp_arena *arena, lp_pq_footer *out,
                              lp_error *err)
{
    *out = (lp_pq_footer){.created_by = ""};
    decoder self = {
        .in = {.rest = bytes}, .arena = arena, .data_end = data_end, .footer = out, .err = err};
    lp_thrift_field field = {0};
    while (lp_thrift_next(&self.in, &field)) {
        LP_TRY(decode_field(&self, field));
    }
    if (!out->row_groups) {
        lp_thrift_reject(&self.in);
    }
    return lp_thrift_check(&self.in, "footer", err);
}
