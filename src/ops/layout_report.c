#include "ops/layout_report.h"

#include <math.h>
#include <stdlib.h>

#include "model/layout_text.h"
#include "model/value_folder.h"
#include "ops/arrangement.h"
#include "ops/result.h"
#include "plan/depth.h"
#include "plan/mark.h"
#include "plan/range.h"

static void report_partition_fields(const lp_table *table, lp_arena *arena, lp_json *result)
{
    lp_json *fields = lp_json_set(arena, result, "partition_by", lp_json_array(arena));
    for (size_t i = 0; i < table->spec->field_count; i++) {
        const lp_partition_field *field = &table->spec->fields[i];
        lp_json *item = lp_json_push(arena, fields, lp_json_object(arena));
        lp_json_set_text(arena, item, "name", field->name);
        lp_buffer text = {0};
        if (lp_schema_format_path(table->schema, field->source_id, &text)) {
            lp_result_take_text(arena, item, "source", &text);
        } else {
            lp_json_set(arena, item, "source", lp_json_null(arena));
        }
        lp_transform_format(field->transform, &text);
        lp_result_take_text(arena, item, "transform", &text);
    }
}

static lp_json *key_to_json(const lp_field *schema, const lp_sort_key *key, lp_arena *arena)
{
    lp_buffer text = {0};
    lp_sort_key_format(schema, key, &text);
    lp_json *json = text.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    return json;
}

static lp_json *order_to_json(const lp_field *schema, const lp_order *order, lp_arena *arena)
{
    lp_json *keys = lp_json_array(arena);
    for (size_t i = 0; i < order->key_count; i++) {
        lp_json_push(arena, keys, key_to_json(schema, &order->keys[i], arena));
    }
    return keys;
}

static lp_json *rounded(double number, lp_arena *arena)
{
    return lp_json_real(arena, round(number * 100) / 100);
}

/* Returns the average depth. */
static double report_depth(const lp_call *call, const lp_order *keys, const lp_file_list *files,
                           lp_json *layout)
{
    lp_arena *arena = call->arena;
    lp_depth depth;
    lp_depth_measure(files, keys->key_count, &depth);
    lp_json_set(arena, layout, "depth", rounded(depth.depth, arena));
    lp_json_set_integer(arena, layout, "greatest_depth", depth.greatest_depth);
    for (size_t i = 0; i < keys->key_count; i++) {
        const lp_sort_key column = {.field_id = keys->keys[i].field_id};
        lp_json *item = lp_json_push(arena, lp_json_get(layout, "keys"), lp_json_object(arena));
        lp_json_set(arena, item, "column", key_to_json(call->table->schema, &column, arena));
        lp_json_set(arena, item, "files_skipped", rounded(depth.skipped[i], arena));
    }
    return depth.depth;
}

typedef struct {
    const lp_data_file *example;
    int64_t files;
    int64_t bytes;
    int64_t rows;
} standing_total;

typedef LP_LIST(standing_total) standing_totals;

static int by_folder(const void *left, const void *right)
{
    return lp_cursor_compare(
        lp_value_folder_value(((const standing_total *)left)->example->location),
        lp_value_folder_value(((const standing_total *)right)->example->location));
}

static int largest_first(const void *left, const void *right)
{
    const int64_t a = ((const standing_total *)left)->bytes;
    const int64_t b = ((const standing_total *)right)->bytes;
    return a != b ? (a < b) - (a > b) : by_folder(left, right);
}

static lp_status total_standing_values(const lp_file_list *files, uint32_t fingerprint,
                                       lp_arena *arena, standing_totals *out, lp_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        if (lp_mark_read(file, fingerprint) == LP_STANDING_ALONE) {
            const standing_total own = {file, 1, LP_MAX(file->size, 0), file->rows};
            LP_TRY_ALLOC(LP_PUSH(arena, out, own), err);
        }
    }
    if (out->count == 0) {
        return LP_OK;
    }
    qsort(out->items, out->count, sizeof *out->items, by_folder);
    standing_total *last = out->items;
    for (const standing_total *next = last + 1; next < out->items + out->count; next++) {
        if (by_folder(last, next) != 0) {
            *++last = *next;
        } else {
            last->files++;
            last->bytes = lp_result_sum(last->bytes, next->bytes);
            last->rows = lp_result_sum(last->rows, next->rows);
        }
    }
    out->count = (size_t)(last - out->items) + 1;
    qsort(out->items, out->count, sizeof *out->items, largest_first);
    return LP_OK;
}

/* Where the table cuts or omits bounds, the folder's name is all that there is. */
static void report_value(const lp_call *call, const lp_data_file *file, lp_json *item)
{
    const lp_range range = lp_range_of(file, 0);
    const lp_field *column = lp_schema_find_id(call->table->schema, file->columns[0].field_id);
    lp_buffer text = {0};
    if (!range.has_values) {
        lp_json_set(call->arena, item, "value", lp_json_null(call->arena));
        return;
    }
    if (lp_range_is_point(range)) {
        lp_value_format(&column->type, range.lower, &text);
    } else {
        lp_value_folder_unescape(lp_value_folder_value(file->location), &text);
    }
    lp_result_take_text(call->arena, item, "value", &text);
}

static lp_status report_standing_values(lp_call *call, const lp_arrangement *arrangement,
                                        const lp_file_list *files, lp_json *layout, lp_error *err)
{
    lp_arena *arena = call->arena;
    standing_totals totals = {0};
    LP_TRY(total_standing_values(files, arrangement->fingerprint, &call->scratch, &totals, err));
    for (size_t i = 0; i < totals.count; i++) {
        const standing_total *total = &totals.items[i];
        lp_json *item =
            lp_json_push(arena, lp_json_get(layout, "standing_values"), lp_json_object(arena));
        report_value(call, total->example, item);
        lp_json_set_integer(arena, item, "file_count", total->files);
        lp_json_set_integer(arena, item, "total_bytes", total->bytes);
        lp_result_set_known(arena, item, "row_count", total->rows);
    }
    return LP_OK;
}

static void report_backlog(const lp_call *call, const lp_arrangement *arrangement,
                           const lp_file_list *files, lp_json *layout, lp_layout_vitals *vitals)
{
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        vitals->files_to_migrate += file->partition->spec->id != call->table->spec->id;
        vitals->files_to_arrange += lp_arrangement_places_files(arrangement) && !file->is_claimed &&
                                    lp_mark_read(file, arrangement->fingerprint) == LP_UNMARKED;
    }
    lp_json_set_integer(call->arena, layout, "files_to_migrate", vitals->files_to_migrate);
    lp_json_set_integer(call->arena, layout, "files_to_arrange", vitals->files_to_arrange);
}

static lp_json *report_settings(lp_call *call)
{
    const lp_table *table = call->table;
    const lp_layout *stored = &table->layout;
    lp_arena *arena = call->arena;
    lp_json *layout = lp_json_set(arena, call->result, "layout", lp_json_object(arena));
    lp_json_set(arena, layout, "sort_order",
                order_to_json(table->schema, &stored->sort_order, arena));
    lp_json_set(arena, layout, "cluster_by",
                order_to_json(table->schema, &stored->clustering, arena));
    lp_json_set(arena, layout, "dynamic_partition",
                stored->dynamic.key_count > 0
                    ? key_to_json(table->schema, stored->dynamic.keys, arena)
                    : lp_json_null(arena));
    lp_json_set(arena, layout, "standing_values", lp_json_array(arena));
    const char *const measures[] = {"files_to_migrate", "files_to_arrange", "depth",
                                    "greatest_depth"};
    for (size_t i = 0; i < LP_COUNT(measures); i++) {
        lp_json_set(arena, layout, measures[i], lp_json_null(arena));
    }
    lp_json_set(arena, layout, "keys", lp_json_array(arena));
    const char *faults[] = {stored->unsupported, stored->flaw};
    for (size_t i = 0; i < LP_COUNT(faults); i++) {
        if (faults[i]) {
            lp_call_warn(call, "%s", faults[i]);
        }
    }
    return layout;
}

static lp_status report_given_keys(lp_call *call, const char *text, lp_arena *scratch,
                                   lp_json *layout, lp_error *err)
{
    lp_order keys;
    lp_file_list files;
    LP_TRY(lp_columns_parse(text, LP_ORDER_LEXICAL, LP_MAX_CURVE_KEYS, call->table->schema, scratch,
                            &keys, err));
    LP_TRY(lp_order_check_unpartitioned(&keys, call->table->schema, call->table->spec, err));
    LP_TRY(lp_table_list_bounded_files(call->table, &keys, scratch, &files, err));
    if (files.count > 0) {
        report_depth(call, &keys, &files, layout);
    }
    return LP_OK;
}

static lp_status report_files(lp_call *call, lp_arena *scratch, lp_json *layout,
                              lp_layout_vitals *vitals, lp_error *err)
{
    lp_table *table = call->table;
    const lp_arrangement arrangement = lp_arrangement_of(table);
    const size_t most_keys = arrangement.kind == LP_ARRANGE_VALUES ? 1 : LP_MAX_CURVE_KEYS;
    lp_order keys = arrangement.order;
    keys.key_count = LP_MIN(keys.key_count, most_keys);
    lp_file_list files = {0};
    if (keys.key_count > 0 || table->specs.count > 1) {
        LP_TRY(lp_table_list_bounded_files(table, &keys, scratch, &files, err));
    }
    report_backlog(call, &arrangement, &files, layout, vitals);
    if (arrangement.kind == LP_ARRANGE_VALUES) {
        LP_TRY(report_standing_values(call, &arrangement, &files, layout, err));
    }
    const char *given = lp_request_get(call->request, "keys")->text;
    if (given) {
        lp_arena_release(scratch);
        return report_given_keys(call, given, scratch, layout, err);
    }
    if (keys.key_count > 0 && files.count > 0) {
        const double depth = report_depth(call, &keys, &files, layout);
        vitals->depth = lp_arrangement_places_files(&arrangement) ? depth : 0;
    }
    return LP_OK;
}

lp_status lp_report_layout(lp_call *call, lp_layout_vitals *vitals, lp_error *err)
{
    lp_layout_vitals unwanted = {0};
    report_partition_fields(call->table, call->arena, call->result);
    lp_arena scratch = {0};
    const lp_status status =
        report_files(call, &scratch, report_settings(call), vitals ? vitals : &unwanted, err);
    lp_arena_release(&scratch);
    /* Measuring holds every file, which the rest of a description does not need. */
    if (status == LP_NO_MEMORY && !lp_request_get(call->request, "keys")->given) {
        lp_call_warn(call, "the layout was not measured: the table's files need more --memory");
        return LP_OK;
    }
    return status;
}
