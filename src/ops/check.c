/*
 * check: whether the files that a version names are there and whole, and a digest of its rows.
 */
#include <stdio.h>

#include "base/units.h"
#include "ops/confirm.h"
#include "ops/dataset_report.h"
#include "ops/deletes.h"
#include "ops/registry.h"
#include "ops/repair.h"
#include "ops/result.h"
#include "parquet/file.h"
#include "rewrite/digest.h"
#include "table/folder/folder.h"

enum { TABLE, DIGEST, VERSION, REPAIR, DRY_RUN, YES };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [DIGEST] = {"digest", LP_PARAMETER_FLAG,
                .help = "Also decode every row, and print a digest that ignores order and layout",
                .remote = true},
    [VERSION] = LP_VERSION_PARAMETER,
    [REPAIR] = {"repair", LP_PARAMETER_FLAG,
                .help = "Drop the data files that are gone from the table, and so their rows"},
    [DRY_RUN] = {"dry_run", LP_PARAMETER_FLAG, .help = "Show the repair, and change nothing"},
    [YES] = {"yes", LP_PARAMETER_FLAG, .help = "Repair without asking"},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"version", LP_COLUMN_INTEGER, "The version that was checked"},
    {"ok", LP_COLUMN_BOOLEAN, "Whether no problem was found"},
    {"file_count", LP_COLUMN_INTEGER, "Data files checked"},
    {"delete_file_count", LP_COLUMN_INTEGER, "Delete files and vectors checked"},
    {"problems", LP_COLUMN_LIST, "Each file that is missing, unreadable or not as recorded"},
    {"digest", LP_COLUMN_TEXT, "The digest of the live rows, if asked for"},
    {"live_rows", LP_COLUMN_INTEGER, "The rows that it covers"},
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether the repair is only a preview"},
    LP_REPAIR_COLUMN,
    {0},
};

/* A stored vector's bitmap has its length before it, and its checksum after. */
enum { VECTOR_FRAME_SIZE = 8 };

static const char MISSING[] = "missing";

/* What the table records of a file. */
typedef struct {
    const char *location;
    lp_file_format format;
    int64_t size;
    int64_t rows;
    const lp_delete_file *vector; /* set if only that part of the file is meant */
} claim;

typedef struct {
    const char *problem; /* NULL for a sound file */
    char *detail;        /* owned */
    bool readable;       /* whatever the table records of it */
} finding;

typedef struct {
    lp_call *call;
    lp_file_list files;
    lp_delete_set deletes;
    finding *findings; /* of the data files, then of the delete files */
    size_t count;
} inspection;

static claim claim_at(const inspection *check, size_t index)
{
    if (index < check->files.count) {
        const lp_data_file *file = check->files.items[index];
        return (claim){file->location, file->format, file->size, file->rows, NULL};
    }
    const lp_delete_file *file = check->deletes.files.items[index - check->files.count];
    return (claim){file->location, file->format, file->size, file->rows,
                   file->kind == LP_DELETE_VECTOR ? file : NULL};
}

static bool is_whole_vector(lp_cursor stored, int64_t length)
{
    if ((int64_t)stored.len != length || stored.len < VECTOR_FRAME_SIZE) {
        return false;
    }
    const lp_cursor bitmap = lp_cursor_of(stored.data + 4, stored.len - VECTOR_FRAME_SIZE);
    return __builtin_bswap32(lp_load_u32(stored.data)) == bitmap.len &&
           __builtin_bswap32(lp_load_u32(bitmap.data + bitmap.len)) == lp_crc32(bitmap);
}

static lp_status read_vector(lp_store *store, const lp_delete_file *vector, claim *truth,
                             lp_error *err)
{
    lp_buffer bytes = {0};
    lp_status status =
        store->ops->read(store, vector->location, LP_MAX(vector->offset, 0),
                         (size_t)LP_MAX(vector->length, 0), &bytes, &truth->size, err);
    if (status == LP_OK && !is_whole_vector(lp_buffer_bytes(&bytes), vector->length)) {
        status =
            lp_fail(err, LP_CORRUPT,
                    "the deletion vector at byte %" PRId64 " is cut short or fails its checksum",
                    vector->offset);
    }
    lp_buffer_release(&bytes);
    return status;
}

static lp_status read_footer(lp_store *store, claim *truth, lp_error *err)
{
    lp_pq_file file = {0};
    const lp_status status = lp_pq_file_open(&file, store, truth->location, LP_UNKNOWN, err);
    if (status == LP_OK) {
        truth->size = file.size;
        truth->rows = file.footer.rows;
    }
    lp_pq_file_close(&file);
    return status;
}

static lp_status read_size(lp_store *store, claim *truth, lp_error *err)
{
    lp_object object;
    LP_TRY(store->ops->stat(store, truth->location, &object, err));
    truth->size = object.size;
    return LP_OK;
}

/* Corrects `truth` by as much of the file as we can read cheaply. */
static lp_status look_at(lp_store *store, claim *truth, lp_error *err)
{
    if (truth->vector) {
        return read_vector(store, truth->vector, truth, err);
    }
    return truth->format == LP_FILE_PARQUET ? read_footer(store, truth, err)
                                            : read_size(store, truth, err);
}

static lp_status record(finding *out, const char *problem, const char *detail, lp_error *err)
{
    const size_t size = strlen(detail) + 1;
    LP_TRY_ALLOC(out->detail = lp_alloc(size), err);
    memcpy(out->detail, detail, size);
    out->problem = problem;
    return LP_OK;
}

static lp_status record_mismatch(finding *out, const char *problem, const char *unit, int64_t found,
                                 int64_t recorded, lp_error *err)
{
    char detail[128];
    snprintf(detail, sizeof detail, "it has %" PRId64 " %s, and the table records %" PRId64, found,
             unit, recorded);
    return record(out, problem, detail, err);
}

/* A wrong size tells more of a truncated file than the reader's complaint does. */
static lp_status record_unreadable(lp_store *store, const claim *recorded, finding *out,
                                   lp_error *err)
{
    claim truth = *recorded;
    lp_error unused;
    if (read_size(store, &truth, &unused) == LP_OK && recorded->size != LP_UNKNOWN &&
        truth.size != recorded->size) {
        lp_error_note(err, "it has %" PRId64 " bytes, and the table records %" PRId64, truth.size,
                      recorded->size);
    }
    char text[LP_ERROR_TEXT_SIZE];
    return record(out, "unreadable", lp_error_text(err, text), err);
}

static lp_status inspect_file(void *argument, size_t index, lp_error *err)
{
    const inspection *check = argument;
    const lp_session *session = check->call->session;
    const claim recorded = claim_at(check, index);
    finding *out = &check->findings[index];
    LP_TRY(lp_check_cancelled(session->context, err));
    claim truth = recorded;
    /* An inline vector came with the metadata. */
    const lp_status status = recorded.location ? look_at(session->store, &truth, err) : LP_OK;
    if (index < check->files.count) {
        atomic_fetch_add(&session->context->progress.bytes_done, LP_MAX(recorded.size, 0));
    }
    if (status == LP_NO_MEMORY || status == LP_CANCELLED) {
        return status;
    }
    if (status == LP_NOT_FOUND) {
        return record(out, MISSING, "the table names it, but it is not there", err);
    }
    if (status != LP_OK) {
        return record_unreadable(session->store, &recorded, out, err);
    }
    out->readable = true;
    if (recorded.size != LP_UNKNOWN && truth.size != recorded.size) {
        return record_mismatch(out, "wrong_size", "bytes", truth.size, recorded.size, err);
    }
    if (recorded.rows != LP_UNKNOWN && truth.rows != recorded.rows) {
        return record_mismatch(out, "wrong_row_count", "rows", truth.rows, recorded.rows, err);
    }
    return LP_OK;
}

static lp_status report_findings(const inspection *check, lp_error *err)
{
    lp_arena *arena = check->call->arena;
    lp_json *result = check->call->result;
    lp_json *problems = lp_json_array(arena);
    const char *first = NULL;
    for (size_t i = 0; i < check->count; i++) {
        const finding *found = &check->findings[i];
        if (found->problem) {
            const char *location = claim_at(check, i).location;
            lp_json *item = lp_json_push(arena, problems, lp_json_object(arena));
            lp_json_set_text(arena, item, "location", location);
            lp_json_set_text(arena, item, "content", i < check->files.count ? "data" : "deletes");
            lp_json_set_text(arena, item, "problem", found->problem);
            lp_json_set_text(arena, item, "detail", found->detail);
            first = first ? first : location;
        }
    }
    lp_result_set_known(arena, result, "version", check->call->table->version);
    lp_json_set_boolean(arena, result, "ok", !first);
    lp_json_set_integer(arena, result, "file_count", (int64_t)check->files.count);
    lp_json_set_integer(arena, result, "delete_file_count", (int64_t)check->deletes.files.count);
    lp_json_set(arena, result, "problems", problems);
    char count[LP_UNIT_TEXT_SIZE];
    return first ? lp_fail(err, LP_CORRUPT,
                           "problems were found in %s of the table's files, such as %s",
                           lp_format_count((int64_t)lp_json_count(problems), count), first)
                 : LP_OK;
}

static bool can_read_all(const inspection *check)
{
    for (size_t i = 0; i < check->count; i++) {
        if (!check->findings[i].readable) {
            return false;
        }
    }
    return true;
}

/* Covers what readers see: partition columns too, but not the row lineage that a rewrite stores. */
static lp_status compute_digest(const inspection *check, lp_digest *digest, lp_error *err)
{
    for (size_t i = 0; i < check->files.count; i++) {
        if (check->files.items[i]->format != LP_FILE_PARQUET) {
            return lp_fail(err, LP_REFUSED, "a digest reads only Parquet files, and %s is not one",
                           check->files.items[i]->location);
        }
    }
    lp_table *table = check->call->table;
    lp_write_spec spec = {0};
    LP_TRY(table->ops->write_spec(table, &spec, err));
    spec.schema = table->schema;
    spec.row_id_field = LP_NO_ID;
    spec.row_version_field = LP_NO_ID;
    return lp_digest_files(table->context, table->store, &spec, &check->files, true, digest, err);
}

static lp_status report_digest(const inspection *check, lp_error *err)
{
    lp_call *call = check->call;
    lp_digest digest = {0};
    const lp_status status = compute_digest(check, &digest, err);
    if (status != LP_OK) {
        lp_json_set_boolean(call->arena, call->result, "ok", false);
        return status;
    }
    char text[2 * sizeof digest.sum + 1];
    snprintf(text, sizeof text, "%016" PRIx64 "%016" PRIx64, digest.sum[1], digest.sum[0]);
    lp_json_set_text(call->arena, call->result, "digest", text);
    lp_json_set_integer(call->arena, call->result, "live_rows", digest.rows);
    return LP_OK;
}

/* Fails if the files that a repair keeps, or their deletes, have problems. */
static lp_status report_remainder(const inspection *check, lp_delete_set *kept, lp_error *err)
{
    const char *data = NULL;
    for (size_t i = 0; i < check->files.count; i++) {
        if (check->findings[i].problem != MISSING) {
            LP_TRY(lp_delete_set_add(kept, check->files.items[i], err));
            data = check->findings[i].problem ? check->files.items[i]->location : data;
        }
    }
    for (size_t i = 0; i < check->deletes.files.count; i++) {
        const lp_delete_file *file = check->deletes.files.items[i];
        if (check->findings[check->files.count + i].problem && lp_delete_set_has(kept, file)) {
            return lp_fail(err, LP_CORRUPT,
                           "the delete file %s is missing or damaged, and is not dropped, since "
                           "deleted rows would come back; put it back, or restore another version",
                           file->location);
        }
    }
    return data ? lp_fail(err, LP_CORRUPT,
                          "%s is damaged or cannot be read; only files that are gone are dropped",
                          data)
                : LP_OK;
}

static lp_status repair(const inspection *check, lp_error *err)
{
    lp_call *call = check->call;
    const bool dry_run = call->arguments[DRY_RUN].number;
    lp_json_set_boolean(call->arena, call->result, "dry_run", dry_run);
    lp_file_list missing = {0};
    for (size_t i = 0; i < check->files.count; i++) {
        if (check->findings[i].problem == MISSING) {
            LP_TRY_ALLOC(LP_PUSH(&call->scratch, &missing, check->files.items[i]), err);
        }
    }
    LP_TRY(lp_repair(call, &missing, check->files.count, dry_run, err));
    lp_delete_set kept = {0};
    const lp_status status = report_remainder(check, &kept, err);
    lp_delete_set_release(&kept);
    return status;
}

static lp_status check_request(const lp_call *call, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    if (!arguments[REPAIR].number) {
        return arguments[DRY_RUN].number || arguments[YES].number
                   ? lp_fail(err, LP_USAGE, "--dry-run and --yes go with --repair")
                   : LP_OK;
    }
    if (arguments[VERSION].given || arguments[DIGEST].number) {
        return lp_fail(err, LP_USAGE, "--repair goes with neither --version nor --digest");
    }
    return lp_call_check_confirmable(call, err);
}

static lp_status inspect_table(inspection *check, lp_error *err)
{
    lp_call *call = check->call;
    lp_table *table = call->table;
    LP_TRY(lp_table_list_files(table, &call->scratch, &check->files, err));
    int64_t bytes = 0;
    for (size_t i = 0; i < check->files.count; i++) {
        LP_TRY(lp_delete_set_add(&check->deletes, check->files.items[i], err));
        bytes = lp_result_sum(bytes, LP_MAX(check->files.items[i]->size, 0));
    }
    const size_t count = check->files.count + check->deletes.files.count;
    LP_TRY_ALLOC(check->findings = LP_NEW(&call->scratch, finding, count), err);
    check->count = count;

    lp_call_begin_phase(call, "checking", bytes);
    lp_pool *pool = lp_store_pool(table->store, table->location, table->context);
    LP_TRY(lp_parallel_for(pool, count, inspect_file, check, err));
    lp_error verdict;
    const lp_status status = report_findings(check, &verdict);
    if (call->arguments[REPAIR].number) {
        return repair(check, err);
    }
    if (call->arguments[DIGEST].number && can_read_all(check)) {
        lp_call_begin_phase(call, "reading rows", bytes);
        LP_TRY(report_digest(check, err));
    }
    return status == LP_OK ? LP_OK : lp_fail(err, status, "%s", verdict.message);
}

static lp_status inspect(lp_call *call, lp_error *err)
{
    inspection state = {.call = call};
    const lp_status status = inspect_table(&state, err);
    for (size_t i = 0; i < state.count; i++) {
        lp_free(state.findings[i].detail);
    }
    lp_delete_set_release(&state.deletes);
    return status;
}

/* A folder's files may go or change under us. That is no fault of the folder, so we start again. */
static lp_status inspect_folder(lp_call *call, lp_error *err)
{
    const lp_gather_counts *news = &call->dataset.counts;
    for (int attempt = 1;; attempt++) {
        lp_error failure;
        const lp_status status = inspect(call, &failure);
        if (status == LP_OK) {
            return lp_warn_of_folder(call, err);
        }
        /* Without saved metadata to compare with, every file would look new. */
        const bool may_be_stale =
            !call->dataset.trouble &&
            (status == LP_CORRUPT || status == LP_NOT_FOUND || status == LP_IO);
        LP_TRY(may_be_stale ? lp_call_open_table(call, err) : LP_OK);
        if (!may_be_stale || news->added + news->changed + news->removed == 0 ||
            !lp_folder_of(call->table)) {
            *err = failure;
            return status;
        }
        if (attempt == LP_FOLDER_ATTEMPTS) {
            return lp_fail(err, LP_CONFLICT, "files of %s changed during each of %d attempts: %s",
                           call->table->location, LP_FOLDER_ATTEMPTS, failure.message);
        }
    }
}

static lp_status check(lp_call *call, lp_error *err)
{
    LP_TRY(check_request(call, err));
    lp_call_begin_phase(call, "listing files", 0);
    LP_TRY(lp_call_open_table(call, err));
    return lp_folder_of(call->table) ? inspect_folder(call, err) : inspect(call, err);
}

const lp_operation lp_check_operation = {
    .name = "check",
    .summary = "Find missing and damaged files; print a digest of the rows",
    .description =
        "Checks that each data and delete file of a version is there, has a readable footer or a "
        "right checksum, and has the size and rows that the table records. It fails if one does "
        "not. Equal digests of two versions show that they hold the same rows.",
    .examples =
        (const lp_example[]){
            {"./orders", "Look for missing and damaged files"},
            {"./orders --digest --version 41", "The digest before a compaction, to compare"},
            {"./orders --repair --dry-run", "See which rows dropping the missing files would lose"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_READS,
    .remote = true,
    .run = check,
};
