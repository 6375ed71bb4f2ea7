/*
 * memory_store.c: the fuzzer's input as a store.
 */
#include "fuzz.h"

#include <stdio.h>

enum { MOST_FILES = 32, LONGEST_LOCATION = 200 };

static const char MARK[] = "\n>>>>";

typedef struct {
    char location[LONGEST_LOCATION]; /* empty in a file that is everywhere */
    lp_cursor contents;
} stored_file;

static stored_file files[MOST_FILES];
static size_t file_count;

/* Tables record absolute locations, which are matched by their last part. */
static const stored_file *find(const char *location)
{
    const char *name = strrchr(location, '/');
    for (size_t i = 0; i < file_count; i++) {
        const char *candidate = strrchr(files[i].location, '/');
        if (!candidate || (name && strcmp(candidate, name) == 0)) {
            return &files[i];
        }
    }
    return NULL;
}

static lp_status memory_read(lp_store *store, const char *location, int64_t offset, size_t length,
                             lp_buffer *out, int64_t *object_size, lp_error *err)
{
    (void)store;
    const stored_file *file = find(location);
    if (!file) {
        return lp_fail(err, LP_NOT_FOUND, "%s does not exist", location);
    }
    const size_t size = file->contents.len;
    const size_t start =
        offset == LP_FROM_END ? size - LP_MIN(length, size) : LP_MIN((size_t)offset, size);
    lp_buffer_reserve(out, 0);
    lp_buffer_append(out, file->contents.data + start, LP_MIN(length, size - start));
    *object_size = (int64_t)size;
    return lp_buffer_check(out, err);
}

static lp_status memory_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err)
{
    int64_t size;
    return memory_read(store, location, 0, SIZE_MAX, out, &size, err);
}

static bool is_below(const stored_file *file, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(file->location, folder, length) == 0 && file->location[length] == '/';
}

static lp_status memory_stat(lp_store *store, const char *location, lp_object *out, lp_error *err)
{
    (void)store;
    const stored_file *file = find(location);
    *out = (lp_object){.location = location, .size = file ? (int64_t)file->contents.len : 0};
    for (size_t i = 0; i < file_count && !file; i++) {
        out->is_folder |= is_below(&files[i], location);
    }
    return file || out->is_folder ? LP_OK
                                  : lp_fail(err, LP_NOT_FOUND, "%s does not exist", location);
}

static lp_status memory_list(lp_store *store, const char *folder, bool recursive,
                             lp_object_visitor visit, void *argument, lp_error *err)
{
    (void)store;
    for (size_t i = 0; i < file_count; i++) {
        if (!is_below(&files[i], folder)) {
            continue;
        }
        stored_file entry = files[i];
        char *slash = recursive ? NULL : strchr(entry.location + strlen(folder) + 1, '/');
        if (slash) {
            *slash = '\0';
        }
        const lp_object object = {entry.location, (int64_t)entry.contents.len,
                                  .is_folder = slash != NULL};
        LP_TRY(visit(argument, &object, err));
    }
    return LP_OK;
}

static lp_status memory_resolve(lp_store *store, const char *location, lp_arena *arena,
                                const char **out, lp_error *err)
{
    (void)store;
    LP_TRY_ALLOC(*out = lp_arena_copy(arena, lp_cursor_of_text(location)), err);
    return LP_OK;
}

static bool memory_is_remote(lp_store *store, const char *location)
{
    (void)store, (void)location;
    return false;
}

static const char *memory_setting(lp_store *store, const char *location, const char *key)
{
    (void)store, (void)location, (void)key;
    return NULL;
}

static const lp_store_ops OPS = {
    .get = memory_get,
    .read = memory_read,
    .stat = memory_stat,
    .list = memory_list,
    .resolve = memory_resolve,
    .is_remote = memory_is_remote,
    .setting = memory_setting,
};

static lp_store the_store = {&OPS};

lp_store *store_of_one_file(lp_cursor contents)
{
    files[0] = (stored_file){.contents = contents};
    file_count = 1;
    return &the_store;
}

/* Takes all up to the next `mark`, and the mark. */
static lp_cursor take_until(lp_cursor *in, const char *mark)
{
    const uint8_t *found = memmem(in->data, in->len, mark, strlen(mark));
    const lp_cursor front = lp_cursor_of(in->data, found ? (size_t)(found - in->data) : in->len);
    const size_t taken = front.len + (found ? strlen(mark) : 0);
    *in = lp_cursor_of(in->data + taken, in->len - taken);
    return front;
}

lp_store *store_of_folder(lp_cursor archive)
{
    take_until(&archive, MARK);
    for (file_count = 0; archive.len > 0 && file_count < MOST_FILES; file_count++) {
        stored_file *file = &files[file_count];
        const lp_cursor path = take_until(&archive, "\n");
        snprintf(file->location, sizeof file->location, "/t/%.*s", (int)path.len, path.data);
        file->contents = take_until(&archive, MARK);
    }
    return &the_store;
}
