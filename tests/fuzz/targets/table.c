/* Iceberg's metadata and manifests, or a Delta log and its checkpoint. */
#include "table/table.h"
#include "fuzz.h"

static lp_status pass_over(void *argument, const lp_data_file *file, lp_error *err)
{
    (void)err;
    *(size_t *)argument += strlen(file->location);
    return LP_OK;
}

static void read_all(lp_table *table, lp_arena *arena)
{
    const lp_table_ops *ops = table->ops;
    size_t length = 0;
    lp_error err;
    (void)ops->scan(table, &(lp_scan_options){.with_stats = true}, pass_over, &length, &err);
    (void)ops->summarize(table, &(lp_metadata_summary){0}, &err);
    (void)ops->write_spec(table, &(lp_write_spec){0}, &err);
    (void)ops->history(table, &(lp_history_options){0}, arena, &(lp_history){0}, &err);
    (void)ops->check_writable(table, &err);
}

void fuzz(lp_cursor input, lp_arena *arena)
{
    lp_context context = {0};
    lp_table *table = NULL;
    lp_error err;
    if (lp_table_open_versioned(&context, store_of_folder(input), "/t", &table, &err) == LP_OK &&
        table) {
        read_all(table, arena);
        lp_table_close(table);
    }
}
