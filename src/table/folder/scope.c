#include "table/folder/scope.h"

#include "store/location.h"
#include "table/folder/names.h"

typedef struct {
    lp_store *store;
    const char *root;
    lp_arena *arena;
    lp_texts paths; /* of every directory that was seen */
    bool has_files; /* the directory that was listed last */
} explorer;

static lp_status note_object(void *argument, const lp_object *object, lp_error *err)
{
    explorer *self = argument;
    const char *path = lp_location_below(self->root, object->location);
    if (!path || lp_name_is_hidden(lp_cursor_of_text(lp_location_name(path)))) {
        return LP_OK;
    }
    self->has_files |= !object->is_folder;
    if (object->is_folder) {
        LP_TRY_ALLOC(path = lp_arena_text(self->arena, path), err);
        LP_TRY_ALLOC(LP_PUSH(self->arena, &self->paths, path), err);
    }
    return LP_OK;
}

/* Goes depth first to a directory that has only files. */
static lp_status explore(explorer *self, const char *path, bool *is_done, lp_error *err)
{
    const char *location = path[0] ? lp_location_join(self->arena, self->root, path) : self->root;
    const size_t first = self->paths.count;
    LP_TRY_ALLOC(location, err);
    self->has_files = false;
    LP_TRY(self->store->ops->list(self->store, location, false, note_object, self, err));
    const size_t end = self->paths.count;
    *is_done = self->has_files && end == first;
    /* A partition says more than a plain folder that happens to lie beside it. */
    for (int is_plain = 0; is_plain <= 1; is_plain++) {
        for (size_t i = first; i < end && !*is_done; i++) {
            const char *inner = self->paths.items[i];
            if ((strchr(lp_location_name(inner), '=') == NULL) == is_plain) {
                LP_TRY(explore(self, inner, is_done, err));
            }
        }
    }
    return LP_OK;
}

static lp_status compile(const char *where, lp_arena *arena, lp_folder_scope *scope, lp_error *err)
{
    static const lp_field no_columns = {.name = "", .type.kind = LP_TYPE_STRUCT};
    const lp_field *schema;
    LP_TRY(lp_folder_layout_bind(&scope->layout, &no_columns, arena, &schema, &scope->spec, err));
    return lp_filter_compile(where, schema, arena, &scope->filter, err);
}

static lp_status infer(const explorer *seen, const char *where, lp_folder_scope *scope,
                       lp_error *err)
{
    LP_TRY(lp_folder_layout_infer(&seen->paths, NULL, seen->arena, &scope->layout, err));
    return compile(where, seen->arena, scope, err);
}

/* Lists no more than it takes to know the columns of the predicate. */
static lp_status discover(explorer *self, const char *where, const lp_inventory *previous,
                          lp_folder_scope *scope, lp_error *err)
{
    for (size_t i = 0; previous && i < previous->directories.count; i++) {
        const lp_directory *directory = &previous->directories.items[i];
        if (directory->entries[LP_ENTRY_DATA] > 0) {
            LP_TRY_ALLOC(LP_PUSH(self->arena, &self->paths, directory->path), err);
        }
    }
    lp_status status = infer(self, where, scope, err);
    if (status == LP_USAGE) {
        LP_TRY(self->store->ops->list(self->store, self->root, false, note_object, self, err));
        status = infer(self, where, scope, err);
    }
    if (status == LP_USAGE) {
        bool is_done;
        LP_TRY(explore(self, "", &is_done, err));
        status = infer(self, where, scope, err);
    }
    return status;
}

static void note_columns(const lp_folder_layout *layout, lp_error *err)
{
    lp_buffer names = {0};
    for (size_t i = 0; i < layout->keys.count; i++) {
        lp_buffer_format(&names, "%s%s", i > 0 ? ", " : "", layout->keys.items[i].column);
    }
    lp_error_note(err, "a refresh selects whole partitions, and the partition columns are: %s",
                  layout->keys.count > 0 ? lp_buffer_string(&names) : "none");
    lp_buffer_release(&names);
}

lp_status lp_folder_scope_make(lp_store *store, const char *root, const char *where,
                               const lp_declaration *declaration, const lp_inventory *previous,
                               lp_arena *arena, lp_folder_scope *out, lp_error *err)
{
    const lp_predicate *well_formed;
    explorer self = {.store = store, .root = root, .arena = arena};
    *out = (lp_folder_scope){0};
    LP_TRY(lp_predicate_parse(where, arena, &well_formed, err));
    LP_TRY(declaration ? lp_folder_layout_declare(declaration->keys, arena, &out->layout, err)
                       : LP_OK);
    const lp_status status =
        declaration ? compile(where, arena, out, err) : discover(&self, where, previous, out, err);
    if (status == LP_USAGE) {
        note_columns(&out->layout, err);
    }
    return status;
}

lp_status lp_folder_scope_test(const lp_folder_scope *scope, const char *path, bool or_below,
                               bool *out, lp_error *err)
{
    *out = true;
    if (!scope) {
        return LP_OK;
    }
    lp_arena scratch = {0};
    lp_partition partition;
    const lp_status status = lp_folder_layout_read(&scope->layout, scope->spec, path, or_below,
                                                   &scratch, &partition, err);
    *out = status == LP_OK && lp_filter_may_match_partition(scope->filter, &partition);
    lp_arena_release(&scratch);
    return status;
}
