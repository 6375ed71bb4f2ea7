#include "ops/drain/unmix.h"

#include "plan/sizes.h"

/* An open version, and its files by their paths. Zero is closed. */
typedef struct {
    lp_table *table;
    lp_map files;
} version;

typedef struct {
    lp_staging *staging;
    const lp_receipt *receipt;
    lp_task_result *out;
    lp_map taken; /* the paths of the files that hold taken rows, or ever did */
    lp_map mixed; /* of those that may hold rescued rows too */
} tracer;

static bool is_same_delete(const lp_delete_file *a, const lp_delete_file *b)
{
    return a->offset == b->offset && a->rows == b->rows &&
           strcmp(a->location ? a->location : "", b->location ? b->location : "") == 0;
}

bool lp_files_have_same_deletes(const lp_data_file *a, const lp_data_file *b)
{
    bool same = a->delete_count == b->delete_count;
    for (size_t i = 0; same && i < a->delete_count; i++) {
        same = false;
        for (size_t k = 0; !same && k < b->delete_count; k++) {
            same = is_same_delete(a->deletes[i], b->deletes[(i + k) % b->delete_count]);
        }
    }
    return same;
}

static lp_status index_paths(version *of, lp_arena *arena, lp_error *err)
{
    lp_file_list files;
    LP_TRY(lp_table_list_files(of->table, arena, &files, err));
    for (size_t i = 0; i < files.count; i++) {
        const char *path = lp_staged_path(of->table, files.items[i]);
        lp_map_entry *entry = lp_map_insert(&of->files, lp_cursor_of_text(path));
        LP_TRY_ALLOC(entry, err);
        entry->value = (void *)files.items[i];
    }
    return LP_OK;
}

static lp_status open_version(const tracer *self, int64_t number, version *out, lp_error *err)
{
    lp_table *head = self->staging->table;
    lp_table *opened;
    LP_TRY(head->ops->reopen(head, number, &opened, err));
    out->table = opened;
    return index_paths(out, &self->staging->arena, err);
}

static void close_version(version *it)
{
    lp_map_release(&it->files);
    lp_table_close(it->table);
}

static lp_status refuse(const tracer *self, const char *cause, lp_error *err)
{
    return lp_fail(err, LP_REFUSED,
                   "rows that are already in %s can no longer be told from the others in %s: %s; "
                   "delete them there yourself, then drain with --abandon",
                   self->receipt->table_location, self->staging->root, cause);
}

/* ---- Following the rows ---- */

/* An output outlives the version that it was read from, and belongs to a partition of the head. */
static lp_status adopt_output(tracer *self, const lp_data_file *output, lp_error *err)
{
    lp_table *head = self->staging->table;
    const lp_partition *partition = output->partition;
    const lp_partition_spec *spec = head->spec;
    for (size_t i = 0; i < head->specs.count; i++) {
        spec = head->specs.items[i]->id == partition->spec->id ? head->specs.items[i] : spec;
    }
    lp_data_file *copy = LP_NEW(&self->staging->arena, lp_data_file, 1);
    LP_TRY_ALLOC(copy && LP_PUSH(&self->staging->arena, &self->out->outputs, copy), err);
    *copy = *output;
    return lp_partition_intern(&head->partitions, spec, partition->values, partition->spellings,
                               &copy->partition, err);
}

/* A copy, since an engine that expires the compaction deletes the files that it removed. */
static lp_status rescue(tracer *self, const lp_data_file *file, lp_error *err)
{
    lp_table *head = self->staging->table;
    lp_write_spec spec;
    LP_TRY(head->ops->write_spec(head, &spec, err));
    const lp_rewriter rewriter = {.context = head->context, .store = head->store, .spec = &spec};
    const lp_file_sizes sizes = lp_sizes_complete(LP_SIZES_UNSET, head->target_file_size);
    const lp_task task = {.partition = file->partition,
                          .inputs = {&file, 1, 1},
                          .input_bytes = file->size,
                          .reason = LP_TASK_FORCED,
                          .target_size = sizes.target,
                          .max_size = sizes.max};
    lp_task_result copied;
    LP_TRY(lp_rewrite_run(&rewriter, &task, &self->staging->arena, &copied, err));
    if (copied.kept.count > 0) {
        return refuse(self, "a file that was compacted with them cannot be rewritten", err);
    }
    for (size_t i = 0; i < copied.outputs.count; i++) {
        LP_TRY(adopt_output(self, copied.outputs.items[i], err));
    }
    return LP_OK;
}

/* Whether `of` has one of those paths, which `but` lacks. NULL stands for any path. */
static bool has_more(const version *of, const version *but, const lp_map *paths)
{
    for (size_t i = 0; i < of->files.count; i++) {
        const lp_cursor path = of->files.entries[i].key;
        if (!lp_map_find(&but->files, path) && (!paths || lp_map_find(paths, path))) {
            return true;
        }
    }
    return false;
}

/* A delete in a mixed file may be of a rescued row, which the copy would bring back. */
static bool touches_mixed_rows(const tracer *self, const version *before, const version *after)
{
    for (size_t i = 0; i < self->mixed.count; i++) {
        const char *path = (const char *)self->mixed.entries[i].key.data;
        const lp_data_file *then = lp_map_get(&before->files, path);
        const lp_data_file *now = lp_map_get(&after->files, path);
        if (then && (!now || !lp_files_have_same_deletes(then, now))) {
            return true;
        }
    }
    return false;
}

static lp_status follow_compaction(tracer *self, const version *before, const version *after,
                                   lp_error *err)
{
    for (size_t i = 0; i < before->files.count; i++) {
        const lp_map_entry *file = &before->files.entries[i];
        if (!lp_map_find(&after->files, file->key) && !lp_map_find(&self->taken, file->key)) {
            LP_TRY(rescue(self, file->value, err));
        }
    }
    for (size_t i = 0; i < after->files.count; i++) {
        const lp_cursor path = after->files.entries[i].key;
        if (!lp_map_find(&before->files, path)) {
            LP_TRY_ALLOC(lp_map_insert(&self->taken, path), err);
            LP_TRY_ALLOC(self->out->outputs.count == 0 || lp_map_insert(&self->mixed, path), err);
        }
    }
    return LP_OK;
}

static lp_status follow(tracer *self, lp_version_kind kind, const version *before,
                        const version *after, lp_error *err)
{
    const bool removes_taken = has_more(before, after, &self->taken);
    if (kind == LP_VERSION_MAINTENANCE) {
        return removes_taken ? follow_compaction(self, before, after, err) : LP_OK;
    }
    if (touches_mixed_rows(self, before, after) ||
        (removes_taken && has_more(after, before, NULL))) {
        return refuse(self, "another writer has rewritten their files, and changed rows", err);
    }
    return LP_OK;
}

static lp_status follow_version(tracer *self, const lp_version_record *record, lp_error *err)
{
    if (record->files_removed == 0 && self->mixed.count == 0) {
        return LP_OK;
    }
    version before = {0};
    version after = {0};
    lp_status status = open_version(self, record->parent, &before, err);
    if (status == LP_OK) {
        status = open_version(self, record->version, &after, err);
    }
    if (status == LP_OK) {
        status = follow(self, record->kind, &before, &after, err);
    }
    close_version(&after);
    close_version(&before);
    return status == LP_NOT_FOUND
               ? refuse(self, "their files were rewritten, and what went in has been vacuumed", err)
               : status;
}

static lp_status follow_history(tracer *self, lp_error *err)
{
    lp_table *head = self->staging->table;
    lp_arena *arena = &self->staging->arena;
    const int64_t start = self->receipt->staging_version;
    lp_history history;
    lp_version_list ancestry;
    LP_TRY(head->ops->history(head, &(lp_history_options){.since = &start}, arena, &history, err));
    LP_TRY(lp_history_ancestry(&history, head->version, arena, &ancestry, err));
    size_t since = 0;
    while (since < ancestry.count && ancestry.items[since]->parent != start) {
        since++;
    }
    if (since == ancestry.count) {
        return refuse(self, "their files are gone, and its history no longer tells how", err);
    }
    for (size_t i = since + 1; i-- > 0;) {
        LP_TRY(follow_version(self, ancestry.items[i], err));
    }
    return LP_OK;
}

static size_t count_taken(const tracer *self, const version *head)
{
    size_t count = 0;
    for (size_t i = 0; i < head->files.count; i++) {
        count += lp_map_find(&self->taken, head->files.entries[i].key) != NULL;
    }
    return count;
}

static lp_status trace(tracer *self, version *head, lp_error *err)
{
    lp_arena *arena = &self->staging->arena;
    for (size_t i = 0; i < self->receipt->files.count; i++) {
        const char *path = self->receipt->files.items[i].path;
        LP_TRY_ALLOC(lp_map_insert(&self->taken, lp_cursor_of_text(path)), err);
    }
    LP_TRY(index_paths(head, arena, err));
    const size_t live = count_taken(self, head);
    if (live < self->taken.count && live < head->files.count) {
        LP_TRY(follow_history(self, err));
    }
    for (size_t i = 0; i < head->files.count; i++) {
        if (lp_map_find(&self->taken, head->files.entries[i].key)) {
            LP_TRY_ALLOC(LP_PUSH(arena, &self->out->replaced, head->files.entries[i].value), err);
        }
    }
    return LP_OK;
}

lp_status lp_unmix(lp_staging *staging, const lp_receipt *receipt, lp_task_result *out,
                   lp_error *err)
{
    *out = (lp_task_result){0};
    tracer self = {.staging = staging, .receipt = receipt, .out = out};
    version head = {.table = staging->table};
    const lp_status status = trace(&self, &head, err);
    if (status != LP_OK) {
        lp_rewrite_discard(staging->table->store, out);
    }
    lp_map_release(&head.files);
    lp_map_release(&self.mixed);
    lp_map_release(&self.taken);
    return status;
}
