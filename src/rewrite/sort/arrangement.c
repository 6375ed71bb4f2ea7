#include "rewrite/sort/arrangement.h"

#include "model/value_folder.h"

/* A group is whether the value stands alone, and then how many standing values are below it. */
enum { SHARES, STANDS_ALONE };
enum { GROUP_WIDTH = 1 + sizeof(uint32_t), DEPTHS_PER_PIECE = 64 };

/* ---- Choosing the pieces ---- */

static lp_status add_piece(lp_arrangement *self, lp_key_piece piece, lp_arena *arena, lp_error *err)
{
    if (piece.field.leaf) {
        self->is_key[piece.field.leaf->first_leaf] = true;
    }
    LP_TRY_ALLOC(LP_PUSH(arena, &self->pieces, piece), err);
    return LP_OK;
}

/* A void key, or one that files do not store, is the same in all rows: its leaf is left NULL. */
static lp_status find_field(const lp_arrangement *self, lp_sort_key key, lp_key_field *out,
                            lp_error *err)
{
    *out = (lp_key_field){0};
    if (key.transform.kind != LP_TRANSFORM_VOID && lp_key_field_find(self->schema, key, out) &&
        !lp_transform_fits(key.transform, &out->leaf->field->type)) {
        return lp_fail(err, LP_REFUSED,
                       "rows cannot be arranged by %s: its transform is unknown, or does not fit "
                       "its type",
                       out->leaf->field->name);
    }
    return LP_OK;
}

static lp_status add_field(lp_arrangement *self, lp_sort_key key, lp_arena *arena, lp_error *err)
{
    lp_key_field field;
    LP_TRY(find_field(self, key, &field, err));
    return field.leaf
               ? add_piece(self, (lp_key_piece){LP_PIECE_FIELD, field, field.width}, arena, err)
               : LP_OK;
}

static lp_sort_key key_of(const lp_partition_field *field)
{
    return (lp_sort_key){.field_id = field->source_id, .transform = field->transform};
}

static lp_status encode_standing(lp_arrangement *self, const lp_key_field *field, lp_arena *arena,
                                 lp_error *err)
{
    const lp_dynamic_partition *dynamic = self->task->dynamic;
    LP_TRY_ALLOC(self->standing = LP_NEW(arena, lp_cursor, dynamic->standing_count), err);
    lp_pq_value_buffer buffer = {.width = field->width};
    for (size_t i = 0; i < dynamic->standing_count; i++) {
        lp_key_encode(field, &dynamic->standing[i], &buffer);
    }
    lp_pq_values keys;
    lp_status status = lp_pq_value_buffer_view(&buffer, &keys, err);
    for (size_t i = 0; i < dynamic->standing_count && status == LP_OK; i++) {
        const lp_cursor key = lp_pq_value_at(&keys, i);
        self->standing[i] = lp_cursor_of(lp_arena_copy(arena, key), key.len);
        status = self->standing[i].data ? LP_OK : lp_no_memory(err);
    }
    lp_pq_value_buffer_release(&buffer);
    LP_TRY(status);
    lp_keys_sort(self->standing, dynamic->standing_count);
    return LP_OK;
}

static lp_status add_dynamic(lp_arrangement *self, lp_arena *arena, lp_error *err)
{
    const lp_order *order = self->task->order;
    const int32_t id = self->task->dynamic->field_id;
    const bool leads = order && lp_order_is_lexical(order) && order->key_count > 0 &&
                       order->keys[0].field_id == id &&
                       order->keys[0].transform.kind == LP_TRANSFORM_IDENTITY;
    const lp_sort_key key = leads ? order->keys[0] : (lp_sort_key){.field_id = id};
    lp_key_field field;
    LP_TRY(find_field(self, key, &field, err));
    if (!field.leaf) {
        return LP_OK;
    }
    self->shared_follow = leads;
    LP_TRY(encode_standing(self, &field, arena, err));
    LP_TRY(add_piece(self, (lp_key_piece){LP_PIECE_GROUP, field, GROUP_WIDTH}, arena, err));
    return leads ? LP_OK : add_field(self, key, arena, err);
}

static lp_status add_curve(lp_arrangement *self, lp_key_scan inputs, lp_arena *arena, lp_error *err)
{
    const lp_order *order = self->task->order;
    if (order->key_count > LP_MAX_CURVE_KEYS) {
        return lp_fail(err, LP_USAGE, "a curve takes at most %d columns", LP_MAX_CURVE_KEYS);
    }
    lp_sort_key keys[LP_MAX_CURVE_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < order->key_count; i++) {
        LP_TRY(find_field(self, order->keys[i], &self->axes[count], err));
        if (self->axes[count].leaf) {
            self->is_key[self->axes[count].leaf->first_leaf] = true;
            keys[count++] = order->keys[i];
        }
    }
    if (count < 2) {
        return count == 1 ? add_field(self, keys[0], arena, err) : LP_OK;
    }
    inputs.keys = keys;
    inputs.key_count = count;
    LP_TRY(lp_ranks_sample(&inputs, arena, self->ranks, err));
    lp_curve_init(&self->curve, order->kind, count);
    return add_piece(self, (lp_key_piece){LP_PIECE_CURVE, .width = sizeof(uint64_t)}, arena, err);
}

static lp_status add_order(lp_arrangement *self, const lp_key_scan *inputs, lp_arena *arena,
                           lp_error *err)
{
    const lp_order *order = self->task->order;
    if (!lp_order_is_lexical(order)) {
        return add_curve(self, *inputs, arena, err);
    }
    for (size_t i = 0; i < order->key_count; i++) {
        LP_TRY(add_field(self, order->keys[i], arena, err));
    }
    return LP_OK;
}

/* Without any piece, every key is one zero byte. */
static size_t key_width_of(const lp_arrangement *self)
{
    size_t width = 0;
    for (size_t i = 0; i < self->pieces.count; i++) {
        if (self->pieces.items[i].width == 0) {
            return 0;
        }
        width += self->pieces.items[i].width;
    }
    return LP_MAX(width, 1);
}

lp_status lp_arrangement_make(lp_arrangement *arrangement, const lp_task *task,
                              const lp_pq_schema *schema, const lp_key_scan *inputs,
                              lp_arena *arena, lp_error *err)
{
    *arrangement = (lp_arrangement){.task = task, .schema = schema, .shared_follow = true};
    LP_TRY_ALLOC(arrangement->is_key = LP_NEW(arena, bool, schema->leaf_count), err);
    for (size_t i = 0; task->repartition && i < task->repartition->spec->field_count; i++) {
        LP_TRY(add_field(arrangement, key_of(&task->repartition->spec->fields[i]), arena, err));
    }
    arrangement->partition_pieces = arrangement->pieces.count;
    if (task->dynamic) {
        LP_TRY(add_dynamic(arrangement, arena, err));
    }
    if (task->order) {
        LP_TRY(add_order(arrangement, inputs, arena, err));
    }
    arrangement->key_width = key_width_of(arrangement);
    return LP_OK;
}

/* ---- Making keys ---- */

typedef struct {
    const lp_arrangement *arrangement;
    const lp_block_set *set;
    const lp_block *block;
    lp_pq_value_buffer fields[LP_MAX_CURVE_KEYS]; /* what a group or a curve is made from */
    lp_pq_value_buffer keys;
    lp_pq_value_buffer piece;
    lp_pq_value_buffer joined;
} key_maker;

static lp_status encode_field(const key_maker *self, const lp_key_field *field,
                              lp_pq_value_buffer *buffer, lp_pq_values *out, lp_error *err)
{
    const size_t leaf = field->leaf->first_leaf;
    lp_key_encode_part(field, &self->block->parts[leaf], &self->set->columns[leaf], buffer);
    return lp_pq_value_buffer_view(buffer, out, err);
}

static lp_status encode_groups(key_maker *self, const lp_key_field *field, uint8_t *to,
                               lp_error *err)
{
    const lp_cursor *standing = self->arrangement->standing;
    const size_t count = self->arrangement->task->dynamic->standing_count;
    lp_pq_values values;
    LP_TRY(encode_field(self, field, &self->fields[0], &values, err));
    for (size_t row = 0; row < values.count; row++, to += GROUP_WIDTH) {
        const lp_cursor value = lp_pq_value_at(&values, row);
        const size_t below = lp_keys_before(standing, count, value);
        to[0] = below < count && lp_cursor_equal(standing[below], value) ? STANDS_ALONE : SHARES;
        lp_store_u32(to + 1, __builtin_bswap32((uint32_t)below));
    }
    return LP_OK;
}

static lp_status encode_positions(key_maker *self, uint8_t *to, lp_error *err)
{
    const lp_arrangement *arrangement = self->arrangement;
    const size_t axis_count = arrangement->curve.axes;
    const size_t rows = self->block->rows;
    lp_pq_values values[LP_MAX_CURVE_KEYS];
    for (size_t i = 0; i < axis_count; i++) {
        LP_TRY(encode_field(self, &arrangement->axes[i], &self->fields[i], &values[i], err));
    }
    for (size_t first = 0; first < rows; first += LP_CURVE_BATCH) {
        lp_curve_axis axes[LP_MAX_CURVE_KEYS];
        uint64_t positions[LP_CURVE_BATCH];
        for (size_t i = 0; i < axis_count; i++) {
            lp_ranks_find(&arrangement->ranks[i], &values[i], first, axes[i]);
        }
        lp_curve_locate(&arrangement->curve, axes, positions);
        for (size_t i = 0; i < LP_MIN(rows - first, LP_CURVE_BATCH); i++) {
            lp_store_u64(to + (first + i) * sizeof *positions, __builtin_bswap64(positions[i]));
        }
    }
    return LP_OK;
}

static lp_status encode_piece(key_maker *self, const lp_key_piece *piece,
                              lp_pq_value_buffer *buffer, lp_pq_values *out, lp_error *err)
{
    if (piece->kind == LP_PIECE_FIELD) {
        return encode_field(self, &piece->field, buffer, out, err);
    }
    lp_pq_value_buffer_clear(buffer, piece->width);
    uint8_t *to = lp_buffer_resize(&buffer->data, self->block->rows, piece->width);
    LP_TRY_ALLOC(to, err);
    buffer->count = self->block->rows;
    LP_TRY(piece->kind == LP_PIECE_GROUP ? encode_groups(self, &piece->field, to, err)
                                         : encode_positions(self, to, err));
    return lp_pq_value_buffer_view(buffer, out, err);
}

/* Appends each row's piece to its key. */
static lp_status join(key_maker *self, lp_pq_values *keys, const lp_pq_values *pieces,
                      lp_error *err)
{
    lp_pq_value_buffer joined = self->joined;
    lp_pq_value_buffer_clear(&joined,
                             keys->width && pieces->width ? keys->width + pieces->width : 0);
    for (size_t row = 0; row < keys->count; row++) {
        const lp_cursor front = lp_pq_value_at(keys, row);
        const lp_cursor back = lp_pq_value_at(pieces, row);
        if (joined.width == 0) {
            lp_buffer_u32(&joined.offsets, (uint32_t)joined.data.len);
            lp_buffer_u32(&joined.data, (uint32_t)(front.len + back.len));
        }
        lp_buffer_append(&joined.data, front.data, front.len);
        lp_buffer_append(&joined.data, back.data, back.len);
    }
    joined.count = keys->count;
    self->joined = self->keys;
    self->keys = joined;
    return lp_pq_value_buffer_view(&self->keys, keys, err);
}

static lp_status make_keys(key_maker *self, lp_pq_values *keys, lp_error *err)
{
    const lp_key_piece *pieces = self->arrangement->pieces.items;
    const size_t count = self->arrangement->pieces.count;
    if (count == 0) {
        uint8_t *zeros = lp_buffer_resize(&self->keys.data, self->block->rows, 1);
        LP_TRY_ALLOC(zeros, err);
        *keys = (lp_pq_values){self->block->rows, 1, .data = memset(zeros, 0, self->block->rows)};
        return LP_OK;
    }
    LP_TRY(encode_piece(self, &pieces[0], &self->keys, keys, err));
    for (size_t i = 1; i < count; i++) {
        lp_pq_values next;
        LP_TRY(encode_piece(self, &pieces[i], &self->piece, &next, err));
        LP_TRY(join(self, keys, &next, err));
    }
    return LP_OK;
}

lp_status lp_arrangement_add_keys(const lp_arrangement *arrangement, const lp_block_set *set,
                                  lp_block *block, lp_error *err)
{
    key_maker self = {.arrangement = arrangement, .set = set, .block = block};
    lp_part_builder builder = {.column = &set->columns[set->leaf_count]};
    lp_pq_vector keys = {.entries = block->rows, .rows = block->rows, .present = block->rows};
    lp_status status = make_keys(&self, &keys.values, err);
    for (size_t i = 0; i < LP_COUNT(self.fields); i++) {
        lp_pq_value_buffer_release(&self.fields[i]);
    }
    lp_pq_value_buffer_release(&self.piece);
    lp_pq_value_buffer_release(&self.joined);
    if (status == LP_OK) {
        status = lp_part_builder_add(&builder, &keys, err);
    }
    lp_pq_value_buffer_release(&self.keys);
    if (status == LP_OK) {
        status = lp_part_builder_finish(&builder, &block->parts[set->leaf_count], err);
    }
    lp_part_builder_release(&builder);
    return status == LP_OK ? lp_block_weigh(block, set, err) : status;
}

/* ---- Reading keys ---- */

static size_t piece_end(const lp_key_piece *piece, lp_cursor key, size_t start)
{
    return piece->width ? LP_MIN(start + piece->width, key.len)
                        : start + lp_key_length(&piece->field,
                                                lp_cursor_of(key.data + start, key.len - start));
}

static const lp_key_piece *group_piece(const lp_arrangement *self)
{
    return self->standing ? &self->pieces.items[self->partition_pieces] : NULL;
}

lp_key_prefixes lp_arrangement_prefixes(const lp_arrangement *arrangement, lp_cursor key)
{
    size_t end = 0;
    for (size_t i = 0; i < arrangement->partition_pieces; i++) {
        end = piece_end(&arrangement->pieces.items[i], key, end);
    }
    if (!group_piece(arrangement)) {
        return (lp_key_prefixes){.segment = end, .stretch = end};
    }
    const bool alone = key.data[end] == STANDS_ALONE;
    return (lp_key_prefixes){end + (alone ? GROUP_WIDTH : 1), end + GROUP_WIDTH, alone};
}

lp_key_border lp_arrangement_border(const lp_arrangement *arrangement, lp_cursor lower,
                                    lp_cursor higher)
{
    const size_t shared = lp_key_shared_length(lower, higher);
    const bool differ = shared < lower.len && shared < higher.len;
    for (size_t i = 0, start = 0; differ && i < arrangement->pieces.count; i++) {
        const lp_key_piece *piece = &arrangement->pieces.items[i];
        const size_t end = piece_end(piece, higher, start);
        if (shared < end && piece->kind == LP_PIECE_CURVE) {
            const size_t bit = (size_t)__builtin_clz(lower.data[shared] ^ higher.data[shared]) - 24;
            return (lp_key_border){i * DEPTHS_PER_PIECE + (shared - start) * 8 + bit, shared + 1,
                                   (uint8_t)(UINT8_MAX << (7 - bit))};
        }
        if (shared < end) {
            /* A new group is a new value of the next piece, and no better a place to end. */
            const size_t rank = i + (piece->kind == LP_PIECE_GROUP);
            return (lp_key_border){rank * DEPTHS_PER_PIECE, end, UINT8_MAX};
        }
        start = end;
    }
    return (lp_key_border){.depth = SIZE_MAX};
}

/* ---- Where rows go ---- */

static lp_value source_of(const lp_key_field *field, const lp_block_set *set, lp_row_ref row)
{
    const size_t leaf = field->leaf->first_leaf;
    return lp_key_source(field, &set->blocks[lp_row_ref_slot(row)].parts[leaf], &set->columns[leaf],
                         lp_row_ref_row(row));
}

lp_status lp_arrangement_partition(const lp_arrangement *arrangement, const lp_block_set *set,
                                   lp_row_ref row, const lp_partition **out, lp_error *err)
{
    lp_repartition *target = arrangement->task->repartition;
    if (!target) {
        *out = arrangement->task->partition;
        return LP_OK;
    }
    lp_value *values = lp_alloc_zeroed(target->spec->field_count, sizeof *values);
    LP_TRY_ALLOC(values, err);
    for (size_t i = 0; i < target->spec->field_count; i++) {
        lp_key_field field;
        if (lp_key_field_find(arrangement->schema, key_of(&target->spec->fields[i]), &field)) {
            const lp_value source = source_of(&field, set, row);
            values[i] = lp_transform_apply(field.key.transform, &field.leaf->field->type, &source);
        }
    }
    pthread_mutex_lock(&target->lock);
    const lp_status status =
        lp_partition_intern(target->partitions, target->spec, values, NULL, out, err);
    pthread_mutex_unlock(&target->lock);
    lp_free(values);
    return status;
}

void lp_arrangement_format_folder(const lp_arrangement *arrangement, const lp_block_set *set,
                                  lp_row_ref row, const lp_write_spec *spec, lp_buffer *out)
{
    const lp_key_field *column = &group_piece(arrangement)->field;
    const lp_value value = source_of(column, set, row);
    lp_value_folder_format(spec, column->key.field_id, &value, out);
}
