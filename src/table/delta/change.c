/*
 * change.c: appends and replacements, as actions for the commit loop.
 */
#include "base/random.h"
#include "table/delta/clustering.h"
#include "table/delta/commit.h"
#include "table/delta/partition.h"
#include "table/delta/path.h"
#include "table/delta/stamp.h"
#include "table/delta/stats.h"

/* A file that a replacement removes. */
typedef struct {
    const lp_data_file *file;
    lp_replacement *replacement;
    const lp_delta_file *action; /* its add */
} input;

typedef struct {
    lp_delta_table *table;
    const lp_change *change;
    lp_arena arena;
    lp_arena scratch; /* for one action */
    lp_buffer text;
    lp_field stats_columns;
    lp_map inputs; /* by location */
    int64_t vectors_removed;

    /* Of the replacement being written. */
    const lp_order *order;
    char cube_id[LP_UUID_TEXT_SIZE];
} changer;

typedef struct {
    int64_t files;
    int64_t bytes;
    int64_t rows;
} tally;

static void release(changer *self)
{
    lp_map_release(&self->inputs);
    lp_buffer_release(&self->text);
    lp_arena_release(&self->scratch);
    lp_arena_release(&self->arena);
}

static lp_status write_add(changer *self, const lp_data_file *file, lp_delta_draft *draft,
                           lp_error *err)
{
    const lp_delta_table *table = self->table;
    lp_arena *arena = &self->scratch;
    lp_arena_reset(arena);
    self->text.len = 0;
    lp_delta_path_of(table->base.location, file->location, &self->text);
    LP_TRY(lp_buffer_check(&self->text, err));
    lp_json *add = lp_json_object(arena);
    lp_json_set(arena, add, "path", lp_json_string(arena, lp_buffer_bytes(&self->text)));
    lp_json_set(arena, add, "partitionValues",
                lp_delta_partition_json(table, file->partition, arena));
    lp_json_set_integer(arena, add, "size", file->size);
    lp_json_set_integer(arena, add, "modificationTime", draft->now_ms);
    lp_json_set_boolean(arena, add, "dataChange", self->change->kind != LP_CHANGE_REPLACE);
    const lp_json *stats = lp_delta_stats_json(table, &self->stats_columns, file, arena);
    lp_json_set(arena, add, "stats", lp_delta_stats_text(stats, arena));
    if (self->order && file->is_ordered) {
        lp_delta_tag_add(table, self->order, self->cube_id, add, arena);
    }
    if (table->settings.assigns_row_ids) {
        LP_TRY(lp_delta_draft_row_ids(draft, file->location, file->rows, add, arena, err));
    }
    return lp_delta_action_write("add", add, arena, &draft->actions, err);
}

static lp_status write_adds(changer *self, const lp_file_list *files, lp_delta_draft *draft,
                            tally *added, lp_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        LP_TRY(write_add(self, files->items[i], draft, err));
        added->files++;
        added->bytes += files->items[i]->size;
        added->rows += LP_MAX(files->items[i]->rows, 0);
    }
    return LP_OK;
}

static lp_status write_append(void *argument, lp_delta_draft *draft, lp_error *err)
{
    changer *self = argument;
    tally added = {0};
    LP_TRY(write_adds(self, &self->change->appended, draft, &added, err));
    lp_delta_draft_metric(draft, "numFiles", added.files);
    lp_delta_draft_metric(draft, "numOutputRows", added.rows);
    lp_delta_draft_metric(draft, "numOutputBytes", added.bytes);
    return lp_delta_write_stamp(self->change->stamp, draft, err);
}

lp_status lp_delta_draft_append(lp_delta_table *table, const lp_file_list *files,
                                lp_delta_draft *draft, lp_error *err)
{
    const lp_change change = {.kind = LP_CHANGE_APPEND, .appended = *files};
    changer self = {.table = table, .change = &change};
    lp_status status = lp_delta_stats_columns(table, &self.arena, &self.stats_columns, err);
    if (status == LP_OK) {
        status = write_append(&self, draft, err);
    }
    release(&self);
    return status;
}

static lp_status check_stamps(void *argument, const lp_delta_entry *winner, lp_error *err)
{
    const changer *self = argument;
    return lp_delta_check_stamps(self->change, winner, err);
}

lp_status lp_delta_append(lp_delta_table *table, const lp_change *change, lp_commit_result *out,
                          lp_error *err)
{
    if (change->appended.count == 0 && !change->stamp.name) {
        return LP_OK;
    }
    /* Moving rows keeps every rule that they obeyed; new rows need the rules evaluated. */
    if (change->appended.count > 0 && table->base.rules.count > 0 && !change->obeys_rules) {
        return lp_fail(err, LP_REFUSED, "the new rows were not held to the table's constraints");
    }
    changer self = {.table = table, .change = change};
    const lp_delta_transaction transaction = {.operation = "WRITE",
                                              .parameters = &change->parameters,
                                              .is_blind_append = true,
                                              .changes_data = true,
                                              .rebase = check_stamps,
                                              .write = write_append,
                                              .argument = &self};
    lp_status status = lp_delta_stats_columns(table, &self.arena, &self.stats_columns, err);
    if (status == LP_OK) {
        status = lp_delta_commit(table, &transaction, out, err);
    }
    release(&self);
    return status;
}

/* By location, so that every spelling of an input's path finds it. `*out` may be NULL. */
static lp_status find_input(changer *self, const lp_delta_file *action, input **out, lp_error *err)
{
    self->text.len = 0;
    lp_delta_path_locate(self->table->base.location, action->path, &self->text);
    *out = lp_map_get(&self->inputs, lp_delta_path_key(lp_buffer_string(&self->text)));
    return lp_buffer_check(&self->text, err);
}

static lp_status index_inputs(changer *self, lp_replacement *replacement, lp_error *err)
{
    const lp_file_list *files = &replacement->result->replaced;
    input *inputs = LP_NEW(&self->arena, input, files->count);
    LP_TRY_ALLOC(inputs, err);
    for (size_t i = 0; i < files->count; i++) {
        const char *location = files->items[i]->location;
        lp_map_entry *slot =
            lp_map_insert(&self->inputs, lp_cursor_of_text(lp_delta_path_key(location)));
        LP_TRY_ALLOC(slot, err);
        if (slot->value) {
            return lp_fail(err, LP_CORRUPT, "the log lists %s twice as a live file", location);
        }
        inputs[i] = (input){.file = files->items[i], .replacement = replacement};
        slot->value = &inputs[i];
    }
    return LP_OK;
}

static lp_status match_inputs(changer *self, lp_error *err)
{
    const lp_map *files = &self->table->snapshot.files;
    for (size_t i = 0; i < files->count; i++) {
        const lp_delta_file *action = files->entries[i].value;
        input *found = NULL;
        if (action->is_live) {
            LP_TRY(find_input(self, action, &found, err));
        }
        if (found && found->action) {
            return lp_fail(err, LP_CORRUPT, "the log lists %s twice as a live file", action->path);
        }
        if (found) {
            found->action = action;
        }
    }
    for (size_t i = 0; i < self->inputs.count; i++) {
        const input *each = self->inputs.entries[i].value;
        const lp_delta_vector *vector = each->action ? each->action->vector : NULL;
        if (!each->action || each->file->deleted_rows != (vector ? vector->cardinality : 0)) {
            each->replacement->conflict = "an input is not in the table as it was read";
        }
    }
    return LP_OK;
}

/* A bare add of an input counts too: it changes the file's row ids, statistics or vector. */
static lp_status drop_touched(void *argument, const lp_delta_entry *winner, lp_error *err)
{
    changer *self = argument;
    LP_TRY(check_stamps(self, winner, err));
    for (const lp_delta_file *action = winner->files; action; action = action->next) {
        input *touched;
        LP_TRY(find_input(self, action, &touched, err));
        if (touched && (action->is_live || !touched->replacement->conflict)) {
            touched->replacement->conflict = lp_arena_format(
                &self->table->arena, "version %" PRId64 " %s %s", winner->file.version,
                !action->is_live ? "removed"
                : action->vector ? "deleted rows from"
                                 : "changed",
                action->path);
            LP_TRY_ALLOC(touched->replacement->conflict, err);
        }
    }
    return LP_OK;
}

static lp_status write_removes(changer *self, lp_delta_draft *draft, tally *removed, lp_error *err)
{
    self->vectors_removed = 0;
    for (size_t i = 0; i < self->inputs.count; i++) {
        const input *each = self->inputs.entries[i].value;
        if (each->replacement->conflict) {
            continue;
        }
        lp_arena_reset(&self->scratch);
        lp_json *remove = lp_delta_remove_json(
            each->action, draft->now_ms, self->change->kind == LP_CHANGE_DROP, &self->scratch);
        LP_TRY(lp_delta_action_write("remove", remove, &self->scratch, &draft->actions, err));
        removed->files++;
        removed->bytes += each->action->size;
        self->vectors_removed += each->action->vector != NULL;
    }
    return LP_OK;
}

/* Adds come first: a checkpoint reads them again, and can then stop. */
static lp_status write_replace(void *argument, lp_delta_draft *draft, lp_error *err)
{
    changer *self = argument;
    tally added = {0};
    tally removed = {0};
    const char *conflict = NULL;
    for (size_t i = 0; i < self->change->replacement_count; i++) {
        const lp_replacement *replacement = &self->change->replacements[i];
        if (replacement->conflict) {
            conflict = replacement->conflict;
        } else {
            self->order = replacement->order;
            lp_uuid_new(self->cube_id);
            LP_TRY(write_adds(self, &replacement->result->outputs, draft, &added, err));
        }
    }
    LP_TRY(write_removes(self, draft, &removed, err));
    if (conflict && removed.files == 0) {
        return lp_fail(err, LP_CONFLICT, "another writer changed the inputs meanwhile: %s",
                       conflict);
    }
    lp_delta_draft_metric(draft, "numAddedFiles", added.files);
    lp_delta_draft_metric(draft, "numAddedBytes", added.bytes);
    lp_delta_draft_metric(draft, "numRemovedFiles", removed.files);
    lp_delta_draft_metric(draft, "numRemovedBytes", removed.bytes);
    lp_delta_draft_metric(draft, "numDeletionVectorsRemoved", self->vectors_removed);
    return lp_delta_write_stamp(self->change->stamp, draft, err);
}

static lp_status replace(changer *self, lp_commit_result *out, lp_error *err)
{
    const lp_change *change = self->change;
    for (size_t i = 0; i < change->replacement_count; i++) {
        change->replacements[i].conflict = NULL;
        LP_TRY(index_inputs(self, &change->replacements[i], err));
    }
    if (self->inputs.count == 0) {
        return LP_OK;
    }
    LP_TRY(match_inputs(self, err));
    LP_TRY(lp_delta_stats_columns(self->table, &self->arena, &self->stats_columns, err));
    const bool drops = change->kind == LP_CHANGE_DROP;
    const char *dropping = change->stamp.name ? "DELETE" : "FSCK";
    const lp_delta_transaction transaction = {.operation = drops ? dropping : "OPTIMIZE",
                                              .changes_data = drops,
                                              .parameters = &change->parameters,
                                              .rebase = drop_touched,
                                              .write = write_replace,
                                              .argument = self};
    LP_TRY(lp_delta_commit(self->table, &transaction, out, err));
    out->delete_files_removed = self->vectors_removed;
    return LP_OK;
}

lp_status lp_delta_replace(lp_delta_table *table, lp_change *change, lp_commit_result *out,
                           lp_error *err)
{
    changer self = {.table = table, .change = change};
    const lp_status status = replace(&self, out, err);
    release(&self);
    return status;
}
