#include "ops/matching.h"

#include "model/predicate.h"

typedef struct {
    const lp_filter *filter;
    lp_map locations; /* of the files that may match */
    lp_arena arena;
} matcher;

static lp_status note_match(void *argument, const lp_data_file *file, lp_error *err)
{
    matcher *m = argument;
    if (lp_filter_may_match_file(m->filter, file)) {
        const char *location = lp_arena_text(&m->arena, file->location);
        LP_TRY_ALLOC(location && lp_map_insert(&m->locations, lp_cursor_of_text(location)), err);
    }
    return LP_OK;
}

static lp_status keep_matches(matcher *m, lp_table *table, const char *predicate,
                              lp_file_list *files, lp_error *err)
{
    LP_TRY(lp_filter_compile(predicate, table->schema, &m->arena, &m->filter, err));
    LP_TRY(table->ops->scan(table, &(lp_scan_options){.with_stats = true}, note_match, m, err));
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (lp_map_find(&m->locations, lp_cursor_of_text(files->items[i]->location))) {
            files->items[count++] = files->items[i];
        }
    }
    files->count = count;
    return LP_OK;
}

lp_status lp_keep_matching_files(lp_table *table, const char *predicate, lp_file_list *files,
                                 lp_error *err)
{
    matcher m = {0};
    const lp_status status = predicate ? keep_matches(&m, table, predicate, files, err) : LP_OK;
    lp_map_release(&m.locations);
    lp_arena_release(&m.arena);
    return status;
}
