#include "rewrite/sort/scan.h"

/* A reader's buffers, and a small file. */
#define MEMORY_PER_FILE (16 * LP_MB)

typedef struct {
    const lp_key_scan *scan;
    lp_write_spec spec; /* with only the keys in its schema */
    lp_scan_visitor visit;
    void *argument;
} scanner;

typedef struct {
    const scanner *scanner;
    lp_source source;
    lp_column_reader reader;
    lp_scanned at;
} file_scan;

static bool leads_to_key(const lp_key_scan *scan, const lp_field *field)
{
    for (size_t i = 0; i < scan->key_count; i++) {
        if (field->id == scan->keys[i].field_id ||
            lp_schema_find_id(field, scan->keys[i].field_id)) {
            return true;
        }
    }
    return false;
}

/* Leaves the field only the children that are keys or hold one. False when out of memory. */
static bool prune(const lp_key_scan *scan, lp_field *field, lp_arena *arena)
{
    const lp_field whole = *field;
    field->children = LP_NEW(arena, lp_field, LP_MIN(whole.child_count, scan->key_count));
    field->child_count = 0;
    bool pruned = field->children;
    for (size_t i = 0; pruned && i < whole.child_count; i++) {
        if (leads_to_key(scan, &whole.children[i])) {
            field->children[field->child_count] = whole.children[i];
            pruned = prune(scan, &field->children[field->child_count++], arena);
        }
    }
    return pruned;
}

static lp_status pass_on(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    file_scan *self = argument;
    LP_TRY(self->scanner->visit(self->scanner->argument, &self->at, vector, err));
    self->at.row += (int64_t)vector->rows;
    return lp_check_cancelled(self->scanner->scan->rewriter->context, err);
}

static lp_status read_key(file_scan *self, lp_error *err)
{
    const lp_pq_footer *footer = &self->source.file.footer;
    int64_t position = 0;
    self->at.row = 0;
    for (size_t i = 0; i < footer->row_group_count; position += footer->row_groups[i++].rows) {
        LP_TRY(lp_column_start(&self->reader, &self->scanner->spec, &self->source, i, position,
                               self->at.field.leaf->first_leaf, err));
        LP_TRY(lp_column_read(&self->reader, footer->row_groups[i].rows, pass_on, self, err));
    }
    return LP_OK;
}

static lp_status read_keys(file_scan *self, const lp_data_file *entry, lp_error *err)
{
    const lp_key_scan *scan = self->scanner->scan;
    lp_pq_schema target;
    LP_TRY(lp_source_open(&self->source, scan->rewriter->store, entry, err));
    LP_TRY(lp_source_bind_alone(&self->source, &self->scanner->spec, &target, err));
    self->source.deleted = scan->deleted[self->at.file];
    for (; self->at.key < scan->key_count; self->at.key++) {
        if (lp_key_field_find(&target, scan->keys[self->at.key], &self->at.field)) {
            LP_TRY(read_key(self, err));
        }
    }
    return LP_OK;
}

static lp_status scan_file(void *argument, size_t index, lp_error *err)
{
    const scanner *shared = argument;
    file_scan self = {.scanner = shared, .at = {.file = index, .source = &self.source}};

    /* Without a size, a file is not fetched whole for the sake of a few columns. */
    lp_data_file entry = *shared->scan->files->items[index];
    entry.size = entry.size > LP_MB ? LP_UNKNOWN : entry.size;
    const lp_status status = read_keys(&self, &entry, err);
    lp_column_release(&self.reader);
    lp_source_close(&self.source);
    return status;
}

lp_status lp_key_scan_run(const lp_key_scan *scan, lp_scan_visitor visit, void *argument,
                          lp_error *err)
{
    const lp_rewriter *rewriter = scan->rewriter;
    scanner self = {scan, *rewriter->spec, visit, argument};
    lp_field schema = *rewriter->spec->schema;
    lp_arena arena = {0};
    self.spec.schema = &schema;
    lp_status status = prune(scan, &schema, &arena) ? LP_OK : lp_no_memory(err);
    if (status == LP_OK && scan->files->count > 0) {
        lp_pool *pool =
            lp_store_pool(rewriter->store, scan->files->items[0]->location, rewriter->context);
        const size_t width = (size_t)(lp_rewriter_memory(rewriter) / 2 / MEMORY_PER_FILE);
        lp_batch batch;
        lp_batch_start(&batch, pool, scan->files->count, width, scan_file, &self);
        status = lp_batch_wait(&batch, err);
    }
    lp_arena_release(&arena);
    return status;
}

lp_status lp_scanned_encode(const lp_scanned *at, const lp_pq_vector *vector, size_t entry,
                            size_t present, lp_pq_value_buffer *buffer, lp_cursor *out,
                            lp_error *err)
{
    lp_value value = {0};
    if (lp_scanned_has_value(at, vector, entry)) {
        value = lp_value_from_stored(at->field.leaf, lp_pq_vector_value(vector, present));
    }
    lp_pq_value_buffer_clear(buffer, at->field.width);
    lp_key_encode(&at->field, &value, buffer);
    lp_pq_values encoded;
    LP_TRY(lp_pq_value_buffer_view(buffer, &encoded, err));
    *out = lp_pq_value_at(&encoded, 0);
    return LP_OK;
}
