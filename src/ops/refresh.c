/*
 * refresh: gathers a dataset's schema, partitions and files into the state database.
 */
#include "model/predicate.h"
#include "ops/dataset_report.h"
#include "ops/pattern.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "table/folder/folder.h"

enum { TABLE, WHERE, FORCE, FORGET, FILE_FORMAT, EXPIRE_AFTER, KNOWN_ONLY, KEEP_MISSING };

static const lp_file_format FORMATS[] = {LP_FILE_PARQUET, LP_FILE_ORC, LP_FILE_AVRO, LP_FILE_CSV,
                                         LP_FILE_JSON};

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [WHERE] = {"where", LP_PARAMETER_TEXT, "PREDICATE",
               "List only the partitions that this SQL predicate selects", .remote = true},
    [FORCE] = {"force", LP_PARAMETER_FLAG, .help = "Open the files that look unchanged, too",
               .remote = true},
    [FORGET] = {"forget", LP_PARAMETER_FLAG, .help = "Drop what was gathered, and touch no file",
                .remote = true},
    [FILE_FORMAT] = {"file_format", LP_PARAMETER_CHOICE,
                     .help = "What a folder's files are, from now on",
                     .default_rule = "what most of them are",
                     .choices =
                         (const char *const[]){"parquet", "orc", "avro", "csv", "json", NULL},
                     .remote = true},
    [EXPIRE_AFTER] = {"expire_after", LP_PARAMETER_DURATION, "DURATION",
                      "How long a folder's metadata is trusted, from now on",
                      .default_rule = "as last set, else 3h", .remote = true},
    [KNOWN_ONLY] = {"known_only", LP_PARAMETER_FLAG,
                    .help = "Pass over a table of which nothing has been gathered", .remote = true},
    [KEEP_MISSING] = {"keep_missing", LP_PARAMETER_FLAG,
                      .help = "Keep the metadata of a table that is gone", .remote = true},
    LP_TOP_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"outcome", LP_COLUMN_TEXT, "refreshed, unchanged, forgotten, unknown or missing"},
    {"version", LP_COLUMN_INTEGER, "The version or snapshot id"},
    {"file_count", LP_COLUMN_INTEGER, "Live data files"},
    {"total_bytes", LP_COLUMN_INTEGER, "Their size"},
    {"row_count", LP_COLUMN_INTEGER, "Their rows, before deletes"},
    {"partition_count", LP_COLUMN_INTEGER, "Partitions that have files"},
    {"partition_columns", LP_COLUMN_LIST, "The names of the partition fields"},
    {"schema", LP_COLUMN_LIST, "The columns"},
    {"files_added", LP_COLUMN_INTEGER, "Data files that are new since the last refresh"},
    {"files_changed", LP_COLUMN_INTEGER, "Those with another size or modification time"},
    {"files_removed", LP_COLUMN_INTEGER, "Those that are gone"},
    {"files_opened", LP_COLUMN_INTEGER, "Files that had to be opened"},
    LP_FOLDER_COLUMNS,
    LP_REFRESHED_AT_COLUMN,
    {"expires_at", LP_COLUMN_TEXT, "When a folder's metadata expires"},
    {0},
};

static void set_outcome(lp_call *call, const char *outcome)
{
    lp_json_set_text(call->arena, call->result, "outcome", outcome);
}

typedef struct {
    int64_t files;
    int64_t bytes;
    int64_t rows;
} total;

static lp_status add_file(void *argument, const lp_data_file *file, lp_error *err)
{
    total *sum = argument;
    (void)err;
    sum->files++;
    sum->bytes = lp_result_sum(sum->bytes, LP_MAX(file->size, 0));
    sum->rows = lp_result_sum(sum->rows, file->rows);
    return LP_OK;
}

static int64_t count_partitions(const lp_open_dataset *dataset)
{
    int64_t count = dataset->has_mirror ? 0 : (int64_t)dataset->table->partitions.by_key.count;
    for (size_t i = 0; i < dataset->mirror.partitions.count; i++) {
        count += dataset->mirror.partitions.items[i] != NULL;
    }
    return count;
}

static lp_status report_contents(lp_call *call, lp_error *err)
{
    lp_arena *arena = call->arena;
    lp_json *result = call->result;
    const lp_partition_spec *spec = call->table->spec;
    total sum = {0};
    LP_TRY(lp_dataset_scan(&call->dataset, &(lp_scan_options){0}, add_file, &sum, err));
    lp_result_set_known(arena, result, "version", call->table->version);
    lp_json_set_integer(arena, result, "file_count", sum.files);
    lp_result_set_known(arena, result, "total_bytes", sum.bytes);
    lp_result_set_known(arena, result, "row_count", sum.rows);
    lp_json_set_integer(arena, result, "partition_count", count_partitions(&call->dataset));
    lp_json *names = lp_json_set(arena, result, "partition_columns", lp_json_array(arena));
    for (size_t i = 0; i < spec->field_count; i++) {
        lp_json_push(arena, names, lp_json_text(arena, spec->fields[i].name));
    }
    lp_report_schema(call);
    return lp_report_folder(call, err);
}

static void report_changes(lp_call *call)
{
    lp_arena *arena = call->arena;
    lp_json *result = call->result;
    const lp_open_dataset *dataset = &call->dataset;
    const lp_gather_counts *counts = &dataset->counts;
    const bool is_folder = !dataset->has_mirror;
    const bool has_news =
        is_folder ? counts->added + counts->removed + counts->opened > 0 : dataset->was_gathered;
    set_outcome(call, has_news ? "refreshed" : "unchanged");
    lp_json_set_integer(arena, result, "files_added", counts->added);
    lp_json_set_integer(arena, result, "files_changed", counts->changed);
    lp_json_set_integer(arena, result, "files_removed", counts->removed);
    lp_json_set_integer(arena, result, "files_opened", counts->opened);
    lp_result_set_time(arena, result, "refreshed_at", dataset->refreshed_ms);
    if (is_folder && dataset->refreshed_ms != LP_UNKNOWN) {
        lp_result_set_time(arena, result, "expires_at",
                           lp_result_sum(dataset->refreshed_ms, dataset->expire_after_ms));
    }
}

/* A table's version is gathered whole, but a mistake in the predicate should still be told. */
static lp_status check_table_request(lp_call *call, lp_error *err)
{
    const lp_table *table = call->table;
    const lp_filter *filter;
    if (call->arguments[FILE_FORMAT].given) {
        lp_call_warn(call, "--file-format is for plain folders; a table names its files' formats");
    }
    LP_TRY(lp_filter_compile(call->arguments[WHERE].text, table->schema, &call->scratch, &filter,
                             err));
    return lp_filter_check_partition_columns(filter, table->specs.items, table->specs.count, err);
}

static lp_status settle_missing(lp_call *call, lp_error *err)
{
    const lp_open_dataset *dataset = &call->dataset;
    const bool keeps = call->arguments[KEEP_MISSING].number;
    bool is_known = false;
    lp_error ignored;
    (void)(keeps ? lp_dataset_is_known : lp_dataset_forget)(dataset->location, dataset->alias,
                                                            &is_known, &ignored);
    if (is_known && keeps) {
        lp_json_set_text(call->arena, call->result, "location", dataset->location);
        set_outcome(call, "missing");
        lp_call_warn(call, "%s; its metadata is kept", err->message);
        return LP_OK;
    }
    if (is_known) {
        lp_error_note(err, "its metadata is forgotten");
    }
    return LP_NOT_FOUND;
}

static lp_status gather(lp_call *call, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    const lp_dataset_request request = {
        .mode = LP_DATASET_REFRESH,
        .where = arguments[WHERE].text,
        .force = arguments[FORCE].number,
        .format = arguments[FILE_FORMAT].given ? &FORMATS[arguments[FILE_FORMAT].number] : NULL,
        .expire_after_ms = arguments[EXPIRE_AFTER].given ? &arguments[EXPIRE_AFTER].number : NULL,
    };
    const lp_status status = lp_call_open_dataset(call, &request, err);
    if (status != LP_OK) {
        return status == LP_NOT_FOUND && !call->table ? settle_missing(call, err) : status;
    }
    LP_TRY(lp_folder_of(call->table) ? LP_OK : check_table_request(call, err));
    report_changes(call);
    return report_contents(call, err);
}

/* Looks for what was gathered, or drops it. A catalog's table may be gone, and still be known. */
static lp_status look_up(lp_call *call, bool forgets, bool *is_known, lp_error *err)
{
    lp_open_dataset *dataset = &call->dataset;
    lp_error absence;
    LP_TRY(lp_call_open_target(call, err));
    const lp_status status = lp_dataset_identify(call->session, call->target, dataset, &absence);
    *is_known = false;
    if (status == LP_OK || status == LP_NOT_FOUND) {
        LP_TRY((forgets ? lp_dataset_forget : lp_dataset_is_known)(dataset->location,
                                                                   dataset->alias, is_known, err));
    }
    lp_json_set_text(call->arena, call->result, "location", dataset->location);
    lp_open_dataset_release(dataset);
    if (status != LP_OK && !*is_known) {
        *err = absence;
        return status;
    }
    return LP_OK;
}

static lp_status refresh(lp_call *call, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    const bool forgets = arguments[FORGET].number;
    bool is_known = true;
    if (forgets && (arguments[WHERE].given || arguments[FORCE].number ||
                    arguments[FILE_FORMAT].given || arguments[EXPIRE_AFTER].given)) {
        return lp_fail(err, LP_USAGE,
                       "--forget drops all of a table's metadata, and goes with none of --where, "
                       "--force, --file-format and --expire-after");
    }
    LP_TRY(forgets || arguments[KNOWN_ONLY].number ? look_up(call, forgets, &is_known, err)
                                                   : LP_OK);
    if (forgets || !is_known) {
        set_outcome(call, is_known ? "forgotten" : "unknown");
        return LP_OK;
    }
    return gather(call, err);
}

const lp_operation lp_refresh_operation = {
    .name = "refresh",
    .summary = "Gather a dataset's schema, partitions and files",
    .description =
        "Lists a folder of Parquet, ORC, Avro, CSV or JSON files, opens those that are new or "
        "changed, and saves their schema, row counts and column bounds, from which describe and "
        "files then answer without listing. It takes Hive, Glue, Iceberg and Delta tables too, and "
        "writes nothing to any of them.",
    .examples =
        (const lp_example[]){
            {"s3://lake/clicks", "Gather a folder, or bring it up to date"},
            {"s3://lake/clicks --where \"day = '2026-10-01'\"", "List one partition alone"},
            {"'sales.*' --catalog glue:// --top 10", "The ten largest tables of a database"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .remote = true,
    .run = refresh,
};
