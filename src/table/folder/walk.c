#include "table/folder/walk.h"

#include <pthread.h>
#include <stdlib.h>

#include "store/location.h"
#include "table/folder/names.h"
#include "table/folder/owner.h"

enum { RUN_PAGE_SIZE = 16 * 1024, DEEPEST = 200 };

/* A directory to list. */
typedef struct {
    const char *path;
    const char *home;
} place;

typedef LP_LIST(place) place_list;

typedef struct {
    lp_context *context;
    lp_store *store;
    const char *root;
    const lp_folder_scope *scope;
    lp_pool *pool;
    bool is_recursive; /* one listing of each place, which the store itself spreads */
    size_t run_bytes;
    place_list level;

    pthread_mutex_t lock; /* guards the rest */
    lp_walk *walk;
    place_list next_level;
} walker;

typedef struct {
    const char *below; /* the directory, from the place that is being listed */
    lp_entry entry;
} finding;

/* The listing of one place. */
typedef struct {
    walker *shared;
    place place;
    const char *location;
    bool takes_files;
    lp_arena arena;
    LP_LIST(finding) found;
    size_t found_bytes;
    lp_buffer bytes;
} lister;

/* ---- Runs ---- */

static int compare_findings(const void *a, const void *b)
{
    const finding *first = a;
    const finding *second = b;
    const int order = strcmp(first->below, second->below);
    return order != 0 ? order : strcmp(first->entry.name, second->entry.name);
}

static bool descend(const place *from, const char *below, lp_arena *arena, place *out)
{
    const bool has_both = from->path[0] && below[0];
    out->path = lp_arena_format(arena, "%s%s%s", from->path, has_both ? "/" : "", below);
    out->home = from->home[0] && below[0] ? lp_location_join(arena, from->home, below) : from->home;
    return out->path && out->home;
}

static lp_status add_page(lister *self, lp_walk_run *run, lp_error *err)
{
    lp_walk *walk = self->shared->walk;
    lp_page page;
    LP_TRY(lp_buffer_check(&self->bytes, err));
    LP_TRY(lp_pages_add(&walk->pages, lp_buffer_bytes(&self->bytes), &page, err));
    self->bytes.len = 0;
    LP_TRY_ALLOC(LP_PUSH(&walk->arena, &run->pages, page), err);
    return LP_OK;
}

/* With the lock held. */
static lp_status add_run(lister *self, const finding *first, const finding *end, lp_error *err)
{
    lp_walk *walk = self->shared->walk;
    place where;
    LP_TRY_ALLOC(descend(&self->place, first->below, &walk->arena, &where), err);
    lp_walk_run run = {.path = where.path, .home = where.home};
    for (const finding *item = first; item < end; item++) {
        lp_entry_pack(&item->entry, &self->bytes);
        if (self->bytes.len >= RUN_PAGE_SIZE || item + 1 == end) {
            LP_TRY(add_page(self, &run, err));
        }
    }
    LP_TRY_ALLOC(LP_PUSH(&walk->arena, &walk->runs, run), err);
    return LP_OK;
}

static lp_status add_runs(lister *self, lp_error *err)
{
    const finding *end = self->found.items + self->found.count;
    for (const finding *first = self->found.items, *item = first; first < end; first = item) {
        while (item < end && strcmp(item->below, first->below) == 0) {
            item++;
        }
        LP_TRY(add_run(self, first, item, err));
    }
    return LP_OK;
}

static lp_status flush(lister *self, lp_error *err)
{
    if (self->found.count == 0) {
        return LP_OK;
    }
    qsort(self->found.items, self->found.count, sizeof(finding), compare_findings);
    pthread_mutex_lock(&self->shared->lock);
    const lp_status status = add_runs(self, err);
    pthread_mutex_unlock(&self->shared->lock);
    self->found.items = NULL;
    self->found.count = self->found.capacity = self->found_bytes = 0;
    lp_arena_reset(&self->arena);
    return status;
}

/* ---- Listing ---- */

static lp_status keep(lister *self, lp_cursor below, lp_cursor name, lp_entry entry, lp_error *err)
{
    finding item = {.below = lp_arena_copy(&self->arena, below), .entry = entry};
    item.entry.name = lp_arena_copy(&self->arena, name);
    LP_TRY_ALLOC(item.below && item.entry.name && LP_PUSH(&self->arena, &self->found, item), err);
    self->found_bytes += below.len + name.len + 2 * sizeof item;
    return self->found_bytes < self->shared->run_bytes ? LP_OK : flush(self, err);
}

static lp_status follow_link(lp_store *store, const char *location, lp_entry *entry, lp_error *err)
{
    lp_object target;
    const lp_status status = store->ops->stat(store, location, &target, err);
    if (status == LP_OK && !target.is_folder) {
        entry->size = target.size;
        entry->modified_ms = target.modified_ms;
        entry->stamp = target.stamp;
        return LP_OK;
    }
    entry->kind = LP_ENTRY_FOREIGN;
    entry->reason = status == LP_OK ? "it is a link to a folder, which is not followed"
                                    : "it is a link that leads to no file";
    return status == LP_NO_MEMORY ? status : LP_OK;
}

static lp_status note_directory(lister *self, const char *name, lp_error *err)
{
    walker *shared = self->shared;
    place inner;
    bool is_wanted;
    LP_TRY_ALLOC(descend(&self->place, name, &self->arena, &inner), err);
    LP_TRY(lp_folder_scope_test(shared->scope, inner.path, true, &is_wanted, err));
    if (!is_wanted) {
        return LP_OK;
    }
    pthread_mutex_lock(&shared->lock);
    lp_arena *arena = &shared->walk->arena;
    const bool is_kept =
        descend(&self->place, name, arena, &inner) && LP_PUSH(arena, &shared->next_level, inner);
    pthread_mutex_unlock(&shared->lock);
    return is_kept ? LP_OK : lp_no_memory(err);
}

static lp_status note_object(void *argument, const lp_object *object, lp_error *err)
{
    lister *self = argument;
    walker *shared = self->shared;
    const char *below = lp_location_below(self->location, object->location);
    LP_TRY(lp_check_cancelled(shared->context, err));
    if (!below) {
        return LP_OK;
    }
    lp_entry entry = {.size = object->size,
                      .modified_ms = object->modified_ms,
                      .stamp = object->stamp,
                      .is_link = object->is_link};
    lp_cursor rest = lp_cursor_of_text(below);
    lp_cursor name;
    do {
        name = lp_path_take_name(&rest);
    } while (rest.len > 0 && !lp_name_is_hidden(name));
    const size_t start = (size_t)(name.data - (const uint8_t *)below);
    const lp_cursor directory = lp_cursor_of(below, start - (start > 0));
    const bool is_hidden = lp_name_is_hidden(name);
    const bool is_folder = object->is_folder || name.data[name.len] == '/';
    const size_t offset = (size_t)(name.data - (const uint8_t *)object->location);
    LP_TRY(lp_folder_check_member(shared->root, object->location, offset, name.len, err));
    if (is_folder && !is_hidden) {
        return shared->is_recursive ? LP_OK : note_directory(self, below, err);
    }
    if (!self->takes_files) {
        return LP_OK;
    }
    if (is_hidden) {
        entry = is_folder ? (lp_entry){0} : entry;
        entry.kind = LP_ENTRY_IGNORED;
    } else if (object->is_link) {
        LP_TRY(follow_link(shared->store, object->location, &entry, err));
    }
    if (entry.kind == LP_ENTRY_DATA && entry.size > 0) {
        LP_TRY(lp_format_census_add(&shared->walk->census, object->location, entry.size, err));
    }
    return keep(self, directory, name, entry, err);
}

static lp_status list_place(lister *self, lp_buffer *location, lp_error *err)
{
    walker *shared = self->shared;
    lp_directory_locate(shared->root, self->place.path, self->place.home, location);
    self->location = lp_buffer_string(location);
    LP_TRY(lp_buffer_check(location, err));
    LP_TRY(lp_folder_scope_test(shared->scope, self->place.path, false, &self->takes_files, err));
    LP_TRY(shared->store->ops->list(shared->store, self->location, shared->is_recursive,
                                    note_object, self, err));
    return flush(self, err);
}

static lp_status list_item(void *argument, size_t index, lp_error *err)
{
    walker *shared = argument;
    lister self = {.shared = shared, .place = shared->level.items[index]};
    lp_buffer location = {0};
    const lp_status status = list_place(&self, &location, err);
    lp_buffer_release(&location);
    lp_buffer_release(&self.bytes);
    lp_arena_release(&self.arena);
    return status;
}

static lp_status list_levels(walker *self, lp_error *err)
{
    for (int depth = 0; self->next_level.count > 0; depth++) {
        if (depth == DEEPEST) {
            return lp_fail(err, LP_REFUSED, "folders are nested more than %d deep in %s", DEEPEST,
                           self->root);
        }
        self->level = self->next_level;
        self->next_level = (place_list){0};
        LP_TRY(lp_parallel_for(self->pool, self->level.count, list_item, self, err));
    }
    return LP_OK;
}

static lp_status add_declared(walker *self, const lp_field *keys,
                              const lp_declared_partition *partition, lp_buffer *text,
                              lp_error *err)
{
    lp_arena *arena = &self->walk->arena;
    bool is_wanted;
    text->len = 0;
    lp_folder_layout_spell(keys, partition->values, text);
    LP_TRY(lp_buffer_check(text, err));
    place where = {.path = lp_arena_copy(arena, lp_buffer_bytes(text))};
    LP_TRY_ALLOC(where.path, err);
    LP_TRY(lp_folder_scope_test(self->scope, where.path, false, &is_wanted, err));
    if (!is_wanted) {
        return LP_OK;
    }
    LP_TRY(self->store->ops->resolve(self->store, partition->location, arena, &where.home, err));
    LP_TRY_ALLOC(where.home = lp_location_trim(arena, where.home), err);
    const char *below = lp_location_below(self->root, where.home);
    where.home = below && strcmp(below, where.path) == 0 ? "" : where.home;
    LP_TRY_ALLOC(LP_PUSH(arena, &self->next_level, where), err);
    return LP_OK;
}

static lp_status add_first_places(walker *self, const lp_declaration *declaration, lp_error *err)
{
    if (!declaration || !declaration->lists_partitions) {
        LP_TRY_ALLOC(LP_PUSH(&self->walk->arena, &self->next_level, (place){"", ""}), err);
        return LP_OK;
    }
    lp_buffer text = {0};
    lp_status status = LP_OK;
    for (size_t i = 0; i < declaration->partitions.count && status == LP_OK; i++) {
        status =
            add_declared(self, declaration->keys, &declaration->partitions.items[i], &text, err);
    }
    lp_buffer_release(&text);
    return status;
}

static int compare_runs(const void *a, const void *b)
{
    return strcmp(((const lp_walk_run *)a)->path, ((const lp_walk_run *)b)->path);
}

lp_status lp_walk_folder(lp_context *context, lp_store *store, const char *root,
                         const lp_declaration *declaration, const lp_folder_scope *scope,
                         lp_walk *out, lp_error *err)
{
    *out = (lp_walk){.pages.context = context, .census = LP_FORMAT_CENSUS_EMPTY};
    walker self = {
        .context = context,
        .store = store,
        .root = root,
        .scope = scope,
        .pool = lp_store_pool(store, root, context),
        .is_recursive = store->ops->is_remote(store, root) &&
                        (!scope || (declaration && declaration->lists_partitions)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .walk = out,
    };
    self.run_bytes =
        LP_MIN(lp_memory_limit() / 8 / lp_pool_threads(self.pool), (size_t)(8 * LP_MB));
    LP_TRY(add_first_places(&self, declaration, err));
    LP_TRY(list_levels(&self, err));
    if (out->runs.count > 0) {
        qsort(out->runs.items, out->runs.count, sizeof(lp_walk_run), compare_runs);
    }
    return LP_OK;
}

/* ---- Reading ---- */

const lp_walk_run *lp_walk_peek(const lp_walk *walk)
{
    return walk->next_run < walk->runs.count ? &walk->runs.items[walk->next_run] : NULL;
}

static void release_readers(lp_walk *walk)
{
    for (size_t i = 0; i < walk->reader_count; i++) {
        lp_entry_reader_release(&walk->readers[i]);
    }
    lp_free(walk->readers);
    walk->readers = NULL;
    walk->reader_count = 0;
}

lp_status lp_walk_enter(lp_walk *walk, lp_error *err)
{
    const lp_walk_run *runs = lp_walk_peek(walk);
    size_t count = 0;
    for (; lp_walk_peek(walk) && compare_runs(lp_walk_peek(walk), runs) == 0; count++) {
        walk->next_run++;
    }
    release_readers(walk);
    LP_TRY_ALLOC(walk->readers = lp_alloc_zeroed(count, sizeof *walk->readers), err);
    walk->reader_count = count;
    for (size_t i = 0; i < count; i++) {
        walk->readers[i] = (lp_entry_reader){.source = &walk->pages,
                                             .pages = runs[i].pages.items,
                                             .page_count = runs[i].pages.count};
        LP_TRY(lp_entry_reader_step(&walk->readers[i], err));
    }
    return LP_OK;
}

lp_status lp_walk_next(lp_walk *walk, lp_arena *arena, lp_entry *out, lp_error *err)
{
    *out = (lp_entry){0};
    for (size_t i = 0; i < walk->reader_count; i++) {
        const lp_entry *entry = &walk->readers[i].entry;
        if (entry->name && (!out->name || strcmp(entry->name, out->name) < 0)) {
            *out = *entry;
        }
    }
    if (!out->name) {
        return LP_OK;
    }
    LP_TRY_ALLOC(out->name = lp_arena_text(arena, out->name), err);
    LP_TRY_ALLOC(out->reason = lp_arena_text(arena, out->reason ? out->reason : ""), err);
    /* A hidden folder is found once for each object in it. */
    for (size_t i = 0; i < walk->reader_count; i++) {
        lp_entry_reader *reader = &walk->readers[i];
        while (reader->entry.name && strcmp(reader->entry.name, out->name) == 0) {
            LP_TRY(lp_entry_reader_step(reader, err));
        }
    }
    return LP_OK;
}

void lp_walk_release(lp_walk *walk)
{
    release_readers(walk);
    lp_format_census_release(&walk->census);
    lp_pages_release(&walk->pages);
    lp_arena_release(&walk->arena);
}
