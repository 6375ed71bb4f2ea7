#include "table/delta/log.h"

#include <stdlib.h>

#include "store/location.h"

enum { VERSION_DIGITS = 20, PART_DIGITS = 10 };

char *lp_delta_log_location(lp_arena *arena, const char *root, const char *name)
{
    return lp_arena_format(arena, "%s/_delta_log/%s", root, name);
}

char *lp_delta_commit_location(lp_arena *arena, const char *root, int64_t version)
{
    return lp_arena_format(arena, "%s/_delta_log/%020" PRId64 ".json", root, version);
}

char *lp_delta_checkpoint_location(lp_arena *arena, const char *root, int64_t version)
{
    return lp_arena_format(arena, "%s/_delta_log/%020" PRId64 ".checkpoint.parquet", root, version);
}

/* Takes exactly `digits` digits and a dot. The limit leaves room to count on from the number. */
static bool take_number(const char **text, int digits, int64_t *out)
{
    int64_t value = 0;
    for (int i = 0; i < digits; i++) {
        const char digit = (*text)[i];
        if (digit < '0' || digit > '9' || value > INT64_MAX / 100) {
            return false;
        }
        value = value * 10 + (digit - '0');
    }
    if ((*text)[digits] != '.') {
        return false;
    }
    *text += digits + 1;
    *out = value;
    return true;
}

/* What follows "checkpoint.": "parquet", "PART.PARTS.parquet", "UUID.parquet" or "UUID.json". */
static bool parse_checkpoint_name(const char *rest, lp_delta_log_file *file)
{
    const char *after = rest;
    int64_t part;
    if (take_number(&after, PART_DIGITS, &part) && take_number(&after, PART_DIGITS, &file->parts)) {
        file->part = part;
        return strcmp(after, "parquet") == 0 && part >= 1 && part <= file->parts;
    }
    const char *dot = strchr(rest, '.');
    return dot ? strcmp(dot, ".parquet") == 0 || strcmp(dot, ".json") == 0
               : strcmp(rest, "parquet") == 0;
}

/* The list that a file of this name belongs in, or NULL for a stranger. */
static lp_delta_log_files *classify(lp_delta_log *log, const char *name, lp_delta_log_file *file)
{
    static const char checkpoint[] = "checkpoint.";
    int64_t last;
    if (!take_number(&name, VERSION_DIGITS, &file->version)) {
        return NULL;
    }
    file->is_parquet = lp_ends_with(name, ".parquet");
    if (strcmp(name, "json") == 0) {
        return &log->commits;
    }
    if (lp_starts_with(name, checkpoint)) {
        return parse_checkpoint_name(name + strlen(checkpoint), file) ? &log->checkpoint_files
                                                                      : NULL;
    }
    const bool is_other = strcmp(name, "crc") == 0 || (take_number(&name, VERSION_DIGITS, &last) &&
                                                       strcmp(name, "compacted.json") == 0);
    return is_other ? &log->others : NULL;
}

static lp_status note_object(void *argument, const lp_object *object, lp_error *err)
{
    lp_delta_log *log = argument;
    lp_delta_log_file file = {.size = object->size, .modified_ms = object->modified_ms};
    lp_delta_log_files *list =
        object->is_folder ? NULL : classify(log, lp_location_name(object->location), &file);
    if (list) {
        file.location = lp_arena_text(&log->arena, object->location);
        LP_TRY_ALLOC(file.location && LP_PUSH(&log->arena, list, file), err);
    }
    return LP_OK;
}

static int compare_files(const void *left, const void *right)
{
    const lp_delta_log_file *a = left;
    const lp_delta_log_file *b = right;
    if (a->version != b->version) {
        return a->version < b->version ? -1 : 1;
    }
    if (a->parts != b->parts) {
        return a->parts < b->parts ? -1 : 1;
    }
    return strcmp(a->location, b->location);
}

static void sort_files(lp_delta_log_files *files)
{
    if (files->count > 1) {
        qsort(files->items, files->count, sizeof *files->items, compare_files);
    }
}

/* A listing is not atomic: beside a writer it can miss one commit and show the next. */
static lp_status find_missed_commits(lp_store *store, const char *root, lp_delta_log *log,
                                     lp_error *err)
{
    const size_t listed = log->commits.count;
    for (size_t i = listed; i-- > 1;) {
        const int64_t before = log->commits.items[i - 1].version;
        for (int64_t version = log->commits.items[i].version - 1; version > before; version--) {
            lp_object object;
            const char *location = lp_delta_commit_location(&log->arena, root, version);
            LP_TRY_ALLOC(location, err);
            const lp_status status = store->ops->stat(store, location, &object, err);
            if (status != LP_OK) {
                return status == LP_NOT_FOUND ? LP_OK : status;
            }
            object.location = location;
            LP_TRY(note_object(log, &object, err));
        }
    }
    return LP_OK;
}

/* An empty file is one that a writer without atomic writes has yet to fill. */
static bool is_complete(const lp_delta_log_file *first, size_t available)
{
    const size_t count = (size_t)LP_MAX(first->parts, 1);
    for (size_t i = 0; i < count; i++) {
        if (i >= available || first[i].version != first->version ||
            first[i].parts != first->parts || first[i].size == 0) {
            return false;
        }
    }
    return true;
}

static lp_status group_checkpoints(lp_delta_log *log, lp_error *err)
{
    const lp_delta_log_files *files = &log->checkpoint_files;
    for (size_t i = 0; i < files->count; i++) {
        const lp_delta_log_file *first = &files->items[i];
        if (first->part <= 1 && is_complete(first, files->count - i)) {
            const lp_delta_checkpoint found = {first->version, first,
                                               (size_t)LP_MAX(first->parts, 1)};
            LP_TRY_ALLOC(LP_PUSH(&log->arena, &log->checkpoints, found), err);
        }
    }
    return LP_OK;
}

static int64_t last_version(const lp_delta_log_files *files)
{
    return files->count > 0 ? files->items[files->count - 1].version : -1;
}

lp_status lp_delta_log_list(lp_store *store, const char *root, lp_delta_log *log, lp_error *err)
{
    const char *folder = lp_location_join(&log->arena, root, "_delta_log");
    LP_TRY_ALLOC(folder, err);
    LP_TRY(store->ops->list(store, folder, false, note_object, log, err));
    sort_files(&log->commits);
    const size_t listed = log->commits.count;
    LP_TRY(find_missed_commits(store, root, log, err));
    if (log->commits.count > listed) {
        sort_files(&log->commits);
    }
    sort_files(&log->checkpoint_files);
    sort_files(&log->others);
    log->head = LP_MAX(last_version(&log->commits), last_version(&log->checkpoint_files));
    return group_checkpoints(log, err);
}

void lp_delta_log_release(lp_delta_log *log)
{
    lp_arena_release(&log->arena);
    *log = (lp_delta_log){0};
}

static int compare_version(const void *key, const void *item)
{
    const int64_t wanted = *(const int64_t *)key;
    const int64_t version = ((const lp_delta_log_file *)item)->version;
    return (wanted > version) - (wanted < version);
}

const lp_delta_log_file *lp_delta_log_commit(const lp_delta_log *log, int64_t version)
{
    return log->commits.count == 0 ? NULL
                                   : bsearch(&version, log->commits.items, log->commits.count,
                                             sizeof *log->commits.items, compare_version);
}

int64_t lp_delta_log_first_gap(const lp_delta_log *log, int64_t first, int64_t last)
{
    for (int64_t version = first; version <= last; version++) {
        if (!lp_delta_log_commit(log, version)) {
            return version;
        }
    }
    return -1;
}

int64_t lp_delta_log_newest_checkpoint(const lp_delta_log *log)
{
    const size_t count = log->checkpoints.count;
    return count > 0 ? log->checkpoints.items[count - 1].version : -1;
}
