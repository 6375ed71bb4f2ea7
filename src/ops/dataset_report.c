#include "ops/dataset_report.h"

#include "base/units.h"
#include "ops/result.h"
#include "table/folder/folder.h"

enum { MOST_LISTED = 1000, MOST_WARNINGS = 5 };

lp_status lp_call_open_saved(lp_call *call, lp_error *err)
{
    if (lp_request_get(call->request, "version")->given) {
        LP_TRY(lp_call_open_table(call, err));
        call->dataset.table = call->table;
        return LP_OK;
    }
    const lp_argument *max_age = lp_request_get(call->request, "max_age");
    const lp_dataset_request request = {.max_age_ms = max_age->given ? &max_age->number : NULL,
                                        .scanned = lp_request_get(call->request, "where")->text};
    LP_TRY(lp_call_open_dataset(call, &request, err));
    lp_result_set_time(call->arena, call->result, "refreshed_at", call->dataset.refreshed_ms);
    if (call->dataset.trouble) {
        lp_call_warn(call, "this was read from the store, and is not saved for the next time: %s",
                     call->dataset.trouble);
    }
    return LP_OK;
}

static int64_t count_skipped(const lp_inventory *inventory)
{
    return lp_inventory_count(inventory, LP_ENTRY_EMPTY) +
           lp_inventory_count(inventory, LP_ENTRY_UNFINISHED) +
           lp_inventory_count(inventory, LP_ENTRY_FOREIGN);
}

typedef struct {
    lp_call *call;
    lp_json *list; /* NULL if only warnings are wanted */
    int64_t seen;
    int64_t wanted;
} skip_report;

static lp_status note_skipped(void *argument, const lp_folder_file *file, lp_error *err)
{
    skip_report *report = argument;
    lp_arena *arena = report->call->arena;
    if (report->seen++ < MOST_WARNINGS) {
        lp_call_warn(report->call, "left out the %s file %s: %s", lp_entry_kind_name(file->kind),
                     file->file.location, file->reason);
    }
    if (report->list) {
        lp_json *item = lp_json_push(arena, report->list, lp_json_object(arena));
        lp_json_set_text(arena, item, "location", file->file.location);
        lp_json_set_text(arena, item, "kind", lp_entry_kind_name(file->kind));
        lp_json_set_text(arena, item, "reason", file->reason);
    }
    return report->seen < report->wanted ? LP_OK : lp_fail(err, LP_CANCELLED, "enough");
}

static void warn_of_schema(lp_call *call, const lp_folder *folder)
{
    const lp_texts *conflicts = &folder->merged.conflicts;
    for (size_t i = 0; i < LP_MIN(conflicts->count, MOST_WARNINGS); i++) {
        lp_call_warn(call, "the files disagree: %s", conflicts->items[i]);
    }
    if (conflicts->count > MOST_WARNINGS) {
        lp_call_warn(call, "the files disagree on %zu more columns",
                     conflicts->count - MOST_WARNINGS);
    }
    if (folder->is_transactional) {
        lp_call_warn(call, "this is a transactional Hive table: its files also hold rows that were "
                           "deleted, replaced or never committed");
    }
}

static lp_status report(lp_call *call, lp_folder *folder, lp_json *list, lp_error *err)
{
    const int64_t skipped = count_skipped(&folder->inventory);
    skip_report found = {.call = call, .list = list, .wanted = list ? MOST_LISTED : MOST_WARNINGS};
    const lp_status status = lp_folder_scan_skipped(folder, note_skipped, &found, err);
    LP_TRY(found.seen == found.wanted ? LP_OK : status);
    if (skipped > MOST_WARNINGS) {
        char count[LP_UNIT_TEXT_SIZE];
        lp_call_warn(call, "left out %s more files, which `describe --json` lists",
                     lp_format_count(skipped - MOST_WARNINGS, count));
    }
    warn_of_schema(call, folder);
    return LP_OK;
}

lp_status lp_warn_of_folder(lp_call *call, lp_error *err)
{
    lp_folder *folder = lp_folder_of(call->table);
    return folder ? report(call, folder, NULL, err) : LP_OK;
}

lp_status lp_report_folder(lp_call *call, lp_error *err)
{
    lp_folder *folder = lp_folder_of(call->table);
    lp_arena *arena = call->arena;
    if (!folder) {
        return LP_OK;
    }
    const lp_inventory *inventory = &folder->inventory;
    lp_json_set_text(arena, call->result, "file_format", lp_file_format_name(inventory->format));
    lp_json_set_integer(arena, call->result, "ignored_count",
                        lp_inventory_count(inventory, LP_ENTRY_IGNORED));
    lp_json_set_integer(arena, call->result, "skipped_count", count_skipped(inventory));
    return report(call, folder, lp_json_set(arena, call->result, "skipped", lp_json_array(arena)),
                  err);
}

void lp_report_schema(lp_call *call)
{
    lp_arena *arena = call->arena;
    const lp_field *columns = call->table->schema;
    lp_json *schema = lp_json_set(arena, call->result, "schema", lp_json_array(arena));
    for (size_t i = 0; i < columns->child_count; i++) {
        const lp_field *field = &columns->children[i];
        lp_json *item = lp_json_push(arena, schema, lp_json_object(arena));
        lp_buffer type = {0};
        lp_field_format_type(field, &type);
        lp_json_set_text(arena, item, "name", field->name);
        lp_result_take_text(arena, item, "type", &type);
        lp_json_set_boolean(arena, item, "required", field->required);
    }
}
