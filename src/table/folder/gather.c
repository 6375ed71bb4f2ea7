/*
 * gather.c: the sorted listing is joined with the earlier inventory, a window of files at a time.
 * While the pool opens the new files of one window, the next is filled and the last is stored.
 */
#include "table/folder/gather.h"

#include "table/folder/walk.h"

enum {
    MOST_ATTEMPTS = 3,
    FIRST_WINDOW = 64,
    WIDEST_WINDOW = 1024,
    FILES_IN_A_LOCAL_ITEM = 16, /* one footer is too little work to hand to another thread */
    MEMORY_FOR_A_FILE = 16 << 20,
};

typedef struct {
    const char *path; /* of its directory */
    const char *home;
    lp_entry entry;
    lp_cursor schema;
    bool is_to_open;
    bool was_data;
    bool is_gone;
    bool is_unsettled;
} slot;

typedef struct gatherer gatherer;

typedef struct {
    gatherer *gatherer;
    lp_arena arena;
    slot slots[WIDEST_WINDOW];
    size_t count;
    slot *to_open[WIDEST_WINDOW];
    size_t open_count;
    lp_arena item_arenas[WIDEST_WINDOW];
    lp_batch batch;
} window;

struct gatherer {
    lp_context *context;
    lp_store *store;
    const char *root;
    const lp_declaration *declaration;
    const lp_folder_scope *scope;
    const lp_inventory *previous; /* never NULL */
    bool reuses;
    lp_inventory *out;
    lp_gather_counts counts;
    bool is_unsettled;

    lp_walk walk;
    size_t next_old;
    lp_entry_reader old;

    window windows[2];
    window *filling;
    size_t window_size;
    size_t item_size;
    size_t largest_entry;
    const char *stored_path; /* of the directory that the inventory has last begun */
};

/* ---- Windows ---- */

static lp_status open_slot(const gatherer *self, slot *file, lp_buffer *location, lp_arena *arena,
                           lp_error *err)
{
    LP_TRY(lp_check_cancelled(self->context, err));
    location->len = 0;
    lp_directory_locate(self->root, file->path, file->home, location);
    lp_buffer_byte(location, '/');
    lp_buffer_text(location, file->entry.name);
    const char *text = lp_buffer_string(location);
    LP_TRY(lp_buffer_check(location, err));
    const lp_status status =
        lp_format_read_entry(self->store, text, self->out->format, self->declaration, arena,
                             &file->entry, &file->schema, err);
    file->is_gone = status == LP_NOT_FOUND;
    file->is_unsettled = file->is_gone || status == LP_CONFLICT;
    if (file->is_unsettled) {
        file->entry.kind = LP_ENTRY_UNFINISHED;
        file->entry.reason = "it keeps changing";
        file->entry.was_opened = false;
    }
    return file->is_unsettled ? LP_OK : status;
}

static lp_status open_item(void *argument, size_t index, lp_error *err)
{
    window *files = argument;
    const gatherer *self = files->gatherer;
    const size_t end = LP_MIN((index + 1) * self->item_size, files->open_count);
    lp_buffer location = {0};
    lp_status status = LP_OK;
    int64_t bytes = 0;
    for (size_t i = index * self->item_size; i < end && status == LP_OK; i++) {
        status = open_slot(self, files->to_open[i], &location, &files->item_arenas[index], err);
        bytes += files->to_open[i]->entry.size;
    }
    atomic_fetch_add(&self->context->progress.bytes_done, bytes);
    lp_buffer_release(&location);
    return status;
}

static lp_status store_slot(gatherer *self, const slot *file, lp_error *err)
{
    const bool is_data = file->entry.kind == LP_ENTRY_DATA;
    self->counts.added += is_data && !file->was_data;
    self->counts.removed += !is_data && file->was_data;
    self->is_unsettled |= file->is_unsettled;
    if (file->is_gone) {
        return LP_OK;
    }
    if (file->path != self->stored_path) {
        LP_TRY(lp_inventory_begin_directory(self->out, file->path, file->home, err));
        self->stored_path = file->path;
    }
    self->largest_entry = LP_MAX(self->largest_entry, file->entry.stats.len + file->schema.len);
    return lp_inventory_add(self->out, &file->entry, file->schema, err);
}

static void clear_window(window *files)
{
    for (size_t i = 0; i < files->open_count; i++) {
        lp_arena_release(&files->item_arenas[i]);
    }
    lp_arena_release(&files->arena);
    files->count = files->open_count = 0;
}

/* Starts on the window that is full, and makes the other one the next to fill. */
static lp_status turn(gatherer *self, lp_error *err)
{
    window *full = self->filling;
    window *other = &self->windows[full == self->windows];
    LP_TRY(lp_batch_wait(&other->batch, err));
    lp_batch_start(&full->batch, lp_store_pool(self->store, self->root, self->context),
                   (full->open_count + self->item_size - 1) / self->item_size,
                   LP_MAX(lp_memory_available() / MEMORY_FOR_A_FILE, 1), open_item, full);
    for (size_t i = 0; i < other->count; i++) {
        LP_TRY(store_slot(self, &other->slots[i], err));
    }
    if (other->count > 0) {
        const size_t room = LP_MIN(lp_memory_limit() / 16, (size_t)(16 * LP_MB));
        self->window_size = LP_MIN(room / (self->largest_entry + 1) + 1, WIDEST_WINDOW);
    }
    clear_window(other);
    self->filling = other;
    return lp_check_cancelled(self->context, err);
}

static lp_status push(gatherer *self, const slot *file, lp_error *err)
{
    window *files = self->filling;
    files->slots[files->count] = *file;
    if (file->is_to_open) {
        files->to_open[files->open_count++] = &files->slots[files->count];
    }
    return ++files->count < self->window_size ? LP_OK : turn(self, err);
}

/* ---- Joining ---- */

/* Takes over the earlier entry at hand. */
static lp_status reuse(gatherer *self, slot *file, lp_error *err)
{
    lp_arena *arena = &self->filling->arena;
    lp_entry *entry = &file->entry;
    *entry = self->old.entry;
    LP_TRY_ALLOC(entry->name = lp_arena_text(arena, entry->name), err);
    if (entry->kind != LP_ENTRY_DATA) {
        LP_TRY_ALLOC(entry->reason = lp_arena_text(arena, entry->reason), err);
        return LP_OK;
    }
    const lp_shape *shape = lp_inventory_shape(self->previous, entry->shape);
    if (!shape) {
        return lp_fail(err, LP_CORRUPT, "damaged gathered metadata: a schema is missing");
    }
    file->schema = shape->packed;
    LP_TRY_ALLOC(entry->stats.data = (const uint8_t *)lp_arena_copy(arena, entry->stats), err);
    return LP_OK;
}

/* Passes the earlier entries before `name`, or all if that is NULL. They are gone. */
static lp_status pass_removed(gatherer *self, const char *name, lp_error *err)
{
    while (self->old.entry.name && (!name || strcmp(self->old.entry.name, name) < 0)) {
        self->counts.removed += self->old.entry.kind == LP_ENTRY_DATA;
        LP_TRY(lp_entry_reader_step(&self->old, err));
    }
    return LP_OK;
}

static lp_status join_entry(gatherer *self, slot *file, lp_error *err)
{
    const lp_entry *old = &self->old.entry;
    const lp_entry *listed = &file->entry;
    lp_format_judge_name(self->out, &file->entry);
    LP_TRY(pass_removed(self, listed->name, err));
    const bool is_known = old->name && strcmp(old->name, listed->name) == 0;
    const bool is_same = is_known && old->size == listed->size &&
                         old->modified_ms == listed->modified_ms && old->stamp == listed->stamp &&
                         old->is_link == listed->is_link;
    file->was_data = is_known && old->kind == LP_ENTRY_DATA;
    if (listed->kind == LP_ENTRY_DATA) {
        file->is_to_open = !(is_same && old->was_opened && self->reuses);
        self->counts.changed += file->was_data && !is_same;
        self->counts.opened += file->is_to_open;
        LP_TRY(file->is_to_open ? LP_OK : reuse(self, file, err));
    }
    LP_TRY(is_known ? lp_entry_reader_step(&self->old, err) : LP_OK);
    return push(self, file, err);
}

static lp_status join_directory(gatherer *self, const lp_walk_run *listed, lp_error *err)
{
    LP_TRY(lp_walk_enter(&self->walk, err));
    for (;;) {
        slot file = {.path = listed->path, .home = listed->home};
        LP_TRY(lp_walk_next(&self->walk, &self->filling->arena, &file.entry, err));
        if (!file.entry.name) {
            return pass_removed(self, NULL, err);
        }
        LP_TRY(join_entry(self, &file, err));
    }
}

/* An earlier directory that was not listed is either gone, or was not looked for. */
static lp_status settle_unlisted(gatherer *self, const lp_directory *old, lp_error *err)
{
    bool was_looked_for;
    LP_TRY(lp_folder_scope_test(self->scope, old->path, false, &was_looked_for, err));
    if (was_looked_for) {
        self->counts.removed += old->entries[LP_ENTRY_DATA];
        return LP_OK;
    }
    LP_TRY(lp_entry_reader_start(&self->old, self->previous, old, err));
    while (self->old.entry.name) {
        slot file = {.path = old->path, .home = old->home};
        LP_TRY(reuse(self, &file, err));
        file.was_data = file.entry.kind == LP_ENTRY_DATA;
        LP_TRY(push(self, &file, err));
        LP_TRY(lp_entry_reader_step(&self->old, err));
    }
    return LP_OK;
}

static lp_status join(gatherer *self, lp_error *err)
{
    for (;;) {
        const lp_walk_run *listed = lp_walk_peek(&self->walk);
        const lp_directory *old = self->next_old < self->previous->directories.count
                                      ? &self->previous->directories.items[self->next_old]
                                      : NULL;
        if (!listed && !old) {
            return LP_OK;
        }
        const int order = !listed ? -1 : !old ? 1 : strcmp(old->path, listed->path);
        self->next_old += order <= 0;
        if (order == 0 && strcmp(old->home, listed->home) == 0) {
            LP_TRY(lp_entry_reader_start(&self->old, self->previous, old, err));
        } else if (order <= 0) {
            LP_TRY(settle_unlisted(self, old, err));
        }
        LP_TRY(order >= 0 ? join_directory(self, listed, err) : LP_OK);
    }
}

/* ---- Attempts ---- */

static lp_status choose_format(gatherer *self, const lp_gather_options *options, lp_error *err)
{
    lp_inventory *out = self->out;
    const lp_inventory *previous = self->previous;
    const bool has_previous = previous->shapes.count > 0;
    if (options->declaration || options->format) {
        out->format = options->declaration ? options->declaration->format : *options->format;
        out->is_format_chosen = !options->declaration;
        out->takes_any_name = true;
    } else if (previous->is_format_chosen || (has_previous && self->scope)) {
        out->format = previous->format;
        out->is_format_chosen = previous->is_format_chosen;
        out->takes_any_name = previous->takes_any_name;
    } else {
        LP_TRY(lp_format_choose(self->store, &self->walk.census, out, err));
    }
    if (has_previous && self->scope && out->format != previous->format) {
        return lp_fail(err, LP_USAGE, "the format cannot change for some partitions alone");
    }
    self->reuses = !options->force && out->format == previous->format;
    return LP_OK;
}

static lp_status run(gatherer *self, const lp_gather_options *options, lp_error *err)
{
    atomic_store(&self->context->progress.phase, "listing");
    LP_TRY(lp_walk_folder(self->context, self->store, self->root, options->declaration, self->scope,
                          &self->walk, err));
    LP_TRY(choose_format(self, options, err));
    const bool is_text = self->out->format == LP_FILE_CSV || self->out->format == LP_FILE_JSON;
    const bool is_remote = self->store->ops->is_remote(self->store, self->root);
    self->item_size = is_text || is_remote ? 1 : FILES_IN_A_LOCAL_ITEM;
    atomic_store(&self->context->progress.phase, "reading files");
    LP_TRY(join(self, err));
    LP_TRY(turn(self, err));
    LP_TRY(turn(self, err));
    return lp_inventory_finish(self->out, err);
}

static void release(gatherer *self)
{
    for (size_t i = 0; i < LP_COUNT(self->windows); i++) {
        lp_batch_abandon(&self->windows[i].batch);
        clear_window(&self->windows[i]);
    }
    lp_entry_reader_release(&self->old);
    lp_walk_release(&self->walk);
    lp_free(self);
}

/* LP_CONFLICT, with a whole inventory, if some file was not as the listing said. */
static lp_status attempt(lp_context *context, lp_store *store, const char *root,
                         const lp_gather_options *options, const lp_folder_scope *scope,
                         lp_inventory *out, lp_error *err)
{
    static const lp_inventory nothing = {0};
    *out = (lp_inventory){.pages.context = context};
    gatherer *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    self->context = context;
    self->store = store;
    self->root = root;
    self->declaration = options->declaration;
    self->scope = scope;
    self->previous = options->previous ? options->previous : &nothing;
    self->out = out;
    self->windows[0].gatherer = self->windows[1].gatherer = self;
    self->filling = self->windows;
    self->window_size = FIRST_WINDOW;
    const lp_status status = run(self, options, err);
    const bool is_unsettled = self->is_unsettled;
    if (options->counts) {
        options->counts->added += self->counts.added;
        options->counts->changed += self->counts.changed;
        options->counts->removed += self->counts.removed;
        options->counts->opened += self->counts.opened;
    }
    release(self);
    return status == LP_OK && is_unsettled ? LP_CONFLICT : status;
}

lp_status lp_gather(lp_context *context, lp_store *store, const char *root,
                    const lp_gather_options *options, lp_inventory *out, lp_error *err)
{
    lp_arena scratch = {0};
    lp_folder_scope made;
    const lp_folder_scope *scope = options->where ? &made : NULL;
    *out = (lp_inventory){0};
    lp_status status = scope
                           ? lp_folder_scope_make(store, root, options->where, options->declaration,
                                                  options->previous, &scratch, &made, err)
                           : LP_OK;
    status = status == LP_OK ? attempt(context, store, root, options, scope, out, err) : status;
    for (int attempts = 1; status == LP_CONFLICT && attempts < MOST_ATTEMPTS; attempts++) {
        lp_inventory unsettled = *out;
        lp_gather_options again = *options;
        again.previous = &unsettled;
        again.force = false;
        status = attempt(context, store, root, &again, scope, out, err);
        lp_inventory_release(&unsettled);
    }
    lp_arena_release(&scratch);
    return status == LP_CONFLICT ? LP_OK : status;
}
