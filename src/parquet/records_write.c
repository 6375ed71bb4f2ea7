/*
 * records_write.c: splits rows into the levels and values of their columns.
 *
 * The whole batch moves down the schema one node at a time, so a group that is null in every row
 * costs nothing for each row. The schema is one that lp_pq_schema_from_fields made.
 */
#include "parquet/records.h"

/* The entries that a node's columns get. Where the path has ended in a null, the value is NULL. */
typedef struct {
    size_t count;
    size_t present;
    const lp_json **values;
    uint8_t *repetition;
    uint8_t *definition;
} entries;

typedef struct {
    lp_pq_writer *writer;
    size_t rows;
    lp_arena arena;
    lp_pq_value_buffer values;
    lp_error *err;
} splitter;

static lp_status write_node(splitter *self, const lp_pq_node *node, const entries *in);

static lp_status make_entries(splitter *self, size_t count, entries *out)
{
    *out = (entries){.values = LP_NEW(&self->arena, const lp_json *, count),
                     .repetition = LP_NEW(&self->arena, uint8_t, count + LP_PADDING),
                     .definition = LP_NEW(&self->arena, uint8_t, count + LP_PADDING)};
    LP_TRY_ALLOC(out->values && out->repetition && out->definition, self->err);
    return LP_OK;
}

static void add_entry(entries *to, const lp_json *value, uint8_t repetition, uint8_t definition)
{
    to->values[to->count] = value;
    to->repetition[to->count] = repetition;
    to->definition[to->count++] = definition;
    to->present += value != NULL;
}

static lp_status misfit(const splitter *self, const lp_pq_node *node, const char *why)
{
    char path[LP_PQ_PATH_SIZE];
    return lp_fail(self->err, LP_CORRUPT, "a value of %s %s", lp_pq_node_path(node, path), why);
}

/* Adds the entry of `node`, whose parent is present. */
static lp_status add_value(splitter *self, const lp_pq_node *node, const lp_json *value,
                           uint8_t repetition, entries *to)
{
    if (value && value->kind != LP_JSON_NULL) {
        add_entry(to, value, repetition, node->definition_level);
    } else if (node->repetition == LP_PQ_OPTIONAL) {
        add_entry(to, NULL, repetition, (uint8_t)(node->definition_level - 1));
    } else {
        return misfit(self, node, "is missing");
    }
    return LP_OK;
}

static lp_cursor scalar_text(const lp_json *json)
{
    return json->kind == LP_JSON_BOOLEAN ? lp_cursor_of_text(json->boolean ? "true" : "false")
                                         : lp_cursor_of(json->text, json->length);
}

static lp_status parse_scalar(splitter *self, const lp_pq_node *leaf, const lp_json *json,
                              lp_value *out)
{
    if (json->kind >= LP_JSON_ARRAY) {
        return misfit(self, leaf, "is nested");
    }
    const lp_type *type = leaf->field ? &leaf->field->type : NULL;
    if (!type || lp_type_value_kind(type) == LP_VALUE_BYTES) {
        *out = lp_value_bytes(scalar_text(json));
        return LP_OK;
    }
    *out = lp_value_integer(json->boolean);
    if ((type->kind == LP_TYPE_BOOLEAN && json->kind == LP_JSON_BOOLEAN) ||
        (type->kind == LP_TYPE_INT64 && lp_json_as_integer(json, &out->integer))) {
        return LP_OK;
    }
    const lp_status status = lp_value_parse(type, scalar_text(json), &self->arena, out, self->err);
    return status == LP_USAGE ? misfit(self, leaf, "does not fit its type") : status;
}

/* The value as a vector holds it, in `room` unless it is bytes already. */
static lp_cursor plain_bytes(const lp_pq_node *leaf, const lp_value *value, uint8_t room[16])
{
    const size_t width = lp_pq_value_width(leaf);
    if (value->kind == LP_VALUE_BYTES) {
        return value->bytes;
    }
    if (leaf->physical == LP_PQ_FIXED) {
        lp_decimal_to_bytes(value->decimal, width, room);
    } else if (leaf->physical == LP_PQ_FLOAT) {
        const float narrow = (float)value->real;
        memcpy(room, &narrow, sizeof narrow);
    } else if (leaf->physical == LP_PQ_DOUBLE) {
        memcpy(room, &value->real, sizeof value->real);
    } else {
        lp_store_u64(room, value->kind == LP_VALUE_DECIMAL ? (uint64_t)value->decimal
                                                           : (uint64_t)value->integer);
    }
    return lp_cursor_of(room, width);
}

static lp_status write_leaf(splitter *self, const lp_pq_node *leaf, const entries *in)
{
    const size_t width = lp_pq_value_width(leaf);
    lp_pq_value_buffer_clear(&self->values, width);
    for (size_t i = 0; in->present > 0 && i < in->count; i++) {
        if (!in->values[i]) {
            continue;
        }
        lp_value value;
        uint8_t room[16];
        LP_TRY(parse_scalar(self, leaf, in->values[i], &value));
        const lp_cursor bytes = plain_bytes(leaf, &value, room);
        if (width > 0 && bytes.len != width) {
            return misfit(self, leaf, "has the wrong length");
        }
        lp_pq_value_buffer_add(&self->values, bytes);
    }
    lp_pq_vector vector = {.entries = in->count,
                           .rows = self->rows,
                           .present = in->present,
                           .repetition = leaf->repetition_level ? in->repetition : NULL,
                           .definition = leaf->definition_level ? in->definition : NULL};
    LP_TRY(lp_pq_value_buffer_view(&self->values, &vector.values, self->err));
    return lp_pq_writer_append(self->writer, leaf->first_leaf, &vector, self->err);
}

static lp_status write_member(splitter *self, const lp_pq_node *node, const entries *parents)
{
    entries members;
    LP_TRY(make_entries(self, parents->count, &members));
    for (size_t i = 0; i < parents->count; i++) {
        const lp_json *parent = parents->values[i];
        if (!parent) {
            add_entry(&members, NULL, parents->repetition[i], parents->definition[i]);
        } else if (parent->kind != LP_JSON_OBJECT) {
            return misfit(self, node->parent, "is not an object");
        } else {
            LP_TRY(add_value(self, node, lp_json_get(parent, node->name), parents->repetition[i],
                             &members));
        }
    }
    return write_node(self, node, &members);
}

/* Adds one container's items as entries of `node`: a list's element, or a map's key or value. */
static lp_status add_items(splitter *self, const lp_pq_node *node, bool keys,
                           const lp_json *container, uint8_t repetition, entries *to)
{
    for (size_t i = 0; i < container->members.count; i++) {
        const lp_json_member *member = &container->members.items[i];
        const lp_json *value = keys ? lp_json_text(&self->arena, member->key) : member->value;
        LP_TRY_ALLOC(value, self->err);
        LP_TRY(add_value(self, node, value, i == 0 ? repetition : node->repetition_level, to));
    }
    return LP_OK;
}

static lp_status write_items(splitter *self, const lp_pq_node *node, bool keys, lp_json_kind kind,
                             const entries *containers)
{
    size_t count = 0;
    for (size_t i = 0; i < containers->count; i++) {
        count += LP_MAX(lp_json_count(containers->values[i]), 1);
    }
    entries items;
    LP_TRY(make_entries(self, count, &items));
    for (size_t i = 0; i < containers->count; i++) {
        const lp_json *container = containers->values[i];
        if (container && container->kind != kind) {
            return misfit(self, node->parent->parent,
                          kind == LP_JSON_ARRAY ? "is not an array" : "is not an object");
        }
        if (container && container->members.count > 0) {
            LP_TRY(add_items(self, node, keys, container, containers->repetition[i], &items));
        } else {
            add_entry(&items, NULL, containers->repetition[i], containers->definition[i]);
        }
    }
    return write_node(self, node, &items);
}

static lp_status write_node(splitter *self, const lp_pq_node *node, const entries *in)
{
    if (node->physical != LP_PQ_GROUP) {
        return write_leaf(self, node, in);
    }
    if (in->present == 0) {
        const lp_pq_schema *schema = lp_pq_writer_schema(self->writer);
        for (size_t i = 0; i < node->leaf_count; i++) {
            LP_TRY(write_leaf(self, schema->leaves[node->first_leaf + i], in));
        }
        return LP_OK;
    }
    if (node->logical.kind == LP_PQ_LIST) {
        return write_items(self, lp_pq_list_element(node), false, LP_JSON_ARRAY, in);
    }
    if (node->logical.kind == LP_PQ_MAP) {
        const lp_pq_node *pair = lp_pq_map_entries(node)->children;
        LP_TRY(write_items(self, &pair[0], true, LP_JSON_OBJECT, in));
        return write_items(self, &pair[1], false, LP_JSON_OBJECT, in);
    }
    for (size_t i = 0; i < node->child_count; i++) {
        LP_TRY(write_member(self, &node->children[i], in));
    }
    return LP_OK;
}

static lp_status write_rows(splitter *self, const lp_json *const *rows)
{
    entries all;
    LP_TRY(make_entries(self, self->rows, &all));
    for (size_t i = 0; i < self->rows; i++) {
        add_entry(&all, rows[i], 0, 0);
    }
    return write_node(self, lp_pq_writer_schema(self->writer)->root, &all);
}

lp_status lp_pq_records_write(lp_pq_writer *writer, const lp_json *const *rows, size_t count,
                              lp_error *err)
{
    splitter self = {.writer = writer, .rows = count, .err = err};
    const lp_status status = count > 0 ? write_rows(&self, rows) : LP_OK;
    lp_pq_value_buffer_release(&self.values);
    lp_arena_release(&self.arena);
    return status;
}
