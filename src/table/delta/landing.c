#include "table/delta/landing.h"

typedef enum { LANDED, STRAY, UNDECIDED } verdict;

/* A checkpoint that covers our version, and may have been written before our file; or NULL. */
static const lp_delta_checkpoint *find_suspect(const lp_delta_log *log,
                                               const lp_delta_log_file *ours, int64_t version)
{
    for (size_t i = 0; i < log->checkpoints.count; i++) {
        const lp_delta_checkpoint *checkpoint = &log->checkpoints.items[i];
        if (checkpoint->version >= version &&
            (!ours || checkpoint->parts->modified_ms <= ours->modified_ms)) {
            return checkpoint;
        }
    }
    return NULL;
}

/*
 * A file that we added has a name that only our commit can have told the checkpoint. A restore
 * adds old names, which tell nothing.
 */
static verdict judge_by_files(const lp_delta_snapshot *later, lp_delta_entry *ours)
{
    if (strcmp(lp_json_text_or(ours->info, "operation", ""), "RESTORE") == 0) {
        return UNDECIDED;
    }
    bool has_adds = false;
    bool removes_hold = true;
    for (const lp_delta_file *file = ours->files; file; file = file->next) {
        const lp_cursor key = lp_delta_file_key(file->path, file->vector, &ours->arena);
        if (!key.data) {
            return UNDECIDED;
        }
        const lp_map_entry *slot = lp_map_find(&later->files, key);
        if (file->is_live && slot) {
            return LANDED;
        }
        has_adds = has_adds || file->is_live;
        removes_hold = removes_hold && !(slot && ((lp_delta_file *)slot->value)->is_live);
    }
    return !has_adds && removes_hold ? UNDECIDED : STRAY;
}

static verdict judge_by_checkpoint(const lp_delta_snapshot *start, const lp_delta_log_file *ours,
                                   int64_t checkpoint_version)
{
    lp_context uninterrupted = {0};
    lp_delta_snapshot later = {0};
    lp_delta_entry entry = {.file = *ours};
    lp_error ignored;
    const bool readable = lp_delta_entry_read(start->store, &entry, &ignored) == LP_OK &&
                          lp_delta_snapshot_load(&uninterrupted, start->store, start->root,
                                                 checkpoint_version, &later, &ignored) == LP_OK;
    const verdict found = readable ? judge_by_files(&later, &entry) : UNDECIDED;
    lp_delta_snapshot_release(&later);
    lp_delta_entries_release(&entry, 1);
    return found;
}

static verdict judge(const lp_delta_snapshot *start, const lp_delta_log *log, int64_t version)
{
    lp_error ignored;
    const lp_delta_log_file *ours = lp_delta_log_commit(log, version);
    const lp_delta_checkpoint *suspect = find_suspect(log, ours, version);
    if (suspect) {
        return ours ? judge_by_checkpoint(start, ours, suspect->version) : UNDECIDED;
    }
    if (lp_delta_snapshot_check_origin(start, log, &ignored) == LP_CONFLICT) {
        /* Once another writer has built on our file, deleting it would leave a gap. */
        return ours && log->head == version ? STRAY : UNDECIDED;
    }
    return LANDED;
}

static lp_status withdraw(const lp_delta_snapshot *start, const lp_delta_log_file *ours,
                          lp_error *err)
{
    if (start->store->ops->remove(start->store, &ours->location, 1, NULL, err) != LP_OK) {
        lp_error_note(err, "withdrawing a commit that is no part of the table");
        return LP_OUTCOME_UNKNOWN;
    }
    return lp_fail(err, LP_CONFLICT,
                   "the log of %s was cleaned up or replaced past version %" PRId64
                   " during the commit, which did not take effect",
                   start->root, ours->version);
}

lp_status lp_delta_confirm_landing(const lp_delta_snapshot *start, int64_t version, lp_error *err)
{
    lp_delta_log log = {0};
    const bool listed = lp_delta_log_list(start->store, start->root, &log, err) == LP_OK;
    const verdict found = listed ? judge(start, &log, version) : LANDED;
    lp_status status = LP_OK;
    if (found == STRAY) {
        status = withdraw(start, lp_delta_log_commit(&log, version), err);
    } else if (found == UNDECIDED) {
        status = lp_fail(err, LP_OUTCOME_UNKNOWN,
                         "version %" PRId64 " of %s was written, but the log was cleaned up or "
                         "replaced meanwhile, and may not include it",
                         version, start->root);
    }
    lp_delta_log_release(&log);
    return status;
}
