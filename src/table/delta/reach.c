/*
 * reach.c: every data, vector and change file that a table's log names.
 *
 * A live file is needed for ever, and a removed one for the retention after its removal. A
 * checkpoint forgets old tombstones and all change files, so every commit is read, newest first.
 */
#include "table/delta/path.h"
#include "table/delta/vacuum.h"

enum { COMMITS_AT_A_TIME = 256 };

typedef struct {
    lp_delta_table *table;
    lp_survey *survey;
    lp_delta_timeline timeline;
    int64_t later_changes; /* of the commits read so far, those that add or remove files */

    lp_arena arena;
    lp_map open_spans; /* a removed file's key, to the place of its span */
    lp_buffer location;
} walker;

static int64_t needed_until(const walker *w, int64_t time_ms, bool is_among_last)
{
    const lp_retention *retention = w->survey->retention;
    return is_among_last || retention->expiry == LP_EXPIRY_NONE
               ? LP_FOREVER
               : lp_time_after(time_ms, retention->retain_ms);
}

static lp_status add_path(walker *w, const char *path, lp_file_kind kind, int64_t until_ms,
                          lp_reference **out, lp_error *err)
{
    w->location.len = 0;
    lp_delta_path_locate(w->table->base.location, path, &w->location);
    const char *location = lp_buffer_string(&w->location);
    LP_TRY(lp_buffer_check(&w->location, err));
    return lp_survey_add(w->survey, location, kind, until_ms, out, err);
}

/* Names a data file, and the file of its vector if it has one. */
static lp_status add_file(walker *w, const lp_delta_file *file, int64_t until_ms,
                          lp_reference *out[2], lp_error *err)
{
    out[1] = NULL;
    LP_TRY(add_path(w, file->path, LP_KIND_DATA, until_ms, &out[0], err));
    if (!file->vector || file->vector->storage == 'i') {
        return LP_OK;
    }
    lp_delta_vector vector = *file->vector;
    LP_TRY(lp_delta_vector_resolve(&vector, w->table->base.location, &w->arena, err));
    return lp_survey_add(w->survey, vector.resolved->location, LP_KIND_DELETES, until_ms, &out[1],
                         err);
}

/* Spark takes a removal without a time for one made in 1970. We take the log's word instead. */
static int64_t removal_time(const lp_delta_file *file, int64_t logged_ms)
{
    return file->time_ms > 0 ? file->time_ms : logged_ms;
}

static lp_status add_snapshot(walker *w, lp_error *err)
{
    const lp_delta_snapshot *snapshot = &w->table->snapshot;
    const int64_t checkpoint_ms = snapshot->entries.items[0]->file.modified_ms;
    for (size_t i = 0; i < snapshot->files.count; i++) {
        const lp_delta_file *file = snapshot->files.entries[i].value;
        lp_reference *named[2];
        if (file->is_live) {
            LP_TRY(add_file(w, file, LP_FOREVER, named, err));
            named[0]->is_live = true;
            named[named[1] != NULL]->is_live = true;
        } else if (file->version <= snapshot->checkpoint_version) {
            const int64_t until_ms = needed_until(w, removal_time(file, checkpoint_ms), false);
            LP_TRY(add_file(w, file, until_ms, named, err));
        }
    }
    return LP_OK;
}

/* The versions before a removal need the file: all of them, until its add is met. */
static lp_status open_span(walker *w, const lp_delta_file *file, int64_t until_ms, lp_error *err)
{
    lp_survey *survey = w->survey;
    lp_reference *named[2];
    LP_TRY(add_file(w, file, until_ms, named, err));
    const lp_span span = {{named[0], named[1]}, 0, file->version - 1};
    LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->spans, span), err);

    const lp_cursor key = lp_delta_file_key(file->path, file->vector, &w->arena);
    const char *copy = key.data ? lp_arena_copy(&w->arena, key) : NULL;
    size_t *place = LP_NEW(&w->arena, size_t, 1);
    lp_map_entry *entry =
        copy && place ? lp_map_insert(&w->open_spans, lp_cursor_of(copy, key.len)) : NULL;
    LP_TRY_ALLOC(entry, err);
    *place = survey->spans.count - 1;
    entry->value = place;
    return LP_OK;
}

static lp_status start_span(walker *w, const lp_delta_file *file, lp_error *err)
{
    const lp_cursor key = lp_delta_file_key(file->path, file->vector, &w->arena);
    LP_TRY_ALLOC(key.data, err);
    const lp_map_entry *entry = lp_map_find(&w->open_spans, key);
    if (entry) {
        w->survey->spans.items[*(const size_t *)entry->value].first = file->version;
    }
    return LP_OK;
}

/*
 * `keep_last` counts the commits that change files. Were a vacuum's own commits counted, running it
 * again would delete what it had just kept.
 */
static lp_status add_commit(walker *w, const lp_delta_entry *commit, size_t place, lp_error *err)
{
    const int64_t keep_last = w->survey->retention->keep_last;
    const int64_t time_ms =
        commit->in_commit_ms != LP_UNKNOWN ? commit->in_commit_ms : commit->file.modified_ms;
    const bool is_kept = w->later_changes < keep_last;
    w->later_changes += commit->files != NULL;
    const bool is_previous_kept = w->later_changes < keep_last;
    w->timeline.committed_ms[place] = time_ms;
    w->timeline.keep_from = is_kept ? commit->file.version : w->timeline.keep_from;

    for (const lp_delta_file *file = commit->files; file; file = file->next) {
        LP_TRY(file->is_live ? start_span(w, file, err) : LP_OK);
    }
    for (const lp_delta_file *file = commit->files; file; file = file->next) {
        const int64_t until_ms = needed_until(w, removal_time(file, time_ms), is_previous_kept);
        LP_TRY(file->is_live ? LP_OK : open_span(w, file, until_ms, err));
    }
    for (size_t i = 0; i < commit->change_files.count; i++) {
        LP_TRY(add_path(w, commit->change_files.items[i], LP_KIND_CHANGES,
                        needed_until(w, time_ms, is_kept), NULL, err));
    }
    return LP_OK;
}

/* Reads and adds the log's commits from place `first` up to `end`. */
static lp_status add_unread(walker *w, size_t first, size_t end, lp_delta_entry *room,
                            lp_error *err)
{
    const lp_table *base = &w->table->base;
    const size_t count = end - first;
    for (size_t i = 0; i < count; i++) {
        room[i] = (lp_delta_entry){.file = w->table->snapshot.log.commits.items[first + i],
                                   .is_outline = true};
    }
    lp_status status = lp_delta_entries_read(base->context, base->store, room, count, err);
    for (size_t i = count; status == LP_OK && i-- > 0;) {
        status = add_commit(w, &room[i], first + i, err);
    }
    lp_delta_entries_release(room, count);
    return status;
}

static lp_status add_commits(walker *w, lp_error *err)
{
    const lp_delta_snapshot *snapshot = &w->table->snapshot;
    size_t unread = snapshot->log.commits.count;
    for (size_t i = 1; i <= snapshot->commit_count; i++) {
        LP_TRY(add_commit(w, snapshot->entries.items[snapshot->entries.count - i], --unread, err));
    }
    lp_delta_entry *room = LP_NEW(&w->arena, lp_delta_entry, COMMITS_AT_A_TIME);
    LP_TRY_ALLOC(room, err);
    while (unread > 0) {
        const size_t first = unread - LP_MIN(unread, COMMITS_AT_A_TIME);
        LP_TRY(add_unread(w, first, unread, room, err));
        unread = first;
    }
    return LP_OK;
}

/* Those that can be replayed: from version zero or a checkpoint, without a gap. */
static lp_status add_versions(walker *w, lp_error *err)
{
    const lp_delta_log *log = &w->table->snapshot.log;
    lp_survey *survey = w->survey;
    int64_t known = -1; /* the newest version so far whose state can be had */
    size_t next_checkpoint = 0;
    for (size_t i = 0; i < log->commits.count; i++) {
        const lp_surveyed_version version = {.version = log->commits.items[i].version,
                                             .committed_ms = w->timeline.committed_ms[i]};
        while (next_checkpoint < log->checkpoints.count &&
               log->checkpoints.items[next_checkpoint].version <= version.version) {
            known = log->checkpoints.items[next_checkpoint++].version;
        }
        if (known >= version.version - 1) {
            known = version.version;
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->versions, version), err);
        }
    }
    return LP_OK;
}

static lp_status walk(walker *w, lp_error *err)
{
    const lp_delta_snapshot *snapshot = &w->table->snapshot;
    lp_survey *survey = w->survey;
    if (survey->retention->chosen.count > 0) {
        return lp_fail(err, LP_REFUSED, "a Delta table's versions cannot be expired one by one");
    }
    if (snapshot->version != snapshot->log.head) {
        return lp_fail(err, LP_REFUSED, "only a table's newest version tells what it needs");
    }
    w->timeline = (lp_delta_timeline){LP_NEW(&w->arena, int64_t, snapshot->log.commits.count),
                                      snapshot->version};
    LP_TRY_ALLOC(w->timeline.committed_ms, err);
    LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->visible_folders, "_change_data/"), err);
    LP_TRY(add_snapshot(w, err));
    LP_TRY(add_commits(w, err));
    LP_TRY(add_versions(w, err));
    return lp_delta_survey_log(w->table, &w->timeline, survey, err);
}

lp_status lp_delta_survey(lp_table *base, lp_survey *survey, lp_error *err)
{
    walker w = {.table = (lp_delta_table *)base, .survey = survey};
    const lp_status status = walk(&w, err);
    lp_buffer_release(&w.location);
    lp_map_release(&w.open_spans);
    lp_arena_release(&w.arena);
    return status;
}
