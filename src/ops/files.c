/*
 * files: the live data files that may hold rows matching a predicate.
 */
#include "base/units.h"
#include "model/predicate.h"
#include "ops/dataset_report.h"
#include "ops/registry.h"
#include "ops/result.h"

enum { TABLE, WHERE, VERSION };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [WHERE] = {"where", LP_PARAMETER_TEXT, "PREDICATE",
               "Leave out files whose partition or column bounds rule this SQL predicate out",
               .remote = true},
    [VERSION] = LP_VERSION_PARAMETER,
    LP_MAX_AGE_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"version", LP_COLUMN_INTEGER, "The version that was listed"},
    {"files", LP_COLUMN_LIST, "Each file, with its size, rows, partition and deletes"},
    {"file_count", LP_COLUMN_INTEGER, "How many there are"},
    {"total_bytes", LP_COLUMN_INTEGER, "Their size"},
    LP_REFRESHED_AT_COLUMN,
    {0},
};

typedef struct {
    lp_call *call;
    const lp_filter *filter;
    lp_arena row_arena;
    int64_t files;
    int64_t bytes;
    int64_t files_with_deletes;
} listing;

static lp_json *make_row(lp_arena *arena, const lp_data_file *file)
{
    lp_json *row = lp_json_object(arena);
    lp_json_set_text(arena, row, "location", file->location);
    lp_json_set_text(arena, row, "format", lp_file_format_name(file->format));
    lp_result_set_known(arena, row, "size", file->size);
    lp_result_set_known(arena, row, "row_count", file->rows);
    lp_result_set_partition(arena, row, file->partition);
    lp_json_set_integer(arena, row, "delete_count", (int64_t)file->delete_count);
    lp_result_set_known(arena, row, "deleted_rows", file->deleted_rows);
    return row;
}

static lp_status list_file(void *argument, const lp_data_file *file, lp_error *err)
{
    listing *list = argument;
    LP_TRY(lp_check_cancelled(list->call->session->context, err));
    if (!lp_filter_may_match_file(list->filter, file)) {
        return LP_OK;
    }
    list->files++;
    list->bytes = lp_result_sum(list->bytes, file->size);
    list->files_with_deletes += file->delete_count > 0;
    lp_arena_reset(&list->row_arena);
    return lp_call_add_row(list->call, make_row(&list->row_arena, file), err);
}

static lp_status files(lp_call *call, lp_error *err)
{
    const char *where = call->arguments[WHERE].text;
    listing list = {.call = call};
    LP_TRY(lp_call_open_saved(call, err));
    lp_table *table = call->table;
    LP_TRY(lp_filter_compile(where, table->schema, &call->scratch, &list.filter, err));
    const lp_scan_options options = {.with_stats = where != NULL, .filter = list.filter};
    const lp_status status = lp_dataset_scan(&call->dataset, &options, list_file, &list, err);
    lp_arena_release(&list.row_arena);
    LP_TRY(status);

    lp_result_set_known(call->arena, call->result, "version", table->version);
    lp_json_set_integer(call->arena, call->result, "file_count", list.files);
    lp_result_set_known(call->arena, call->result, "total_bytes", list.bytes);
    if (list.files_with_deletes > 0) {
        char count[LP_UNIT_TEXT_SIZE];
        lp_call_warn(call,
                     "row deletes apply to %s of these files: reading them directly also returns "
                     "deleted rows",
                     lp_format_count(list.files_with_deletes, count));
    }
    return lp_warn_of_folder(call, err);
}

const lp_operation lp_files_operation = {
    .name = "files",
    .summary = "List the live data files",
    .description = "Prints the location of each live data file, one a line. With a predicate, it "
                   "prints those that may hold a matching row. Only metadata is read.",
    .examples =
        (const lp_example[]){
            {"./orders --where \"country = 'fr' and amount > 100\"",
             "The files that a query reads"},
            {"./orders --version 12", "The files of an earlier version"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .rows_column = "files",
    .effect = LP_EFFECT_READS,
    .remote = true,
    .run = files,
};
