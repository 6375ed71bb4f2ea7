#include "ops/versions.h"

#include "ops/result.h"

lp_json *lp_version_json(const lp_version_record *record, lp_arena *arena)
{
    static const char *const kinds[] = {
        [LP_VERSION_DATA] = "data",          [LP_VERSION_MAINTENANCE] = "maintenance",
        [LP_VERSION_METADATA] = "metadata",  [LP_VERSION_VACUUM] = "vacuum",
        [LP_VERSION_UNRECORDED] = "unknown",
    };
    lp_json *json = lp_json_object(arena);
    lp_result_set_known(arena, json, "version", record->version);
    lp_result_set_known(arena, json, "parent", record->parent);
    lp_result_set_time(arena, json, "timestamp", record->time_ms);
    lp_json_set_text(arena, json, "kind", kinds[record->kind]);
    lp_json_set_text(arena, json, "operation", record->operation);
    lp_json_set_text(arena, json, "engine", record->engine);
    lp_json_set(arena, json, "changes_data",
                record->kind == LP_VERSION_UNRECORDED
                    ? lp_json_null(arena)
                    : lp_json_boolean(arena, record->kind == LP_VERSION_DATA));
    lp_result_set_known(arena, json, "files_added", record->files_added);
    lp_result_set_known(arena, json, "files_removed", record->files_removed);
    lp_result_set_known(arena, json, "rows_added", record->rows_added);
    lp_result_set_known(arena, json, "rows_removed", record->rows_removed);
    return json;
}

void lp_live_rows_add(lp_live_rows *sum, const lp_data_file *file)
{
    const int64_t rows = file->rows < 0 ? LP_UNKNOWN : file->rows - file->deleted_rows;
    sum->rows = lp_result_sum(sum->rows, rows);
    for (size_t i = 0; i < file->delete_count; i++) {
        sum->may_be_fewer |= file->deletes[i]->kind != LP_DELETE_VECTOR;
    }
}
