#include "table/delta/snapshot.h"

static lp_status apply_files(lp_delta_snapshot *snapshot, lp_delta_entry *entry, lp_error *err)
{
    for (lp_delta_file *file = entry->files; file; file = file->next) {
        const lp_cursor key = lp_delta_file_key(file->path, file->vector, &snapshot->arena);
        lp_map_entry *slot = key.data ? lp_map_insert(&snapshot->files, key) : NULL;
        LP_TRY_ALLOC(slot, err);
        /* Order inside a version means nothing. Should it both add and remove, keep the rows. */
        const lp_delta_file *old = slot->value;
        if (!old || file->is_live || old->version != file->version) {
            slot->value = file;
        }
    }
    return LP_OK;
}

static lp_status apply_named(lp_map *map, const lp_delta_json_list *actions, const char *name_key,
                             lp_error *err)
{
    for (size_t i = 0; i < actions->count; i++) {
        lp_json *action = actions->items[i];
        lp_map_entry *slot =
            lp_map_insert(map, lp_cursor_of_text(lp_json_text_or(action, name_key, "")));
        LP_TRY_ALLOC(slot, err);
        slot->value = lp_json_boolean_or(action, "removed", false) ? NULL : action;
    }
    return LP_OK;
}

static lp_status apply_entry(lp_delta_snapshot *snapshot, lp_delta_entry *entry, lp_error *err)
{
    snapshot->protocol = entry->protocol ? entry->protocol : snapshot->protocol;
    snapshot->metadata = entry->metadata ? entry->metadata : snapshot->metadata;
    LP_TRY(apply_named(&snapshot->transactions, &entry->transactions, "appId", err));
    LP_TRY(apply_named(&snapshot->domains, &entry->domains, "domain", err));
    return apply_files(snapshot, entry, err);
}

/* Reads log files, and appends them to the snapshot's entries. */
static lp_status read_files(lp_delta_snapshot *snapshot, const lp_delta_log_file *files,
                            size_t count, lp_error *err)
{
    lp_delta_entry *entries = LP_NEW(&snapshot->arena, lp_delta_entry, count);
    LP_TRY_ALLOC(entries, err);
    for (size_t i = 0; i < count; i++) {
        entries[i].file = files[i];
        LP_TRY_ALLOC(LP_PUSH(&snapshot->arena, &snapshot->entries, &entries[i]), err);
    }
    return lp_delta_entries_read(snapshot->context, snapshot->store, entries, count, err);
}

static void drop_entries(lp_delta_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        lp_delta_entries_release(snapshot->entries.items[i], 1);
    }
    snapshot->entries.count = 0;
}

static lp_status read_checkpoint(lp_delta_snapshot *snapshot, const lp_delta_checkpoint *checkpoint,
                                 lp_error *err)
{
    LP_TRY(read_files(snapshot, checkpoint->parts, checkpoint->part_count, err));
    for (size_t i = 0; i < checkpoint->part_count; i++) {
        const lp_delta_log_files *sidecars = &snapshot->entries.items[i]->sidecars;
        LP_TRY(read_files(snapshot, sidecars->items, sidecars->count, err));
    }
    snapshot->checkpoint_version = checkpoint->version;
    return LP_OK;
}

static lp_status report_gap(const lp_delta_snapshot *snapshot, int64_t gap, lp_error *err)
{
    const bool is_head = snapshot->version == snapshot->log.head;
    return lp_fail(err, is_head ? LP_CORRUPT : LP_NOT_FOUND,
                   "version %" PRId64 " cannot be read: %s/_delta_log/%020" PRId64
                   ".json is missing, and no complete checkpoint replaces it",
                   snapshot->version, snapshot->root, gap);
}

/* Reads the newest checkpoint that is whole, or none if the log reaches back to version zero. */
static lp_status read_start(lp_delta_snapshot *snapshot, lp_error *err)
{
    const lp_delta_log *log = &snapshot->log;
    bool passed_over = false; /* if so, `err` names what the checkpoint lacks */
    for (size_t i = log->checkpoints.count + 1; i-- > 0;) {
        const lp_delta_checkpoint *checkpoint = i > 0 ? &log->checkpoints.items[i - 1] : NULL;
        const int64_t start = checkpoint ? checkpoint->version : -1;
        if (start > snapshot->version) {
            continue;
        }
        const int64_t gap = lp_delta_log_first_gap(log, start + 1, snapshot->version);
        if (gap >= 0) {
            return passed_over ? LP_CORRUPT : report_gap(snapshot, gap, err);
        }
        const lp_status status = checkpoint ? read_checkpoint(snapshot, checkpoint, err) : LP_OK;
        if (status != LP_NOT_FOUND) {
            return status;
        }
        passed_over = true;
        drop_entries(snapshot);
    }
    return LP_OK;
}

/* A checkpoint at this very version leaves its commit unread, and that alone has its time. */
static lp_status read_commit_info(lp_delta_snapshot *snapshot, lp_error *err)
{
    const lp_delta_log_file *file = lp_delta_log_commit(&snapshot->log, snapshot->version);
    if (!file) {
        return LP_OK;
    }
    lp_delta_entry *entry = LP_NEW(&snapshot->arena, lp_delta_entry, 1);
    LP_TRY_ALLOC(entry, err);
    entry->file = *file;
    snapshot->commit = entry;
    const lp_status status = lp_delta_entry_read_info(snapshot->store, entry, err);
    lp_arena_adopt(&snapshot->arena, &entry->arena);
    return status;
}

static lp_status read_commits(lp_delta_snapshot *snapshot, lp_error *err)
{
    snapshot->commit_count = (size_t)(snapshot->version - snapshot->checkpoint_version);
    if (snapshot->commit_count == 0) {
        return read_commit_info(snapshot, err);
    }
    const lp_delta_log_file *first =
        lp_delta_log_commit(&snapshot->log, snapshot->checkpoint_version + 1);
    LP_TRY(read_files(snapshot, first, snapshot->commit_count, err));
    snapshot->commit = snapshot->entries.items[snapshot->entries.count - 1];
    return LP_OK;
}

lp_status lp_delta_snapshot_load(lp_context *context, lp_store *store, const char *root,
                                 int64_t version, lp_delta_snapshot *snapshot, lp_error *err)
{
    *snapshot = (lp_delta_snapshot){
        .context = context, .store = store, .root = root, .checkpoint_version = -1};
    LP_TRY(lp_delta_log_list(store, root, &snapshot->log, err));
    if (snapshot->log.head < 0) {
        return lp_fail(err, LP_NOT_FOUND, "%s/_delta_log holds no commit or checkpoint", root);
    }
    if (version > snapshot->log.head) {
        return lp_fail(err, LP_NOT_FOUND, "%s has no version %" PRId64 "; the newest is %" PRId64,
                       root, version, snapshot->log.head);
    }
    snapshot->version = version < 0 ? snapshot->log.head : version;
    LP_TRY(read_start(snapshot, err));
    LP_TRY(read_commits(snapshot, err));
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        LP_TRY(apply_entry(snapshot, snapshot->entries.items[i], err));
    }
    if (!snapshot->protocol || !snapshot->metadata) {
        return lp_fail(err, LP_CORRUPT, "the log from %s on has no %s action",
                       snapshot->entries.items[0]->file.location,
                       snapshot->protocol ? "metaData" : "protocol");
    }
    return LP_OK;
}

void lp_delta_snapshot_release(lp_delta_snapshot *snapshot)
{
    drop_entries(snapshot);
    lp_map_release(&snapshot->files);
    lp_map_release(&snapshot->transactions);
    lp_map_release(&snapshot->domains);
    lp_delta_log_release(&snapshot->log);
    lp_arena_release(&snapshot->arena);
    *snapshot = (lp_delta_snapshot){0};
}

/* A second reading of one log file, in step with the adds that the first one kept. */
typedef struct {
    const lp_delta_snapshot *snapshot;
    lp_delta_add_visitor visit;
    void *argument;
    lp_arena scratch;
    lp_delta_file *next_add;
    lp_delta_file *next_live; /* NULL once the rest of the file is of no use */
    bool stopped;
} rereading;

static lp_delta_file *first_add(lp_delta_file *file)
{
    while (file && !file->is_live) {
        file = file->next;
    }
    return file;
}

/* Finds the first add from `file` on that nothing later has overruled. */
static lp_status find_live(rereading *self, lp_delta_file *file, lp_error *err)
{
    for (file = first_add(file); file; file = first_add(file->next)) {
        lp_arena_reset(&self->scratch);
        const lp_cursor key = lp_delta_file_key(file->path, file->vector, &self->scratch);
        LP_TRY_ALLOC(key.data, err);
        if (lp_map_find(&self->snapshot->files, key)->value == file) {
            break;
        }
    }
    self->next_live = file;
    return LP_OK;
}

static lp_status report_replaced(lp_error *err)
{
    return lp_fail(err, LP_CONFLICT, "another writer replaced a file of the log as it was read");
}

static lp_status reread_action(void *argument, lp_json *action, lp_error *err)
{
    rereading *self = argument;
    lp_json *add = lp_json_get(action, "add");
    lp_delta_file *file = self->next_add;
    if (!add) {
        return LP_OK;
    }
    if (strcmp(lp_json_text_or(add, "path", ""), file->path) != 0) {
        return report_replaced(err);
    }
    self->next_add = first_add(file->next);
    if (file == self->next_live) {
        LP_TRY(lp_check_cancelled(self->snapshot->context, err));
        LP_TRY(self->visit(self->argument, file, add, &self->scratch, err));
        LP_TRY(find_live(self, file->next, err));
    }
    self->stopped = !self->next_live;
    return self->stopped ? lp_fail(err, LP_CANCELLED, "no live file is left") : LP_OK;
}

static lp_status reread_entry(rereading *self, const lp_delta_entry *entry, lp_error *err)
{
    self->next_add = first_add(entry->files);
    self->stopped = false;
    LP_TRY(find_live(self, entry->files, err));
    if (!self->next_live) {
        return LP_OK;
    }
    const lp_status status = lp_delta_actions_visit(self->snapshot->store, &entry->file,
                                                    LP_DELTA_READ_ADDS, reread_action, self, err);
    if (self->stopped) {
        return LP_OK;
    }
    return status == LP_OK ? report_replaced(err) : status;
}

lp_status lp_delta_snapshot_each_add(const lp_delta_snapshot *snapshot, lp_delta_add_visitor visit,
                                     void *argument, lp_error *err)
{
    rereading self = {.snapshot = snapshot, .visit = visit, .argument = argument};
    lp_status status = LP_OK;
    for (size_t i = 0; status == LP_OK && i < snapshot->entries.count; i++) {
        status = reread_entry(&self, snapshot->entries.items[i], err);
    }
    lp_arena_release(&self.scratch);
    return status;
}

lp_status lp_delta_snapshot_check_origin(const lp_delta_snapshot *snapshot, const lp_delta_log *log,
                                         lp_error *err)
{
    const lp_delta_entry *then = snapshot->commit;
    const lp_delta_log_file *now = lp_delta_log_commit(log, snapshot->version);
    bool same;
    if (!now) {
        /* Cleanup removes a commit only when a checkpoint covers it. */
        same = lp_delta_log_newest_checkpoint(log) >= snapshot->version;
    } else if (then &&
               (now->size != then->file.size || now->modified_ms != then->file.modified_ms)) {
        uint64_t fingerprint;
        LP_TRY(lp_delta_fingerprint(snapshot->store, now->location, &fingerprint, err));
        same = fingerprint == then->fingerprint;
    } else {
        same = then != NULL;
    }
    return same ? LP_OK
                : lp_fail(err, LP_CONFLICT,
                          "version %" PRId64 " of %s, where the work started, is no longer in its "
                          "log: the table was dropped or replaced",
                          snapshot->version, snapshot->root);
}
