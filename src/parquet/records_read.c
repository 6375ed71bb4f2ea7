/*
 * records_read.c: assembles rows from the levels and values of their columns.
 *
 * Most groups of a checkpoint's row are null. A null group has one entry in each of its columns,
 * so only its first column is stepped, and the others catch up when the group next has a value.
 */
#include "parquet/records.h"

#include <math.h>

#include "base/calendar.h"
#include "parquet/reader.h"

enum { ROWS_AT_A_TIME = 4096, JULIAN_DAY_OF_1970 = 2440588 };

typedef struct {
    const lp_pq_node *leaf;
    lp_pq_reader *reader;
    lp_pq_vector vector;
    size_t entry; /* the next of the vector's entries, and of its values */
    size_t value;
} column;

typedef enum { SHAPE_VALUE, SHAPE_STRUCT, SHAPE_LIST, SHAPE_MAP } shape;

/* A node of the schema that has wanted leaves. */
typedef struct part {
    const char *name;
    shape shape;
    uint8_t present;            /* the definition level from which it is not null */
    const lp_pq_node *repeated; /* of a list or map */
    struct part *children;
    size_t child_count;
    column *columns;
    size_t column_count;
    size_t owed; /* the entries by which all its columns but the first lag behind */
} part;

typedef struct {
    const lp_pq_file *file;
    lp_pq_leaf_filter wanted;
    void *argument;
    column *columns;
    size_t column_count;
    lp_arena plan;
    lp_arena row;
    lp_buffer text;
    lp_error *err;
} assembler;

static lp_status plan_node(assembler *self, const lp_pq_node *node, bool is_item, bool whole,
                           part *out);

static bool wants_any(const assembler *self, const lp_pq_node *node)
{
    for (size_t i = 0; i < node->leaf_count; i++) {
        const lp_pq_node *leaf = self->file->footer.schema.leaves[node->first_leaf + i];
        if (!self->wanted || self->wanted(self->argument, leaf)) {
            return true;
        }
    }
    return false;
}

static lp_status plan_children(assembler *self, const lp_pq_node *group, bool whole, part *out)
{
    LP_TRY_ALLOC(out->children = LP_NEW(&self->plan, part, group->child_count), self->err);
    for (size_t i = 0; i < group->child_count; i++) {
        const lp_pq_node *child = &group->children[i];
        if (whole ? child->leaf_count > 0 : wants_any(self, child)) {
            LP_TRY(plan_node(self, child, false, whole, &out->children[out->child_count++]));
        }
    }
    return LP_OK;
}

static lp_status plan_list(assembler *self, const lp_pq_node *node, const lp_pq_node *element,
                           bool whole, part *out)
{
    out->shape = SHAPE_LIST;
    out->repeated = element == node ? node : &node->children[0];
    out->present = (uint8_t)(out->repeated->definition_level - 1);
    out->child_count = 1;
    LP_TRY_ALLOC(out->children = LP_NEW(&self->plan, part, 1), self->err);
    return plan_node(self, element, element == out->repeated, whole, out->children);
}

static bool has_text_keys(const lp_pq_node *entries)
{
    return entries->child_count == 2 && entries->children[0].physical == LP_PQ_BYTE_ARRAY &&
           entries->children[1].leaf_count > 0;
}

/* `is_item`: the node is repeated, and stands here for one of its repetitions. */
static lp_status plan_node(assembler *self, const lp_pq_node *node, bool is_item, bool whole,
                           part *out)
{
    *out = (part){.name = node->name,
                  .present = node->definition_level,
                  .columns = self->columns + self->column_count};
    const lp_pq_node *entries = is_item ? NULL : lp_pq_map_entries(node);
    const lp_pq_node *element = is_item || entries ? entries : lp_pq_list_element(node);
    if (entries && has_text_keys(entries)) {
        out->shape = SHAPE_MAP;
        out->repeated = entries;
        LP_TRY(plan_children(self, entries, true, out));
    } else if (element) {
        LP_TRY(plan_list(self, node, element, whole, out));
    } else if (node->physical == LP_PQ_GROUP) {
        out->shape = SHAPE_STRUCT;
        LP_TRY(plan_children(self, node, whole, out));
    } else {
        column *added = &self->columns[self->column_count++];
        added->leaf = node;
        LP_TRY(lp_pq_reader_create(&added->reader, self->err));
    }
    out->column_count = (size_t)(self->columns + self->column_count - out->columns);
    return LP_OK;
}

static lp_status out_of_step(const assembler *self, const column *in)
{
    char path[LP_PQ_PATH_SIZE];
    return lp_fail(self->err, LP_CORRUPT, "column %s of %s disagrees with the others about a row",
                   lp_pq_node_path(in->leaf, path), self->file->location);
}

/* Afterwards the column has an entry, unless its chunk has ended. */
static inline lp_status refill(assembler *self, column *in)
{
    if (in->entry < in->vector.entries) {
        return LP_OK;
    }
    in->entry = 0;
    in->value = 0;
    return lp_pq_reader_next(in->reader, ROWS_AT_A_TIME, &in->vector, self->err);
}

static inline lp_status need_entry(assembler *self, column *in)
{
    LP_TRY(refill(self, in));
    return in->vector.entries > 0 ? LP_OK : out_of_step(self, in);
}

static inline uint8_t level_at(const uint8_t *levels, size_t entry)
{
    return levels ? levels[entry] : 0;
}

static lp_status skip_nulls(assembler *self, column *in, size_t count)
{
    while (count > 0) {
        LP_TRY(need_entry(self, in));
        const size_t run = LP_MIN(count, in->vector.entries - in->entry);
        const uint8_t *levels = in->vector.definition;
        if (!levels || memchr(levels + in->entry, in->leaf->definition_level, run)) {
            return out_of_step(self, in);
        }
        in->entry += run;
        count -= run;
    }
    return LP_OK;
}

static lp_status catch_up(assembler *self, part *group)
{
    for (size_t i = 1; group->owed > 0 && i < group->column_count; i++) {
        LP_TRY(skip_nulls(self, &group->columns[i], group->owed));
    }
    group->owed = 0;
    return LP_OK;
}

static lp_json *formatted(assembler *self, lp_type type, lp_value value)
{
    self->text.len = 0;
    lp_value_format(&type, &value, &self->text);
    lp_json *json =
        self->text.failed ? NULL : lp_json_string(&self->row, lp_buffer_bytes(&self->text));
    const bool is_number =
        value.kind == LP_VALUE_DECIMAL || (value.kind == LP_VALUE_REAL && isfinite(value.real));
    if (json && is_number) {
        json->kind = LP_JSON_NUMBER;
    }
    return json;
}

static lp_json *decimal_json(assembler *self, const lp_pq_logical *logical, lp_int128 unscaled)
{
    const lp_type type = {
        .kind = LP_TYPE_DECIMAL, .precision = logical->precision, .scale = logical->scale};
    return formatted(self, type, lp_value_decimal(unscaled));
}

static lp_json *integer_json(assembler *self, const lp_pq_logical *logical, int64_t value)
{
    switch (logical->kind) {
    case LP_PQ_DECIMAL:
        return decimal_json(self, logical, value);
    case LP_PQ_DATE:
        return formatted(self, (lp_type){.kind = LP_TYPE_DATE}, lp_value_integer(value));
    case LP_PQ_TIMESTAMP:
        if (logical->unit == LP_PQ_MILLIS && __builtin_mul_overflow(value, 1000, &value)) {
            return lp_json_null(&self->row);
        }
        return formatted(self,
                         (lp_type){.kind = LP_TYPE_TIMESTAMP,
                                   .utc = logical->utc,
                                   .nanos = logical->unit == LP_PQ_NANOS},
                         lp_value_integer(value));
    default:
        return lp_json_integer(&self->row, value);
    }
}

static lp_json *int96_json(assembler *self, const uint8_t *bytes)
{
    const int64_t days = (int64_t)(int32_t)lp_load_u32(bytes + 8) - JULIAN_DAY_OF_1970;
    const lp_int128 micros =
        (lp_int128)days * LP_MICROS_PER_DAY + lp_floor_divide((int64_t)lp_load_u64(bytes), 1000);
    if (micros < INT64_MIN || micros > INT64_MAX) {
        return lp_json_null(&self->row);
    }
    return formatted(self, (lp_type){.kind = LP_TYPE_TIMESTAMP, .utc = true},
                     lp_value_integer((int64_t)micros));
}

static lp_json *real_json(assembler *self, lp_cursor bytes)
{
    double wide;
    if (bytes.len == sizeof wide) {
        memcpy(&wide, bytes.data, sizeof wide);
    } else {
        float narrow;
        memcpy(&narrow, bytes.data, sizeof narrow);
        wide = narrow;
    }
    return formatted(self, (lp_type){.kind = LP_TYPE_DOUBLE}, lp_value_real(wide));
}

/* A value that no table type can hold becomes JSON's null. */
static lp_json *value_json(assembler *self, const lp_pq_node *leaf, lp_cursor bytes)
{
    lp_int128 unscaled;
    switch (leaf->physical) {
    case LP_PQ_BOOLEAN:
        return lp_json_boolean(&self->row, bytes.data[0] != 0);
    case LP_PQ_INT32:
        return integer_json(self, &leaf->logical, (int32_t)lp_load_u32(bytes.data));
    case LP_PQ_INT64:
        return integer_json(self, &leaf->logical, (int64_t)lp_load_u64(bytes.data));
    case LP_PQ_INT96:
        return int96_json(self, bytes.data);
    case LP_PQ_FLOAT:
    case LP_PQ_DOUBLE:
        return real_json(self, bytes);
    default:
        if (leaf->logical.kind != LP_PQ_DECIMAL) {
            return lp_json_string(&self->row, bytes);
        }
        return lp_decimal_from_bytes(bytes, &unscaled)
                   ? decimal_json(self, &leaf->logical, unscaled)
                   : lp_json_null(&self->row);
    }
}

static lp_status read_part(assembler *self, part *node, lp_json **out);

/* Keys are borrowed from the schema, where lp_json_set would copy them for every row. */
static lp_status read_struct(assembler *self, part *node, lp_json **out)
{
    lp_json *object = lp_json_object(&self->row);
    lp_json_member *members = LP_NEW(&self->row, lp_json_member, node->child_count);
    LP_TRY_ALLOC(object && members, self->err);
    object->members.items = members;
    object->members.capacity = node->child_count;
    for (size_t i = 0; i < node->child_count; i++) {
        lp_json *value;
        LP_TRY(read_part(self, &node->children[i], &value));
        if (value) {
            members[object->members.count++] = (lp_json_member){node->children[i].name, value};
        }
    }
    *out = object;
    return LP_OK;
}

static lp_status read_item(assembler *self, part *node, lp_json *container)
{
    lp_json *key = NULL;
    lp_json *value;
    if (node->shape == SHAPE_MAP) {
        LP_TRY(read_part(self, &node->children[0], &key));
        if (!lp_json_as_text(key)) {
            return lp_fail(self->err, LP_CORRUPT, "a key of the map %s in %s is not text",
                           node->name, self->file->location);
        }
    }
    LP_TRY(read_part(self, &node->children[node->child_count - 1], &value));
    const lp_json_member member = {key ? key->text : NULL,
                                   value ? value : lp_json_null(&self->row)};
    LP_TRY_ALLOC(member.value && LP_PUSH(&self->row, &container->members, member), self->err);
    return LP_OK;
}

static lp_status read_items(assembler *self, part *node, uint8_t level, lp_json **out)
{
    column *first = node->columns;
    *out = node->shape == SHAPE_MAP ? lp_json_object(&self->row) : lp_json_array(&self->row);
    LP_TRY_ALLOC(*out, self->err);
    if (level < node->repeated->definition_level) {
        first->entry++;
        node->owed++;
        return LP_OK;
    }
    do {
        LP_TRY(read_item(self, node, *out));
        LP_TRY(refill(self, first));
    } while (first->vector.entries > 0 &&
             level_at(first->vector.repetition, first->entry) >= node->repeated->repetition_level);
    return LP_OK;
}

/* `*out` is NULL for a null. */
static lp_status read_part(assembler *self, part *node, lp_json **out)
{
    column *first = node->columns;
    LP_TRY(need_entry(self, first));
    const uint8_t level = level_at(first->vector.definition, first->entry);
    if (level < node->present) {
        first->entry++;
        node->owed++;
        *out = NULL;
        return LP_OK;
    }
    if (node->shape == SHAPE_VALUE) {
        first->entry++;
        *out = value_json(self, first->leaf, lp_pq_vector_value(&first->vector, first->value++));
        return *out ? LP_OK : lp_no_memory(self->err);
    }
    LP_TRY(catch_up(self, node));
    return node->shape == SHAPE_STRUCT ? read_struct(self, node, out)
                                       : read_items(self, node, level, out);
}

/* Reads every column to its end, where the reader checks it against the footer. */
static lp_status finish_part(assembler *self, part *node)
{
    LP_TRY(catch_up(self, node));
    for (size_t i = 0; i < node->child_count; i++) {
        LP_TRY(finish_part(self, &node->children[i]));
    }
    if (node->shape != SHAPE_VALUE) {
        return LP_OK;
    }
    LP_TRY(refill(self, node->columns));
    return node->columns->vector.entries == 0 ? LP_OK : out_of_step(self, node->columns);
}

static lp_status read_row_group(assembler *self, part *root, size_t group, lp_json_visitor visit)
{
    for (size_t i = 0; i < self->column_count; i++) {
        column *in = &self->columns[i];
        *in = (column){.leaf = in->leaf, .reader = in->reader};
        lp_pq_reader_start(in->reader, self->file, group, in->leaf->first_leaf);
    }
    for (int64_t i = 0; i < self->file->footer.row_groups[group].rows; i++) {
        lp_json *row;
        lp_arena_reset(&self->row);
        LP_TRY(read_struct(self, root, &row));
        LP_TRY(visit(self->argument, row, self->err));
    }
    return finish_part(self, root);
}

static lp_status read_file(assembler *self, lp_json_visitor visit)
{
    const lp_pq_footer *footer = &self->file->footer;
    part root = {.shape = SHAPE_STRUCT};
    LP_TRY_ALLOC(self->columns = LP_NEW(&self->plan, column, footer->schema.leaf_count), self->err);
    LP_TRY(plan_children(self, footer->schema.root, false, &root));
    for (size_t i = 0; self->column_count > 0 && i < footer->row_group_count; i++) {
        if (footer->row_groups[i].rows > 0) {
            LP_TRY(read_row_group(self, &root, i, visit));
        }
    }
    return LP_OK;
}

lp_status lp_pq_records_read(const lp_pq_file *file, lp_pq_leaf_filter wanted,
                             lp_json_visitor visit, void *argument, lp_error *err)
{
    assembler self = {.file = file, .wanted = wanted, .argument = argument, .err = err};
    const lp_status status = read_file(&self, visit);
    for (size_t i = 0; i < self.column_count; i++) {
        if (self.columns[i].reader) {
            lp_pq_reader_destroy(self.columns[i].reader);
        }
    }
    lp_buffer_release(&self.text);
    lp_arena_release(&self.row);
    lp_arena_release(&self.plan);
    return status;
}
