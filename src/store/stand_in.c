#include "store/stand_in.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "store/folders.h"
#include "store/local_internal.h"
#include "store/location.h"

/* What a path names: a file's inode number, or one of these. */
#define ABSENT UINT64_C(0)
#define FOLDER UINT64_MAX

/* A reader that opened the folder just before an exchange gets about this long to list it. */
enum { GRACE_MS = 20, MOST_SWEEPS = 10 };

typedef struct {
    const char *path; /* relative */
    uint64_t inode;
} entry;

typedef LP_LIST(entry) entries; /* a folder comes before what it holds */

/* ---- Looking ---- */

static lp_status identify(const char *path, uint64_t *out, lp_error *err)
{
    struct stat info;
    *out = ABSENT;
    if (lstat(path, &info) != 0) {
        return errno == ENOENT || errno == ENOTDIR ? LP_OK
                                                   : lp_local_fail("read", path, errno, err);
    }
    *out = S_ISDIR(info.st_mode) ? FOLDER : info.st_ino;
    return LP_OK;
}

static lp_status add_entries(lp_stand_in *self, DIR *open, const char *root, const char *prefix,
                             entries *out, lp_error *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(open);
        if (!found) {
            return errno ? lp_local_fail("list", root, errno, err) : LP_OK;
        }
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0) {
            continue;
        }
        const char *whole = lp_arena_format(&self->arena, "%s/%s%s%s", root, prefix,
                                            prefix[0] ? "/" : "", found->d_name);
        LP_TRY_ALLOC(whole, err);
        entry item = {.path = whole + strlen(root) + 1};
        LP_TRY(identify(whole, &item.inode, err));
        LP_TRY_ALLOC(item.inode == ABSENT || LP_PUSH(&self->arena, out, item), err);
    }
}

static lp_status add_folder(lp_stand_in *self, const char *root, const char *path, entries *out,
                            lp_error *err)
{
    const char *whole = lp_arena_format(&self->arena, "%s/%s", root, path);
    LP_TRY_ALLOC(whole, err);
    DIR *open = opendir(whole);
    if (!open) {
        const int code = errno;
        lp_local_describe_error("list", whole, code, err);
        return code == ENOENT ? LP_OK : code == EACCES ? LP_REFUSED : LP_IO;
    }
    const lp_status status = add_entries(self, open, root, path, out, err);
    closedir(open);
    return status;
}

static lp_status list_tree(lp_stand_in *self, const char *root, entries *out, lp_error *err)
{
    *out = (entries){0};
    LP_TRY(add_folder(self, root, "", out, err));
    for (size_t i = 0; i < out->count; i++) {
        if (out->items[i].inode == FOLDER) {
            LP_TRY(add_folder(self, root, out->items[i].path, out, err));
        }
    }
    return LP_OK;
}

/* ---- The roll: for each path, an inode number in decimal, a space, the path and a NUL ---- */

static entry *enrolled(const lp_stand_in *self, const char *path)
{
    entry *item = lp_map_get(&self->roll, path);
    return item && item->inode != ABSENT ? item : NULL;
}

static lp_status enrol(lp_stand_in *self, entry item, lp_error *err)
{
    lp_map_entry *slot = lp_map_insert(&self->roll, lp_cursor_of_text(item.path));
    LP_TRY_ALLOC(slot && (slot->value = LP_NEW(&self->arena, entry, 1)), err);
    *(entry *)slot->value = item;
    return LP_OK;
}

static const char *roll_location(lp_stand_in *self)
{
    return lp_arena_format(&self->arena, "%s.roll", self->hidden);
}

/* The roll may name a file only once both links to it are durable. */
static lp_status sync_tree(lp_stand_in *self, const char *root, lp_error *err)
{
    for (size_t i = 0; i < self->roll.count; i++) {
        const entry *item = self->roll.entries[i].value;
        if (item->inode == FOLDER) {
            const char *folder = lp_location_join(&self->arena, root, item->path);
            LP_TRY_ALLOC(folder, err);
            LP_TRY(lp_store_sync_folder(folder, err));
        }
    }
    return lp_store_sync_folder(root, err);
}

static lp_status save_roll(lp_stand_in *self, const char *changed_root, lp_error *err)
{
    const char *location = roll_location(self);
    LP_TRY_ALLOC(location, err);
    LP_TRY(sync_tree(self, changed_root, err));
    lp_buffer text = {0};
    for (size_t i = 0; i < self->roll.count; i++) {
        const entry *item = self->roll.entries[i].value;
        lp_buffer_format(&text, "%" PRIu64 " %s", item->inode, item->path);
        lp_buffer_byte(&text, 0);
    }
    lp_status status = lp_buffer_check(&text, err);
    if (status == LP_OK) {
        status = self->store->ops->replace(self->store, location, lp_buffer_bytes(&text), err);
    }
    lp_buffer_release(&text);
    return status;
}

static lp_status parse_roll(lp_stand_in *self, lp_cursor bytes, lp_error *err)
{
    const char *text = lp_arena_copy(&self->arena, bytes);
    LP_TRY_ALLOC(text, err);
    for (const char *at = text; at < text + bytes.len; at += strlen(at) + 1) {
        char *end;
        const uint64_t inode = strtoull(at, &end, 10);
        if (*end != ' ') {
            return lp_fail(err, LP_CORRUPT, "%s.roll is damaged", self->hidden);
        }
        LP_TRY(enrol(self, (entry){end + 1, inode}, err));
    }
    return LP_OK;
}

/* ---- Carrying changes from one to the other ---- */

static lp_status displace(lp_stand_in *self, const char *path, lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    const char *place = lp_arena_format(&self->arena, "%s/%s-%.200s.old", self->displaced,
                                        lp_uuid_new(id), lp_location_name(path));
    LP_TRY_ALLOC(place, err);
    const lp_status status = self->store->ops->move(self->store, path, place, err);
    return status == LP_NOT_FOUND ? LP_OK : status;
}

/* The other name of a file has gone: it was renamed, and then has a third, or deleted. */
static lp_status drop(lp_stand_in *self, const char *path, lp_error *err)
{
    struct stat info;
    return lstat(path, &info) == 0 && info.st_nlink > 1 && !S_ISDIR(info.st_mode)
               ? self->store->ops->remove(self->store, &path, 1, NULL, err)
               : displace(self, path, err);
}

static lp_status carry_file(lp_stand_in *self, const char *from, const char *to, entry item,
                            lp_error *err)
{
    const entry *before = enrolled(self, item.path);
    uint64_t there;
    LP_TRY(identify(to, &there, err));
    if (there == item.inode) {
        return enrol(self, item, err);
    }
    if (before && there == before->inode) {
        LP_TRY(drop(self, to, err));
    }
    const lp_status status =
        self->store->ops->copy(self->store, &(lp_object){.location = from}, to, err);
    if (status == LP_CONFLICT) {
        return displace(self, from, err); /* the visible one was written later */
    }
    if (status == LP_OK) {
        LP_TRY(identify(to, &item.inode, err));
        return enrol(self, item, err);
    }
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static lp_status carry_gains(lp_stand_in *self, const char *from_root, const char *to_root,
                             bool *changed, lp_error *err)
{
    entries found;
    LP_TRY(list_tree(self, from_root, &found, err));
    for (size_t i = 0; i < found.count; i++) {
        const entry item = found.items[i];
        const entry *before = enrolled(self, item.path);
        if ((before && before->inode == item.inode) ||
            lp_map_find(self->exempt, lp_cursor_of_text(item.path))) {
            continue;
        }
        const char *from = lp_location_join(&self->arena, from_root, item.path);
        const char *to = lp_location_join(&self->arena, to_root, item.path);
        LP_TRY_ALLOC(from && to, err);
        *changed = true;
        if (item.inode == FOLDER) {
            LP_TRY(lp_store_make_folder_like(to, from, err));
            LP_TRY(enrol(self, item, err));
        } else {
            LP_TRY(carry_file(self, from, to, item, err));
        }
    }
    return LP_OK;
}

/* Backwards, so that a folder's files go before it. */
static lp_status carry_losses(lp_stand_in *self, bool *changed, lp_error *err)
{
    for (size_t i = self->roll.count; i-- > 0;) {
        entry *item = self->roll.entries[i].value;
        const char *hidden = lp_location_join(&self->arena, self->hidden, item->path);
        const char *visible = lp_location_join(&self->arena, self->visible, item->path);
        LP_TRY_ALLOC(hidden && visible, err);
        uint64_t now;
        LP_TRY(identify(hidden, &now, err));
        if (now != ABSENT || item->inode == ABSENT) {
            continue;
        }
        LP_TRY(identify(visible, &now, err));
        if (now == item->inode && now == FOLDER) {
            (void)rmdir(visible);
        } else if (now == item->inode) {
            LP_TRY(drop(self, visible, err));
        }
        item->inode = ABSENT;
        *changed = true;
    }
    return LP_OK;
}

static lp_status catch_up(lp_stand_in *self, lp_error *err)
{
    bool changed = false;
    LP_TRY(carry_gains(self, self->hidden, self->visible, &changed, err));
    LP_TRY(carry_losses(self, &changed, err));
    return changed ? save_roll(self, self->visible, err) : LP_OK;
}

/* ---- The steps ---- */

lp_status lp_stand_in_build(lp_stand_in *self, lp_error *err)
{
    bool changed;
    LP_TRY(lp_store_make_folder_like(self->hidden, self->visible, err));
    return carry_gains(self, self->visible, self->hidden, &changed, err);
}

static lp_status sync_parent(lp_stand_in *self, const char *folder, lp_error *err)
{
    const char *parent = lp_location_parent(&self->arena, folder);
    LP_TRY_ALLOC(parent, err);
    return lp_store_sync_folder(parent, err);
}

static lp_status follow_exchange(lp_stand_in *self, lp_error *err)
{
    LP_TRY(catch_up(self, err));
    LP_TRY(sync_parent(self, self->visible, err));
    LP_TRY(sync_parent(self, self->hidden, err));
    lp_clock_back_off(0, GRACE_MS, GRACE_MS);
    return LP_OK;
}

lp_status lp_stand_in_exchange(lp_stand_in *self, lp_error *err)
{
    LP_TRY(self->is_armed ? lp_store_sync_folder(self->hidden, err)
                          : save_roll(self, self->hidden, err));
    self->is_armed = true;
    LP_TRY(self->store->ops->exchange(self->store, self->visible, self->hidden, err));
    const lp_status status = follow_exchange(self, err);
    return status == LP_REFUSED ? LP_IO : status;
}

lp_status lp_stand_in_resume(lp_stand_in *self, lp_error *err)
{
    const char *location = roll_location(self);
    LP_TRY_ALLOC(location, err);
    uint64_t hidden;
    LP_TRY(identify(self->hidden, &hidden, err));
    lp_buffer text = {0};
    lp_status status = self->store->ops->get(self->store, location, &text, err);
    self->is_armed = status == LP_OK && hidden == FOLDER;
    if (self->is_armed) {
        status = parse_roll(self, lp_buffer_bytes(&text), err);
    }
    lp_buffer_release(&text);
    LP_TRY(status == LP_NOT_FOUND ? LP_OK : status);
    return self->is_armed ? catch_up(self, err) : LP_OK;
}

lp_status lp_stand_in_return(lp_stand_in *self, const char *path, lp_error *err)
{
    const char *from = lp_location_join(&self->arena, self->hidden, path);
    const char *to = lp_location_join(&self->arena, self->visible, path);
    LP_TRY_ALLOC(from && to, err);
    const lp_status status = self->store->ops->move(self->store, from, to, err);
    return status == LP_CONFLICT ? drop(self, from, err) : status == LP_NOT_FOUND ? LP_OK : status;
}

/* Whoever holds the hidden one open can still add to it. */
static lp_status sweep(lp_stand_in *self, lp_error *err)
{
    entries found;
    LP_TRY(list_tree(self, self->hidden, &found, err));
    for (size_t i = found.count; i-- > 0;) {
        const entry item = found.items[i];
        const entry *before = enrolled(self, item.path);
        const char *path = lp_location_join(&self->arena, self->hidden, item.path);
        LP_TRY_ALLOC(path, err);
        if (item.inode == FOLDER) {
            (void)rmdir(path);
        } else if (!self->is_armed || (before && before->inode == item.inode)) {
            LP_TRY(self->store->ops->remove(self->store, &path, 1, NULL, err));
        } else {
            LP_TRY(lp_stand_in_return(self, item.path, err));
        }
    }
    return LP_OK;
}

lp_status lp_stand_in_remove(lp_stand_in *self, lp_error *err)
{
    const char *roll = roll_location(self);
    LP_TRY_ALLOC(roll, err);
    LP_TRY(self->is_armed ? catch_up(self, err) : LP_OK);
    LP_TRY(self->store->ops->remove(self->store, &roll, 1, NULL, err));
    LP_TRY(sync_parent(self, self->hidden, err));
    for (int sweeps = 1;; sweeps++) {
        LP_TRY(sweep(self, err));
        if (rmdir(self->hidden) == 0 || errno == ENOENT) {
            return LP_OK;
        }
        if (sweeps == MOST_SWEEPS) {
            return lp_local_fail("remove", self->hidden, errno, err);
        }
    }
}

void lp_stand_in_release(lp_stand_in *self)
{
    lp_map_release(&self->roll);
    lp_arena_release(&self->arena);
    self->is_armed = false;
}
