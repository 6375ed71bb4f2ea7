#include "rewrite/rows.h"

#include "rewrite/column.h"

enum { BATCH_ROWS = 1024 };

/* One column of a batch of rows. */
typedef struct {
    lp_column_reader reader;
    lp_pq_value_buffer values;
    lp_pq_values view;
    size_t next_value;
    size_t rows;
    bool has_value[BATCH_ROWS];
} batch_column;

typedef struct {
    const lp_row_reader *reader;
    lp_source source;
    size_t count;
    batch_column *columns;
    lp_cursor *row;
    lp_row_visitor visit;
    void *argument;
} scan;

static lp_status collect(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    batch_column *column = argument;
    const uint8_t defined = column->reader.column->target->definition_level;
    for (size_t i = 0; i < vector->entries; i++) {
        column->has_value[column->rows++] = !vector->definition || vector->definition[i] == defined;
    }
    lp_pq_value_buffer_gather(&column->values, &vector->values, vector->indices, vector->present);
    return lp_buffer_check(&column->values.data, err);
}

static lp_status read_batch(scan *self, int64_t first_row, int64_t rows, lp_error *err)
{
    for (size_t i = 0; i < self->count; i++) {
        batch_column *column = &self->columns[i];
        column->rows = column->next_value = 0;
        lp_pq_value_buffer_clear(&column->values, lp_pq_value_width(column->reader.column->target));
        LP_TRY(lp_column_read(&column->reader, rows, collect, column, err));
        LP_TRY(lp_pq_value_buffer_view(&column->values, &column->view, err));
    }
    for (int64_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < self->count; i++) {
            batch_column *column = &self->columns[i];
            self->row[i] = column->has_value[row]
                               ? lp_pq_value_at(&column->view, column->next_value++)
                               : (lp_cursor){0};
        }
        LP_TRY(self->visit(self->argument, first_row + row, self->row, err));
    }
    return lp_check_cancelled(self->reader->context, err);
}

static lp_status read_file(scan *self, const lp_data_file *entry, lp_error *err)
{
    lp_source *source = &self->source;
    lp_pq_schema target;
    LP_TRY(lp_source_open(source, self->reader->store, entry, err));
    LP_TRY(lp_source_bind_alone(source, self->reader->spec, &target, err));
    LP_TRY_ALLOC(self->columns = LP_NEW(&source->file.arena, batch_column, target.leaf_count), err);
    LP_TRY_ALLOC(self->row = LP_NEW(&source->file.arena, lp_cursor, target.leaf_count), err);
    self->count = target.leaf_count;
    for (size_t i = 0; i < self->count && self->reader->must_be_stored; i++) {
        if (!source->binding->columns[i].is_stored) {
            char path[LP_PQ_PATH_SIZE];
            return lp_fail(err, LP_CORRUPT, "%s lacks the column %s", entry->location,
                           lp_pq_node_path(target.leaves[i], path));
        }
    }
    int64_t position = 0;
    for (size_t group = 0; group < source->file.footer.row_group_count; group++) {
        const int64_t end = position + source->file.footer.row_groups[group].rows;
        for (size_t i = 0; i < self->count; i++) {
            LP_TRY(lp_column_start(&self->columns[i].reader, self->reader->spec, source, group,
                                   position, i, err));
        }
        while (position < end) {
            const int64_t rows = LP_MIN(end - position, BATCH_ROWS);
            LP_TRY(read_batch(self, position, rows, err));
            position += rows;
        }
    }
    return LP_OK;
}

lp_status lp_read_rows(const lp_row_reader *reader, const lp_data_file *entry, lp_row_visitor visit,
                       void *argument, lp_error *err)
{
    scan self = {.reader = reader, .visit = visit, .argument = argument};
    const lp_status status = read_file(&self, entry, err);
    for (size_t i = 0; i < self.count; i++) {
        lp_column_release(&self.columns[i].reader);
        lp_pq_value_buffer_release(&self.columns[i].values);
    }
    lp_source_close(&self.source);
    return status;
}
