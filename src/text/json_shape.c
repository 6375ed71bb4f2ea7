#include "text/json_shape.h"

#include "text/stream.h"

enum { MOST_NESTED_KEYS = 10000, MOST_KEY_BYTES = 32 * LP_MB };

/* ---- Growing ---- */

bool lp_json_shape_accept(lp_json_shape *shape, lp_json_shape_kind kind)
{
    if (shape->kind == LP_SHAPE_UNSEEN) {
        shape->kind = kind;
    } else if (shape->kind != kind && !(shape->kind == LP_SHAPE_MAP && kind == LP_SHAPE_OBJECT)) {
        shape->kind = LP_SHAPE_MIXED;
    }
    return shape->kind == kind;
}

static lp_status new_shape(lp_json_shape_tree *tree, lp_json_shape **out, lp_error *err)
{
    if (tree->count++ == LP_MAX_FILE_FIELDS || tree->key_bytes > MOST_KEY_BYTES) {
        return lp_fail(err, LP_REFUSED,
                       "the rows have too many different keys to be columns: the limit is %d, or "
                       "32 MB of names",
                       LP_MAX_FILE_FIELDS);
    }
    LP_TRY_ALLOC(*out = LP_NEW(&tree->arena, lp_json_shape, 1), err);
    return LP_OK;
}

static lp_status add_member(lp_json_shape_tree *tree, lp_json_shape *object, lp_cursor key,
                            lp_json_shape **out, lp_error *err)
{
    tree->key_bytes += key.len;
    LP_TRY(new_shape(tree, out, err));
    const char *kept = lp_arena_copy(&tree->arena, key);
    lp_map_entry *entry =
        kept ? lp_map_insert(&object->members, lp_cursor_of(kept, key.len)) : NULL;
    LP_TRY_ALLOC(entry, err);
    entry->value = *out;
    return LP_OK;
}

lp_status lp_json_shape_member(lp_json_shape_tree *tree, lp_json_shape *object, lp_cursor key,
                               lp_json_shape **out, lp_error *err)
{
    const lp_map *members = &object->members;
    const size_t likely = object->next_member < members->count ? object->next_member : 0;
    const lp_map_entry *entry =
        members->count > 0 && lp_cursor_equal(members->entries[likely].key, key)
            ? &members->entries[likely]
            : lp_map_find(members, key);
    if (entry) {
        object->next_member = (size_t)(entry - members->entries) + 1;
        *out = entry->value;
        return LP_OK;
    }
    if (object != &tree->root && members->count == MOST_NESTED_KEYS) {
        object->kind = LP_SHAPE_MAP;
        *out = NULL;
        return LP_OK;
    }
    return add_member(tree, object, key, out, err);
}

lp_status lp_json_shape_element(lp_json_shape_tree *tree, lp_json_shape *array, lp_json_shape **out,
                                lp_error *err)
{
    if (!array->element) {
        LP_TRY(new_shape(tree, &array->element, err));
    }
    *out = array->element;
    return LP_OK;
}

static void release(lp_json_shape *shape)
{
    for (size_t i = 0; i < shape->members.count; i++) {
        release(shape->members.entries[i].value);
    }
    if (shape->element) {
        release(shape->element);
    }
    lp_map_release(&shape->members);
}

void lp_json_shape_tree_release(lp_json_shape_tree *tree)
{
    release(&tree->root);
    lp_arena_release(&tree->arena);
    *tree = (lp_json_shape_tree){0};
}

/* ---- As a schema ---- */

typedef struct {
    lp_arena *arena;
    int64_t rows;
    int32_t next_id;
    LP_LIST(lp_column_stats) columns;
    lp_error *err;
} builder;

static lp_status make_nested(builder *b, lp_type_kind kind, size_t count, lp_field *field)
{
    field->type.kind = kind;
    field->child_count = count;
    LP_TRY_ALLOC(field->children = LP_NEW(b->arena, lp_field, count), b->err);
    return LP_OK;
}

static lp_status build(builder *b, const lp_json_shape *shape, const char *name, bool once_per_row,
                       lp_field *field)
{
    static const lp_json_shape ANY_TEXT = {.kind = LP_SHAPE_MIXED};
    lp_column_stats stats;
    *field = lp_field_named(name, b->next_id++);
    once_per_row = once_per_row && !shape->is_repeated;
    switch (shape->kind) {
    case LP_SHAPE_OBJECT:
        LP_TRY(make_nested(b, LP_TYPE_STRUCT, shape->members.count, field));
        for (size_t i = 0; i < field->child_count; i++) {
            const lp_map_entry *member = &shape->members.entries[i];
            LP_TRY(lp_text_copy_name(member->key, b->arena, &name, b->err));
            LP_TRY(build(b, member->value, name, once_per_row, &field->children[i]));
        }
        return LP_OK;
    case LP_SHAPE_ARRAY:
        LP_TRY(make_nested(b, LP_TYPE_LIST, 1, field));
        return build(b, shape->element, "element", false, field->children);
    case LP_SHAPE_MAP:
        LP_TRY(make_nested(b, LP_TYPE_MAP, 2, field));
        LP_TRY(build(b, &ANY_TEXT, "key", false, &field->children[0]));
        return build(b, &ANY_TEXT, "value", false, &field->children[1]);
    case LP_SHAPE_MIXED:
        field->type.kind = LP_TYPE_STRING;
        return LP_OK;
    default:
        field->type = lp_inferred_type(&shape->values);
        if (once_per_row && lp_inferred_stats(&shape->values, field->id, b->rows, &stats)) {
            LP_TRY_ALLOC(LP_PUSH(b->arena, &b->columns, stats), b->err);
        }
        return LP_OK;
    }
}

lp_status lp_json_shape_facts(const lp_json_shape_tree *tree, int64_t rows, lp_arena *arena,
                              lp_file_facts *out, lp_error *err)
{
    builder b = {.arena = arena, .rows = rows, .err = err};
    lp_field *root = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(root, err);
    LP_TRY(build(&b, &tree->root, "", true, root));
    *out = (lp_file_facts){.schema = root,
                           .types_are_inferred = true,
                           .rows = rows,
                           .columns = b.columns.items,
                           .column_count = b.columns.count};
    return LP_OK;
}
