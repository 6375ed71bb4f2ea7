#include "rewrite/stored_form.h"

#include <xxhash.h>

#include "base/map.h"
#include "parquet/schema_thrift.h"

/* ---- Forms ---- */

/* Hive and Spark shift INT96 times by a zone, or not, by whether the writer's name starts so. */
static const char *writer_prefix_of(const lp_pq_footer *footer)
{
    for (size_t i = 0; i < footer->schema.leaf_count; i++) {
        if (footer->schema.leaves[i]->physical == LP_PQ_INT96) {
            return lp_starts_with(footer->created_by, "parquet-mr") ? "parquet-mr-compatible "
                                                                    : NULL;
        }
    }
    return NULL;
}

lp_status lp_stored_form_read(lp_stored_form *form, const lp_pq_footer *footer, lp_error *err)
{
    lp_arena_reset(&form->arena);
    form->meaning.len = 0;
    form->writer_prefix = writer_prefix_of(footer);
    lp_buffer_byte(&form->meaning, form->writer_prefix != NULL);
    lp_buffer_append(&form->meaning, footer->encoded_schema.data, footer->encoded_schema.len);
    LP_TRY(lp_footer_keys_read(&footer->keys, &form->arena, &form->meaning, &form->keys, err));
    if (footer->has_binary_keys) {
        form->keys.obstacle = "its footer has a key that is not text";
    } else if (footer->schema.leaf_count == 0) {
        form->keys.obstacle = "it has no columns";
    }
    return LP_OK;
}

void lp_stored_form_release(lp_stored_form *form)
{
    lp_buffer_release(&form->meaning);
    lp_arena_release(&form->arena);
}

/* ---- Binding ---- */

static lp_type integer_type_of(const lp_pq_node *leaf)
{
    const lp_pq_logical *logical = &leaf->logical;
    if (logical->kind == LP_PQ_TIMESTAMP) {
        return (lp_type){.kind = LP_TYPE_TIMESTAMP, .nanos = logical->unit == LP_PQ_NANOS};
    }
    if (logical->is_unsigned && leaf->physical == LP_PQ_INT64) {
        return (lp_type){.kind = LP_TYPE_DECIMAL, .precision = 20};
    }
    return (lp_type){.kind = logical->kind == LP_PQ_DATE ? LP_TYPE_DATE : LP_TYPE_INT64};
}

/* The type of what lp_value_from_stored gives. */
static lp_type value_type_of(const lp_pq_node *leaf)
{
    const lp_pq_logical *logical = &leaf->logical;
    const bool is_integer = leaf->physical == LP_PQ_INT32 || leaf->physical == LP_PQ_INT64;
    const bool is_bytes = leaf->physical >= LP_PQ_BYTE_ARRAY;
    if (logical->kind == LP_PQ_DECIMAL && (is_integer || is_bytes)) {
        return (lp_type){
            .kind = LP_TYPE_DECIMAL, .precision = logical->precision, .scale = logical->scale};
    }
    if (is_integer) {
        return integer_type_of(leaf);
    }
    if (is_bytes && !lp_leaf_is_float16(leaf)) {
        return (lp_type){.kind = logical->kind == LP_PQ_STRING ? LP_TYPE_STRING : LP_TYPE_BINARY};
    }
    if (leaf->physical == LP_PQ_BOOLEAN || leaf->physical == LP_PQ_INT96) {
        return (lp_type){.kind =
                             leaf->physical == LP_PQ_INT96 ? LP_TYPE_TIMESTAMP : LP_TYPE_BOOLEAN};
    }
    return (lp_type){.kind = leaf->physical == LP_PQ_DOUBLE ? LP_TYPE_DOUBLE : LP_TYPE_FLOAT};
}

/* A column is nearly always at its own position, which spares a search among thousands. */
static const lp_field *namesake_of(const lp_field *columns, const lp_pq_node *node, size_t position)
{
    if (position < columns->child_count &&
        strcmp(columns->children[position].name, node->name) == 0) {
        return &columns->children[position];
    }
    return lp_field_child(columns, node->name);
}

static lp_status name_leaves(lp_pq_node *group, const lp_field *columns, lp_arena *arena,
                             lp_error *err)
{
    for (size_t i = 0; i < group->child_count; i++) {
        lp_pq_node *node = &group->children[i];
        const lp_field *column = namesake_of(columns, node, i);
        if (!column || node->repetition == LP_PQ_REPEATED) {
            continue;
        }
        if (node->physical == LP_PQ_GROUP) {
            LP_TRY(name_leaves(node, column, arena, err));
            continue;
        }
        lp_field *field = LP_NEW(arena, lp_field, 1);
        LP_TRY_ALLOC(field, err);
        *field = (lp_field){.name = column->name, .id = column->id, .type = value_type_of(node)};
        node->field = field;
    }
    return LP_OK;
}

lp_status lp_stored_form_bind(const lp_field *columns, const lp_pq_footer *footer, lp_arena *arena,
                              lp_pq_schema *target, lp_binding *out, lp_error *err)
{
    const lp_cursor encoded =
        lp_cursor_of(lp_arena_copy(arena, footer->encoded_schema), footer->encoded_schema.len);
    LP_TRY_ALLOC(encoded.data, err);
    lp_thrift_reader in = {.rest = encoded};
    LP_TRY(lp_pq_schema_decode(&in, LP_THRIFT_LIST, arena, target, err));
    target->verbatim = encoded;
    LP_TRY(name_leaves(target->root, columns, arena, err));

    lp_column_binding *bound = LP_NEW(arena, lp_column_binding, target->leaf_count);
    LP_TRY_ALLOC(bound, err);
    for (size_t i = 0; i < target->leaf_count; i++) {
        bound[i] = (lp_column_binding){.target = target->leaves[i], .leaf = i, .is_stored = true};
    }
    *out = (lp_binding){.columns = bound, .fits = true};
    return LP_OK;
}

/* ---- Grouping. A pass compares the forms themselves, so hashes that collide do no harm. ---- */

typedef struct {
    const lp_rewriter *rewriter;
    const lp_file_list *files;
    uint64_t *hashes;
} form_survey;

static lp_status hash_form(void *argument, size_t index, lp_error *err)
{
    const form_survey *survey = argument;
    LP_TRY(lp_check_cancelled(survey->rewriter->context, err));
    lp_pq_file file = {0};
    lp_stored_form form = {0};
    lp_status status = lp_pq_file_open(&file, survey->rewriter->store,
                                       survey->files->items[index]->location, LP_UNKNOWN, err);
    if (status == LP_OK) {
        status = lp_stored_form_read(&form, &file.footer, err);
        survey->hashes[index] = XXH3_64bits(form.meaning.data, form.meaning.len);
    }
    lp_stored_form_release(&form);
    lp_pq_file_close(&file);
    return status;
}

static bool group_by_hash(const form_survey *survey, lp_map *places, lp_arena *arena,
                          lp_file_groups *out)
{
    const size_t first = out->count;
    for (size_t i = 0; i < survey->files->count; i++) {
        const lp_map_entry *place =
            lp_map_insert(places, lp_cursor_of(&survey->hashes[i], sizeof(uint64_t)));
        if (!place) {
            return false;
        }
        const size_t group = first + (size_t)(place - places->entries);
        if ((group == out->count && !LP_PUSH(arena, out, (lp_file_list){0})) ||
            !LP_PUSH(arena, &out->items[group], survey->files->items[i])) {
            return false;
        }
    }
    return true;
}

lp_status lp_stored_form_group(const lp_rewriter *rewriter, const lp_file_list *files,
                               lp_arena *arena, lp_file_groups *out, lp_error *err)
{
    if (files->count == 0) {
        return LP_OK;
    }
    form_survey survey = {rewriter, files, LP_NEW(arena, uint64_t, files->count)};
    LP_TRY_ALLOC(survey.hashes, err);
    lp_pool *pool = lp_store_pool(rewriter->store, files->items[0]->location, rewriter->context);
    LP_TRY(lp_parallel_for(pool, files->count, hash_form, &survey, err));
    lp_map places = {0};
    const bool grouped = group_by_hash(&survey, &places, arena, out);
    lp_map_release(&places);
    return grouped ? LP_OK : lp_no_memory(err);
}
