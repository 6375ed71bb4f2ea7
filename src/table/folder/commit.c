/*
 * commit.c: from a change to the swaps that carry it out, one for each folder that it touches.
 */
#include <stdlib.h>

#include "store/folders.h"
#include "store/location.h"
#include "table/folder/folder.h"
#include "table/folder/owner.h"

typedef struct {
    lp_table *table;
    lp_upkeep *upkeep;
    lp_claim *claim;
    lp_arena *arena;
    lp_map swaps; /* by folder */
    lp_folder_contents live;
    lp_folder_contents kept;
} planner;

/* ---- Gathering swaps ---- */

static lp_swap *swap_in(planner *self, const char *folder)
{
    lp_map_entry *entry = folder ? lp_map_insert(&self->swaps, lp_cursor_of_text(folder)) : NULL;
    if (entry && !entry->value && (entry->value = LP_NEW(self->arena, lp_swap, 1))) {
        ((lp_swap *)entry->value)->folder = folder;
    }
    return entry ? entry->value : NULL;
}

/* As lp_swap names the folder of a data file. */
static const char *folder_of(const planner *self, const char *location)
{
    const char *path = lp_location_below(self->claim->place.dataset, location);
    const size_t length = (size_t)(lp_location_name(path) - path);
    return lp_arena_copy(self->arena, lp_cursor_of(path, length - (length > 0)));
}

static lp_status add_leaving(planner *self, lp_swap *swap, const lp_object *listed, int64_t rows,
                             lp_error *err)
{
    const lp_swapped_file file = {lp_location_name(listed->location), listed->size,
                                  listed->modified_ms, listed->stamp, .rows = rows};
    LP_TRY_ALLOC(swap && LP_PUSH(self->arena, &swap->leaving, file), err);
    return LP_OK;
}

/* ---- Replacing ---- */

/* What the file was before it was read; NULL if that was not what the table had found. */
static const lp_object *baseline_of(lp_table *table, const lp_data_file *file)
{
    const lp_object *listed = lp_folder_contents_find(
        &lp_folder_of(table)->upkeep.baseline, lp_location_below(table->location, file->location));
    return listed && listed->size == file->size ? listed : NULL;
}

static bool is_intact(lp_table *table, const lp_data_file *input, const lp_folder_contents *now)
{
    const lp_object *before = baseline_of(table, input);
    const lp_object *after = lp_folder_contents_find(now, lp_location_name(input->location));
    return before && after && before->size == after->size &&
           before->modified_ms == after->modified_ms && before->stamp == after->stamp;
}

static const char *find_change(lp_table *table, const lp_file_list *inputs,
                               const lp_folder_contents *now, lp_arena *arena)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const char *location = inputs->items[i]->location;
        if (!is_intact(table, inputs->items[i], now)) {
            const char *text =
                lp_arena_format(arena, "%s was changed or removed meanwhile", location);
            return text ? text : "a file was changed or removed meanwhile";
        }
    }
    return NULL;
}

/* A task's inputs all lie in one folder. */
static lp_status list_around(lp_table *table, const lp_file_list *inputs, lp_folder_contents *out,
                             lp_error *err)
{
    const char *folder = lp_folder_directory_of(inputs->items[0]->partition)->location;
    return lp_folder_contents_load(out, table->store, folder, false, err);
}

const char *lp_folder_find_conflict(lp_table *table, const lp_file_list *inputs, lp_arena *arena)
{
    lp_folder_contents now = {0};
    lp_error ignored;
    const char *conflict = inputs->count > 0 && list_around(table, inputs, &now, &ignored) == LP_OK
                               ? find_change(table, inputs, &now, arena)
                               : NULL;
    lp_folder_contents_release(&now);
    return conflict;
}

lp_status lp_folder_find_intact(lp_table *table, const lp_file_list *inputs, lp_arena *arena,
                                lp_file_list *out, lp_error *err)
{
    lp_folder_contents now = {0};
    lp_status status = list_around(table, inputs, &now, err);
    for (size_t i = 0; i < inputs->count && status == LP_OK; i++) {
        if (is_intact(table, inputs->items[i], &now) && !LP_PUSH(arena, out, inputs->items[i])) {
            status = lp_no_memory(err);
        }
    }
    lp_folder_contents_release(&now);
    return status;
}

/* Hadoop's checksum of a file goes with it: a later file of that name would fail against it. */
static lp_status add_input(planner *self, lp_swap *swap, const lp_data_file *input, lp_error *err)
{
    const char *path = lp_location_below(self->table->location, input->location);
    const char *name = lp_location_name(path);
    const char *beside =
        lp_arena_format(self->arena, "%.*s.%s.crc", (int)(name - path), path, name);
    LP_TRY_ALLOC(beside, err);
    LP_TRY(add_leaving(self, swap, baseline_of(self->table, input), input->rows, err));
    const lp_object *checksum = lp_folder_contents_find(&self->upkeep->baseline, beside);
    return checksum ? add_leaving(self, swap, checksum, LP_UNKNOWN, err) : LP_OK;
}

static lp_status add_result(planner *self, const lp_task_result *result, lp_error *err)
{
    const char *first = result->replaced.items[0]->location;
    lp_swap *swap = swap_in(self, folder_of(self, first));
    for (size_t i = 0; i < result->replaced.count; i++) {
        LP_TRY(add_input(self, swap, result->replaced.items[i], err));
    }
    for (size_t i = 0; i < result->outputs.count; i++) {
        const lp_data_file *output = result->outputs.items[i];
        lp_cursor name = lp_cursor_of_text(lp_location_name(output->location));
        name.len -= strlen(LP_STAGED_SUFFIX);
        const lp_swapped_file file = {.name = lp_arena_copy(self->arena, name),
                                      .size = output->size,
                                      .rows = output->rows,
                                      .source = output->location};
        LP_TRY_ALLOC(file.name && LP_PUSH(self->arena, &swap->entering, file), err);
        lp_store_share_access(first, output->location);
    }
    return LP_OK;
}

/* A swap checks its own files. This is so that a conflict spares the other tasks of its folder. */
static lp_status judge_replacement(planner *self, const lp_change *change, size_t index,
                                   lp_error *err)
{
    lp_replacement *replacement = &change->replacements[index];
    const lp_file_list *inputs = &replacement->result->replaced;
    lp_arena *arena = &lp_folder_of(self->table)->arena;
    const lp_partition *partition = inputs->items[0]->partition;
    const bool follows =
        index > 0 && replacement[-1].result->replaced.items[0]->partition == partition;
    bool has_company =
        follows || (index + 1 < change->replacement_count &&
                    replacement[1].result->replaced.items[0]->partition == partition);
    for (size_t i = 0; i < inputs->count; i++) {
        has_company |= !baseline_of(self->table, inputs->items[i]);
    }
    if (!has_company) {
        return LP_OK;
    }
    LP_TRY(follows ? LP_OK : list_around(self->table, inputs, &self->live, err));
    replacement->conflict = find_change(self->table, inputs, &self->live, arena);
    return LP_OK;
}

static lp_status plan_replace(planner *self, lp_change *change, lp_error *err)
{
    for (size_t i = 0; i < change->replacement_count; i++) {
        const lp_replacement *replacement = &change->replacements[i];
        LP_TRY(judge_replacement(self, change, i, err));
        LP_TRY(replacement->conflict ? LP_OK : add_result(self, replacement->result, err));
    }
    /* This summary names every file, and its readers would fail on those that are gone. */
    const lp_object *summary = lp_folder_contents_find(&self->upkeep->baseline, "_metadata");
    if (summary && self->swaps.count > 0 && !self->upkeep->has_retired_summary) {
        self->upkeep->has_retired_summary = true;
        return add_leaving(self, swap_in(self, self->claim->place.scope), summary, LP_UNKNOWN, err);
    }
    return LP_OK;
}

/* ---- Restoring ---- */

static lp_status plan_restore(planner *self, const lp_route *route, lp_error *err)
{
    lp_store *store = self->table->store;
    const lp_workplace *place = &self->claim->place;
    const char *obstacle;
    LP_TRY(lp_folder_contents_load(&self->live, store, self->table->location, true, err));
    LP_TRY(lp_folder_contents_load(&self->kept, store, place->replaced, true, err));
    LP_TRY(lp_route_find_obstacle(route, place, &self->live, &self->kept, self->arena, &obstacle,
                                  err));
    if (obstacle) {
        return lp_fail(err, LP_REFUSED, "the version cannot be restored: %s", obstacle);
    }
    /* Every data file passes these tests. A checksum or a summary that does not is left out. */
    for (size_t i = 0; i < route->leaving.count; i++) {
        const lp_routed_file *routed = route->leaving.entries[i].value;
        const lp_object *listed =
            routed ? lp_folder_contents_find(&self->live, routed->path) : NULL;
        if (listed && listed->size == routed->file.size) {
            LP_TRY(
                add_leaving(self, swap_in(self, routed->folder), listed, routed->file.rows, err));
        }
    }
    for (size_t i = 0; i < route->returning.count; i++) {
        const lp_routed_file *routed = route->returning.entries[i].value;
        if (routed && !lp_folder_contents_find(&self->live, routed->path) &&
            lp_folder_contents_find(&self->kept,
                                    lp_location_below(place->replaced, routed->file.source))) {
            lp_swap *swap = swap_in(self, routed->folder);
            LP_TRY_ALLOC(swap && LP_PUSH(self->arena, &swap->entering, routed->file), err);
        }
    }
    return LP_OK;
}

/* ---- Carrying it out ---- */

static int parents_first(const void *left, const void *right)
{
    const size_t a = lp_swap_depth(left);
    const size_t b = lp_swap_depth(right);
    return a != b ? (a > b) - (a < b)
                  : strcmp(((const lp_swap *)left)->folder, ((const lp_swap *)right)->folder);
}

static lp_status make_entry(planner *self, const lp_change *change, lp_journal_entry *out,
                            lp_error *err)
{
    *out =
        (lp_journal_entry){.operation = change->kind == LP_CHANGE_RESTORE ? "restore" : "optimize",
                           .parameters = lp_json_object(self->arena)};
    for (size_t i = 0; i < change->parameters.count; i++) {
        const lp_property *given = &change->parameters.items[i];
        lp_json_set_text(self->arena, out->parameters, given->key, given->value);
    }
    for (size_t i = 0; i < self->swaps.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(self->arena, &out->swaps, *(lp_swap *)self->swaps.entries[i].value),
                     err);
    }
    if (out->swaps.count > 1) {
        qsort(out->swaps.items, out->swaps.count, sizeof(lp_swap), parents_first);
    }
    return LP_OK;
}

/* The folder may have been converted while its files were rewritten. */
static lp_status check_still_plain(const planner *self, lp_error *err)
{
    const lp_table *table = self->table;
    const char *doubt;
    const lp_status status = lp_folder_check_surroundings(
        table->context, table->store, table->location, true, self->arena, &doubt, err);
    return status == LP_REFUSED
               ? lp_fail(err, LP_CONFLICT, "%s has meanwhile become a table's", table->location)
               : status;
}

/* Only the report depends on this, so running out of memory passes. */
static void relocate_outputs(const planner *self, const lp_task_result *result, const char *folder)
{
    for (size_t i = 0; i < result->outputs.count; i++) {
        lp_data_file *output = (lp_data_file *)result->outputs.items[i];
        const char *name = lp_location_name(output->location);
        const char *location =
            lp_arena_format(&lp_folder_of(self->table)->arena, "%s/%.*s", folder,
                            (int)(strlen(name) - strlen(LP_STAGED_SUFFIX)), name);
        output->location = location ? location : output->location;
    }
}

/* `self->swaps` now leads from a folder to its fate. */
static void report_fates(const planner *self, lp_change *change)
{
    for (size_t i = 0; i < change->replacement_count; i++) {
        lp_replacement *replacement = &change->replacements[i];
        const lp_partition *partition = replacement->result->replaced.items[0]->partition;
        const char *path = lp_location_below(self->claim->place.dataset,
                                             lp_folder_directory_of(partition)->location);
        const lp_swap_fate *fate = lp_map_get(&self->swaps, path ? path : "");
        if (!replacement->conflict && !fate->happened) {
            replacement->conflict = fate->failure;
            replacement->has_failed = fate->status != LP_CONFLICT;
        }
        if (!replacement->conflict) {
            relocate_outputs(self, replacement->result,
                             lp_folder_directory_of(partition)->location);
        }
    }
}

static lp_status carry_out(planner *self, lp_change *change, lp_commit_result *out, lp_error *err)
{
    lp_journal_entry entry;
    LP_TRY(make_entry(self, change, &entry, err));
    if (entry.swaps.count == 0) {
        return change->replacement_count > 0
                   ? lp_fail(err, LP_CONFLICT, "%s", change->replacements[0].conflict)
                   : LP_OK;
    }
    lp_swap_fate *fates = LP_NEW(self->arena, lp_swap_fate, entry.swaps.count);
    LP_TRY_ALLOC(fates, err);
    LP_TRY(check_still_plain(self, err));
    const lp_status status =
        lp_claim_commit(self->claim, &entry, &lp_folder_of(self->table)->arena, fates, err);
    if (status != LP_OK && self->claim->is_pending) {
        lp_error_note(err, "no row is lost, but readers may see some twice until the next run "
                           "settles the swap");
        return status == LP_NO_MEMORY || status == LP_CANCELLED ? status : LP_IO;
    }
    LP_TRY(status);
    const lp_swap_fate *failed = NULL;
    for (size_t i = 0; i < entry.swaps.count; i++) {
        lp_map_find(&self->swaps, lp_cursor_of_text(entry.swaps.items[i].folder))->value =
            &fates[i];
        out->changed |= fates[i].happened;
        self->table->has_swap_window |= fates[i].happened && !fates[i].was_atomic;
        failed =
            !fates[i].happened && (!failed || failed->status == LP_CONFLICT) ? &fates[i] : failed;
    }
    out->version = self->claim->version;
    report_fates(self, change);
    if (failed && !out->changed) {
        const bool is_io = failed->status == LP_OUTCOME_UNKNOWN || failed->status == LP_REFUSED;
        return lp_fail(err, is_io ? LP_IO : failed->status, "%s", failed->failure);
    }
    if (failed && change->kind == LP_CHANGE_RESTORE) {
        return lp_fail(err, LP_IO, "%s; the other folders were restored, as version %" PRId64,
                       failed->failure, out->version);
    }
    return LP_OK;
}

static lp_status swap_files(planner *self, lp_change *change, lp_commit_result *out, lp_error *err)
{
    LP_TRY(change->kind == LP_CHANGE_RESTORE
               ? plan_restore(self, &lp_folder_of(change->restored)->upkeep.route, err)
               : plan_replace(self, change, err));
    return carry_out(self, change, out, err);
}

lp_status lp_folder_commit(lp_table *table, lp_change *change, lp_commit_result *out, lp_error *err)
{
    lp_upkeep *upkeep = &lp_folder_of(table)->upkeep;
    lp_claim *claim = upkeep->claim;
    const lp_change_kind kind = change->kind;
    *out = (lp_commit_result){.version = claim ? claim->version : table->version, .attempts = 1};
    if (claim && claim->output && kind == LP_CHANGE_REPLACE) {
        out->changed = true; /* the new files were written where they stay */
        return LP_OK;
    }
    if (claim && claim->lock && (kind == LP_CHANGE_EXPIRE || kind == LP_CHANGE_VACUUMED)) {
        return lp_lock_check(claim->lock, err);
    }
    if (!claim || !claim->lock || (kind != LP_CHANGE_REPLACE && kind != LP_CHANGE_RESTORE)) {
        return lp_fail(err, LP_REFUSED, "%s is a plain folder, which cannot be changed in that way",
                       table->location);
    }
    lp_arena arena = {0};
    planner self = {table, upkeep, claim, .arena = &arena};
    const lp_status status = swap_files(&self, change, out, err);
    lp_map_release(&self.swaps);
    lp_folder_contents_release(&self.live);
    lp_folder_contents_release(&self.kept);
    lp_arena_release(&arena);
    return status;
}
