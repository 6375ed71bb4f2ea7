#include "table/table.h"

typedef struct {
    lp_record_visitor visit;
    void *argument;
} forwarder;

static lp_status forward_file(void *argument, const lp_data_file *file, lp_error *err)
{
    const forwarder *to = argument;
    const lp_file_record record = {
        .location = file->location,
        .format = lp_file_format_name(file->format),
        .partition = file->partition,
        .rows = file->rows,
        .size = file->size,
        .version = LP_UNKNOWN,
        .sort_order_id = LP_UNKNOWN,
        .first_row_id = file->first_row_id,
        .columns = file->columns,
        .column_count = file->column_count,
        .content_offset = LP_UNKNOWN,
        .content_size = LP_UNKNOWN,
    };
    return to->visit(to->argument, &record, err);
}

lp_status lp_table_visit_records(lp_table *table, bool with_details, lp_record_visitor visit,
                                 void *argument, lp_error *err)
{
    if (table->ops->visit_records) {
        return table->ops->visit_records(table, with_details, visit, argument, err);
    }
    forwarder to = {visit, argument};
    return table->ops->scan(table, &(lp_scan_options){.with_stats = with_details}, forward_file,
                            &to, err);
}
