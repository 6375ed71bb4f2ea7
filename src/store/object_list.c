/*
 * object_list.c: listing. Pages of one prefix can only be asked for in turn, so a long listing is
 * split by its folders, which are listed side by side.
 */
#include <pthread.h>

#include "store/location.h"
#include "store/object_internal.h"

enum {
    /* More folders are likely to be small ones, and a request for each costs more than paging. */
    MOST_FOLDERS_TO_SPLIT = 256,
    FOLDERS_IN_FLIGHT = 32,
    MAX_DEPTH = 64,
};

typedef struct {
    lp_object_store *store;
    lp_address root;    /* its key is empty, or ends in a slash */
    const char *folder; /* as given, without trailing slashes */
    bool recursive;
    pthread_mutex_t lock;

    /* Guarded by the lock. */
    lp_object_visitor visit;
    void *argument;
    lp_buffer location;
    lp_status visitor_status;
    lp_error visitor_error;
} listing;

/* One prefix's part of a listing. */
typedef struct {
    listing *whole;
    lp_address address;
    int depth;
    lp_http_call call;
    lp_listing_page page;
    lp_arena arena;
    lp_texts subfolders; /* yet to be listed */
} branch;

static void release_branch(branch *b)
{
    lp_http_release(&b->call);
    lp_arena_release(&b->arena);
}

static lp_status fetch_page(branch *b, bool delimited, lp_error *err)
{
    lp_object_store *store = b->whole->store;
    lp_http_call previous = b->call;
    const char *token = b->page.next;
    b->call = (lp_http_call){0};
    b->page = (lp_listing_page){0};
    lp_status status =
        store->requests->list(store, &b->call, &b->address, delimited, token, &b->page, err);
    if (status == LP_OK && token && b->page.next && strcmp(token, b->page.next) == 0) {
        status = lp_fail(err, LP_IO, "the server sends the same page again and again");
    }
    lp_http_release(&previous);
    return status;
}

static lp_status visit_locked(listing *l, lp_object object, lp_error *err)
{
    lp_cursor relative = lp_cursor_of_text(object.location + strlen(l->root.key));
    const bool ends_in_slash = relative.len > 0 && relative.data[relative.len - 1] == '/';
    relative.len -= ends_in_slash;
    /* An empty object whose name ends in a slash only marks a folder. */
    if (relative.len == 0 || (ends_in_slash && !object.is_folder)) {
        return LP_OK;
    }
    l->location.len = 0;
    lp_buffer_text(&l->location, l->folder);
    lp_buffer_byte(&l->location, '/');
    lp_buffer_append(&l->location, relative.data, relative.len);
    LP_TRY(lp_buffer_check(&l->location, err));
    object.location = lp_buffer_string(&l->location);
    if (l->visitor_status == LP_OK) {
        l->visitor_status = l->visit(l->argument, &object, &l->visitor_error);
    }
    return l->visitor_status == LP_OK ? LP_OK : lp_fail(err, l->visitor_status, "stopped");
}

static lp_status take_object(branch *b, const lp_object *object, bool delimited, lp_error *err)
{
    const char *key = object->location;
    if (!lp_starts_with(key, b->address.key)) {
        return lp_fail(err, LP_IO, "the server listed %s, which is not in that folder", key);
    }
    if (!object->is_folder || !b->whole->recursive) {
        return visit_locked(b->whole, *object, err);
    }
    if (delimited && strcmp(key, b->address.key) != 0) {
        const char *prefix =
            lp_arena_format(&b->arena, "%s%s", key, lp_ends_with(key, "/") ? "" : "/");
        LP_TRY_ALLOC(prefix && LP_PUSH(&b->arena, &b->subfolders, prefix), err);
    }
    return LP_OK;
}

/* Takes the page that has been fetched, and all that follow it. */
static lp_status take_pages(branch *b, bool delimited, lp_error *err)
{
    for (;;) {
        lp_status status = LP_OK;
        pthread_mutex_lock(&b->whole->lock);
        for (size_t i = 0; i < b->page.objects.count && status == LP_OK; i++) {
            status = take_object(b, &b->page.objects.items[i], delimited, err);
        }
        pthread_mutex_unlock(&b->whole->lock);
        if (status != LP_OK || !b->page.next) {
            return status;
        }
        LP_TRY(fetch_page(b, delimited, err));
    }
}

static lp_status list_subfolder(void *argument, size_t index, lp_error *err);

static lp_status take_folders(branch *b, lp_error *err)
{
    LP_TRY(take_pages(b, true, err));
    lp_http_release(&b->call);
    if (b->subfolders.count > 0 && b->depth == MAX_DEPTH) {
        return lp_fail(err, LP_IO, "its folders are nested more than %d deep", MAX_DEPTH);
    }
    lp_batch batch;
    lp_batch_start(&batch, b->whole->store->context->io, b->subfolders.count, FOLDERS_IN_FLIGHT,
                   list_subfolder, b);
    return lp_batch_wait(&batch, err);
}

static bool is_worth_splitting(const lp_listing_page *delimited)
{
    size_t folders = 0;
    for (size_t i = 0; i < delimited->objects.count; i++) {
        folders += delimited->objects.items[i].is_folder;
    }
    return !delimited->next && folders <= MOST_FOLDERS_TO_SPLIT;
}

static lp_status list_branch(branch *b, lp_error *err)
{
    if (!b->whole->recursive || !b->whole->store->requests->lists_recursively) {
        LP_TRY(fetch_page(b, true, err));
        return take_folders(b, err);
    }
    LP_TRY(fetch_page(b, false, err));
    if (!b->page.next || b->depth == MAX_DEPTH) {
        return take_pages(b, false, err);
    }
    branch split = {.whole = b->whole, .address = b->address, .depth = b->depth};
    lp_status status = fetch_page(&split, true, err);
    if (status == LP_OK && is_worth_splitting(&split.page)) {
        lp_http_release(&b->call);
        status = take_folders(&split, err);
    } else if (status == LP_OK) {
        lp_http_release(&split.call);
        status = take_pages(b, false, err);
    }
    release_branch(&split);
    return status;
}

static lp_status list_subfolder(void *argument, size_t index, lp_error *err)
{
    const branch *parent = argument;
    branch b = {.whole = parent->whole, .address = parent->address, .depth = parent->depth + 1};
    b.address.key = parent->subfolders.items[index];
    const lp_status status = list_branch(&b, err);
    release_branch(&b);
    return status;
}

static lp_status start_at(branch *b, const char *folder, lp_error *err)
{
    listing *l = b->whole;
    LP_TRY_ALLOC(l->folder = lp_location_trim(&b->arena, folder), err);
    LP_TRY(lp_address_parse(l->folder, &b->arena, &l->root, err));
    if (l->root.key[0]) {
        LP_TRY_ALLOC(l->root.key = lp_arena_format(&b->arena, "%s/", l->root.key), err);
    }
    b->address = l->root;
    return LP_OK;
}

lp_status lp_object_list(lp_store *store, const char *folder, bool recursive,
                         lp_object_visitor visit, void *argument, lp_error *err)
{
    listing l = {.store = lp_object_store_of(store),
                 .recursive = recursive,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .visit = visit,
                 .argument = argument};
    branch b = {.whole = &l};
    lp_status status = start_at(&b, folder, err);
    if (status == LP_OK) {
        status = list_branch(&b, err);
    }
    release_branch(&b);
    lp_buffer_release(&l.location);
    if (l.visitor_status != LP_OK) {
        *err = l.visitor_error;
        return l.visitor_status;
    }
    return lp_object_report(status, "list", folder, err);
}

/* Where there are only keys, a folder is a prefix that something has. */
static lp_status find_object_or_prefix(branch *b, const char *location, lp_object *out,
                                       lp_error *err)
{
    lp_address address;
    LP_TRY(start_at(b, location, err));
    LP_TRY(lp_address_parse(b->whole->folder, &b->arena, &address, err));
    if (address.key[0]) {
        const lp_status status = lp_object_head(b->whole->store, &address, out, err);
        if (status != LP_NOT_FOUND) {
            return status;
        }
    }
    do {
        LP_TRY(fetch_page(b, true, err));
    } while (b->page.objects.count == 0 && b->page.next);
    if (b->page.objects.count == 0 && address.key[0]) {
        return lp_fail(err, LP_NOT_FOUND, "it does not exist");
    }
    *out = (lp_object){.is_folder = true};
    return LP_OK;
}

lp_status lp_object_stat(lp_store *store, const char *location, lp_object *out, lp_error *err)
{
    listing l = {.store = lp_object_store_of(store)};
    branch b = {.whole = &l};
    const lp_status status = find_object_or_prefix(&b, location, out, err);
    release_branch(&b);
    out->location = location;
    return lp_object_report(status, "look at", location, err);
}
