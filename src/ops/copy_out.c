#include "ops/copy_out.h"

#include "store/copy.h"
#include "store/location.h"

enum { COPIES_IN_FLIGHT = 8 };

typedef struct {
    lp_table *table;
    const lp_file_list *files;
    const lp_map *rewritten;
    const char *output;
} copier;

static lp_status copy_file(void *argument, size_t index, lp_error *err)
{
    const copier *self = argument;
    const lp_data_file *file = self->files->items[index];
    if (lp_map_find(self->rewritten, lp_cursor_of_text(file->location))) {
        return LP_OK;
    }
    LP_TRY(lp_check_cancelled(self->table->context, err));
    const char *path = lp_location_below(self->table->location, file->location);
    if (!path) {
        return lp_fail(err, LP_IO, "%s lies outside the folder, and has no place in a copy of it",
                       file->location);
    }
    lp_arena arena = {0};
    const char *to = lp_location_join(&arena, self->output, path);
    const lp_object from = {.location = file->location, .size = file->size};
    const lp_status status =
        to ? lp_store_duplicate(self->table->store, &from, to, err) : lp_no_memory(err);
    lp_arena_release(&arena);
    return status;
}

lp_status lp_copy_out(lp_table *table, const lp_file_list *files, const lp_map *rewritten,
                      const char *output, lp_error *err)
{
    copier self = {table, files, rewritten, output};
    lp_batch batch;
    lp_batch_start(&batch, table->context->io, files->count, COPIES_IN_FLIGHT, copy_file, &self);
    LP_TRY(lp_batch_wait(&batch, err));
    lp_arena arena = {0};
    const char *marker = lp_location_join(&arena, output, "_SUCCESS");
    const lp_status status =
        marker ? table->store->ops->replace(table->store, marker, lp_cursor_of_text(""), err)
               : lp_no_memory(err);
    lp_arena_release(&arena);
    return status;
}
