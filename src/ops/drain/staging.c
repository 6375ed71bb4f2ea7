#include "ops/drain/staging.h"

#include <stdlib.h>

#include "plan/select.h"
#include "store/location.h"

void lp_staging_replace_table(lp_staging *staging, lp_table *table)
{
    lp_map_release(&staging->identities);
    lp_arena_release(&staging->arena);
    memset(&staging->files, 0, sizeof staging->files);
    memset(&staging->left, 0, sizeof staging->left);
    lp_table_close(staging->table);
    staging->table = table;
}

static int oldest_first(const void *left, const void *right)
{
    const lp_data_file *a = *(const lp_data_file *const *)left;
    const lp_data_file *b = *(const lp_data_file *const *)right;
    return a->arrival != b->arrival ? (a->arrival > b->arrival) - (a->arrival < b->arrival)
                                    : strcmp(a->location, b->location);
}

lp_status lp_staging_list(lp_staging *staging, lp_error *err)
{
    lp_arena *arena = &staging->arena;
    lp_file_list all;
    LP_TRY(lp_table_list_files(staging->table, arena, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        const lp_kept_file left = {all.items[i], lp_file_obstacle(all.items[i])};
        LP_TRY_ALLOC(left.reason ? LP_PUSH(arena, &staging->left, left)
                                 : LP_PUSH(arena, &staging->files, left.file),
                     err);
    }
    if (staging->files.count > 1) {
        qsort((void *)staging->files.items, staging->files.count, sizeof(void *), oldest_first);
    }
    return LP_OK;
}

void lp_staging_report_left(const lp_staging *staging)
{
    enum { MOST_LISTED = 1000 };
    lp_arena *arena = staging->call->arena;
    lp_json *result = staging->call->result;
    lp_json_set_integer(arena, result, "kept_count", (int64_t)staging->left.count);
    lp_json *list = lp_json_set(arena, result, "kept", lp_json_array(arena));
    for (size_t i = 0; i < LP_MIN(staging->left.count, MOST_LISTED); i++) {
        lp_json *item = lp_json_push(arena, list, lp_json_object(arena));
        lp_json_set_text(arena, item, "location", staging->left.items[i].file->location);
        lp_json_set_text(arena, item, "reason", staging->left.items[i].reason);
    }
}

const char *lp_staged_path(const lp_table *table, const lp_data_file *file)
{
    const char *below = lp_location_below(table->location, file->location);
    return below ? below : file->location;
}

lp_status lp_files_index(const lp_file_list *files, lp_map *out, lp_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        lp_map_entry *entry = lp_map_insert(out, lp_cursor_of_text(files->items[i]->location));
        LP_TRY_ALLOC(entry, err);
        entry->value = (void *)files->items[i];
    }
    return LP_OK;
}
